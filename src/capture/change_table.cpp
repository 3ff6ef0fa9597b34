#include "capture/change_table.h"

#include "catalog/store.h"
#include "pg/error.h"
#include "pg/indexed_leaves.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::capture {
namespace {

constexpr std::array<Oid, added_column_count> added_types{INT8OID, TIMESTAMPTZOID, INT8OID, TEXTOID};
constexpr std::array<const char *, added_column_count> added_names{"_commit_version", "_commit_timestamp", "_ordinal",
                                                                   "_change_type"};
constexpr std::array<const char *, 4> type_names{"insert", "update_preimage", "update_postimage", "delete"};

void check_added_columns(Relation change_table)
{
    TupleDesc shape = RelationGetDescr(change_table);
    for (int i = 0; i < added_column_count; i++) {
        if (change_table->rd_rel->relkind != RELKIND_RELATION || shape->natts <= i ||
            TupleDescAttr(shape, i)->atttypid != added_types[i])
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("column \"%s\" of change table %s was dropped or retyped", added_names[i],
                          pg::qualified_name(RelationGetRelid(change_table))),
                 "Drop the table's flows, call cdc_scd.untrack(), and track the source again.");
    }
}

void check_stamp(Oid change_table, TupleTableSlot *row)
{
    const bool *null = std::find(row->tts_isnull, row->tts_isnull + added_column_count, true);
    const int column = static_cast<int>(null - row->tts_isnull);
    if (column == added_column_count && !TIMESTAMP_NOT_FINITE(Change{row}.time()))
        return;
    fail(ERRCODE_DATA_CORRUPTED,
         psprintf("a change of version " INT64_FORMAT " in %s has no valid %s", Change{row}.version(),
                  pg::qualified_name(change_table),
                  added_names[column < added_column_count ? column : int{timestamp_column}]),
         "Correct or delete the row that was written by hand.");
}

class Cursor {
public:
    Cursor(Oid change_table, Version after, Snapshot snapshot) : table_(table_open(change_table, AccessShareLock))
    {
        check_added_columns(table_);
        index_ = pg::open_ordered_index(table_, change_order());
        row_ = table_slot_create(table_, nullptr);

        ScanKeyData key;
        ScanKeyInit(&key, 1, BTGreaterStrategyNumber, F_INT8GT, Int64GetDatum(after));
        scan_ = pg::begin_index_scan(table_, index_, snapshot, 1);
        index_rescan(scan_, &key, 1, nullptr, 0);
        advance();
    }

    bool has_row() const { return has_row_; }
    Change change() const { return {row_}; }
    Version version() const { return has_row_ ? change().version() : PG_INT64_MAX; }

    void advance()
    {
        has_row_ = index_getnext_slot(scan_, ForwardScanDirection, row_);
        if (has_row_) {
            slot_getallattrs(row_);
            check_stamp(RelationGetRelid(table_), row_);
        }
    }

    void close()
    {
        ExecDropSingleTupleTableSlot(row_);
        index_endscan(scan_);
        index_close(index_, AccessShareLock);
        table_close(table_, AccessShareLock);
    }

private:
    Relation table_;
    Relation index_;
    TupleTableSlot *row_;
    IndexScanDesc scan_;
    bool has_row_ = false;
};

} // namespace

Vec<pg::Column> added_columns()
{
    Vec<pg::Column> columns;
    for (int i = 0; i < added_column_count; i++)
        columns.push({added_names[i], pg::plain_type(added_types[i]), true});
    return columns;
}

Vec<const char *> change_order()
{
    return {added_names[version_column], added_names[ordinal_column]};
}

Vec<const char *> ignored_additions(Oid table)
{
    pg::Sql sql;
    sql << "SELECT format('constraint %I', conname) FROM pg_constraint WHERE conrelid = $1 "
           "AND contype NOT IN ('p', 'n') "
           "UNION SELECT format('NOT NULL or a default on column %I', attname) FROM pg_attribute "
           "WHERE attrelid = $1 AND NOT attisdropped AND (attnotnull OR atthasdef) AND attnum > "
        << added_column_count
        << " UNION SELECT format('rule %I', rulename) FROM pg_rewrite WHERE ev_class = $1 "
           "UNION SELECT 'a parent or child table' FROM pg_inherits WHERE $1 IN (inhrelid, inhparent) "
           "UNION SELECT format('trigger %I', tgname) FROM pg_trigger WHERE tgrelid = $1 AND tgtype & "
        << (TRIGGER_TYPE_EVENT_MASK & ~TRIGGER_TYPE_TRUNCATE) << " <> 0 AND (tgtype & "
        << (TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE) << " <> " << TRIGGER_TYPE_ROW
        << " OR coalesce(tgoldtable, tgnewtable) IS NOT NULL) ORDER BY 1";
    return pg::query_texts(sql, {{OIDOID, ObjectIdGetDatum(table)}});
}

Datum change_type_datum(ChangeType type)
{
    static std::array<Datum, type_names.size()> datums{};
    Datum &datum = datums[static_cast<size_t>(type)];
    if (datum == 0)
        in_context(TopMemoryContext, [&] { datum = CStringGetTextDatum(type_names[static_cast<size_t>(type)]); });
    return datum;
}

ChangeType Change::type() const
{
    const text *name = DatumGetTextPP(row->tts_values[type_column]);
    const size_t length = VARSIZE_ANY_EXHDR(name);
    for (size_t i = 0; i < type_names.size(); i++) {
        if (length == strlen(type_names[i]) && memcmp(VARDATA_ANY(name), type_names[i], length) == 0)
            return static_cast<ChangeType>(i);
    }
    fail(ERRCODE_DATA_CORRUPTED,
         psprintf("unknown _change_type \"%s\" in version " INT64_FORMAT, text_to_cstring(name), version()),
         "Delete the row that was written into the change table by hand.");
}

void scan_changes(Oid change_table, VersionRange range, Snapshot snapshot, Callback<bool(Change)> visit)
{
    scan_merged_changes({change_table}, range, snapshot, visit);
}

void scan_merged_changes(const Vec<Oid> &change_tables, VersionRange range, Snapshot snapshot,
                         Callback<bool(Change)> visit)
{
    Vec<Cursor> cursors;
    for (const Oid table : change_tables)
        cursors.push(Cursor(table, range.after, snapshot));
    const auto is_earlier = [](const Cursor &a, const Cursor &b) { return a.version() < b.version(); };

    MemoryContext scratch = new_context();
    for (bool more = !cursors.empty(); more;) {
        Cursor &first = *std::min_element(cursors.begin(), cursors.end(), is_earlier);
        per_row(scratch, [&] { more = first.has_row() && first.version() <= range.through && visit(first.change()); });
        if (more)
            first.advance();
    }
    MemoryContextDelete(scratch);
    for (Cursor &cursor : cursors)
        cursor.close();
}

std::optional<Pending> first_change_after(Oid change_table, Version version, Snapshot snapshot)
{
    std::optional<Pending> first;
    scan_changes(change_table, {version}, snapshot, [&](Change change) {
        first = {change.version(), change.time()};
        return false;
    });
    return first;
}

bool has_change_in(Oid change_table, VersionRange range)
{
    std::optional<Pending> first;
    pg::with_latest_snapshot(
        [&](Snapshot snapshot) { first = first_change_after(change_table, range.after, snapshot); });
    return first && first->version <= range.through;
}

std::optional<Pending> peek_change_after(Oid change_table, Version version)
{
    Vec<Oid> locked;
    const auto try_lock = [&](Oid relation) {
        return ConditionalLockRelationOid(relation, AccessShareLock) && OidIsValid(locked.push(relation));
    };

    std::optional<Pending> pending;
    if (try_lock(change_table) && pg::exists(change_table)) {
        // REINDEX locks an index and not its table.
        Relation table = table_open(change_table, NoLock);
        const Vec<Oid> indexes = oids_of(RelationGetIndexList(table));
        table_close(table, NoLock);
        if (std::all_of(indexes.begin(), indexes.end(), try_lock))
            pending = first_change_after(change_table, version, GetActiveSnapshot());
    }
    // Thousands of flows would otherwise fill the lock table.
    for (const Oid relation : locked)
        UnlockRelationOid(relation, AccessShareLock);
    return pending;
}

TupleTableSlot *make_change_slot(Oid change_table)
{
    Relation table = table_open(change_table, AccessShareLock);
    check_added_columns(table);
    TupleTableSlot *slot = pg::make_slot(CreateTupleDescCopyConstr(RelationGetDescr(table)));
    table_close(table, NoLock);
    return slot;
}

int position_of(const Capture &capture, const CaptureColumn &column)
{
    const AttrNumber attnum = get_attnum(capture.change_table, column.stored_name);
    if (attnum <= 0)
        fail(ERRCODE_UNDEFINED_COLUMN,
             psprintf("column \"%s\" is missing from change table %s", column.stored_name,
                      pg::qualified_name(capture.change_table)),
             "Give the column its old name, or call cdc_scd.track() on the source again.");
    return attnum - 1;
}

pg::Type stored_type(const Capture &capture, int position)
{
    pg::Type type;
    get_atttypetypmodcoll(capture.change_table, static_cast<AttrNumber>(position + 1), &type.oid, &type.typmod,
                          &type.collation);
    return type;
}

Vec<int> live_positions(const Capture &capture)
{
    Vec<int> positions;
    for (const CaptureColumn &column : catalog::select<CaptureColumn>("pkey", capture.id)) {
        if (column.state == ColumnState::Live)
            positions.push(position_of(capture, column));
    }
    return positions;
}

Vec<Recorded> recorded_columns(const Capture &capture)
{
    Vec<Recorded> recorded;
    for (const CaptureColumn &column : catalog::select<CaptureColumn>("pkey", capture.id)) {
        if (column.state == ColumnState::Live)
            recorded.push({column.source_name, position_of(capture, column)});
        // The user may have dropped either side of a retired column.
        const std::optional<pg::Column> origin = pg::find_column(capture.source, column.filled_from);
        const std::optional<pg::Column> stored =
            origin ? pg::find_column(capture.change_table, column.stored_name) : std::nullopt;
        if (stored && stored->type.oid == origin->type.oid)
            recorded.push({origin->name, stored->position()});
    }
    return recorded;
}

} // namespace cdc::capture

#include "catalog/store.h"

#include "catalog/counter.h"
#include "pg/array.h"

namespace cdc::catalog {
namespace {

// Without a key it reads every row. Stops when `visit` returns false.
void for_each_tuple(Relation table, const char *index_suffix, std::optional<Datum> key, Snapshot snapshot,
                    Callback<bool(HeapTuple)> visit)
{
    Relation index =
        index_open(relation_oid(psprintf("%s_%s", RelationGetRelationName(table), index_suffix)), AccessShareLock);
    ScanKeyData scan_key;
    ScanKeyInit(&scan_key, index->rd_index->indkey.values[0], BTEqualStrategyNumber,
                index->rd_opcintype[0] == OIDOID ? F_OIDEQ : F_INT4EQ, key.value_or(0));
    SysScanDesc scan = systable_beginscan_ordered(table, index, snapshot, key ? 1 : 0, &scan_key);
    for (HeapTuple tuple; (tuple = systable_getnext_ordered(scan, ForwardScanDirection)) != nullptr && visit(tuple);)
        CHECK_FOR_INTERRUPTS();
    systable_endscan_ordered(scan);
    index_close(index, NoLock);
}

Oid find_relation(const char *name)
{
    return get_relname_relid(name, get_namespace_oid(schema_name, false));
}

// Until the extension is updated, triggers do without the tables that the update will add.
template <typename Body>
void with_table(const char *name, LOCKMODE mode, const Body &body)
{
    const Oid oid = find_relation(name);
    if (!OidIsValid(oid))
        return;
    Relation table = table_open(oid, mode);
    body(table);
    table_close(table, NoLock);
}

void with_writer(const char *name, Callback<void(Relation, pg::TableWriter &)> body)
{
    require_writable();
    with_table(name, RowExclusiveLock, [&](Relation table) {
        pg::TableWriter::with(table, [&](pg::TableWriter &writer) { body(table, writer); });
    });
    CommandCounterIncrement();
}

} // namespace

bool is_installed()
{
    return OidIsValid(get_relname_relid(Capture::table, get_namespace_oid(schema_name, true)));
}

bool is_updated()
{
    return OidIsValid(find_relation(Retyping::table));
}

bool is_catalog_table(Oid relation)
{
    return get_rel_relkind(relation) == RELKIND_RELATION &&
           get_rel_namespace(relation) == get_namespace_oid(schema_name, false) &&
           OidIsValid(getExtensionOfObject(RelationRelationId, relation));
}

void fail_as_damaged(const char *what, const char *fault, Place place)
{
    fail(ERRCODE_DATA_CORRUPTED, psprintf("the catalog's record of %s is damaged: %s", what, fault),
         "Restore the rows in schema cdc_scd from a backup, or drop what they describe and create it again.", nullptr,
         place);
}

Oid relation_oid(const char *name)
{
    const Oid oid = find_relation(name);
    if (!OidIsValid(oid))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("catalog relation cdc_scd.%s does not exist", name),
             "Check that the extension is installed whole, and run ALTER EXTENSION cdc_scd UPDATE.");
    return oid;
}

detail::Row::Row(Relation table)
    : table_(RelationGetRelationName(table)), shape_(RelationGetDescr(table)),
      values_(make_array<Datum>(shape_->natts)), nulls_(make_array<bool>(shape_->natts))
{
}

std::optional<int> detail::Row::position_of(const char *column, Oid type)
{
    // Columns are mostly asked for in order.
    for (int tried = 0; tried < shape_->natts; tried++) {
        last_ = (last_ + 1) % shape_->natts;
        Form_pg_attribute found = TupleDescAttr(shape_, last_);
        if (!same_text(NameStr(found->attname), column))
            continue;
        const Oid has = found->atttypid;
        if ((has == TIMESTAMPTZOID ? INT8OID : has == REGTYPEOID ? REGCLASSOID : has) != type)
            fail(ERRCODE_DATATYPE_MISMATCH,
                 psprintf("column \"%s\" of cdc_scd.%s has type %s, which the cdc_scd library does not expect", column,
                          table_, format_type_be(has)),
                 "Give the column its old type, or install the library that matches the extension's version.");
        return last_;
    }
    return std::nullopt;
}

detail::Cell detail::Row::get(const char *column, Oid type)
{
    const std::optional<int> position = position_of(column, type);
    return position ? Cell{values_[*position], nulls_[*position]} : Cell{};
}

void detail::Row::set(const char *column, Oid type, Cell cell)
{
    if (const std::optional<int> position = position_of(column, type)) {
        values_[*position] = cell.value;
        nulls_[*position] = cell.null;
        set_count_++;
    }
}

ItemPointerData detail::Row::store(pg::TableWriter &writer, ItemPointerData place) const
{
    if (set_count_ < shape_->natts)
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, psprintf("cdc_scd.%s is newer than the cdc_scd library", table_),
             "Install the library that matches the extension's version, and reconnect.");
    return writer.write(place, values_, nulls_);
}

void detail::scan(const char *table, const char *index, std::optional<Datum> key, Snapshot snapshot,
                  Callback<void(ItemPointerData, Row &)> visit)
{
    with_table(table, AccessShareLock, [&](Relation relation) {
        Row row(relation);
        for_each_tuple(relation, index, key, snapshot, [&](HeapTuple tuple) {
            row.load(tuple);
            visit(tuple->t_self, row);
            return true;
        });
    });
}

void detail::write(const char *table, ItemPointerData &place, Callback<void(Row &)> fill)
{
    with_writer(table, [&](Relation relation, pg::TableWriter &writer) {
        Row row(relation);
        fill(row);
        place = row.store(writer, place);
    });
}

void detail::remove(const char *table, ItemPointerData place)
{
    with_writer(table, [&](Relation, pg::TableWriter &writer) { writer.remove(place); });
}

detail::Cell detail::encode(Span<const char *> value)
{
    return value.empty() ? Cell{} : Cell{pg::text_array(value), false};
}

void detail::decode(Datum datum, Span<const char *> &value)
{
    Datum *items = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(datum), TEXTOID, -1, false, TYPALIGN_INT, &items, nullptr, &count);
    Vec<const char *> texts;
    for (int i = 0; i < count; i++)
        texts.push(TextDatumGetCString(items[i]));
    value = texts;
}

void remove_where(const char *table, const char *index, int32 key)
{
    with_writer(table, [&](Relation relation, pg::TableWriter &writer) {
        for_each_tuple(relation, index, Int32GetDatum(key), nullptr, [&](HeapTuple tuple) {
            writer.remove(tuple->t_self);
            return true;
        });
    });
}

bool is_empty(const char *table)
{
    bool empty = true;
    with_table(table, AccessShareLock, [&](Relation relation) {
        for_each_tuple(relation, "pkey", std::nullopt, nullptr, [&](HeapTuple) { return empty = false; });
    });
    return empty;
}

Vec<FlowOptions> flows_reading(int32 capture_id)
{
    Vec<FlowOptions> flows = select<FlowOptions>("by_capture", capture_id);
    for (const FlowCapture &link : select<FlowCapture>("by_capture", capture_id))
        flows.append(select<FlowOptions>("pkey", link.flow_id));
    return flows;
}

std::optional<FlowOptions> flow_with_helper(Oid table)
{
    for (const Helper &helper : helpers) {
        // Triggers also run before the extension is updated.
        const bool is_there = OidIsValid(find_relation(psprintf("flow_%s", helper.index)));
        if (const std::optional<FlowOptions> flow = is_there ? find<FlowOptions>(helper.index, table) : std::nullopt)
            return flow;
    }
    return std::nullopt;
}

bool is_in_use(Oid table)
{
    return find<FlowOptions>("by_target", table) || find<FlowOptions>("by_source", table) || flow_with_helper(table) ||
           find<Capture>("by_source", table) || find<Capture>("by_change_table", table);
}

void log_schema_change(int32 seen_by, const char *description)
{
    SchemaChange change;
    change.seen_by = seen_by;
    change.step = new_object_id();
    change.changed_at = GetCurrentTimestamp();
    change.description = description;
    save(change);
}

void log_call(int32 flow_id, const char *action, const char *detail)
{
    FlowCall call;
    call.flow_id = flow_id;
    call.step = new_object_id();
    call.called_at = GetCurrentTimestamp();
    call.called_by = GetUserNameFromId(GetUserId(), false);
    call.action = action;
    call.detail = detail;
    save(call);
}

} // namespace cdc::catalog

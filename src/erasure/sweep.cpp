#include "erasure/sweep.h"

#include "pg/error.h"
#include "pg/session.h"

namespace cdc::erasure {
namespace {

// What follows the cells in a row that was read.
enum Extra : int { table_oid, place, may_stay, keeps_nulls, is_applied };

// A cell that may be written, and what it then gets.
struct Write {
    int position;
    NullableDatum value;
    // As in Cell.
    bool is_former;
    // Whether it keeps a value that the source still shows.
    bool follows_source;
};

Vec<Write> writes_for(const Store &store, const Subject &subject, const Identity &identity)
{
    Vec<Write> writes;
    for (int i = 0; i < store.cells.size(); i++) {
        const Cell &cell = store.cells[i];
        if (const Replacement *replacement = subject.replacement_of(cell.meaning))
            writes.push({i, value_for(cell, *replacement), cell.is_former || replacement->is_former,
                         store.follows_source || replacement->is_computed});
        else if (!subject.replaces && !has_name(identity.names(), cell.meaning))
            writes.push({i, {0, true}, cell.is_former, true});
    }
    return writes;
}

Vec<pg::Type> update_types(const Store &store, Span<Write> writes)
{
    Vec<pg::Type> types{pg::plain_type(OIDOID), pg::plain_type(TIDOID)};
    for (const Write &write : writes)
        types.push(store.cells[write.position].type);
    return types;
}

bool is_same(const Cell &cell, NullableDatum a, NullableDatum b)
{
    if (a.isnull || b.isnull)
        return a.isnull == b.isnull;
    return pg::identical(a.value, b.value, get_typbyval(cell.type.oid), get_typlen(cell.type.oid));
}

class Sweep {
public:
    Sweep(const Store &store, const Subject &subject, const Identity &identity, Removal removal, bool *has_value)
        : store_(store), subject_(subject), identity_(identity), removal_(removal), has_value_(has_value),
          key_(store.cells, identity.criterion()), writes_(writes_for(store, subject, identity)),
          deletes_(update_types(store, {})), updates_(update_types(store, writes_))
    {
    }

    int64 run();

private:
    bool flag(TupleTableSlot *row, Extra extra) const
    {
        const NullableDatum cell = pg::cell_in(row, store_.cells.size() + extra);
        return !cell.isnull && DatumGetBool(cell.value);
    }
    bool keeps(const Write &write, TupleTableSlot *row, const Datum *key) const;
    void take(TupleTableSlot *row);
    TupleTableSlot *begin(pg::Rows &rows, TupleTableSlot *row) const;
    void require_applied(TupleTableSlot *row) const;
    int64 write(pg::Rows &rows, const char *statement) const;

    const Store &store_;
    const Subject &subject_;
    const Identity &identity_;
    Removal removal_;
    // For each cell, whether a row that stays has a value in it.
    bool *has_value_;
    Probe key_;
    Vec<Write> writes_;
    pg::Rows deletes_;
    pg::Rows updates_;
};

// Without it, a flow would miss a change.
void Sweep::require_applied(TupleTableSlot *row) const
{
    if (!flag(row, is_applied))
        fail(
            ERRCODE_T_R_SERIALIZATION_FAILURE,
            psprintf("could not erase from %s: a matching change is not applied yet", pg::qualified_name(store_.table)),
            "Try again. Another session has just written the row, or an open or prepared transaction holds its flows "
            "back.");
}

TupleTableSlot *Sweep::begin(pg::Rows &rows, TupleTableSlot *row) const
{
    TupleTableSlot *slot = rows.begin();
    for (const int extra : {table_oid, place})
        pg::set_value(slot, extra, row->tts_values[store_.cells.size() + extra]);
    return slot;
}

bool Sweep::keeps(const Write &write, TupleTableSlot *row, const Datum *key) const
{
    const Cell &cell = store_.cells[write.position];
    const NullableDatum old = pg::cell_in(row, write.position);
    if (old.isnull && (write.is_former || flag(row, keeps_nulls)))
        return true;
    if (!(flag(row, may_stay) || cell.is_overwritten) || (!subject_.replaces && !identity_.is_shown(key)))
        return false;
    if (!subject_.replaces && !subject_.owns(cell.meaning))
        return true;
    return !cell.is_former && (write.follows_source || old.isnull) && identity_.is_shown(key, cell, old);
}

void Sweep::take(TupleTableSlot *row)
{
    const Datum *key = key_.values_in(row);
    if (!subject_.replaces && removal_ == Removal::Delete && !(flag(row, may_stay) && identity_.is_shown(key))) {
        require_applied(row);
        begin(deletes_, row);
        deletes_.add();
        return;
    }

    for (int i = 0; i < store_.cells.size(); i++)
        has_value_[i] = has_value_[i] || !row->tts_isnull[i];
    TupleTableSlot *update = begin(updates_, row);
    bool changes = false;
    for (int i = 0; i < writes_.size(); i++) {
        const Cell &cell = store_.cells[writes_[i].position];
        const NullableDatum old = pg::cell_in(row, writes_[i].position);
        const NullableDatum value = keeps(writes_[i], row, key) ? old : writes_[i].value;
        changes = changes || !is_same(cell, old, value);
        pg::set_value(update, place + 1 + i, value.value, value.isnull);
    }
    if (changes) {
        require_applied(row);
        updates_.add();
    }
}

int64 Sweep::write(pg::Rows &rows, const char *statement) const
{
    const int64 expected = rows.count();
    int64 written = 0;
    pg::past_forced_row_security(
        [&] { written = rows.feed_lookups(pg::Sql() << statement << " r WHERE t.tableoid = r.c1 AND t.ctid = r.c2"); });
    if (written != expected)
        fail(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION,
             psprintf("only " INT64_FORMAT " of " INT64_FORMAT " rows of %s could be erased", written, expected,
                      pg::qualified_name(store_.table)),
             "Look for a trigger or rule on that table that skips rows, or another session that writes to it.");
    return written;
}

int64 Sweep::run()
{
    if (subject_.replaces && writes_.empty() && store_.unreached_by(subject_).empty())
        return 0;
    Matcher(store_.cells, subject_.criteria)
        .scan(store_, {"tableoid", "ctid", store_.may_stay, store_.keeps_nulls, store_.is_applied},
              [&](TupleTableSlot *row) { take(row); });

    const pg::Table table{store_.table};
    pg::Sql update;
    update << "UPDATE " << table << " t SET ";
    for (int i = 0; i < writes_.size(); i++)
        update << (i == 0 ? "" : ", ") << pg::Ident{store_.cells[writes_[i].position].name} << " = r.c"
               << place + 2 + i;
    const int64 deleted = write(deletes_, (pg::Sql() << "DELETE FROM " << table << " t USING").text());
    return deleted + write(updates_, (update << " FROM").text());
}

} // namespace

NullableDatum value_for(const Cell &cell, const Replacement &replacement)
{
    if (cell.is_former || replacement.is_former || replacement.text == nullptr)
        return pg::from_text_or_null(replacement.text, cell.type);
    return {pg::from_text(replacement.text, cell.type), false};
}

void sweep(const Store &store, const Subject &subject, const Identity &identity, Tally &tally, Removal removal)
{
    int64 rows = 0;
    auto *has_value = make_array<bool>(store.cells.size());
    with_scratch_memory([&] { rows = Sweep(store, subject, identity, removal, has_value).run(); });
    tally.add(store.table, rows);
    const Vec<const char *> unreached = store.unreached_by(subject);
    for (int i = 0; i < store.cells.size(); i++) {
        if (has_value[i] && has_name(unreached, store.cells[i].meaning))
            tally.note_unreached(store.cells[i].meaning);
    }
}

} // namespace cdc::erasure

#include "erasure/sweep.h"

#include "capture/trigger_setup.h"
#include "pg/error.h"
#include "pg/row_edits.h"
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
    // If it is a column of match: whether match names the value in this very cell, or the row in another way.
    const Matcher *is_named = nullptr;
};

// What a sweep finds in one cell of the rows that stay.
struct Finding {
    bool has_value;
    bool lost_unnamed_value;
};

Criterion narrowed_to(const Criterion &criterion, const char *column)
{
    const int position = criterion.columns.index_if([&](Names names) { return has_name(names, column); });
    auto *values = make<ValueSet>(Vec<pg::Type>{criterion.values->types()[position]});
    for (const Datum *row : criterion.values->rows())
        values->add(row + position);
    return {Vec<Names>{criterion.columns[position]}, values};
}

// Null unless the cell is in a column of match. A retired form may spell the same value in another way.
const Matcher *matcher_by_cell(const Store &store, const Subject &subject, int position)
{
    const Cell &cell = store.cells[position];
    const char *meaning = cell.meaning;
    const Span<Criterion> match = subject.without_keys().criteria;
    if ((cell.is_former && !cell.is_previous) || subject.replacement_of(meaning)->is_former ||
        match.find([&](const Criterion &criterion) { return criterion.has(meaning); }) == nullptr)
        return nullptr;
    Vec<Criterion> given;
    for (const Criterion &criterion : match)
        given.push(criterion.has(meaning) ? narrowed_to(criterion, meaning) : criterion);
    Vec<Cell> cells;
    cells.append(store.cells);
    for (int i = 0; i < cells.size(); i++) {
        if (i != position && same_text(cells[i].meaning, meaning))
            cells[i].meaning = "";
    }
    return make<Matcher>(cells, given);
}

Vec<Write> writes_for(const Store &store, const Subject &subject, const Identity &identity)
{
    Vec<Write> writes;
    for (int i = 0; i < store.cells.size(); i++) {
        const Cell &cell = store.cells[i];
        if (const Replacement *replacement = subject.replacement_of(cell.meaning))
            writes.push({i, value_for(cell, *replacement), cell.is_former || replacement->is_former,
                         store.follows_source || replacement->is_computed, matcher_by_cell(store, subject, i)});
        else if (!subject.replaces && !has_name(identity.names(), cell.meaning))
            writes.push({i, {0, true}, cell.is_former, true});
    }
    return writes;
}

Vec<pg::Column> written_columns(const Store &store, Span<Write> writes)
{
    Vec<pg::Column> columns;
    for (const Write &write : writes)
        columns.push({store.cells[write.position].name, store.cells[write.position].type});
    return columns;
}

bool is_same(const Cell &cell, NullableDatum a, NullableDatum b)
{
    if (a.isnull || b.isnull)
        return a.isnull == b.isnull;
    return pg::identical(a.value, b.value, get_typbyval(cell.type.oid), get_typlen(cell.type.oid));
}

class Sweep {
public:
    Sweep(const Store &store, const Subject &subject, const Identity &identity, Removal removal, Finding *findings)
        : store_(store), subject_(subject), identity_(identity), removal_(removal), findings_(findings),
          key_(store.cells, identity.criterion()), writes_(writes_for(store, subject, identity)),
          deletes_({store.table, {}, capture::trigger_function()}),
          updates_({store.table, written_columns(store, writes_), capture::trigger_function()})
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
    void require_applied(TupleTableSlot *row) const;
    int64 write(pg::RowEdits &rows) const;

    const Store &store_;
    const Subject &subject_;
    const Identity &identity_;
    Removal removal_;
    // For each cell.
    Finding *findings_;
    Probe key_;
    Vec<Write> writes_;
    pg::RowEdits deletes_;
    pg::RowEdits updates_;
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
        deletes_.begin();
        deletes_.add(row, store_.cells.size() + table_oid);
        return;
    }

    for (int i = 0; i < store_.cells.size(); i++)
        findings_[i].has_value = findings_[i].has_value || !row->tts_isnull[i];
    TupleTableSlot *update = updates_.begin();
    bool changes = false;
    for (int i = 0; i < writes_.size(); i++) {
        const Cell &cell = store_.cells[writes_[i].position];
        const NullableDatum old = pg::cell_in(row, writes_[i].position);
        const NullableDatum value = keeps(writes_[i], row, key) ? old : writes_[i].value;
        pg::set_value(update, i, value.value, value.isnull);
        if (is_same(cell, old, value))
            continue;
        changes = true;
        if (!old.isnull && writes_[i].is_named != nullptr && !writes_[i].is_named->is_met_by(row))
            findings_[writes_[i].position].lost_unnamed_value = true;
    }
    if (changes) {
        require_applied(row);
        updates_.add(row, store_.cells.size() + table_oid);
    }
}

int64 Sweep::write(pg::RowEdits &rows) const
{
    const int64 expected = rows.count();
    int64 written = 0;
    pg::past_forced_row_security([&] { written = rows.write(); });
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

    const int64 deleted = write(deletes_);
    return deleted + write(updates_);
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
    auto *findings = make_array<Finding>(store.cells.size());
    with_scratch_memory([&] { rows = Sweep(store, subject, identity, removal, findings).run(); });
    tally.add(store.table, rows);
    const Vec<const char *> unreached = store.unreached_by(subject);
    for (int i = 0; i < store.cells.size(); i++) {
        if (findings[i].has_value && has_name(unreached, store.cells[i].meaning))
            tally.note_unreached(store.cells[i].meaning);
        if (findings[i].lost_unnamed_value)
            tally.note_overreach(store.cells[i].meaning);
    }
}

} // namespace cdc::erasure

#include "view/history.h"

#include "model/cells.h"
#include "pg/digest.h"

namespace cdc::view {
namespace {

Coverage coverage_of(const Branch &branch, const Anchor &anchor, Span<int> keys, bool keys_held)
{
    const bool are_plain =
        std::all_of(keys.begin(), keys.end(), [&](int key) { return IsA(branch.outputs[key], Var); });
    if (keys_held && are_plain && anchor.is_unique && branch.top.members == only(anchor.item))
        return Coverage::OnlyRow;
    return anchor.key_parts.empty() ? Coverage::SomeRows : Coverage::AllRows;
}

Node *equality(Node *own, Node *value)
{
    const Oid op = get_equality_op_for_ordering_op(pg::less_than_operator(exprType(value)), nullptr);
    Node *test = pg::as_node(
        make_opclause(op, BOOLOID, false, pg::as_expr(own), pg::as_expr(value), InvalidOid, exprCollation(value)));
    fix_opfuncids(test);
    return test;
}

} // namespace

History::History(Branch &branch, Span<pg::Field> fields, Span<int> keys, bool keys_held, const Inputs &inputs)
    : anchor_(choose_anchor(branch, keys)), coverage_(coverage_of(branch, anchor_, keys, keys_held)),
      snapshot_(inputs.snapshot), tables_(branch, inputs), projection_(tables_, fields)
{
    for (int i = 0; i <= fields.size(); i++)
        digested_.push(i);
    for (Node *part : anchor_.key_parts)
        key_parts_.push(tables_.registers().compile(part));
}

Sighting History::sight(const Fault &fault, Version version, bool is_after)
{
    TupleTableSlot *row = projection_.row(fault);
    return {row, pg::digest_of(row, digested_, pg::Lifetime::Session)[0], version, is_after};
}

void History::for_each_row(Version version, Callback<void(const Sighting &)> visit)
{
    Join(tables_, tables_.branch().top, NIL, 0, anchor_.item).run(version, [&](const Fault &fault) {
        visit(sight(fault, version, true));
    });
}

// The view's rows for which these expressions equal the given values.
Join &History::join_by(int first_given, Span<Node *> values)
{
    const Branch &branch = tables_.branch();
    List *conditions = NIL;
    for (int i = 0; i < values.size(); i++)
        conditions = lappend(conditions, equality(values[i], branch.read(anchor_.given_registers[first_given + i])));
    return *make<Join>(tables_, branch.top, conditions, only(anchor_.given), anchor_.item);
}

Join &History::join_by_primary_key()
{
    Vec<Node *> key;
    for (const int number : tables_.branch().items[anchor_.item].key)
        key.push(tables_.branch().read(number));
    return join_by(anchor_.key_parts.size(), key);
}

// For the anchor's row in the registers. Returns whether there are any, and none is NULL.
bool History::compute_key_parts(TupleTableSlot *into) const
{
    bool has_parts = !key_parts_.empty();
    for (int i = 0; i < key_parts_.size(); i++) {
        NullableDatum part;
        tables_.registers().try_to_compute(key_parts_[i], part);
        if (into != nullptr)
            pg::set_value(into, i, part.value, part.isnull);
        has_parts = has_parts && !part.isnull;
    }
    return has_parts;
}

// A candidate has the given values and a version. Its primary key is NULL, unless one of its key parts is or it has
// none.
void History::collect_candidates(capture::VersionRange range, pg::Sorter &candidates)
{
    const Registers &registers = tables_.registers();
    const Span<int> primary = tables_.branch().items[anchor_.item].key;

    Reach(tables_, anchor_).for_each_reached(range, [&](Version version) {
        TupleTableSlot *row = candidates.begin();
        const bool has_parts = compute_key_parts(row);
        for (int i = 0; !has_parts && i < primary.size(); i++)
            pg::set_value(row, key_parts_.size() + i, registers.get(primary[i]).value,
                          registers.get(primary[i]).isnull);
        pg::set_value(row, anchor_.given_registers.size(), Int64GetDatum(version));
        candidates.add();
    });
}

void History::compare_candidates(capture::VersionRange range, Callback<void(const Sighting &)> visit)
{
    const int given = anchor_.given_registers.size();
    Vec<pg::Type> types;
    Vec<int> order;
    for (const int number : anchor_.given_registers)
        types.push(tables_.branch().registers[number].type);
    types.push(pg::plain_type(INT8OID));
    for (int i = 0; i < types.size(); i++)
        order.push(i);
    pg::Sorter candidates(types, order);
    collect_candidates(range, candidates);

    TypedCells cells(types);
    const scd::Columns columns{&cells, 0, types.size()};
    scd::RowCopy last(columns);
    bool has_last = false;
    // By key parts, and by primary key.
    std::array<Join *, 2> joins{};
    MemoryContext scratch = new_context();
    while (TupleTableSlot *row = candidates.next()) {
        const scd::Row candidate = row_of(row->tts_values, row->tts_isnull);
        if (std::exchange(has_last, true) && columns.compare(candidate, last.row()) == 0)
            continue;
        last.assign(candidate);

        const bool by_parts = !anchor_.key_parts.empty() && row->tts_isnull[given - 1];
        Join *&join = joins[by_parts ? 0 : 1];
        if (join == nullptr)
            join = by_parts ? &join_by(0, anchor_.key_parts) : &join_by_primary_key();
        for (int i = 0; i < given; i++)
            tables_.registers().set(anchor_.given_registers[i], cell_of(candidate, i));
        const Version version = DatumGetInt64(row->tts_values[given]);
        for (const bool is_after : {false, true}) {
            per_row(scratch, [&] {
                join->run(is_after ? version : version - 1, [&](const Fault &fault) {
                    // On one side of the version the row may have key parts, and so belong to another candidate.
                    if (by_parts || !compute_key_parts(nullptr))
                        visit(sight(fault, version, is_after));
                });
            });
        }
    }
    candidates.close();
}

// With one table, each change is a row of the view or none.
void History::project_changes(capture::VersionRange range, Callback<void(const Sighting &)> visit)
{
    const Table &table = tables_.table(anchor_.item);
    Join filter(tables_, tables_.branch().top, NIL, only(anchor_.item), std::nullopt);
    capture::scan_changes(table.capture().change_table, range, snapshot_, [&](capture::Change change) {
        table.load(change.row);
        filter.run(change.version(), [&](const Fault &fault) {
            const bool adds = change.adds();
            visit({adds ? projection_.row(fault) : projection_.plain_columns(),
                   pg::digest_of(tables_.registers().slot(), table.numbers(), pg::Lifetime::Session)[0],
                   change.version(), adds});
        });
        return true;
    });
}

void History::for_each_change(capture::VersionRange range, Callback<void(const Sighting &)> visit)
{
    if (coverage_ == Coverage::OnlyRow)
        project_changes(range, visit);
    else
        compare_candidates(range, visit);
}

void History::for_each_stray(Version version, Callback<void(TupleTableSlot *)> visit)
{
    Strays(tables_, anchor_).for_each_at(version, [&](const Fault &fault) { visit(projection_.row(fault)); });
}

void History::for_each_stray(capture::VersionRange range, Callback<void(TupleTableSlot *)> visit)
{
    Strays(tables_, anchor_).for_each_new(range, [&](const Fault &fault) { visit(projection_.row(fault)); });
}

Vec<const char *> History::missing_indexes()
{
    Vec<const char *> statements;
    if (coverage_ == Coverage::OnlyRow)
        return statements;
    Reach(tables_, anchor_).advise(statements);
    (anchor_.key_parts.empty() ? join_by_primary_key() : join_by(0, anchor_.key_parts)).advise(statements);
    return statements;
}

} // namespace cdc::view

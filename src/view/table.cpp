#include "view/table.h"

#include "catalog/store.h"
#include "model/flow.h"

namespace cdc::view {
namespace {

const CaptureColumn *captured_as(Span<CaptureColumn> columns, const char *name)
{
    return columns.find([&](const CaptureColumn &column) {
        return column.state == ColumnState::Live && same_text(column.source_name, name);
    });
}

// For a retired column of a flow's target, the name that it had. Otherwise null.
const char *successor_of(Oid table, const char *name)
{
    const std::optional<FlowOptions> flow = find_flow(table);
    for (const FlowColumn &column : flow ? catalog::select<FlowColumn>("pkey", flow->id) : Vec<FlowColumn>{}) {
        if (column.state == ColumnState::Retired && same_text(column.target_name, name))
            return column.source_name;
    }
    return nullptr;
}

// By a cast, or else through text.
NullableDatum converted(Datum value, pg::Type from, pg::Type to)
{
    Node *constant = pg::as_node(
        makeConst(from.oid, from.typmod, from.collation, get_typlen(from.oid), value, false, get_typbyval(from.oid)));
    Node *cast =
        coerce_to_target_type(nullptr, constant, from.oid, to.oid, -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
    if (cast == nullptr)
        return {pg::from_text(pg::to_text(value, from.oid), to), false};
    // As ALTER TABLE does, this rounds a number and refuses a text that is too long.
    cast =
        coerce_to_target_type(nullptr, cast, to.oid, to.oid, to.typmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
    const Const *result = castNode(Const, evaluate_expr(pg::as_expr(cast), to.oid, to.typmod, to.collation));
    return {result->constvalue, result->constisnull};
}

} // namespace

void require_captured(Oid view, const Capture &capture, Span<const char *> columns)
{
    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", capture.id);
    for (const char *name : columns) {
        if (captured_as(captured, name) != nullptr)
            continue;
        if (const char *successor = successor_of(capture.source, name))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("view %s reads column \"%s\" of %s, which was retired when \"%s\" was retyped",
                          pg::qualified_name(view), name, pg::qualified_name(capture.source), successor),
                 "A view follows the old column through its rename. Create the view again, with the new one.");
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("view %s needs column \"%s\" of %s, which is not captured", pg::qualified_name(view), name,
                      pg::qualified_name(capture.source)),
             "Call cdc_scd.track() on that table again, with the column. Or use source_kind 'snapshot'.");
    }
}

Table::Table(const Branch &branch, int item, const Registers &registers, const Capture &capture, Span<Oid> leaves)
    : branch_(branch), item_(item), registers_(registers), capture_(capture), numbers_(branch.registers_of(item)),
      leaf_ids_(leaves)
{
    const Vec<CaptureColumn> columns = catalog::select<CaptureColumn>("pkey", capture.id);
    const auto before = [&](const CaptureColumn &column) {
        return columns.find(
            [&](const CaptureColumn &other) { return other.id == column.predecessor && other.id < column.id; });
    };
    for (const int number : numbers_) {
        const Register &wanted = branch.registers[number];
        const CaptureColumn *column = captured_as(columns, wanted.name);
        const std::optional<pg::Column> stored =
            column != nullptr ? pg::find_column(capture.change_table, column->stored_name) : std::nullopt;
        if (!stored || stored->type.oid != getBaseType(wanted.type.oid))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("column \"%s\" of %s does not match change table %s", wanted.name,
                          pg::qualified_name(capture.source), pg::qualified_name(capture.change_table)),
                 "Call cdc_scd.track() on the table again, with its options, to bring the change table up to date.");

        while ((column = before(*column)) != nullptr) {
            if (const std::optional<pg::Column> old = pg::find_column(capture.change_table, column->stored_name))
                retired_.push({types_.size(), column->lost_after.value_or(0), *old});
        }
        types_.push(stored->type);
        positions_.push(stored->position());
    }
}

Span<Table::Leaf> Table::leaves()
{
    if (mapped_ != nullptr)
        return leaves_;
    in_context(context_, [&] {
        mapped_ = capture::make_change_slot(capture_.change_table);
        for (const Oid id : leaf_ids_) {
            Relation relation = table_open(id, NoLock);
            leaves_.push({relation, table_slot_create(relation, nullptr), make<capture::RowMap>(capture_, relation)});
        }
    });
    return leaves_;
}

void Table::load(const Leaf &leaf) const
{
    leaf.map->map(leaf.row, mapped_);
    load(mapped_);
}

void Table::load(TupleTableSlot *row) const
{
    for (int i = 0; i < numbers_.size(); i++)
        registers_.set(numbers_[i], {row->tts_values[positions_[i]], row->tts_isnull[positions_[i]]});
}

const char *Table::load(capture::Change change) const
{
    load(change.row);
    for (const Retired &retired : retired_) {
        const int position = retired.stored.position();
        if (change.version() > retired.through || change.row->tts_isnull[position])
            continue;
        const int number = numbers_[retired.column];
        if (const char *fault = catching_bad_data([&] {
                registers_.set(
                    number, converted(change.row->tts_values[position], retired.stored.type, types_[retired.column]));
            }))
            return psprintf("column \"%s\" was retyped: %s", branch_.registers[number].name, fault);
    }
    return nullptr;
}

Vec<Version> Table::retirements() const
{
    Vec<Version> versions;
    for (const Retired &retired : retired_)
        versions.push(retired.through);
    return versions;
}

void Table::pack(TupleTableSlot *row) const
{
    for (int i = 0; i < numbers_.size(); i++) {
        const NullableDatum cell = registers_.get(numbers_[i]);
        pg::set_value(row, i, cell.value, cell.isnull);
    }
}

void Table::unpack(TupleTableSlot *row) const
{
    for (int i = 0; i < numbers_.size(); i++)
        registers_.set(numbers_[i], {row->tts_values[i], row->tts_isnull[i]});
}

void Table::close()
{
    for (const Leaf &leaf : leaves_) {
        ExecDropSingleTupleTableSlot(leaf.row);
        table_close(leaf.relation, NoLock);
    }
    leaves_.clear();
}

} // namespace cdc::view

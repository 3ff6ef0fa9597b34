#include "view/table.h"

#include "catalog/store.h"
#include "catalog/succession.h"
#include "model/flow.h"
#include "model/rejects.h"
#include "pg/json.h"
#include "pg/session.h"

namespace cdc::view {
namespace {

const CaptureColumn *captured_as(Span<CaptureColumn> columns, const char *name)
{
    return columns.find([&](const CaptureColumn &column) {
        return column.state == ColumnState::Live && same_text(column.source_name, name);
    });
}

// For a retired column of a flow's target, the name that it had. Otherwise null.
const char *name_before_retiring(Oid table, const char *name)
{
    const std::optional<FlowOptions> flow = find_flow(table);
    for (const FlowColumn &column : flow ? catalog::select<FlowColumn>("pkey", flow->id) : Vec<FlowColumn>{}) {
        if (column.state == ColumnState::Retired && same_text(column.target_name, name))
            return column.source_name;
    }
    return nullptr;
}

// Those by which no other column has been known.
Vec<const char *> own_former_names(Span<CaptureColumn> columns, const CaptureColumn &column)
{
    Vec<const char *> names;
    for (const char *name : column.former_names) {
        const auto shares_it = [&](const CaptureColumn &other) {
            return catalog::heir_of(columns, other.id) != &column &&
                   (same_text(other.source_name, name) || has_name(other.former_names, name));
        };
        if (columns.find(shares_it) == nullptr)
            names.push(name);
    }
    return names;
}

} // namespace

void require_captured(Oid view, const Capture &capture, Span<const char *> columns)
{
    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", capture.id);
    for (const char *name : columns) {
        if (captured_as(captured, name) != nullptr)
            continue;
        if (const char *successor = name_before_retiring(capture.source, name))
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
    for (const int number : numbers_) {
        const Register &wanted = branch.registers[number];
        const CaptureColumn *column = captured_as(columns, wanted.name);
        const std::optional<pg::Column> stored =
            column != nullptr ? pg::find_column(capture.change_table, column->stored_name) : std::nullopt;
        const pg::Type type = pg::required_column(capture.source, wanted.name).type;
        if (!stored || (stored->type.oid != type.oid && !pg::narrows(stored->type, type)))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("column \"%s\" of %s does not match change table %s", wanted.name,
                          pg::qualified_name(capture.source), pg::qualified_name(capture.change_table)),
                 "Call cdc_scd.track() on the table again, with its options, to bring the change table up to date.");

        for (const CaptureColumn &other : columns) {
            if (other.in_source() || catalog::heir_of(columns, other.id) != column)
                continue;
            replaced_at_ = std::max(replaced_at_, other.lost_after.value_or(0));
            if (const std::optional<pg::Column> old = pg::find_column(capture.change_table, other.stored_name))
                retired_.push({types_.size(), old->position(), make<pg::Cast>(old->type, type),
                               other.lost_after.value_or(0),
                               catalog::successor_of(columns, other)->predecessor == other.id,
                               column->initial_value != nullptr
                                   ? std::optional(pg::from_text(column->initial_value, stored->type))
                                   : std::nullopt});
        }
        replaced_at_ = std::max(replaced_at_, column->named_at.value_or(0));
        if (pg::needs_cast(stored->type, type))
            narrowed_.push({types_.size(), stored->position(), make<pg::Cast>(stored->type, type)});
        types_.push(type);
        former_names_.push(own_former_names(columns, *column));
        positions_.push(stored->position());
    }
    std::sort(retired_.begin(), retired_.end(),
              [](const Converted &a, const Converted &b) { return a.through > b.through; });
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
    load_as_stored(mapped_);
    for (const Converted &narrowed : narrowed_)
        convert(narrowed, mapped_);
}

void Table::load_as_stored(TupleTableSlot *row) const
{
    for (int i = 0; i < numbers_.size(); i++)
        registers_.set(numbers_[i], pg::cell_in(row, positions_[i]));
}

void Table::convert(const Converted &converted, TupleTableSlot *row) const
{
    if (!row->tts_isnull[converted.position])
        registers_.set(numbers_[converted.column], converted.cast->convert(row->tts_values[converted.position]));
}

const char *Table::try_to_convert(const Converted &converted, TupleTableSlot *row) const
{
    const char *fault =
        row->tts_isnull[converted.position] ? nullptr : pg::catching_bad_data([&] { convert(converted, row); });
    if (fault == nullptr)
        return nullptr;
    registers_.set(numbers_[converted.column], {0, true});
    return retyped_reason(branch_.registers[numbers_[converted.column]].name, fault);
}

const char *Table::load(TupleTableSlot *row) const
{
    load_as_stored(row);
    const char *first = nullptr;
    for (const Converted &narrowed : narrowed_) {
        const char *fault = try_to_convert(narrowed, row);
        first = first != nullptr ? first : fault;
    }
    return first;
}

const char *Table::load_casting(TupleTableSlot *row, Callback<bool(const Converted &)> counts) const
{
    const char *fault = load(row);
    for (const Converted &retired : retired_) {
        if (fault == nullptr && counts(retired))
            fault = try_to_convert(retired, row);
    }
    return fault;
}

const char *Table::load(capture::Change change) const
{
    return load_casting(change.row, [&](const Converted &retired) { return change.version() <= retired.through; });
}

bool Table::lacks_successor(const Converted &retired, capture::Change change) const
{
    if (change.version() > retired.through)
        return false;
    const int position = positions_[retired.column];
    const NullableDatum value = pg::cell_in(change.row, position);
    const FormData_pg_attribute *stored = TupleDescAttr(change.row->tts_tupleDescriptor, position);
    return value.isnull || (retired.successor_default &&
                            pg::identical(value.value, *retired.successor_default, stored->attbyval, stored->attlen));
}

bool Table::needs_cast(capture::Change event) const
{
    return retired_.find([&](const Converted &retired) { return lacks_successor(retired, event); }) != nullptr;
}

const char *Table::load_event(capture::Change event) const
{
    return load_casting(event.row, [&](const Converted &retired) { return lacks_successor(retired, event); });
}

// Failing its name, by one that it had, unless that is another column's now.
const JsonbValue *Table::member_for(int column, const JsonbValue &row) const
{
    const JsonbValue *value = pg::member_of(&row, branch_.registers[numbers_[column]].name);
    for (const char *name : former_names_[column]) {
        if (value == nullptr && !pg::find_column(capture_.source, name))
            value = pg::member_of(&row, name);
    }
    return value;
}

bool Table::load(const JsonbValue &row, Version made_at) const
{
    if (made_at < replaced_at_)
        return false;
    bool is_whole = true;
    const char *error = pg::catching_bad_data([&] {
        for (int i = 0; is_whole && i < numbers_.size(); i++) {
            const JsonbValue *value = member_for(i, row);
            is_whole = value != nullptr;
            if (is_whole)
                registers_.set(numbers_[i], pg::from_json(*value, types_[i]));
        }
    });
    return is_whole && error == nullptr;
}

Vec<Version> Table::retirements(bool only_restated) const
{
    Vec<Version> versions;
    for (const Converted &retired : retired_) {
        if (retired.is_restated || !only_restated)
            versions.push(retired.through);
    }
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
        registers_.set(numbers_[i], pg::cell_in(row, i));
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

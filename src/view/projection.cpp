#include "view/projection.h"

#include "pg/cast.h"
#include "pg/expression.h"
#include "pg/json.h"
#include "pg/session.h"
#include "view/origin.h"

namespace cdc::view {
namespace {

void append_key(StringInfo json, const char *key)
{
    if (json->data[json->len - 1] != '{')
        appendStringInfoChar(json, ',');
    escape_json(json, key);
    appendStringInfoChar(json, ':');
}

} // namespace

Vec<pg::Type> Projection::row_types(Span<pg::Field> fields)
{
    Vec<pg::Type> types = pg::types_of(fields);
    types.push(pg::plain_type(TEXTOID));
    types.push(pg::plain_type(JSONBOID));
    return types;
}

Projection::Projection(const Tables &tables, Span<pg::Field> fields)
    : tables_(tables), registers_(tables.registers()), row_(pg::make_slot(pg::make_descriptor(row_types(fields))))
{
    for (const pg::Field &field : fields) {
        Node *output = tables.branch().outputs[field.position];
        // The flow may have kept a wider type.
        pg::Type shown{InvalidOid, exprTypmod(output)};
        shown.oid = getBaseTypeAndTypmod(exprType(output), &shown.typmod);
        if (pg::needs_cast(shown, field.type))
            output = pg::as_node(expression_planner(pg::as_expr(pg::cast_to(output, field.type))));
        const Column &column = columns_.push(
            {field.name, registers_.compile(output), register_of(output), get_typlen(field.type.oid) == -1});
        can_fail_ = can_fail_ || column.formula.can_fail;
    }
}

TupleTableSlot *Projection::plain_columns()
{
    pg::begin_row(row_);
    for (int i = 0; i < columns_.size(); i++) {
        if (const std::optional<int> number = columns_[i].register_number)
            pg::set_value(row_, i, registers_.get(*number).value, registers_.get(*number).isnull);
    }
    return ExecStoreVirtualTuple(row_);
}

void Projection::compute(int position) const
{
    NullableDatum cell = registers_.compute(columns_[position].formula);
    if (!cell.isnull && columns_[position].may_be_expanded && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(cell.value)))
        cell.value = datumCopy(cell.value, false, -1);
    pg::set_value(row_, position, cell.value, cell.isnull);
}

// Returns the first fault.
const char *Projection::compute_each(const Fault &fault) const
{
    const char *first = fault.message;
    for (int i = 0; i < columns_.size(); i++) {
        const Column &column = columns_[i];
        if (column.register_number || (column.formula.needs & fault.unknown) != 0)
            continue;
        const char *message = pg::catching_bad_data([&] { compute(i); });
        if (message != nullptr && first == nullptr)
            first = psprintf("column \"%s\": %s", column.name, message);
    }
    return first;
}

TupleTableSlot *Projection::row(Fault fault)
{
    plain_columns();
    const auto compute_all = [&] {
        for (int i = 0; i < columns_.size(); i++) {
            if (!columns_[i].register_number)
                compute(i);
        }
    };
    if (fault.message == nullptr && !can_fail_)
        compute_all();
    else if (fault.message != nullptr || pg::catching_bad_data(compute_all) != nullptr)
        fault.message = compute_each(fault);

    if (fault.message != nullptr) {
        pg::set_value(row_, columns_.size(), CStringGetTextDatum(fault.message));
        pg::set_value(row_, columns_.size() + 1, origin(fault.unknown));
    }
    return row_;
}

Datum Projection::origin(Items unknown) const
{
    const Branch &branch = tables_.branch();
    StringInfo json = makeStringInfo();
    appendStringInfo(json, R"({"%s":{)", origins_key);
    Vec<Oid> written;
    for (const int item : branch.table_items()) {
        if ((unknown & only(item)) != 0)
            continue;
        const Table &table = tables_.table(item);
        Vec<pg::Field> fields;
        for (int i = 0; i < table.numbers().size(); i++)
            fields.push({branch.registers[table.numbers()[i]].name, table.types()[i], table.numbers()[i]});

        const Oid id = written.push(branch.items[item].table);
        const auto uses = static_cast<int>(std::count(written.begin(), written.end(), id));
        append_key(json, uses > 1 ? psprintf("%s %d", pg::qualified_name(id), uses) : pg::qualified_name(id));
        const Datum row = pg::JsonShape(fields).convert(registers_.slot()->tts_values, registers_.slot()->tts_isnull);
        appendStringInfoString(json, pg::to_text(row, JSONBOID));
    }
    appendStringInfoString(json, "}}");
    return pg::from_text(json->data, pg::plain_type(JSONBOID));
}

} // namespace cdc::view

#include "source/staging.h"

#include "model/helper_table.h"
#include "pg/ddl.h"

namespace cdc::source {
namespace {

constexpr const char *batch_column = "_batch_id";

Vec<pg::Field> staged_fields(const Layout &layout)
{
    Vec<pg::Field> fields;
    for (const FlowColumn *column : layout.flow.read_columns())
        fields.push({column->staging_name, layout.offer.find(column->id)->type, fields.size()});
    return fields;
}

} // namespace

void create_staging_table(Flow &flow, const Offer &offer)
{
    Vec<pg::Column> columns{{batch_column, pg::plain_type(INT8OID), true}};
    for (FlowColumn *column : flow.read_columns()) {
        const auto taken = [&](const char *candidate) { return pg::named(columns, candidate) != nullptr; };
        column->staging_name =
            taken(column->source_name) ? pg::numbered_name(column->source_name, taken) : column->source_name;
        columns.push({column->staging_name, offer.find(column->id)->type});
    }

    flow.options.staging = provide_kept_table(flow, "staging", columns, "the rows that each batch read", [](Oid table) {
        pg::add_index(table, {batch_column});
        identify_rows_by_all_columns(table);
    });
}

Staging::Staging(const Layout &layout)
    : table_(layout.flow.options.staging), fields_(staged_fields(layout)), rows_(pg::types_of(fields_))
{
    if (!pg::exists(table_))
        return;
    Vec<pg::Field> origins{{batch_column, {}, pg::RowRoom::unknown}};
    origins.append(fields_);
    room_.emplace(table_, origins);
}

const char *Staging::misfit(TupleTableSlot *row) const
{
    const auto value = [&](int position) { return pg::cell_in(row, position); };
    return room_ ? room_->misfit(value) : nullptr;
}

void Staging::add(TupleTableSlot *row)
{
    if (!room_)
        return;
    pg::share_values(row, rows_.begin(), fields_.size());
    rows_.add();
}

void Staging::write(catalog::BatchId &batch_id)
{
    if (rows_.count() > 0)
        rows_.feed(pg::Sql() << "INSERT INTO " << pg::Table{table_} << " (" << batch_column << ", "
                             << pg::name_list(pg::names_of(fields_)) << ") SELECT $1, * FROM r",
                   {{INT8OID, Int64GetDatum(batch_id.get())}});
}

} // namespace cdc::source

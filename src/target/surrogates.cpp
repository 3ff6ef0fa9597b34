#include "target/surrogates.h"

#include "model/faults.h"
#include "pg/ddl.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Sql;
using pg::Table;

// Empty if no row has one.
std::optional<int64> greatest_number(const Flow &flow)
{
    std::optional<Datum> greatest;
    pg::with_latest_snapshot([&](Snapshot) {
        greatest = pg::query_value(Sql() << "SELECT max(" << Ident{flow.options.surrogate_key} << ")::int8 FROM "
                                         << Table{flow.target()});
    });
    return greatest ? std::optional(DatumGetInt64(*greatest)) : std::nullopt;
}

int64 number_the_rest(const Flow &flow)
{
    Vec<const char *> order;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        order.push(key->target_name);
    if (flow.keeps_history())
        order.push(flow.options.valid_from_column);

    const Ident number{flow.options.surrogate_key};
    Sql sql;
    sql << "UPDATE " << Table{flow.target()} << " t SET " << number << " = $1 + n.place FROM (SELECT tableoid, ctid, "
        << "row_number() OVER (ORDER BY " << pg::name_list(order) << ") FROM " << Table{flow.target()} << " WHERE "
        << number << " IS NULL) n (leaf, tid, place) WHERE t.tableoid = n.leaf AND t.ctid = n.tid";
    return pg::execute(sql, {{INT8OID, Int64GetDatum(flow.progress.last_surrogate)}});
}

} // namespace

void number_rows(Flow &flow)
{
    const char *name = flow.options.surrogate_key;
    const std::optional<pg::Column> existing = pg::find_column(flow.target(), name);
    if (!existing)
        pg::add_column(flow.target(), name, pg::plain_type(INT8OID), nullptr);
    else if (pg::least_integer(existing->type.oid) == 0 && existing->type.oid != NUMERICOID)
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("column \"%s\" of %s has type %s, and a surrogate key is a number", name, flow.name(),
                      pg::type_name(existing->type)),
             "Give surrogate_key another name.");
    else
        require_distinct_numbers(flow);

    flow.progress.last_surrogate = std::max(flow.progress.last_surrogate, greatest_number(flow).value_or(0));
    if (!existing || !existing->not_null)
        flow.progress.last_surrogate += number_the_rest(flow);
    if (existing)
        return;

    // A partitioned table can have no unique index without its partition key.
    Sql sql;
    sql << "ALTER TABLE " << Table{flow.target()} << " ALTER " << Ident{name} << " SET NOT NULL";
    if (get_rel_relkind(flow.target()) == RELKIND_RELATION)
        sql << ", ADD UNIQUE (" << Ident{name} << ")";
    pg::execute_ddl(sql);
}

void require_distinct_numbers(const Flow &flow)
{
    const Ident number{flow.options.surrogate_key};
    if (pg::is_unique_on(flow.target(), {number.name}))
        return;
    Faults faults;
    Sql sql;
    sql << "SELECT n::text FROM (SELECT " << number << ", count(*) OVER (PARTITION BY " << number << ") FROM "
        << Table{flow.target()} << ") s (n, uses) WHERE n IS NOT NULL AND uses > 1";
    pg::with_latest_snapshot([&](Snapshot) {
        pg::query(sql, {}, [&](TupleTableSlot *row) {
            faults.add("a shared number", [&] {
                return psprintf("(%s)=(%s)", quote_identifier(number.name), TextDatumGetCString(row->tts_values[0]));
            });
            return true;
        });
    });
    if (!faults.empty())
        fail(ERRCODE_UNIQUE_VIOLATION,
             psprintf("the surrogate keys of %s would not be unique: %s", flow.name(), faults.summary()),
             "Give each row a number of its own, or NULL for a new one.", faults.examples());
}

} // namespace cdc::target

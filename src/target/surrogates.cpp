#include "target/surrogates.h"

#include "model/faults.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Sql;
using pg::Table;

// The sequence of a serial or identity column also knows the numbers of rows that were deleted.
int64 greatest_number(const Flow &flow)
{
    const char *name = flow.options.surrogate_key;
    Sql sql;
    sql << "SELECT greatest(0, max(" << Ident{name} << ")::int8, pg_sequence_last_value(pg_get_serial_sequence("
        << flow.argument() << ", " << pg::Literal{name} << ")::regclass)) FROM " << Table{flow.target()};
    int64 greatest = 0;
    pg::with_latest_snapshot([&](Snapshot) { greatest = DatumGetInt64(pg::query_value(sql).value_or(0)); });
    return greatest;
}

int64 number_the_rest(const Flow &flow)
{
    const Ident number{flow.options.surrogate_key};
    Sql sql;
    sql << "UPDATE " << Table{flow.target()} << " t SET " << number << " = $1 + n.place FROM (SELECT tableoid, ctid, "
        << "row_number() OVER (ORDER BY " << pg::name_list(flow.target_order()) << ") FROM " << Table{flow.target()}
        << " WHERE " << number << " IS NULL) n (leaf, tid, place) WHERE t.tableoid = n.leaf AND t.ctid = n.tid";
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

    flow.progress.last_surrogate = std::max(flow.progress.last_surrogate, greatest_number(flow));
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
    sql << "SELECT " << number << "::text FROM " << Table{flow.target()} << " t GROUP BY t." << number
        << " HAVING count(" << number << ") > 1 ORDER BY t." << number;
    pg::with_latest_snapshot([&](Snapshot) {
        pg::query(sql, {}, [&](TupleTableSlot *row) {
            faults.add("a number that later rows have too", [&] {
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

#include "target/instants.h"

#include "pg/session.h"
#include "pg/spi.h"
#include "target/ledger.h"

namespace cdc::target {

std::optional<Datum> latest_instant(const Layout &layout, std::optional<Datum> before)
{
    const FlowOptions &options = layout.flow.options;
    const Oid type = layout.instant_type().oid;
    if (!OidIsValid(pg::distance_type(type)))
        return std::nullopt;
    if (!before || layout.reaches_open_end(*before))
        before = layout.open_end;

    pg::Sql sql;
    sql << "SELECT greatest(NULL::" << pg::plain_type(type);
    const auto add_table = [&](Oid table, const char *condition, const Vec<const char *> &columns) {
        sql << ", (SELECT greatest(NULL";
        for (const char *name : columns) {
            if (name == nullptr)
                continue;
            sql << ", max(" << pg::Ident{name} << ")";
            if (before)
                sql << " FILTER (WHERE " << pg::Ident{name} << " < $1)";
        }
        sql << ")::" << pg::plain_type(type) << " FROM " << pg::Table{table} << " WHERE " << condition
            << " GROUP BY ())";
    };
    add_table(options.target, all_but_unknown_member(options),
              {options.valid_from_column, options.valid_to_column,
               layout.sequence.empty() ? nullptr : layout.sequence[0]->target_name});
    if (OidIsValid(options.ledger))
        add_table(options.ledger, "true", {ledger_sequence_name(0)});

    std::optional<Datum> latest;
    pg::with_latest_snapshot([&](Snapshot) {
        latest = pg::query_value(sql << ")", {{type, before.value_or(0), !before}});
    });
    return latest;
}

} // namespace cdc::target

#include "target/expiry.h"

#include "capture/trigger_setup.h"
#include "pg/ddl.h"
#include "pg/row_edits.h"
#include "target/ledger.h"
#include "target/writing.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Operator;
using pg::Sql;
using pg::Table;

// For versions that have their keys, their start and their end. A memo at the end belongs to the next one, if any.
void forget_memos(const Layout &layout, pg::Rows &versions)
{
    const FlowOptions &options = layout.flow.options;
    const Oid type = layout.instant_type().oid;
    const int count = layout.keys.size();
    const auto has_key = [&](const char *alias, bool is_ledger) {
        Sql test;
        for (int i = 0; i < count; i++) {
            const FlowColumn &key = *layout.held[layout.keys[i]];
            test << alias << Ident{is_ledger ? ledger_value_name(key) : key.target_name}
                 << Operator{layout.types[layout.keys[i]].oid, BTEqualStrategyNumber} << "r.c" << i + 1 << " AND ";
        }
        return test.text();
    };
    const char *instant = psprintf("l.%s", ledger_sequence_name(0));
    versions.feed_lookups(Sql() << "DELETE FROM " << Table{options.ledger} << " l USING r WHERE " << has_key("l.", true)
                                << instant << Operator{type, BTGreaterEqualStrategyNumber} << "r.c" << count + 1
                                << " AND " << instant << Operator{type, BTLessEqualStrategyNumber} << "r.c" << count + 2
                                << " AND NOT EXISTS (SELECT FROM " << Table{options.target} << " t WHERE "
                                << has_key("t.", false) << "t." << Ident{options.valid_from_column}
                                << Operator{type, BTEqualStrategyNumber} << instant << ")");
}

} // namespace

void index_for_expiry(const Flow &flow)
{
    const FlowOptions &options = flow.options;
    if (options.keep_history != nullptr && !pg::has_index_starting_with(options.target, options.valid_to_column))
        pg::add_index(options.target, {options.valid_to_column});
}

int64 remove_versions(const Layout &layout, Datum cut_off, int64 limit)
{
    const FlowOptions &options = layout.flow.options;
    const Table target{options.target};
    const Ident end{options.valid_to_column};
    const pg::Type instant = layout.instant_type();
    Vec<pg::Type> types;
    for (const int key : layout.keys)
        types.push(layout.types[key]);
    types.append(Vec<pg::Type>{instant, instant});

    pg::Rows versions(types);
    pg::RowEdits places({options.target, {}, capture::trigger_function()});
    pg::query(Sql() << "SELECT " << pg::name_list(layout.flow.target_order()) << ", " << end << ", tableoid, ctid FROM "
                    << target << " WHERE " << end << Operator{instant.oid, BTLessStrategyNumber} << "$1 AND "
                    << end_of_version(options) << " IS NOT NULL AND " << all_but_unknown_member(options) << " ORDER BY "
                    << end << " LIMIT " << limit,
              {{instant.oid, cut_off}}, [&](TupleTableSlot *row) {
                  pg::share_values(row, versions.begin(), types.size());
                  versions.add();
                  places.begin();
                  places.add(row, types.size());
                  return true;
              });

    const int64 count = places.count();
    require_all_written(layout.flow, places.write(), count);
    if (OidIsValid(options.ledger))
        forget_memos(layout, versions);
    versions.discard();
    return count;
}

} // namespace cdc::target

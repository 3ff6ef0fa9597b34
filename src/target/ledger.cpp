#include "target/ledger.h"

#include "model/column_fit.h"
#include "model/helper_table.h"
#include "model/lateness.h"
#include "pg/array.h"
#include "pg/ddl.h"
#include "pg/index_cursor.h"
#include "pg/spi.h"

namespace cdc::target {

using pg::Ident;
using pg::Sql;
using pg::Table;

const char *ledger_value_name(const FlowColumn &column)
{
    return psprintf("value_%d", number_of(column.id));
}

const char *ledger_sequence_name(int index)
{
    return psprintf("sequence_%d", index + 1);
}

LedgerShape::LedgerShape(const Layout &layout) : kind(layout.types.size()), deleted(kind + 1)
{
    for (const FlowColumn *column : layout.held)
        columns.push({ledger_value_name(*column), layout.types[columns.size()]});
    for (int i = 0; i < layout.rules.sequence_count; i++)
        columns.push({ledger_sequence_name(i), layout.types[columns.size()]});
    columns.push({"kind", pg::plain_type(INT2OID)});
    columns.push({"deleted", pg::plain_type(BOOLOID)});
    if (layout.flow.options.update_list) {
        cleared = columns.size();
        columns.push({"cleared", pg::plain_type(INT4ARRAYOID)});
    }
}

LedgerShape checked_ledger_shape(const Layout &layout)
{
    require_ledger(layout.flow);
    LedgerShape shape(layout);
    for (const pg::Column &column : shape.columns)
        require_readable_as(layout.flow.options.ledger, column.name, column.type);
    require_sequence_collation(layout.flow.options.ledger, ledger_sequence_name(0), layout.instant_type());
    return shape;
}

Vec<const char *> ledger_order(const Layout &layout)
{
    Vec<const char *> names;
    for (const int key : layout.keys)
        names.push(ledger_value_name(*layout.held[key]));
    names.push(ledger_sequence_name(0));
    names.push("kind");
    for (int i = 1; i < layout.rules.sequence_count; i++)
        names.push(ledger_sequence_name(i));
    return names;
}

void create_ledger(Flow &flow, const Offer &offer)
{
    const Layout layout(flow, offer);
    if (layout.rules.recall == scd::Recall::Nothing)
        return;

    // The table has the values last, so that a migration can add more.
    const LedgerShape shape(layout);
    Vec<pg::Column> columns;
    columns.append({&shape.columns[shape.kind], shape.columns.size() - shape.kind});
    for (int i = 0; i < layout.types.size(); i++)
        columns.push(shape.columns[(layout.width() + i) % layout.types.size()]);

    flow.options.ledger =
        create_helper_table(flow, "ledger", columns, "what late events need and the target cannot tell");
    pg::add_index(flow.options.ledger, ledger_order(layout));
    identify_rows_by_all_columns(flow.options.ledger);
    index_ledger_by_sequence(flow);
}

void require_ledger(const Flow &flow)
{
    if (!flow.in_role(&FlowColumn::sequence_position).empty())
        require_helper_table(flow, flow.options.ledger, "the ledger of");
}

void index_ledger_by_sequence(const Flow &flow)
{
    const bool expires = flow.options.keep_history != nullptr && OidIsValid(flow.options.ledger);
    if ((flow.options.max_lateness != nullptr || expires) &&
        !pg::has_index_starting_with(flow.options.ledger, ledger_sequence_name(0)))
        pg::add_index(flow.options.ledger, {ledger_sequence_name(0)});
}

void for_each_truncate(const Layout &layout, Callback<void(scd::Row)> visit)
{
    Vec<const char *> sequence;
    for (int i = 0; i < layout.rules.sequence_count; i++)
        sequence.push(ledger_sequence_name(i));
    Sql sql;
    sql << "SELECT " << pg::name_list(sequence) << " FROM " << Table{layout.flow.options.ledger} << " WHERE "
        << Ident{ledger_order(layout)[0]} << " IS NULL AND kind = " << truncate_kind;
    pg::query(sql, {}, [&](TupleTableSlot *row) {
        if (row->tts_isnull[0])
            fail_on_damaged_ledger(layout.flow);
        visit(row_of(row->tts_values, row->tts_isnull));
        return true;
    });
}

void for_each_memo_from(const Layout &layout, scd::Value instant, Snapshot snapshot, Callback<void(scd::Row)> visit)
{
    pg::IndexCursor memos(layout.flow.options.ledger, ledger_order(layout), layout.keys.size(),
                          pg::names_of(checked_ledger_shape(layout).columns), snapshot);
    for (memos.seek(nullptr, std::nullopt, ForwardScanDirection); memos.next();) {
        const auto is_null = [&](int column) { return memos.nulls()[column]; };
        if (is_null(layout.keys[0]))
            continue;
        if (is_null(layout.width()) || std::any_of(layout.keys.begin(), layout.keys.end(), is_null))
            fail_on_damaged_ledger(layout.flow);
        if (layout.compare_instants(memos.values()[layout.width()], instant) >= 0)
            visit(row_of(memos.values(), memos.nulls()));
    }
    memos.close();
}

int64 prune_ledger(const Layout &layout, Datum instant, std::optional<int64> limit)
{
    const Oid type = layout.instant_type().oid;
    const Table ledger{layout.flow.options.ledger};
    const Ident sequence{ledger_sequence_name(0)};
    const pg::Operator before{type, BTLessStrategyNumber};

    // verify needs the last truncate, to know which of the source's rows no longer count.
    Sql sql;
    sql << ledger << " l WHERE " << sequence << before << "$1 AND (kind <> " << truncate_kind << " OR " << sequence
        << before << "(SELECT max(" << sequence << ") FROM " << ledger << " WHERE " << Ident{ledger_order(layout)[0]}
        << " IS NULL))";
    const std::optional<Datum> done = pruned_before(layout);
    if (layout.rules.first_start) {
        // A key's first upsert stays, as its first period does not tell when that was. Those are looked at only once.
        if (done)
            sql << " AND " << sequence << pg::Operator{type, BTGreaterEqualStrategyNumber} << "$2";
        sql << " AND (kind = " << truncate_kind << " OR EXISTS (SELECT FROM " << ledger
            << " e WHERE NOT e.deleted AND e." << sequence << before << "l." << sequence;
        for (const int key : layout.keys) {
            const Ident name{ledger_value_name(*layout.held[key])};
            sql << " AND e." << name << pg::Operator{layout.types[key].oid, BTEqualStrategyNumber} << "l." << name;
        }
        sql << "))";
    }
    Sql statement;
    statement << "DELETE FROM ";
    if (limit)
        statement << ledger << " WHERE ctid = ANY (ARRAY(SELECT ctid FROM " << sql.text() << " ORDER BY " << sequence
                  << " DESC LIMIT " << *limit << "))";
    else
        statement << sql.text();
    return pg::execute(statement, {{type, instant}, {type, done.value_or(0), !done}});
}

void cut_ledger(const Layout &layout, Datum instant)
{
    const Oid type = layout.instant_type().oid;
    if (OidIsValid(layout.flow.options.ledger))
        pg::execute(Sql() << "DELETE FROM " << Table{layout.flow.options.ledger} << " WHERE "
                          << Ident{ledger_sequence_name(0)} << pg::Operator{type, BTGreaterEqualStrategyNumber} << "$1",
                    {{type, instant}});
}

void renumber_cleared_columns(const Flow &flow, Span<int32> from, Span<int32> to)
{
    if (flow.options.update_list)
        pg::execute(
            Sql() << "UPDATE " << Table{flow.options.ledger}
                  << " SET cleared = ARRAY(SELECT new FROM unnest($1, $2) m (old, new) WHERE old = ANY (cleared))"
                     " WHERE cleared <> '{}'",
            {{INT4ARRAYOID, pg::integer_array(from)}, {INT4ARRAYOID, pg::integer_array(to)}});
}

void fail_on_damaged_ledger(const Flow &flow, Place place)
{
    fail(ERRCODE_DATA_CORRUPTED,
         psprintf("ledger %s of flow %s has a row with no valid kind, key or sequence",
                  pg::qualified_name(flow.options.ledger), flow.name()),
         "Restore the ledger from a backup, or delete the row that was written by hand.", nullptr, place);
}

} // namespace cdc::target

#include "source/window.h"

#include "model/column_fit.h"
#include "model/helper_table.h"
#include "pg/ddl.h"
#include "pg/digest.h"
#include "pg/distance.h"
#include "pg/session.h"
#include "source/polled.h"

namespace cdc::source {
namespace {

using pg::Ident;
using pg::Operator;
using pg::Sql;
using pg::Table;

// IS NULL and IS NOT NULL would look into a composite value, and both be false of (1, NULL).
constexpr const char *is_null = " IS NOT DISTINCT FROM NULL";
constexpr const char *is_not_null = " IS DISTINCT FROM NULL";

Vec<pg::Type> order_types(const Layout &layout)
{
    Vec<pg::Type> types;
    for (const FlowColumn *column : layout.flow.in_role(&FlowColumn::order_position))
        types.push(layout.offer.find(column->id)->type);
    return types;
}

Vec<pg::Type> digest_types(const Layout &layout)
{
    Vec<pg::Type> types = order_types(layout);
    types.push(pg::plain_type(UUIDOID));
    return types;
}

Oid seen_table(const Flow &flow)
{
    require_seen_table(flow);
    require_to_fit(flow.options.seen, pg::required_column(flow.options.seen, "digest"), pg::plain_type(UUIDOID));
    return flow.options.seen;
}

bool has_new_order(const Flow &flow)
{
    return flow.in_role(&FlowColumn::order_position)[0]->was_replaced() || flow.progress.owed == Owed::Matching;
}

void with_setting_off(const char *name, Action body)
{
    pg::as_role(GetUserId(), [&] {
        pg::set_locally(name, "off");
        body();
    });
}

} // namespace

Window::Window(Reading &reading, std::optional<int64> batch_size)
    : reading_(reading), flow_(reading.layout.flow), batch_size_(batch_size), input_(queried_input(reading.layout)),
      sieve_(reading, input_), types_(order_types(reading.layout)), cells_(types_), order_{&cells_, 0, types_.size()},
      checkpoint_(order_), last_(order_), current_(order_), digests_(digest_types(reading.layout))
{
    for (const FlowColumn *column : flow_.in_role(&FlowColumn::order_position)) {
        names_.push(column->source_name);
        positions_.push(input_.position_of(column->id));
    }
    for (const pg::Field &field : input_.fields)
        all_positions_.push(field.position);

    finds_place_anew_ = has_new_order(flow_) || flow_.must_reread();
    Vec<Datum> values;
    for (const char *text : flow_.checkpoint().watermark)
        values.push(pg::from_text(text, types_[values.size()]));
    has_checkpoint_ = !values.empty();
    if (has_checkpoint_)
        checkpoint_.assign(row_of(values.begin(), make_array<bool>(values.size())));
    // After a migration, or in a new source, the values may lie further back. The checkpoint would hide every row to
    // come.
    if (has_checkpoint_ && has_new_order(flow_))
        has_checkpoint_ =
            pg::query_value(Sql() << "SELECT 1 FROM " << Table{flow_.source()} << " WHERE "
                                  << pg::comparable(names_[0], types_[0].oid)
                                  << Operator{types_[0].oid, BTGreaterEqualStrategyNumber} << "$1 LIMIT 1",
                            {{types_[0].oid, values[0]}})
                .has_value();
}

Checkpoint Window::start() const
{
    Checkpoint start = flow_.checkpoint();
    if (!has_checkpoint_) {
        start.watermark = {};
        start.text = nullptr;
    }
    return start;
}

// Spelt out column by column, because postgres_fdw sends no row comparison to the other server.
Window::Range Window::range(const Vec<const char *> &names) const
{
    const char *lookback = flow_.options.lookback;
    const bool strict = same_text(lookback, "strict");
    const int count = !has_checkpoint_ ? 0 : lookback != nullptr && !strict ? 1 : names.size();

    Sql sql;
    pg::Parameters parameters;
    if (count == 0)
        sql << Ident{names[0]} << is_not_null;
    for (int i = 0; i < count; i++) {
        const Datum value = checkpoint_.row().values[i];
        parameters.push(
            {types_[i].oid, lookback != nullptr && !strict ? pg::subtract(value, types_[i], lookback) : value});
        const Operator after{types_[i].oid, BTGreaterStrategyNumber};
        const Operator from{types_[i].oid, BTGreaterEqualStrategyNumber};
        const bool last = i == count - 1;
        const char *column = pg::comparable(names[i], types_[i].oid);
        sql << column << (last && strict ? after : from) << "$" << i + 1;
        if (!last)
            sql << " AND (" << column << after << "$" << i + 1 << " OR " << Ident{names[i + 1]} << is_null << " OR ";
    }
    for (int i = 1; i < count; i++)
        sql << ")";
    return {sql.text(), std::move(parameters)};
}

// A bad row dated far ahead, or one at the end of time, would otherwise hide every row that follows it.
bool Window::can_be_checkpoint(TupleTableSlot *row)
{
    return sieve_.judge(row, 0) != Verdict::Bad && !is_endless(row->tts_values[positions_[0]], types_[0].oid);
}

// Returns false where the batch ends, before this row.
bool Window::take(TupleTableSlot *row, pg::IndexCursor &seen, Callback<void(TupleTableSlot *)> visit)
{
    current_.gather(row_of(row->tts_values, row->tts_isnull), positions_.begin());
    const scd::Row order = current_.row();
    const bool complete = std::none_of(order.nulls, order.nulls + order_.count, [](bool null) { return null; });

    const pg::Digest digest = pg::digest_of(row, all_positions_, pg::Lifetime::Stored);
    const Datum key = pg::as_datum(digest);
    bool is_new = !flow_.progress.loaded;
    if (!is_new) {
        seen.seek(&key, std::nullopt, ForwardScanDirection);
        is_new = !seen.next();
    }

    if (complete && is_new && batch_size_ && unseen_ >= *batch_size_ && has_last_ &&
        order_.compare(order, last_.row()) != 0) {
        reading_.more = true;
    }
    // After the batch is full, the rest of the old window is only searched for rows that must stay seen.
    const bool full = reading_.more && !order.nulls[0];
    if (full && (!has_checkpoint_ || order_.compare(order, checkpoint_.row()) > 0))
        return false;
    if (full && is_new)
        return true;

    // A row that was seen has had its turn. If it was rejected then, today's options must not make it the checkpoint.
    if (!full && complete && (is_new || finds_place_anew_) && can_be_checkpoint(row)) {
        last_.assign(order);
        has_last_ = true;
    }

    TupleTableSlot *noted = digests_.begin();
    for (int i = 0; i < order_.count; i++)
        pg::set_value(noted, i, order.values[i], order.nulls[i]);
    pg::set_value(noted, order_.count, key);
    digests_.add();

    if (is_new) {
        unseen_++;
        visit(row);
    }
    return true;
}

void Window::for_each_unseen(Callback<void(TupleTableSlot *)> visit)
{
    pg::IndexCursor seen(seen_table(flow_), {"digest"}, 1, {}, reading_.snapshot);
    const auto take_row = [&](TupleTableSlot *row) { return take(row, seen, visit); };

    const Range from_checkpoint = range(names_);
    const auto read_window = [&] {
        pg::query(source_query(flow_) << " WHERE " << from_checkpoint.condition << order_clause(flow_),
                  from_checkpoint.parameters, take_row);
    };
    // A batch that may stop early should walk an index rather than sort the whole backlog each time.
    if (batch_size_)
        with_setting_off("enable_sort", read_window);
    else
        read_window();

    // No checkpoint ever reaches these, and they must not vanish.
    if (pg::can_be_null(flow_.source(), names_[0]))
        pg::query(source_query(flow_) << " WHERE " << Ident{names_[0]} << is_null, {}, take_row);
    seen.close();
}

Checkpoint Window::advance()
{
    Checkpoint reached = start();
    if (has_last_ && (!has_checkpoint_ || order_.compare(last_.row(), checkpoint_.row()) > 0)) {
        checkpoint_.assign(last_.row());
        has_checkpoint_ = true;

        Sql shown;
        pg::Separator comma;
        Vec<const char *> texts;
        for (int i = 0; i < order_.count; i++)
            shown << comma() << texts.push(pg::to_text(checkpoint_.row().values[i], types_[i].oid));
        reached.watermark = texts;
        reached.text = shown.text();
    }
    write_seen();
    return reached;
}

void Window::write_seen()
{
    Vec<const char *> names;
    for (int i = 0; i < order_.count; i++)
        names.push(psprintf("c%d", i + 1));
    const Range kept = range(names);
    const Table seen{flow_.options.seen};

    Sql sql;
    sql << "WITH kept AS MATERIALIZED (SELECT c" << order_.count + 1 << " AS digest FROM r WHERE c1" << is_null
        << " OR " << kept.condition << ")";
    sql << ", gone AS (DELETE FROM " << seen << " s WHERE NOT EXISTS (SELECT FROM kept WHERE kept.digest = s.digest))";
    sql << " INSERT INTO " << seen << " SELECT digest FROM kept ON CONFLICT DO NOTHING";
    with_setting_off("enable_nestloop", [&] { digests_.feed(sql, kept.parameters); });
}

void require_seen_table(const Flow &flow)
{
    require_helper_table(flow, flow.options.seen, "the table of rows seen by");
}

void create_seen_table(Flow &flow)
{
    flow.options.seen =
        create_helper_table(flow, "seen", {{"digest", pg::plain_type(UUIDOID)}}, "the rows that it will read again");
    pg::add_primary_key(flow.options.seen, {"digest"});
}

} // namespace cdc::source

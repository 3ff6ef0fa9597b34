#include "target/room.h"

#include "target/ledger.h"

namespace cdc::target {
namespace {

using scd::Operation;

// Their positions are those in an event.
Vec<pg::Field> ledger_origins(const Layout &layout)
{
    Vec<pg::Field> origins;
    for (const pg::Column &column : checked_ledger_shape(layout).columns)
        origins.push(
            {column.name, column.type, origins.size() < layout.types.size() ? origins.size() : pg::RowRoom::unknown});
    return origins;
}

bool is_upsert(const scd::Event &event)
{
    return event.operation == Operation::Upsert || event.operation == Operation::Superseded;
}

} // namespace

Room::Room(const Layout &layout) : layout_(layout), target_(layout.flow.target(), pg::fields_of(layout.shape.all()))
{
    target_.expect_index(layout.flow.target_order());
    if (layout.rules.recall != scd::Recall::Nothing)
        ledger_.emplace(layout.flow.options.ledger, ledger_origins(layout));
}

const char *Room::target_misfit(const scd::Event &event, scd::Row previous) const
{
    scd::TargetRow row;
    row.values = event.values;
    row.previous = previous;
    row.from = event.sequence.values[0];
    row.changed_by = row.closed_by = event.cause;
    const auto value = [&](int position) {
        return layout_.shape.value(layout_.shape.all()[position], {row, layout_.open_end});
    };
    if (const char *reason = target_.misfit(value);
        reason != nullptr || !target_.can_overflow() || !layout_.flow.keeps_history())
        return reason;

    // The row must still fit when its period gets an end.
    row.to = row.from;
    return target_.misfit(value);
}

const char *Room::misfit(const scd::Event &event, scd::Row previous) const
{
    Assert(event.values && event.sequence);
    // A delete writes no values to the target.
    if (const char *reason = is_upsert(event) ? target_misfit(event, previous) : nullptr; reason != nullptr || !ledger_)
        return reason;

    const auto value = [&](int position) {
        const int width = layout_.width();
        return position < width ? cell_of(event.values, position) : cell_of(event.sequence, position - width);
    };
    return layout_.rules.recall == scd::Recall::Everything || layout_.rules.type != scd::Type::Latest
               ? ledger_->misfit(value)
               : ledger_->index_misfit(value);
}

bool Room::can_overflow_by_merging() const
{
    return (layout_.rules.inherits || layout_.flow.keeps_previous()) &&
           (target_.can_overflow() || (ledger_ && ledger_->can_overflow()));
}

FittingEvents::FittingEvents(const Layout &layout, const Room &room, Rejects &rejects)
    : layout_(layout), room_(room), rejects_(rejects), state_(layout.rules, layout.cells),
      tried_(layout.rules, layout.cells)
{
}

void FittingEvents::start(scd::KeyEvents &events, const scd::TargetRow *stored)
{
    events_ = &events;
    if (stored != nullptr && !stored->to)
        state_.assign(*stored);
    else
        state_.clear();
}

const scd::Event *FittingEvents::next()
{
    while (const scd::Event *event = events_->next()) {
        if (!is_upsert(*event)) {
            if (event->operation != Operation::Touch)
                state_.remove();
            return event;
        }
        tried_.assign(state_);
        tried_.upsert(event->values, event->omitted);
        tried_.settle(state_, false);

        bool fits = true;
        with_scratch_memory([&] {
            const char *reason =
                room_.misfit({Operation::Upsert, tried_.values(), event->sequence, {}, false, nullptr, event->cause},
                             layout_.flow.keeps_previous() ? tried_.previous() : scd::Row{});
            fits = reason == nullptr;
            if (!fits)
                rejects_.add(layout_, *event, psprintf("with the key's earlier values, %s", reason));
        });
        if (fits) {
            state_.assign(tried_);
            return event;
        }
    }
    return nullptr;
}

} // namespace cdc::target

#include "target/room.h"

#include "target/stored.h"

namespace cdc::target {
namespace {

using Origin = pg::RowRoom::Origin;
using scd::Operation;

// Values are numbered as an event's columns. Then come the end of a version, and the previous values.
int end_number(const Layout &layout)
{
    return layout.types.size();
}

Vec<Origin> target_origins(const Layout &layout)
{
    const FlowOptions &options = layout.flow.options;
    Vec<Origin> origins{{options.valid_from_column, layout.width(), layout.instant_type().typmod},
                        {options.valid_to_column, end_number(layout), layout.instant_type().typmod}};
    for (int i = 0; i < layout.width(); i++) {
        origins.push({layout.held[i]->target_name, i, layout.types[i].typmod});
        origins.push({layout.held[i]->previous_name, end_number(layout) + 1 + i, layout.types[i].typmod});
    }
    for (const char *name :
         {options.surrogate_key, options.is_current_column, options.is_deleted_column, options.batch_id_column})
        origins.push({name, pg::RowRoom::unknown, -1});
    return origins;
}

Vec<Origin> ledger_origins(const Layout &layout)
{
    Vec<Origin> origins;
    for (const char *name : ledger_columns(layout)) {
        const int number = origins.size();
        origins.push(number < layout.types.size() ? Origin{name, number, layout.types[number].typmod}
                                                  : Origin{name, pg::RowRoom::unknown, -1});
    }
    return origins;
}

NullableDatum cell(scd::Row row, int column)
{
    return row ? NullableDatum{row.values[column], row.nulls[column]} : NullableDatum{0, true};
}

bool is_upsert(const scd::Event &event)
{
    return event.operation == Operation::Upsert || event.operation == Operation::Superseded;
}

} // namespace

Room::Room(const Layout &layout) : layout_(layout), target_(layout.flow.target(), target_origins(layout))
{
    // The values are measured as the target's types.
    row_columns(layout);
    target_.expect_index(layout.target_order());
    if (layout.rules.recall != scd::Recall::Nothing)
        ledger_.emplace(layout.flow.options.ledger, ledger_origins(layout));
}

const char *Room::misfit(const scd::Event &event, scd::Row previous) const
{
    bool open = false;
    const auto value = [&](int number) {
        if (number < layout_.width())
            return cell(event.values, number);
        if (number < end_number(layout_))
            return cell(event.sequence, number - layout_.width());
        if (number == end_number(layout_))
            return cell(open ? scd::Row{} : event.sequence, 0);
        return cell(previous, number - end_number(layout_) - 1);
    };

    // A delete writes no values to the target.
    const char *reason = is_upsert(event) ? target_.misfit(value) : nullptr;
    if (reason == nullptr && is_upsert(event) && target_.can_overflow() && layout_.flow.keeps_history() &&
        !layout_.open_end) {
        // A NULL end costs a bitmap.
        open = true;
        reason = target_.misfit(value);
    }
    if (reason != nullptr || !ledger_)
        return reason;
    return layout_.rules.recall == scd::Recall::Everything || layout_.rules.type != scd::Type::Latest
               ? ledger_->misfit(value)
               : ledger_->index_misfit(value);
}

bool Room::can_overflow_by_merging() const
{
    return (layout_.rules.ignore_nulls || layout_.flow.keeps_previous()) &&
           (target_.can_overflow() || (ledger_ && ledger_->can_overflow()));
}

FittingEvents::FittingEvents(const Layout &layout, scd::Cells &cells, const Room &room)
    : layout_(layout), room_(room), state_(layout.rules, cells), tried_(layout.rules, cells)
{
}

void FittingEvents::start(scd::KeyEvents &events, const scd::TargetRow *stored, Reject reject)
{
    events_ = &events;
    reject_ = reject;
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
        tried_.upsert(event->values);
        tried_.settle(state_, false);

        bool fits = true;
        with_scratch_memory([&] {
            const char *reason = room_.misfit({Operation::Upsert, tried_.values(), event->sequence, {}},
                                              layout_.flow.keeps_previous() ? tried_.previous() : scd::Row{});
            fits = reason == nullptr;
            if (!fits)
                (*reject_)(*event, psprintf("with the key's earlier values, %s", reason));
        });
        if (fits) {
            state_.assign(tried_);
            return event;
        }
    }
    return nullptr;
}

} // namespace cdc::target

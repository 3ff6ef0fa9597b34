#include "target/room.h"

#include "target/stored.h"

namespace cdc::target {
namespace {

using Origin = pg::Field;
using scd::Operation;

// Values are numbered as an event's columns. Then come the end of a version, its flag, and the previous values.
enum : int { end_number, flag_number, first_previous };

Vec<Origin> target_origins(const Layout &layout)
{
    const FlowOptions &options = layout.flow.options;
    const int added = layout.types.size();
    Vec<Origin> origins{{options.valid_from_column, layout.instant_type(), layout.width()},
                        {options.valid_to_column, layout.instant_type(), added + end_number},
                        {options.is_current_column, pg::plain_type(options.flag_true != nullptr ? TEXTOID : BOOLOID),
                         added + flag_number}};
    for (int i = 0; i < layout.width(); i++) {
        origins.push({layout.held[i]->target_name, layout.types[i], i});
        origins.push({layout.held[i]->previous_name, layout.types[i], added + first_previous + i});
    }
    for (const char *name : {options.surrogate_key, options.is_deleted_column, options.batch_id_column})
        origins.push({name, {}, pg::RowRoom::unknown});
    return origins;
}

Vec<Origin> ledger_origins(const Layout &layout)
{
    Vec<Origin> origins;
    for (const char *name : ledger_columns(layout)) {
        const int number = origins.size();
        origins.push(number < layout.types.size() ? Origin{name, layout.types[number], number}
                                                  : Origin{name, {}, pg::RowRoom::unknown});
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

Room::Room(const Layout &layout)
    : layout_(layout), target_(layout.flow.target(), target_origins(layout)),
      current_flag_(layout.flow.options.flag_true != nullptr ? CStringGetTextDatum(layout.flow.options.flag_true)
                                                             : BoolGetDatum(true))
{
    target_.expect_index(layout.target_order());
    if (layout.rules.recall != scd::Recall::Nothing)
        ledger_.emplace(layout.flow.options.ledger, ledger_origins(layout));
}

const char *Room::misfit(const scd::Event &event, scd::Row previous) const
{
    bool closed = false;
    const auto value = [&](int number) -> NullableDatum {
        const int added = number - layout_.types.size();
        if (added < 0)
            return number < layout_.width() ? cell(event.values, number)
                                            : cell(event.sequence, number - layout_.width());
        if (added == end_number)
            return closed ? cell(event.sequence, 0) : NullableDatum{layout_.open_end.value_or(0), !layout_.open_end};
        return added == flag_number ? NullableDatum{current_flag_, false} : cell(previous, added - first_previous);
    };

    // A delete writes no values to the target.
    const char *reason = is_upsert(event) ? target_.misfit(value) : nullptr;
    if (reason == nullptr && is_upsert(event) && target_.can_overflow() && layout_.flow.keeps_history()) {
        // The version must still fit when it gets an end.
        closed = true;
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

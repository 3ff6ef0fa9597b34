#include "source/against_current.h"

#include "scd/state.h"

namespace cdc::source {
namespace {

// The columns that a view has gained stay out of the earlier events.
bool fills(const Layout &layout)
{
    const scd::ColumnRule *rules = layout.rules.columns;
    return layout.pass.fills &&
           std::any_of(rules, rules + layout.width(), [](scd::ColumnRule rule) { return rule.is_new; });
}

// Another tool may have dated the current version by when it saw the row. That row is then no late event.
bool compares(const Layout &layout)
{
    return layout.offer.kind->is(SourceKind::OrderBy) && layout.flow.progress.owed != Owed::Nothing;
}

} // namespace

AgainstCurrent::AgainstCurrent(const Layout &layout, Sink &sink, EventSorter &events)
    : layout_(layout), events_(events), rows_(sink.live_rows()), row_(rows_ != nullptr ? rows_->next() : nullptr),
      nulls_(make_array<bool>(layout.width())), values_(layout.value_columns()), sequence_(layout.sequence_columns())
{
}

bool AgainstCurrent::is_needed(const Layout &layout)
{
    return layout.flow.keeps_history() && (fills(layout) || compares(layout));
}

scd::KeyEvents &AgainstCurrent::at(scd::Row key)
{
    while (row_ != nullptr && layout_.compare_keys(row_->values, key) < 0)
        row_ = rows_->next();
    is_live_ = row_ != nullptr && layout_.compare_keys(row_->values, key) == 0;
    is_first_ = true;
    return *this;
}

const scd::Event *AgainstCurrent::next()
{
    const scd::Event *event = events_.next();
    const bool is_first = std::exchange(is_first_, false);
    if (event == nullptr || (is_live_ && layout_.compare_instants(event->sequence.values[0], row_->from) >= 0))
        return event;
    event_ = *event;
    if (compares(layout_))
        return is_first && only_repeats_current() ? nullptr : &event_;
    for (int i = 0; i < layout_.width(); i++)
        nulls_[i] = event->values.nulls[i] || layout_.rules.columns[i].is_new;
    event_.values.nulls = nulls_;
    return &event_;
}

bool AgainstCurrent::only_repeats_current()
{
    if (!is_live_ || event_.operation != scd::Operation::Upsert ||
        !scd::would_keep(layout_.rules, layout_.cells, row_->values, event_.values))
        return false;
    // Looking ahead frees the event's row.
    values_.assign(event_.values);
    sequence_.assign(event_.sequence);
    event_.values = values_.row();
    event_.sequence = sequence_.row();
    return events_.peek() == nullptr;
}

void AgainstCurrent::close()
{
    if (rows_ != nullptr)
        rows_->close();
}

} // namespace cdc::source

#include "scd/intake.h"

#include <algorithm>
#include <utility>

namespace cdc::scd {

Intake::Intake(const Rules &rules, Cells &cells, const State &state)
    : rules_(rules), sequence_(rules.sequence(cells)), state_(state), has_retired_(rules.has_retired()),
      values_(rules.values(cells)), sequence_copy_(sequence_),
      omitted_(static_cast<bool *>(cells.allocate(rules.width + 1))), latest_(sequence_)
{
}

void Intake::start(KeyEvents &events, Row latest)
{
    events_ = &events;
    read_ahead_.reset();
    latest_from_ = latest ? Latest::Stored : Latest::None;
    if (latest)
        latest_.assign(latest);
    pop();
}

void Intake::pop()
{
    waiting_ = false;
    while (const Event *event = read_ahead_ ? *std::exchange(read_ahead_, std::nullopt) : events_->next()) {
        sequence_.cells->allow_cancel();
        event_ = *event;
        if (rules_.retime ? admit_in_order() : admit()) {
            if (event_.operation == Operation::Vanish || event_.operation == Operation::SupersededDelete)
                event_.operation = Operation::Delete;
            else if (event_.operation == Operation::Superseded)
                event_.operation = Operation::Upsert;
            if (has_retired_ && !rules_.retime && event_.operation != Operation::Touch)
                inherit_from_ties();
            waiting_ = true;
            return;
        }
    }
}

// A migration sends a feed's rows again, without the columns that it retired. The events they replace still have those.
void Intake::inherit_from_ties()
{
    values_.assign(event_.values);
    sequence_copy_.assign(event_.sequence);
    if (event_.omitted != nullptr) {
        std::copy_n(event_.omitted, rules_.width, omitted_);
        event_.omitted = omitted_;
    }
    for (;; sequence_.cells->allow_cancel()) {
        const Event *next = events_->next();
        if (next == nullptr || sequence_.compare(next->sequence, sequence_copy_.row()) != 0) {
            read_ahead_ = next;
            break;
        }
        rules_.inherit_retired(values_.row(), next->values, values_);
    }
    event_.values = values_.row();
    event_.sequence = sequence_copy_.row();
}

bool Intake::admit()
{
    if (rules_.recall == Recall::Nothing)
        return true;

    const bool touch = event_.operation == Operation::Touch;
    if (latest_from_ != Latest::None) {
        // A tie replaces a stored event, but not one of this batch: that one arrived later.
        const int order = sequence_.compare(event_.sequence, latest_.row());
        if (order < 0 || (order == 0 && (touch || event_.yields || latest_from_ == Latest::Admitted)))
            return false;
    }
    if (!touch) {
        latest_.assign(event_.sequence);
        latest_from_ = Latest::Admitted;
    }
    return true;
}

bool Intake::admit_in_order()
{
    const Operation operation = event_.operation;
    const bool first = latest_from_ == Latest::None;

    if (operation != Operation::Vanish && (first || sequence_.compare(event_.sequence, latest_.row()) > 0)) {
        latest_.assign(event_.sequence);
    } else {
        const bool changes_nothing = operation == Operation::Upsert
                                         ? state_.holds(event_.values)
                                         : !state_.live() || rules_.deletes == Deletes::Ignore;
        if (operation == Operation::Superseded || operation == Operation::SupersededDelete || changes_nothing)
            return false;

        if (event_.observed && (first || sequence_.compare_first(*event_.observed, latest_.first()) > 0)) {
            const bool null = false;
            const Row observed{&*event_.observed, &null};
            latest_.assign_each([&](int column) { return column == 0 ? observed : event_.sequence; });
        } else if (first) {
            return false;
        }
    }
    latest_from_ = Latest::Admitted;
    event_.sequence = latest_.row();
    return true;
}

} // namespace cdc::scd

// Decides which of a key's new events count, and at what sequence.
#pragma once

#include "scd/state.h"

namespace cdc::scd {

class Intake {
public:
    // `state` is the key's state after the events taken so far.
    Intake(const Rules &rules, Cells &cells, const State &state);

    // `latest` is the key's latest stored sequence, where the rules need it and there is one.
    void start(KeyEvents &events, Row latest);
    // Its operation is Upsert, Delete or Touch.
    const Event *peek() const { return waiting_ ? &event_ : nullptr; }
    void pop();

private:
    bool admit();
    bool admit_in_order();
    void inherit_from_ties();

    const Rules &rules_;
    Columns sequence_;
    const State &state_;
    KeyEvents *events_ = nullptr;

    bool has_retired_;
    RowCopy values_;
    RowCopy sequence_copy_;
    bool *omitted_;
    // An event that inherit_from_ties has read and not used.
    std::optional<const Event *> read_ahead_;

    Event event_;
    bool waiting_ = false;
    // The sequence of the last event admitted, or before that the stored one.
    RowCopy latest_;
    enum class Latest { None, Stored, Admitted } latest_from_ = Latest::None;
};

} // namespace cdc::scd

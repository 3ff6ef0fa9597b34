// Whether a dimension's target and ledger have room for an event. One that is too wide is a bad row.
#pragma once

#include "model/rejects.h"
#include "pg/row_room.h"
#include "scd/state.h"

namespace cdc::target {

class Room {
public:
    explicit Room(const Layout &layout);

    // Why it does not fit, or null. `previous` is for type 3.
    const char *misfit(const scd::Event &event, scd::Row previous = {}) const;
    // Whether events that each fit can add up to a row that does not, with previous values or with NULLs ignored.
    bool can_overflow_by_merging() const;

private:
    const char *target_misfit(const scd::Event &event, scd::Row previous) const;

    const Layout &layout_;
    pg::RowRoom target_;
    std::optional<pg::RowRoom> ledger_;
};

// Passes on a key's events, less those that would make its row too wide.
class FittingEvents final : public scd::KeyEvents {
public:
    FittingEvents(const Layout &layout, const Room &room, Rejects &rejects);

    // `stored` is the key's last row, if any.
    void start(scd::KeyEvents &events, const scd::TargetRow *stored);
    const scd::Event *next() override;

private:
    const Layout &layout_;
    const Room &room_;
    Rejects &rejects_;
    scd::State state_;
    scd::State tried_;
    scd::KeyEvents *events_ = nullptr;
};

} // namespace cdc::target

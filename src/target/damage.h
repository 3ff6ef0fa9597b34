// Finds target rows that no sequence of events could have produced.
#pragma once

#include "scd/periods.h"
#include "target/stored.h"

namespace cdc::target {

struct Damage {
    const char *problem;
    const char *detail;
    scd::Row values;
    // Null if it has no key or start.
    const scd::TargetRow *row = nullptr;
};

// Gives all of a target's rows in order, as RowCursor does, and reports the damaged ones on the way.
class Inspector {
public:
    // `report` must outlive this object. With `mend`, that gets the changes that put the periods right and keep all the
    // history they can.
    Inspector(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend);
    Inspector(const Inspector &) = delete;
    Inspector &operator=(const Inspector &) = delete;

    // A row is judged once the next is known, so the last one is when this returns null.
    const scd::TargetRow *next();
    void close() { rows_.close(); }

private:
    struct StrayReport {
        Inspector *inspector;
        void operator()(scd::Row values) const;
    };

    void inspect(const scd::TargetRow *row);
    void judge_earlier(const scd::TargetRow *successor);
    void remove(const char *problem, const scd::TargetRow &row);
    void report(const char *problem, const scd::TargetRow &row);

    const Layout &layout_;
    RowCursor rows_;
    bool started_ = false;
    Callback<void(const Damage &)> report_;
    StrayReport report_stray_{this};
    scd::Changes *mend_;
    MemoryContext scratch_ = new_context();
    scd::RowHolder earlier_;
    bool *all_but_keys_;
    bool earlier_flag_is_right_ = true;
};

void find_damage(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend);

} // namespace cdc::target

// Compares rows that claim to be the whole state with a target's live rows, by walking both in key order.
#pragma once

#include "model/sink.h"

namespace cdc::source {

enum class Difference {
    None,
    Missing, // the target lacks the row
    Changed,
    Extra,      // the target has a live row that should not be
    Superseded, // one of several rows with its key, and no difference in itself
};

class Differences {
public:
    using Report = Callback<void(Difference, const scd::Event &)>;

    // `report` must outlive this object. An Extra comes with a Delete or a Vanish.
    Differences(const Layout &layout, Sink &sink, Report report);

    // Before any row is added.
    bool has_live_rows() const { return stored_ != nullptr; }

    // In order of key, and then of sequence. Returns false if it ties with the row before.
    bool add(const scd::Event &event);
    // The key has a row that cannot be used, which is no reason to delete it.
    void add_unusable(scd::Row key);
    // Nothing is to be reported for the key.
    void add_exempt(scd::Row key);
    void exempt_all() { all_exempt_ = true; }
    void finish();

    // Known after finish.
    int64 live_rows() const { return live_rows_; }

private:
    // Returns whether the key is a new one.
    bool enter_key(scd::Row values);
    void leave_key();
    void report_extra();

    const Layout &layout_;
    Report report_;
    LiveRows *cursor_;
    const scd::TargetRow *stored_;
    int64 live_rows_ = 0;

    bool all_exempt_ = false;
    bool in_key_ = false;
    bool has_event_ = false;
    bool exempt_ = false;
    bool repeated_ = false;
    scd::Operation operation_ = scd::Operation::Upsert;
    scd::RowCopy values_;
    scd::RowCopy sequence_;
};

} // namespace cdc::source

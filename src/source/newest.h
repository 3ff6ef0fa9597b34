// The greatest first sequence value that a flow has seen. max_lateness is measured from it, and health checks it.
#pragma once

#include "model/layout.h"
#include "scd/ports.h"

namespace cdc::source {

class Newest {
public:
    explicit Newest(const Layout &layout);

    void note(const scd::Event &event)
    {
        if (tracked_)
            note(event.sequence.values[0]);
    }
    // Only for a flow whose sequence is a number or a time.
    void note(scd::Value instant);
    void store(Progress &progress) const;

private:
    pg::Type type_;
    scd::Columns column_;
    bool tracked_;
    bool known_ = false;
    scd::RowCopy value_;
};

// Such a value must not become a checkpoint or the newest sequence: nothing would ever be after it.
bool is_endless(Datum value, Oid type);

} // namespace cdc::source

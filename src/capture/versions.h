// Commit versions, and how a reader learns which of them are final.
//
// A counter alone fails as a cursor: a transaction can draw 7 and commit after one that drew 8, when a reader has
// already passed both. So a writer takes a shared lock before it draws, and holds it through its commit. A reader
// notes the counter, waits for those who hold the lock, and only then takes its snapshot. It takes no such lock
// itself, so writers never wait for it.
//
// A transaction that draws and then goes on, or prepares, must not be waited for. Its lock names the last version
// before its own instead, and readers stop there. Such a lock survives a restart along with a prepared transaction.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

struct Stamp {
    Version version;
    TimestampTz time;
};

Stamp draw_for_commit(const Vec<int32> &captures);
// `captures` are those that this transaction does not hold back yet.
Stamp draw_and_hold_back(const Vec<int32> &captures);
// A version of no transaction's changes, to mark a moment.
Version draw_marker();
// It need not be final.
Version last_drawn();

struct Horizon {
    // A snapshot taken from now on holds every change up to this version.
    Version version;
    // Transactions that draw from now on have a later time than this.
    TimestampTz time;
    // Whether an open or prepared transaction kept it below the counter.
    bool held_back;
};

// Whether versions that this transaction drew count as final: they do for work that commits or aborts with it.
enum class Own { Final, Open };

// How far open and prepared transactions hold back each capture, at this moment.
class Floors {
public:
    explicit Floors(Own own);

    // The version itself, which must be a recent one, or the lower one at which the capture is held.
    Version limit(int32 capture_id, Version version) const;

private:
    struct Floor {
        uint32 capture_id;
        uint32 low_half;
    };

    Vec<Floor> floors_;
};

// The lowest of the captures'.
Horizon wait_for_horizon(const Vec<int32> &captures, Own own);
// The same, with Own::Final.
Horizon wait_for_horizon(Span<Capture> captures);
// One that is safe to hand out: it is not drawn again after a crash.
Version durable_horizon(int32 capture_id);

// Whether the counter has yet to be restored.
bool is_counter_behind(const Capture &capture);

} // namespace cdc::capture

// The one comparison of a source's present state with the target's live rows. verify reports what it finds. A first
// load, an extract and a repair turn that into events, through source/reconcile.h.
#pragma once

#include "source/differences.h"
#include "source/event_sorter.h"
#include "source/reading.h"

namespace cdc::source {

class Comparison {
public:
    // How the source gives its rows.
    enum class Order {
        ByKey,     // and then by sequence
        OnePerKey, // in any order
        Any,
    };

    // `report` must outlive this object. It gets each key's rows together, and keys in order unless is_direct.
    Comparison(const Reading &reading, Order order, Differences::Report report);

    // Whether each row is reported as it is added, with no sort: no other row can have its key.
    bool is_direct() const { return is_direct_; }

    // Only in Order::ByKey, returns false if the row ties with the one before.
    bool add(const scd::Event &event);
    // The key has a row that cannot be used, which is no reason to delete it.
    void add_unusable(scd::Row key);
    // The next apply will change the key, so nothing is reported for it. Only in Order::Any, as is the next.
    void add_pending(scd::Row key);
    void note_all_pending() { differences_.exempt_all(); }

    // Returns how many live rows the target has.
    int64 finish();

private:
    Differences::Report report_;
    Differences differences_;
    bool is_direct_;
    std::optional<EventSorter> sorter_;
    int64 arrival_ = 0;
};

} // namespace cdc::source

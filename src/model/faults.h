// Counts the rows that are at fault in a history, by cause, and keeps the first few to show.
#pragma once

#include "pg/error.h"
#include "pg/memory.h"

namespace cdc {

class Faults {
public:
    // `cause` must last. `describe` is only called for the rows that will be shown.
    void add(const char *cause, Callback<const char *()> describe);

    bool empty() const { return causes_.empty(); }
    bool has(const char *cause) const;
    bool has_only(const char *cause) const { return causes_.size() == 1 && has(cause); }
    // Such as: overlap in 2 rows, first (id)=(7); no key in 1 row, first (id)=(NULL).
    const char *summary() const;
    // A line for each row that is shown.
    const char *examples() const;

private:
    static constexpr int shown_per_cause = 5;
    struct Cause {
        const char *name;
        int64 count = 0;
        std::array<const char *, shown_per_cause> shown{};
    };

    MemoryContext context_ = CurrentMemoryContext;
    Vec<Cause> causes_;
};

} // namespace cdc

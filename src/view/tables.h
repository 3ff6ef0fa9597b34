// The tables of a branch, as one snapshot shows them from a version on.
#pragma once

#include "view/access.h"

namespace cdc::view {

// What a flow has locked.
struct Inputs {
    Span<Capture> captures;
    // For each of them.
    Span<Span<Oid>> leaves;
    Snapshot snapshot;
    // Nothing is asked about an earlier version.
    Version since;
};

class Tables {
public:
    Tables(const Branch &branch, const Inputs &inputs);

    const Branch &branch() const { return branch_; }
    const Registers &registers() const { return registers_; }
    Table &table(int item) const { return *tables_[item]; }
    // Reading it overwrites the item's registers.
    Past &past(int item);
    // Like lookups share one.
    Access &access(const Lookup &lookup);
    void close();

private:
    MemoryContext context_ = CurrentMemoryContext;
    const Branch &branch_;
    Inputs inputs_;
    Registers registers_;
    // By item.
    Table **tables_;
    Past **pasts_;
    Vec<Access *> accesses_;
};

} // namespace cdc::view

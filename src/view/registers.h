// A branch's row of registers, and the expressions that read it.
#pragma once

#include "view/branch.h"

namespace cdc::view {

struct Formula {
    ExprState *state = nullptr;
    Items needs = 0;
    bool can_fail = false;
};

// Simplifies the branch's expressions, and splits its conditions at each AND. This runs the user's code.
void simplify(Branch &branch);

class Registers {
public:
    // The branch must gain no register afterwards.
    explicit Registers(const Branch &branch);

    TupleTableSlot *slot() const { return slot_; }
    void set(int number, NullableDatum value) const { pg::set_value(slot_, number, value.value, value.isnull); }
    NullableDatum get(int number) const { return pg::cell_in(slot_, number); }
    void clear(Items items) const;

    Formula compile(Node *expression) const;
    // These allocate in the current context. The first lets any error through.
    NullableDatum compute(const Formula &formula) const;
    // Returns the message of a data exception, with the result NULL, or null.
    const char *try_to_compute(const Formula &formula, NullableDatum &result) const;

private:
    MemoryContext context_ = CurrentMemoryContext;
    const Branch &branch_;
    TupleTableSlot *slot_;
    ExprContext *expressions_ = CreateStandaloneExprContext();
};

} // namespace cdc::view

// Conditions on a source row, such as apply_as_deletes.
//
// Names are resolved once, when a condition is given. It is stored as the server prints it under the fixed
// search_path, with $n for the column with id n, so that it means the same after a rename, a restore or a change of
// path. When a type or function is renamed, it is printed anew.
#pragma once

#include "model/offer.h"

namespace cdc {

// Reads the user's text as the flow's owner, under the caller's settings. Returns what to store.
const char *resolve_condition(const char *text, const char *argument, const Flow &flow, const Offer &offer);

// A stored condition with its names resolved, and with parameters for its columns.
Node *bind_condition(const char *stored, const Offer &offer);
// Fails if one was written for a type or function that its columns no longer fit.
void require_conditions_to_fit(const Flow &flow, const Offer &offer);
// What to store for a bound one. It must run under the flow's fixed settings.
const char *print_condition(Node *bound);
// The column that a stored condition's $n stands for today.
const FlowColumn &tested_column(const Flow &flow, ColumnId id);

class Condition {
public:
    // `position_of` says where a column lies in the rows that will be tested. A null condition never holds.
    Condition(const char *stored, const char *argument, const Offer &offer, Callback<int(ColumnId)> position_of);

    // NULL counts as false. A change has the values of the columns that had the names at its version.
    bool holds(TupleTableSlot *row, Version version) const;
    // Whether some row may make it raise an error.
    bool can_fail() const { return eras_.size() > 1 || (!eras_.empty() && eras_.back().can_fail); }

private:
    // The versions for which the same columns have the names.
    struct Era {
        Version through;
        ExprState *state = nullptr;
        ExprContext *context = nullptr;
        Span<int> positions{};
        bool can_fail = false;
    };

    void compile(Era &era, Callback<int(ColumnId)> position_of) const;

    MemoryContext memory_ = CurrentMemoryContext;
    const char *stored_;
    const char *argument_;
    const Offer &offer_;
    // In order. The earlier ones are compiled when they are needed, as their types may no longer fit.
    Vec<Era> eras_;
};

} // namespace cdc

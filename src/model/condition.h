// Conditions on a source row, such as apply_as_deletes.
//
// Names are resolved once, when a condition is given. It is stored as the server prints it under the fixed
// search_path, with $n for the column with id n, so that it means the same after a rename, a restore or a change of
// path.
#pragma once

#include "model/offer.h"

namespace cdc {

// Parses one boolean expression. The hooks of `parse` give its columns.
Node *analyze_condition(const char *text, ParseState *parse);

// Reads the user's text as the flow's owner, under the caller's settings. Returns what to store.
const char *resolve_condition(const char *text, const char *argument, const Flow &flow, const Offer &offer);

class Condition {
public:
    // `position_of` says where a column lies in the rows that will be tested. A null condition never holds.
    Condition(const char *stored, const char *argument, const Offer &offer, Callback<int(ColumnId)> position_of);

    // NULL counts as false.
    bool holds(TupleTableSlot *row) const;

private:
    ExprState *state_ = nullptr;
    ExprContext *context_ = nullptr;
    TupleTableSlot *inputs_ = nullptr;
    Vec<int> positions_;
};

} // namespace cdc

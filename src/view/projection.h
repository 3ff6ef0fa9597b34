// From the registers to a row of the view.
#pragma once

#include "view/join.h"

namespace cdc::view {

class Projection {
public:
    // A row has the view's columns at the positions of these fields, in their order. Then comes a text that says why
    // the row is bad, and then a jsonb with its origins. Both are NULL for a good row.
    static Vec<pg::Type> row_types(Span<pg::Field> fields);

    Projection(const Tables &tables, Span<pg::Field> fields);

    // What cannot be computed is NULL. The row is valid until the next call, and allocates in the current context.
    TupleTableSlot *row(Fault fault);
    // With only the columns that cost nothing.
    TupleTableSlot *plain_columns();

private:
    struct Column {
        const char *name;
        Formula formula;
        std::optional<int> register_number;
        bool may_be_expanded;
    };

    void compute(int position) const;
    const char *compute_each(const Fault &fault) const;
    Datum origin(Items unknown) const;

    const Tables &tables_;
    const Registers &registers_;
    Vec<Column> columns_;
    bool can_fail_ = false;
    TupleTableSlot *row_;
};

} // namespace cdc::view

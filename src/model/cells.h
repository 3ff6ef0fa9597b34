// Lets the fold compare and copy the server's values.
#pragma once

#include "pg/types.h"
#include "scd/row.h"

namespace cdc {

static_assert(sizeof(Datum) == sizeof(scd::Value), "rows pass between the server and the fold without conversion");

inline scd::Row row_of(const Datum *values, const bool *nulls, int first = 0)
{
    return {reinterpret_cast<const scd::Value *>(values) + first, nulls + first};
}

// NULL for an empty row.
inline NullableDatum cell_of(scd::Row row, int column)
{
    return row ? NullableDatum{row.values[column], row.nulls[column]} : NullableDatum{0, true};
}

class TypedCells final : public scd::Cells {
public:
    explicit TypedCells(Span<pg::Type> types);

    int compare(int column, scd::Value a, scd::Value b) override;
    bool equal(int column, scd::Value a, scd::Value b) override;
    bool identical(int column, scd::Value a, scd::Value b) override;
    std::size_t size(int column, scd::Value value) override;
    void *allocate(std::size_t bytes) override { return MemoryContextAllocHuge(context_, bytes); }
    void release(void *memory) override { pfree(memory); }
    void allow_cancel() override { CHECK_FOR_INTERRUPTS(); }

private:
    struct Column {
        pg::Type type;
        int16 length;
        bool by_value;
        // Null where the type has no equality, or where equal values are always identical.
        FmgrInfo *equality;
        SortSupport comparator;
    };

    // Comparing may fetch or decompress values, which must not pile up over a long batch.
    template <typename Body>
    auto tidily(const Body &body);

    MemoryContext context_ = CurrentMemoryContext;
    MemoryContext scratch_ = new_context();
    Vec<Column> columns_;
};

} // namespace cdc

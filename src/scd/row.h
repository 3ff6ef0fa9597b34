// Rows as the fold sees them: opaque values that only a Cells object can interpret.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cdc::scd {

// The value itself or a pointer to it.
using Value = std::uintptr_t;

// A view of consecutive columns. It owns nothing.
struct Row {
    const Value *values = nullptr;
    const bool *nulls = nullptr;

    explicit operator bool() const { return values != nullptr; }
};

// Knows the column types. A flow's held columns come first, then its sequence columns, and then its cause.
class Cells {
public:
    virtual int compare(int column, Value a, Value b) = 0;
    virtual bool equal(int column, Value a, Value b) = 0;
    // Stricter than equal: 1.0 and 1.00 differ.
    virtual bool identical(int column, Value a, Value b) = 0;
    // The number of bytes that the value points to, or 0 if it is no pointer.
    virtual std::size_t size(int column, Value value) = 0;
    // Memory lasts until it is released or the Cells object's work is over.
    virtual void *allocate(std::size_t bytes) = 0;
    virtual void release(void *memory) = 0;
    // Called once per step of a long loop.
    virtual void allow_cancel() = 0;

protected:
    ~Cells() = default;
};

// A range of columns, and the operations on rows of that shape.
struct Columns {
    Cells *cells;
    int first;
    int count;

    bool identical(Row a, Row b) const;
    // NULL sorts last, as in an index.
    int compare(Row a, Row b) const;
    int compare_first(Value a, Value b) const { return cells->compare(first, a, b); }
};

// A deep copy that reuses its memory, so that a key with a million events needs no more than a key with one.
class RowCopy {
public:
    explicit RowCopy(Columns columns);
    RowCopy(const RowCopy &) = delete;
    RowCopy &operator=(const RowCopy &) = delete;

    void assign(Row from)
    {
        assign_each([&](int) { return from; });
    }

    void assign(Value only)
    {
        const bool null = false;
        assign(Row{&only, &null});
    }

    // Takes each column from the row that `pick` returns for it, which may be this one. An empty Row gives NULL.
    template <typename Pick>
    void assign_each(Pick pick)
    {
        for (int column = 0; column < columns_.count; column++) {
            const Row from = pick(column);
            const bool null = !from || from.nulls[column];
            values_[column] = null ? 0 : from.values[column];
            nulls_[column] = null;
        }
        own_values();
    }

    // Takes column i from column `columns[i]` of a wider row.
    void gather(Row from, const int *columns);

    Row row() const { return {values_, nulls_}; }
    Value first() const { return values_[0]; }

private:
    struct Buffer {
        char *bytes = nullptr;
        std::size_t capacity = 0;
    };

    void own_values();

    Columns columns_;
    Value *values_;
    bool *nulls_;
    std::size_t *sizes_;
    // Assignments alternate between the two, because new values may point into the old ones.
    Buffer used_;
    Buffer spare_;
};

// A copy of a row's cause, which costs nothing in a flow that keeps none.
class Cause {
public:
    explicit Cause(Columns columns) : columns_(columns), copy_(columns) { copy_.assign(Row{}); }

    void assign(Row cause)
    {
        if (columns_.count > 0)
            copy_.assign(cause);
    }
    Row row() const { return columns_.count > 0 ? copy_.row() : Row{}; }

private:
    Columns columns_;
    RowCopy copy_;
};

} // namespace cdc::scd

// How a struct becomes a row of a catalog table. Its members are matched with the table's columns by name.
#pragma once

#include "pg/memory.h"

namespace cdc {

struct Record {
    // Where the row was read or last written.
    ItemPointerData place{};

    // What is wrong with it that the table's constraints cannot see, or null.
    const char *fault() const { return nullptr; }
};

namespace catalog {

// C++ cannot list a struct's members, so each CDC_COLUMN adds an overload that visits the members above it and then its
// own. A line converts to every earlier line, and overload resolution takes the nearest.
template <int number>
struct Line : Line<number - 1> {
};
template <>
struct Line<0> {
};

inline constexpr int last_line = 512;

// Calls visit(column name, member) for each column, in order.
template <typename T, typename Visit>
void for_each_column(T &record, const Visit &visit)
{
    record.visit_through(Line<last_line>{}, visit);
}

} // namespace catalog
} // namespace cdc

#define CDC_VISIT_THROUGH_THIS_LINE                                                                                    \
    template <typename Visit>                                                                                          \
    void visit_through(catalog::Line<__LINE__>, [[maybe_unused]] const Visit &visit)

// A struct begins with one of these. A group is a part of a record, as in CDC_COLUMNS_OF.
#define CDC_TABLE(name)                                                                                                \
    CDC_VISIT_THROUGH_THIS_LINE {}                                                                                     \
    static constexpr const char *table = name
#define CDC_COLUMN_GROUP()                                                                                             \
    CDC_VISIT_THROUGH_THIS_LINE {}                                                                                     \
    static_assert(true)

// Declares a member, which an initializer may follow. Each needs a line of its own.
#define CDC_COLUMN(type, member) CDC_COLUMN_NAMED(#member, type, member)
#define CDC_COLUMN_NAMED(column, type, member)                                                                         \
    CDC_VISIT_THROUGH_THIS_LINE                                                                                        \
    {                                                                                                                  \
        visit_through(catalog::Line<__LINE__ - 1>{}, visit);                                                           \
        visit(column, member);                                                                                         \
    }                                                                                                                  \
    type member

// Declares a member whose own members are columns.
#define CDC_COLUMNS_OF(type, member)                                                                                   \
    CDC_VISIT_THROUGH_THIS_LINE                                                                                        \
    {                                                                                                                  \
        visit_through(catalog::Line<__LINE__ - 1>{}, visit);                                                           \
        catalog::for_each_column(member, visit);                                                                       \
    }                                                                                                                  \
    type member

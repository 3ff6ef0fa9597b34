// A view in the one form that the rest of this directory works on. Subqueries and nested views are dissolved, and every
// expression reads from one row of registers, which has a place for each column that the view uses.
#pragma once

#include "pg/expression.h"
#include "pg/relation.h"

namespace cdc::view {

// A set of items, by their numbers.
using Items = uint64;

inline Items only(int item)
{
    return Items{1} << item;
}

struct Group;

// What fills some registers. Mostly it is one use of a table.
struct Item {
    // InvalidOid for a group's flag, and for values that are given from outside.
    Oid table = InvalidOid;
    // Whose rights the server would read it with.
    Oid reader = InvalidOid;
    Group *group = nullptr;
    // The registers of its primary key.
    Span<int> key{};
};

struct Register {
    int item;
    // Of the table's column.
    const char *name;
    // As declared, so it may be a domain.
    pg::Type type;
};

// Every combination of its tables' rows, left-joined to each optional group, for which all its conditions hold.
struct Group {
    Group *parent = nullptr;
    // For an optional group, the item whose register is true while it has a row.
    int flag = -1;
    Items tables = 0;
    // Those, its flag, and the members of its optional groups.
    Items members = 0;
    Vec<Group *> optional;
    // They may read the groups around this one too.
    List *conditions = NIL;

    bool is_within(const Group *outer) const
    {
        return this == outer || (parent != nullptr && parent->is_within(outer));
    }
};

// A view, or one arm of its UNION ALL.
struct Branch {
    Vec<Item> items;
    Vec<Register> registers;
    Group top;
    // For each column of the view.
    Vec<Node *> outputs;

    int add_item(Item item);
    // Adds the register, unless the item has one of that name.
    Node *column(int item, const char *name, pg::Type type);
    // Of an item's table.
    Node *column(int item, AttrNumber attnum);

    Node *read(int number) const;
    Vec<int> registers_of(int item) const;
    Vec<int> table_items() const;
    Items items_in(Node *expression) const;
};

// Empty unless the expression is just a register.
std::optional<int> register_of(Node *expression);

} // namespace cdc::view

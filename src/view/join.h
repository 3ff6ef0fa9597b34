// Goes through the rows of a group as it was at a version, by nested lookups.
//
// The order follows from the indexes alone, so neither statistics nor the number of changes can make it scan.
#pragma once

#include "view/tables.h"

namespace cdc::view {

// Why a row is bad: an expression raised a data exception.
struct Fault {
    const char *message = nullptr;
    // The tables that could not be looked up for it. Their registers are NULL, and conditions on them count as true.
    Items unknown = 0;
};

class Join {
public:
    // The registers of `known` items are set before each run. It begins with table `first`, if any.
    Join(Tables &tables, const Group &group, const List *more_conditions, Items known, std::optional<int> first);

    // `visit` finds each row in the registers.
    void run(Version version, Callback<void(const Fault &)> visit);
    // The tables, in the order in which they are looked up.
    Vec<int> order() const;
    // Adds a CREATE INDEX for each lookup that lacks one.
    void advise(Vec<const char *> &statements) const;

private:
    struct Step {
        enum Kind { Look, Test, Enter, Leave } kind;
        Access *access = nullptr;
        // For a Look, the values of its probes. For a Test, the condition.
        Span<Formula> formulas{};
        NullableDatum *values = nullptr;
        // An optional group's steps lie between an Enter and a Leave, each of which knows the other.
        const Group *group = nullptr;
        int flag_register = 0;
        int partner = 0;
        bool is_matched = false;
        // For a Look, the table's own sides of its probes, where they can fail.
        Span<Formula> own_sides{};
    };

    void plan(const Group &group, const List *conditions, std::optional<int> first);
    List *plan_tests(const List *conditions);
    void plan_look(const Lookup &lookup);
    void plan_optional(const Group &group);
    Items needs_of(const Group &group) const;

    void take(int number, Fault fault);
    void look(int number, Fault fault);

    Tables &tables_;
    const Branch &branch_;
    const Registers &registers_;
    Items known_;
    Vec<Step> steps_;

    Version version_ = 0;
    const Callback<void(const Fault &)> *visit_ = nullptr;
};

} // namespace cdc::view

#include "view/anchor.h"

namespace cdc::view {
namespace {

struct Equal {
    int one;
    int other;
    // Otherwise they only compare as equal.
    bool is_identical;
};

// The pairs of registers that are equal in every row, by the equality of their own types.
Vec<Equal> equal_registers(const Branch &branch)
{
    Vec<Equal> pairs;
    for (Node *condition : pg::nodes_of(branch.top.conditions)) {
        const OpExpr *test = IsA(condition, OpExpr) ? castNode(OpExpr, condition) : nullptr;
        if (test == nullptr || list_length(test->args) != 2)
            continue;
        const std::optional<int> one = register_of(static_cast<Node *>(linitial(test->args)));
        const std::optional<int> other = register_of(static_cast<Node *>(lsecond(test->args)));
        if (!one || !other)
            continue;

        const auto fits = [&](pg::Type type) {
            const Oid family = lookup_type_cache(getBaseType(type.oid), TYPECACHE_BTREE_OPFAMILY)->btree_opf;
            return OidIsValid(family) && get_op_opfamily_strategy(test->opno, family) == BTEqualStrategyNumber &&
                   type.collation == test->inputcollid;
        };
        const pg::Type type = branch.registers[*one].type;
        const Oid other_type = branch.registers[*other].type.oid;
        const bool are_integers = pg::least_integer(type.oid) != 0 && pg::least_integer(other_type) != 0;
        const bool are_strings = pg::interchangeable(type.oid, TEXTOID) && pg::interchangeable(other_type, TEXTOID);
        if (!fits(type) || !fits(branch.registers[*other].type) ||
            !(type.oid == other_type || are_integers || are_strings))
            continue;
        const bool is_identical =
            type.oid == other_type && (are_integers || type.oid == UUIDOID || type.oid == DATEOID ||
                                       (are_strings && pg::compares_by_bytes(type.collation)));
        pairs.push({*one, *other, is_identical});
        pairs.push({*other, *one, is_identical});
    }
    return pairs;
}

// The key in terms of the item's columns alone, or null.
Node *as_told_by(const Branch &branch, int item, Node *key, Span<Equal> pairs)
{
    // A cast that changes no bytes may still change what is equal, as from text to citext.
    const bool is_bare = IsA(key, Var);
    Node *told = pg::with_replacements(key, [&](Node *node) -> Node * {
        if (!IsA(node, Var) || branch.items_in(node) == only(item))
            return nullptr;
        const Equal *pair = pairs.find([&](const Equal &equal) {
            return equal.one == register_of(node) && branch.registers[equal.other].item == item &&
                   (is_bare || equal.is_identical);
        });
        return pair != nullptr ? branch.read(pair->other) : nullptr;
    });
    return branch.items_in(told) == only(item) ? told : nullptr;
}

int64 pages_of(Oid table)
{
    int64 pages = 0;
    for (const Oid leaf : pg::leaves_of(table, AccessShareLock)) {
        Relation relation = table_open(leaf, AccessShareLock);
        pages += RelationGetNumberOfBlocks(relation);
        table_close(relation, NoLock);
    }
    return pages;
}

Anchor anchor_at(const Branch &branch, int item, Span<int> keys, Span<Equal> pairs)
{
    Anchor anchor;
    anchor.item = item;
    for (const int key : keys) {
        if (Node *part = as_told_by(branch, item, branch.outputs[key], pairs))
            anchor.key_parts.push(part);
    }
    const Span<int> primary = branch.items[item].key;
    anchor.is_unique = std::all_of(primary.begin(), primary.end(), [&](int number) {
        return anchor.key_parts.find([&](Node *part) { return IsA(part, Var) && register_of(part) == number; }) !=
               nullptr;
    });
    return anchor;
}

} // namespace

Anchor choose_anchor(Branch &branch, Span<int> keys)
{
    const Vec<Equal> pairs = equal_registers(branch);
    // Each value of the key parts should stand for as few rows of the view as can be.
    using Merit = std::array<int64, 4>;
    std::optional<Merit> best_merit;
    Anchor best;
    for (const int item : branch.table_items()) {
        if ((branch.top.tables & only(item)) == 0)
            continue;
        Anchor anchor = anchor_at(branch, item, keys, pairs);
        const int64 pages = pages_of(branch.items[item].table);
        const int parts = anchor.key_parts.size();
        const Merit merit{parts == keys.size() ? 1 : 0, anchor.is_unique ? 1 + pages : 0, parts, pages};
        if (!best_merit || merit > *best_merit) {
            best_merit = merit;
            best = std::move(anchor);
        }
    }

    best.given = branch.add_item({});
    const auto give = [&](Node *value) {
        best.given_registers.push(branch.registers.size());
        branch.column(best.given, psprintf("%d", best.given_registers.size()),
                      {getBaseType(exprType(value)), -1, exprCollation(value)});
    };
    for (Node *part : best.key_parts)
        give(part);
    for (const int number : branch.items[best.item].key)
        give(branch.read(number));
    return best;
}

} // namespace cdc::view

#include "view/branch.h"

#include "pg/error.h"

namespace cdc::view {
namespace {

// As many as Items has bits.
constexpr int most_items = 64;

} // namespace

int Branch::add_item(Item item)
{
    // One is kept for given values.
    if (item.group != nullptr && items.size() >= most_items - 1)
        fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
             psprintf("a flow's view may have %d tables and outer joins in all", most_items - 1),
             "Split it over several flows, or use source_kind 'snapshot'.");
    const int number = items.size();
    items.push(item);
    if (OidIsValid(item.table))
        item.group->tables |= only(number);
    for (Group *group = item.group; group != nullptr; group = group->parent)
        group->members |= only(number);
    return number;
}

Node *Branch::column(int item, const char *name, pg::Type type)
{
    const int number =
        registers.index_if([&](const Register &known) { return known.item == item && same_text(known.name, name); });
    if (number >= PG_INT16_MAX)
        fail(ERRCODE_TOO_MANY_COLUMNS, psprintf("a flow's view may read %d columns of its tables", PG_INT16_MAX),
             "Read fewer, or use source_kind 'snapshot'.");
    if (number == registers.size())
        registers.push({item, name, type});
    return read(number);
}

Node *Branch::column(int item, AttrNumber attnum)
{
    const Oid table = items[item].table;
    pg::Type type;
    get_atttypetypmodcoll(table, attnum, &type.oid, &type.typmod, &type.collation);
    return column(item, get_attname(table, attnum, false), type);
}

Node *Branch::read(int number) const
{
    const pg::Type type = registers[number].type;
    return pg::as_node(makeVar(1, static_cast<AttrNumber>(number + 1), type.oid, type.typmod, type.collation, 0));
}

Vec<int> Branch::registers_of(int item) const
{
    Vec<int> numbers;
    for (int i = 0; i < registers.size(); i++) {
        if (registers[i].item == item)
            numbers.push(i);
    }
    return numbers;
}

Vec<int> Branch::table_items() const
{
    Vec<int> numbers;
    for (int i = 0; i < items.size(); i++) {
        if (OidIsValid(items[i].table))
            numbers.push(i);
    }
    return numbers;
}

Items Branch::items_in(Node *expression) const
{
    Items found = 0;
    pg::for_each_node(expression, [&](Node *node) {
        if (IsA(node, Var))
            found |= only(registers[castNode(Var, node)->varattno - 1].item);
    });
    return found;
}

std::optional<int> register_of(Node *expression)
{
    Node *bare = pg::without_relabeling(expression);
    return IsA(bare, Var) ? std::optional(castNode(Var, bare)->varattno - 1) : std::nullopt;
}

} // namespace cdc::view

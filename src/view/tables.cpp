#include "view/tables.h"

namespace cdc::view {

Tables::Tables(const Branch &branch, const Inputs &inputs)
    : branch_(branch), inputs_(inputs), registers_(branch), tables_(make_array<Table *>(branch.items.size())),
      pasts_(make_array<Past *>(branch.items.size()))
{
    for (const int item : branch.table_items()) {
        const int number = inputs.captures.index_if(
            [&](const Capture &capture) { return capture.source == branch.items[item].table; });
        if (number == inputs.captures.size())
            elog(ERROR, "a table of the view has no capture");
        tables_[item] = make<Table>(branch, item, registers_, inputs.captures[number], inputs.leaves[number]);
    }
}

Past &Tables::past(int item)
{
    if (pasts_[item] == nullptr)
        in_context(context_, [&] { pasts_[item] = make<Past>(table(item), inputs_.since, inputs_.snapshot); });
    return *pasts_[item];
}

Access &Tables::access(const Lookup &lookup)
{
    if (Access **known = accesses_.find([&](const Access *access) { return access->lookup().is_like(lookup); }))
        return **known;
    in_context(context_,
               [&] { accesses_.push(make<Access>(table(lookup.item), past(lookup.item), lookup, inputs_.snapshot)); });
    return *accesses_.back();
}

void Tables::close()
{
    for (Access *access : accesses_)
        access->close();
    for (const int item : branch_.table_items()) {
        if (pasts_[item] != nullptr)
            pasts_[item]->close();
        tables_[item]->close();
    }
}

} // namespace cdc::view

#include "source/comparison.h"

namespace cdc::source {
namespace {

// These two sort with only their keys.
constexpr scd::Operation pending = scd::Operation::Touch;
constexpr scd::Operation unusable = scd::Operation::Vanish;

} // namespace

Comparison::Comparison(const Reading &reading, Order order, Differences::Report report)
    : report_(report), differences_(reading.layout, reading.sink, report),
      is_direct_(order == Order::OnePerKey && !differences_.has_live_rows())
{
    if (order != Order::ByKey && !is_direct_)
        sorter_.emplace(reading.layout, EventSorter::Order::Sequence);
}

bool Comparison::add(const scd::Event &event)
{
    if (is_direct_)
        report_(event.operation == scd::Operation::Upsert ? Difference::Missing : Difference::None, event);
    else if (sorter_)
        sorter_->add(event, ++arrival_);
    else
        return differences_.add(event);
    return true;
}

void Comparison::add_unusable(scd::Row key)
{
    if (sorter_)
        sorter_->add({unusable, key, {}, std::nullopt}, 0);
    else if (!is_direct_)
        differences_.add_unusable(key);
}

void Comparison::add_pending(scd::Row key)
{
    Assert(sorter_);
    sorter_->add({pending, key, {}, std::nullopt}, 0);
}

int64 Comparison::finish()
{
    if (sorter_) {
        sorter_->for_each_key([&] {
            while (const scd::Event *event = sorter_->next()) {
                if (event->operation == pending)
                    differences_.add_exempt(event->values);
                else if (event->operation == unusable)
                    differences_.add_unusable(event->values);
                else
                    differences_.add(*event);
            }
        });
    }
    differences_.finish();
    return differences_.live_rows();
}

} // namespace cdc::source

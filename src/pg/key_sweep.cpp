#include "pg/key_sweep.h"

namespace cdc::pg {
namespace {

// About the cost of one descent.
constexpr int most_steps = 48;
constexpr int longest_skip = 4096;

} // namespace

KeySweep::KeySweep(Relation table, Relation index, Type key_type, const ScanKeyData &from_key, Snapshot snapshot)
    : snapshot_(snapshot), from_key_(from_key), comparator_(make_comparator(key_type)),
      scan_(begin_index_scan(table, index, snapshot, 1))
{
    scan_->xs_want_itup = true;
}

void KeySweep::step()
{
    bool null = false;
    has_entry_ = index_getnext_tid(scan_, ForwardScanDirection) != nullptr;
    if (has_entry_)
        entry_key_ = index_getattr(scan_->xs_itup, 1, scan_->xs_itupdesc, &null);
    // NULL sorts after every key.
    has_entry_ = has_entry_ && !null;
}

int KeySweep::compare_entry(Datum key) const
{
    return has_entry_ ? ApplySortComparator(entry_key_, false, key, false, comparator_) : 1;
}

KeySweep::Result KeySweep::give_up()
{
    passed_.reset();
    keys_to_skip_ = next_skip_;
    next_skip_ = std::min(next_skip_ * 2 + 1, longest_skip);
    return Result::NotTried;
}

KeySweep::Result KeySweep::find_last(Datum key, TupleTableSlot *row)
{
    if (keys_to_skip_ > 0) {
        keys_to_skip_--;
        return Result::NotTried;
    }
    if (!passed_) {
        from_key_.sk_argument = key;
        index_rescan(scan_, &from_key_, 1, nullptr, 0);
        step();
    } else if (ApplySortComparator(key, false, *passed_, false, comparator_) <= 0) {
        return give_up();
    }

    std::array<ItemPointerData, most_steps> places; // NOLINT(cppcoreguidelines-pro-type-member-init)
    int count = 0;
    for (int steps = 0, order = 0; (order = compare_entry(key)) <= 0; step()) {
        if (++steps > most_steps)
            return give_up();
        if (order == 0)
            places[count++] = scan_->xs_heaptid;
    }
    if (std::exchange(passed_, key))
        next_skip_ /= 2;

    while (count > 0) {
        bool call_again = false;
        if (table_index_fetch_tuple(scan_->xs_heapfetch, &places[--count], snapshot_, row, &call_again, nullptr))
            return Result::Found;
    }
    return Result::Absent;
}

void KeySweep::close()
{
    index_endscan(scan_);
}

} // namespace cdc::pg

#include "source/outcomes.h"

namespace cdc::source {
namespace {

using view::Coverage;

Vec<int> key_positions(const Layout &layout, const Input &input)
{
    Vec<int> positions;
    for (const int key : layout.keys)
        positions.push(input.position_of(layout.held[key]->id));
    return positions;
}

// Keys must sort as the target's do.
Vec<pg::Type> sorted_types(const Layout &layout, const Input &input, int added)
{
    Vec<pg::Type> types = view::Projection::row_types(input.fields);
    for (const int key : layout.keys)
        types[input.position_of(layout.held[key]->id)].collation = layout.types[key].collation;
    return pg::with_numbers(types, added);
}

Vec<int> sort_order(Span<int> keys, int first_added, int added)
{
    Vec<int> order;
    order.append(keys);
    for (int i = 0; i < added; i++)
        order.push(first_added + i);
    return order;
}

} // namespace

Outcomes::Outcomes(const Layout &layout, const Input &input, Coverage coverage, Version since)
    : layout_(layout), coverage_(coverage), since_(since), fault_position_(input.fields.size()),
      width_(view::Projection::row_types(input.fields).size()), key_positions_(key_positions(layout, input)),
      sorter_(sorted_types(layout, input, added_columns), sort_order(key_positions_, width_, added_columns)),
      key_(layout.value_columns()), loaded_(MakeSingleTupleTableSlot(sorter_.shape(), &TTSOpsMinimalTuple))
{
    for (int i = 0; i < layout.width(); i++) {
        head_values_.push(0);
        head_nulls_.push(true);
    }
}

bool Outcomes::has_key(TupleTableSlot *row) const
{
    return key_positions_.find([&](int position) { return row->tts_isnull[position]; }) == nullptr;
}

void Outcomes::add(const view::Sighting &sighting)
{
    TupleTableSlot *row = sorter_.begin();
    if (sighting.is_after)
        pg::share_values(sighting.row, row, width_);
    for (const int position : key_positions_)
        pg::set_value(row, position, sighting.row->tts_values[position]);
    pg::set_value(row, width_ + version_column, Int64GetDatum(sighting.version));
    pg::set_value(row, width_ + digest_column, UInt64GetDatum(sighting.digest));
    pg::set_value(row, width_ + is_after_column, Int64GetDatum(sighting.is_after ? 1 : 0));
    sorter_.add();
    empty_ = false;
}

void Outcomes::advance()
{
    head_ = sorter_.next();
    for (int i = 0; head_ != nullptr && i < key_positions_.size(); i++) {
        head_values_[layout_.keys[i]] = head_->tts_values[key_positions_[i]];
        head_nulls_[layout_.keys[i]] = false;
    }
    head_has_key_ = head_has_key_ && head_ != nullptr &&
                    layout_.compare_keys(row_of(head_values_.begin(), head_nulls_.begin()), key()) == 0;
}

void Outcomes::for_each_key(Sink &sink, Action visit)
{
    const auto preview = [&](Span<TupleTableSlot *> rows) { sink.expect(rows, key_positions_); };
    sorter_.read_ahead(preview);
    for_each_key(visit);
}

void Outcomes::for_each_key(Action visit)
{
    MemoryContext scratch = new_context();
    for (advance(); head_ != nullptr;) {
        key_.assign(row_of(head_values_.begin(), head_nulls_.begin()));
        head_has_key_ = true;
        per_row(scratch, visit);
        Assert(!head_has_key_);
        while (head_has_key_)
            advance();
        forget_all();
    }
    MemoryContextDelete(scratch);
    sorter_.close();
}

TupleTableSlot *Outcomes::load(const Live &live)
{
    ExecStoreMinimalTuple(live.row, loaded_, false);
    slot_getsomeattrs(loaded_, width_);
    return loaded_;
}

void Outcomes::forget(int number)
{
    pfree(std::exchange(live_[number], live_.back()).row);
    live_.pop();
}

void Outcomes::forget_all()
{
    while (!live_.empty())
        forget(0);
}

void Outcomes::report_repeats(Callback<void(TupleTableSlot *)> repeated)
{
    for (const Live &live : live_) {
        with_scratch_memory([&] {
            TupleTableSlot *row = load(live);
            if (row->tts_isnull[fault_position_])
                pg::set_value(row, fault_position_,
                              CStringGetTextDatum(
                                  psprintf("the view has several rows with key %s", layout_.describe_key(key()))));
            repeated(row);
        });
    }
}

// Leaves the key's rows in live_, unless it has reported them. Returns whether they changed.
bool Outcomes::read_version(Callback<void(TupleTableSlot *)> repeated)
{
    if (coverage_ != Coverage::SomeRows)
        forget_all();
    has_repeats_ = false;
    bool is_changed = false;
    // Among rows with one digest, those from before come first.
    int64 digest = field(digest_column);
    int64 unmatched = 0;
    for (const Version version = field(version_column); head_has_key_ && field(version_column) == version; advance()) {
        if (std::exchange(digest, field(digest_column)) != field(digest_column))
            is_changed = std::exchange(unmatched, 0) > 0 || is_changed;
        if (field(is_after_column) == 0) {
            unmatched++;
            if (const int same = live_.index_if([&](const Live &live) { return live.digest == digest; });
                same < live_.size())
                forget(same);
            continue;
        }

        const bool stays = unmatched > 0;
        unmatched -= stays ? 1 : 0;
        is_changed = is_changed || !stays;
        if (!stays || coverage_ != Coverage::OnlyRow)
            in_context(context_, [&] { live_.push({digest, ExecCopySlotMinimalTuple(head_)}); });
        // There may be millions.
        if (coverage_ != Coverage::SomeRows && (has_repeats_ || live_.size() > 1)) {
            has_repeats_ = true;
            report_repeats(repeated);
            forget_all();
        }
    }
    return is_changed || unmatched > 0;
}

std::optional<Outcomes::Outcome> Outcomes::next(Callback<void(TupleTableSlot *)> repeated)
{
    while (head_has_key_) {
        const Version version = field(version_column);
        if (!read_version(repeated) || has_repeats_ || (coverage_ == Coverage::SomeRows && version == since_))
            continue;
        if (live_.size() <= 1)
            return Outcome{version, live_.empty() ? nullptr : load(live_[0])};
        report_repeats(repeated);
    }
    return std::nullopt;
}

} // namespace cdc::source

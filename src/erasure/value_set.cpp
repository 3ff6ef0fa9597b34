#include "erasure/value_set.h"

namespace cdc::erasure {

ValueSet::ValueSet(Span<pg::Type> types) : cells_(types)
{
    types_.append(types);
}

int ValueSet::compare(const Datum *a, const Datum *b, int count)
{
    CHECK_FOR_INTERRUPTS();
    int order = 0;
    for (int i = 0; order == 0 && i < count; i++)
        order = cells_.compare(i, a[i], b[i]);
    return order;
}

bool ValueSet::is_among_sorted(const Datum *values)
{
    return std::binary_search(rows_.begin(), rows_.begin() + sorted_, values,
                              [&](const Datum *a, const Datum *b) { return compare(a, b) < 0; });
}

void ValueSet::add(const Datum *values)
{
    if (is_among_sorted(values))
        return;
    in_context(context_, [&] {
        auto *copy = make_array<Datum>(types_.size());
        for (int i = 0; i < types_.size(); i++) {
            const int16 length = get_typlen(types_[i].oid);
            copy[i] = length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(values[i]))
                                   : datumCopy(values[i], get_typbyval(types_[i].oid), length);
        }
        rows_.push(copy);
    });
    // Each sort at least doubles the sorted part or drops repeats, so a key with a million versions is kept once.
    if (rows_.size() > 2 * sorted_)
        rows();
}

bool ValueSet::contains(const Datum *values)
{
    rows();
    return is_among_sorted(values);
}

const Datum *ValueSet::last_through(Span<Datum> limit, int equal)
{
    const Span<const Datum *> all = rows();
    const auto is_before = [&](const Datum *a, const Datum *b) { return compare(a, b, limit.size()) < 0; };
    const Datum *const *after = std::upper_bound(all.begin(), all.end(), limit.begin(), is_before);
    return after != all.begin() && compare(after[-1], limit.begin(), equal) == 0 ? after[-1] : nullptr;
}

Span<const Datum *> ValueSet::rows()
{
    if (sorted_ < rows_.size()) {
        std::sort(rows_.begin(), rows_.end(), [&](const Datum *a, const Datum *b) { return compare(a, b) < 0; });
        const auto is_same = [&](const Datum *a, const Datum *b) { return compare(a, b) == 0; };
        sorted_ = static_cast<int>(std::unique(rows_.begin(), rows_.end(), is_same) - rows_.begin());
        while (rows_.size() > sorted_)
            rows_.pop();
    }
    return rows_;
}

} // namespace cdc::erasure

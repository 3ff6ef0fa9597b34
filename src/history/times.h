// A history's starts and ends. They are judged at full precision, and only then rounded to the flow's type: as a date,
// the last millisecond of one day would not be next to the first of the following.
#pragma once

#include "history/format.h"

namespace cdc::history {

class Times {
public:
    // Under the caller's settings, as are all its functions.
    Times(const Layout &layout, const Request &request);

    pg::Type type() const { return type_; }
    int compare(Datum a, Datum b) const { return ApplySortComparator(a, false, b, false, comparator_); }
    // Whether no version can start or end there.
    bool is_beyond_all(Datum time) const;
    bool means_open(Datum end, Datum start) const;
    // As compare, for the end plus end_gap.
    int compare_after_gap(Datum end, Datum time) const;
    Datum as_instant(Datum time) const { return rounding_ != nullptr ? rounding_->convert(time).value : time; }

private:
    void read_gap(const char *text);

    pg::Type type_;
    SortSupport comparator_;
    const pg::Cast *rounding_ = nullptr;
    Vec<Datum> limits_;
    std::optional<Datum> open_end_;
    // An interval, or a numeric.
    std::optional<Datum> gap_;
    const pg::Cast *to_numeric_ = nullptr;
};

} // namespace cdc::history

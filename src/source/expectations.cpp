#include "source/expectations.h"

#include "pg/session.h"
#include "pg/sql.h"

namespace cdc::source {

Expectations::Expectations(const Flow &flow, const Offer &offer, Callback<int(ColumnId)> position_of)
    : names_(flow.options.expectation_names)
{
    for (const char *stored : flow.options.expectations)
        can_fail_ = conditions_.push(make<Condition>(stored, "expect", offer, position_of))->can_fail() || can_fail_;
}

// A good row costs at most one subtransaction.
bool Expectations::are_all_met(TupleTableSlot *row, Version version) const
{
    bool all = false;
    const auto test = [&] {
        all = conditions_.find([&](const Condition *condition) { return !condition->holds(row, version); }) == nullptr;
    };
    if (can_fail_)
        pg::catching_bad_data(test);
    else
        test();
    return all;
}

const char *Expectations::describe_unmet(TupleTableSlot *row, Version version) const
{
    pg::Sql reason;
    pg::Separator next("; ");
    for (int i = 0; i < conditions_.size(); i++) {
        bool is_met = false;
        const char *error = pg::catching_bad_data([&] { is_met = conditions_[i]->holds(row, version); });
        if (!is_met)
            reason << next() << "expectation \"" << names_[i] << "\" is not met"
                   << (error != nullptr ? psprintf(": %s", error) : "");
    }
    // A volatile one may hold this time.
    return *reason.text() != '\0' ? reason.text() : nullptr;
}

} // namespace cdc::source

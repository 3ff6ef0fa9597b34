#include "source/survey.h"

namespace cdc::source {

bool Survey::add_new(TupleTableSlot *row, Datum time)
{
    const Verdict verdict = sieve_.judge(row, time);
    if (verdict != Verdict::Bad && verdict != Verdict::Erased)
        return comparison_.add(sieve_.event());

    if (verdict == Verdict::Bad) {
        reading_.events++;
        sieve_.reject(row);
    }
    if (sieve_.has_key())
        comparison_.add_unusable(sieve_.event().values);
    return true;
}

void Survey::add_known(TupleTableSlot *row)
{
    const Verdict verdict = sieve_.judge(row, 0);
    scd::Event event = sieve_.event();
    if (verdict == Verdict::Truncate || !sieve_.has_key())
        return;
    if (verdict != Verdict::Event) {
        comparison_.add_unusable(event.values);
        return;
    }

    const scd::Row truncate = reading_.sink.last_truncate();
    if (truncate && reading_.layout.sequence_columns().compare(event.sequence, truncate) < 0)
        event.operation = scd::Operation::Delete;
    comparison_.add(event);
}

void Survey::add_pending(TupleTableSlot *row)
{
    // A truncate on its way may change any key.
    if (sieve_.judge(row, 0) == Verdict::Truncate)
        comparison_.note_all_pending();
    if (sieve_.has_key())
        comparison_.add_pending(sieve_.event().values);
}

} // namespace cdc::source

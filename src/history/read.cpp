#include "history/read.h"

#include "history/periods.h"
#include "pg/error.h"

namespace cdc::history {
namespace {

void report(const Request &request, const Findings &findings)
{
    const char *name = pg::qualified_name(request.relation);
    if (!findings.refused.empty())
        fail(ERRCODE_DATA_EXCEPTION, psprintf("cannot import %s: %s", name, findings.refused.summary()),
             findings.refused.has_only("an overlap") ? "With on_overlap => 'trim', the earlier version ends where the "
                                                       "later begins. Of two with the same start, the longer stays."
                                                     : "Correct those rows, or import a view that leaves them out.",
             findings.refused.examples());
    if (!findings.dropped.empty())
        ereport(WARNING, errmsg("left out rows of %s: %s", name, findings.dropped.summary()),
                errdetail("%s", findings.dropped.examples()));
    if (!findings.passed_over.empty())
        ereport(NOTICE, errmsg("did not take versions of %s: %s", name, findings.passed_over.summary()));
    if (!findings.trimmed.empty())
        ereport(NOTICE, errmsg("trimmed versions of %s: %s", name, findings.trimmed.summary()),
                errdetail("%s", findings.trimmed.examples()));
}

} // namespace

Outcome read_into(Sink &sink, const Layout &layout, const Request &request, std::optional<Datum> lacking_at,
                  Callback<void(int64)> reserve_numbers)
{
    Outcome outcome;
    pg::with_cast_settings(request.settings, [&] {
        Findings findings;
        const Times times(layout, request);
        Rows rows(layout, request, times, findings);
        outcome.rows = rows.count();
        if (const std::optional<int64> greatest = rows.greatest_number())
            reserve_numbers(*greatest);

        Periods periods(layout, request, times, rows, findings);
        periods.for_each_key([&](scd::Row key) {
            outcome.changes_target = sink.prepend(key, periods, lacking_at) || outcome.changes_target;
        });
        rows.close();
        report(request, findings);
    });
    return outcome;
}

} // namespace cdc::history

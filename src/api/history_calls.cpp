// The SQL functions that tell a history, or erase from it.

#include "api/call.h"
#include "erasure/erase.h"
#include "operate/story.h"
#include "pg/give_way.h"

using namespace cdc;
using api::text_or_null;

CDC_FUNCTION(timeline)
{
    const Oid target = call.relation("target");
    call.start_set();
    with_scratch_memory([&] {
        operate::timeline(target, call.json("key"),
                          [&](const char *at, const operate::Step &step, NullableDatum changed_by) {
                              call.emit({text_or_null(at), text_or_null(step.change), text_or_null(step.column),
                                         step.old_value, step.new_value, changed_by});
                          });
    });
    return 0;
}

CDC_FUNCTION(diff)
{
    const Oid target = call.relation("target");
    call.start_set();
    with_scratch_memory([&] {
        operate::diff(target, call, [&](Datum key, const operate::Step &step) {
            call.emit(
                {{key, false}, text_or_null(step.change), text_or_null(step.column), step.old_value, step.new_value});
        });
    });
    return 0;
}

CDC_FUNCTION(erase)
{
    const Oid relation = call.relation("relation");
    call.start_set();
    pg::giving_way([&] {
        const erasure::Tally tally =
            erasure::erase(relation, call.json("match"), call.optional("replace_with", JSONBOID));
        for (const erasure::Tally::Entry &entry : tally.entries())
            call.emit({{ObjectIdGetDatum(entry.table), false}, {Int64GetDatum(entry.rows), entry.is_missed}});
    });
    return 0;
}

#include "operate/schedule.h"

#include "flow/job.h"
#include "flow/locks.h"
#include "model/flow.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::operate {
namespace {

using pg::Literal;
using pg::Sql;

[[noreturn]] void refuse_without_pg_cron(const Flow &flow, const char *schedule)
{
    const char *database = get_database_name(MyDatabaseId);
    const char *home = flow::pg_cron_database();

    Sql hint;
    if (home != nullptr && !same_text(home, database)) {
        hint << "Connect to database " << pg::Ident{home} << " as "
             << pg::Ident{GetUserNameFromId(pg::owner_of(flow.target()), false)}
             << " and run: SELECT cron.schedule_in_database("
             << Literal{psprintf("%s_%s", flow::job_name(flow.options), database)} << ", " << Literal{schedule} << ", "
             << Literal{flow::job_command(flow.options)} << ", " << Literal{database} << ")";
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("pg_cron keeps its jobs in another database, \"%s\"", home), hint.text());
    }
    if (home == nullptr)
        hint << "Install it, set shared_preload_libraries = 'pg_cron' and cron.database_name = " << Literal{database}
             << ", and restart. ";
    hint << "Run CREATE EXTENSION IF NOT EXISTS pg_cron, and call cdc_scd.schedule() again. "
            "Or have any other scheduler run: CALL cdc_scd.run("
         << flow.argument() << ")";
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         flow::has_pg_cron() ? "pg_cron is not loaded" : "pg_cron is not installed in this database", hint.text());
}

} // namespace

int64 schedule(Oid target, const char *schedule)
{
    // Not lock_flow: this reads no input, and must keep no migration waiting.
    require_flow(target, "schedule its flow");
    flow::lock_records(target, AccessShareLock);
    const Flow flow = load_flow(require_flow(target, "schedule its flow"));
    if (!flow::has_pg_cron() || !same_text(flow::pg_cron_database(), get_database_name(MyDatabaseId)))
        refuse_without_pg_cron(flow, schedule);
    if (const Oid owner = pg::owner_of(target); !flow::can_log_in(owner))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("the owner of %s cannot log in, so pg_cron could not run its job", flow.name()),
             flow::login_hint(owner));

    int64 job = 0;
    as_flow(flow, [&] {
        if (!pg::has_schema_right(get_namespace_oid("cron", false), ACL_USAGE))
            fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 psprintf("permission denied: the owner of %s may not use pg_cron", flow.name()),
                 psprintf("A superuser can run: GRANT USAGE ON SCHEMA cron TO %s",
                          quote_identifier(GetUserNameFromId(GetUserId(), false))));
        flow::give_job_to_owner(flow.options);
        pg::reading_argument("schedule", "Give a cron schedule, such as '*/5 * * * *'.", [&] {
            pg::with_statement_snapshot([&](Snapshot) {
                job = DatumGetInt64(pg::query_value(Sql()
                                                    << "SELECT cron.schedule(" << Literal{flow::job_name(flow.options)}
                                                    << ", " << Literal{schedule} << ", "
                                                    << Literal{flow::job_command(flow.options)} << ")")
                                        .value_or(0));
            });
        });
    });
    flow::revive_job(job);
    // The owner's job may have been one for another database, beside an earlier owner's for this one.
    flow::give_job_to_owner(flow.options);
    return job;
}

bool unschedule(Oid target)
{
    return flow::remove_job(require_flow(target, "unschedule its flow"));
}

const char *schedule_of(const FlowOptions &flow)
{
    std::optional<Datum> schedule;
    if (flow::has_pg_cron()) {
        pg::privileged([&] {
            schedule = pg::query_value(Sql() << "SELECT schedule FROM cron.job WHERE jobname = "
                                             << Literal{flow::job_name(flow)}
                                             << " AND database = current_database() AND active");
        });
    }
    return schedule ? TextDatumGetCString(*schedule) : nullptr;
}

} // namespace cdc::operate

#include "flow/schedule.h"

#include "catalog/locks.h"
#include "layout/flow.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::flow {
namespace {

using pg::Literal;
using pg::Sql;

bool has_pg_cron()
{
    return OidIsValid(get_extension_oid("pg_cron", true));
}

const char *job_name(const FlowOptions &flow)
{
    return psprintf("cdc_scd_flow_%d", flow.id);
}

// By id, so that it survives a rename. It must be a lone CALL, or the procedure could not commit.
const char *job_command(const FlowOptions &flow)
{
    return psprintf("CALL cdc_scd.run(cdc_scd.flow_target(%d))", flow.id);
}

// Runs a statement on the flow's rows of cron.job, whoever scheduled them.
void on_job(const FlowOptions &flow, Sql &sql, Action run)
{
    sql << " WHERE jobname = " << Literal{job_name(flow)} << " AND database = current_database()";
    if (has_pg_cron())
        pg::as_owner(BOOTSTRAP_SUPERUSERID, nullptr, run);
}

[[noreturn]] void refuse_without_pg_cron(const Flow &flow, const char *schedule)
{
    const char *database = get_database_name(MyDatabaseId);
    const char *home = GetConfigOption("cron.database_name", true, false);
    const bool running = strstr(GetConfigOption("shared_preload_libraries", false, false), "pg_cron") != nullptr;

    Sql hint;
    if (running && home != nullptr && !same_text(home, database)) {
        hint << "Connect to database " << pg::Ident{home} << " as "
             << pg::Ident{GetUserNameFromId(pg::owner_of(flow.target()), false)}
             << " and run: SELECT cron.schedule_in_database("
             << Literal{psprintf("%s_%s", job_name(flow.options), database)} << ", " << Literal{schedule} << ", "
             << Literal{job_command(flow.options)} << ", " << Literal{database} << ")";
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("pg_cron keeps its jobs in another database, \"%s\"", home), hint.text());
    }
    if (!running)
        hint << "Install it, set shared_preload_libraries = 'pg_cron' and cron.database_name = " << Literal{database}
             << ", and restart. ";
    hint << "Run CREATE EXTENSION pg_cron, and call cdc_scd.schedule() again. Or have any other scheduler run: CALL "
            "cdc_scd.run("
         << flow.argument() << ")";
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "pg_cron is not installed in this database", hint.text());
}

} // namespace

int64 schedule(Oid target, const char *schedule)
{
    // Not lock_flow: this reads no input, and must keep no migration waiting.
    require_flow(target, "schedule its flow");
    catalog::take_lock(catalog::Lock::Flow, target, ExclusiveLock);
    pg::lock_existing(target, AccessShareLock);
    const Flow flow = load_flow(require_flow(target, "schedule its flow"));
    if (!has_pg_cron())
        refuse_without_pg_cron(flow, schedule);

    int64 job = 0;
    as_flow(flow, [&] {
        if (!pg::has_schema_right(get_namespace_oid("cron", false), ACL_USAGE))
            fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 psprintf("permission denied: the owner of %s may not use pg_cron", flow.name()),
                 psprintf("A superuser can run: GRANT USAGE ON SCHEMA cron TO %s",
                          quote_identifier(GetUserNameFromId(GetUserId(), false))));
        hand_over_job(flow.options);
        pg::reading_argument("schedule", "Give a cron schedule, such as '*/5 * * * *'.", [&] {
            pg::with_statement_snapshot([&](Snapshot) {
                job = DatumGetInt64(pg::query_value(Sql() << "SELECT cron.schedule(" << Literal{job_name(flow.options)}
                                                          << ", " << Literal{schedule} << ", "
                                                          << Literal{job_command(flow.options)} << ")")
                                        .value_or(0));
            });
        });
    });
    return job;
}

bool unschedule(Oid target)
{
    return remove_job(require_flow(target, "unschedule its flow"));
}

bool remove_job(const FlowOptions &flow)
{
    bool removed = false;
    Sql sql;
    on_job(flow, sql << "DELETE FROM cron.job", [&] { removed = pg::execute(sql) > 0; });
    return removed;
}

void hand_over_job(const FlowOptions &flow)
{
    // Anyone can make a job of that name, so it gets the flow's own command along with its owner.
    Sql sql;
    sql << "UPDATE cron.job SET username = " << Literal{GetUserNameFromId(pg::owner_of(flow.target), false)}
        << ", command = " << Literal{job_command(flow)};
    on_job(flow, sql, [&] {
        pg::execute(sql << " AND jobid = (SELECT min(jobid) FROM cron.job WHERE jobname = " << Literal{job_name(flow)}
                        << ")");
    });
}

const char *schedule_of(const FlowOptions &flow)
{
    std::optional<Datum> schedule;
    Sql sql;
    on_job(flow, sql << "SELECT schedule FROM cron.job", [&] { schedule = pg::query_value(sql << " AND active"); });
    return schedule ? TextDatumGetCString(*schedule) : nullptr;
}

} // namespace cdc::flow

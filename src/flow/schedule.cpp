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

bool is_pg_cron_loaded()
{
    return strstr(GetConfigOption("shared_preload_libraries", false, false), "pg_cron") != nullptr;
}

// The database whose jobs pg_cron runs, or null if it is not loaded.
const char *pg_cron_database()
{
    return is_pg_cron_loaded() ? GetConfigOption("cron.database_name", true, false) : nullptr;
}

// Selects the flow's rows of cron.job, whoever scheduled them. After the database was renamed, they name none.
const char *is_job_of(const FlowOptions &flow)
{
    Sql sql;
    sql << "jobname = " << Literal{job_name(flow)}
        << " AND database NOT IN (SELECT datname FROM pg_database WHERE datname <> current_database())";
    return sql.text();
}

void with_jobs(Action body)
{
    if (!has_pg_cron())
        return;
    pg::as_owner(BOOTSTRAP_SUPERUSERID, nullptr, [&] {
        // The table's trigger tells pg_cron of the change, and fails if that is not loaded.
        if (!is_pg_cron_loaded())
            pg::set_locally("session_replication_role", "replica");
        pg::with_latest_snapshot([&](Snapshot) { body(); });
    });
}

bool can_log_in(Oid role)
{
    HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
    const bool can = reinterpret_cast<Form_pg_authid>(GETSTRUCT(tuple))->rolcanlogin;
    ReleaseSysCache(tuple);
    return can;
}

const char *login_hint(Oid role)
{
    return psprintf("Run ALTER ROLE %s LOGIN, or give the target an owner that can log in.",
                    quote_identifier(GetUserNameFromId(role, false)));
}

// Returns whether there was a job. Anyone can make one of that name, so it gets the flow's own command too.
bool give_job_to_owner(const FlowOptions &flow)
{
    const Literal owner{GetUserNameFromId(pg::owner_of(flow.target), false)};
    bool had_job = false;
    with_jobs([&] {
        const std::optional<Datum> job = pg::query_value(Sql() << "SELECT jobid FROM cron.job WHERE " << is_job_of(flow)
                                                               << " ORDER BY username <> " << owner << ", jobid");
        had_job = job.has_value();
        if (!job)
            return;
        const pg::Parameters id{{INT8OID, *job}};
        pg::execute(Sql() << "DELETE FROM cron.job WHERE jobid <> $1 AND " << is_job_of(flow), id);
        // A role cannot have two jobs of one name, even for different databases.
        pg::execute(Sql() << "UPDATE cron.job SET username = " << owner << ", command = " << Literal{job_command(flow)}
                          << " WHERE jobid = $1 AND NOT EXISTS (SELECT FROM cron.job WHERE jobid <> $1 AND jobname = "
                          << Literal{job_name(flow)} << " AND username = " << owner << ")",
                    id);
    });
    return had_job;
}

// Scheduling an existing job changes only its times and command.
void revive_job(int64 job)
{
    with_jobs([&] {
        pg::execute(Sql() << "UPDATE cron.job SET active = true, database = current_database(), nodename = "
                             "current_setting('cron.host'), nodeport = current_setting('port')::int WHERE jobid = $1",
                    {{INT8OID, Int64GetDatum(job)}});
    });
}

[[noreturn]] void refuse_without_pg_cron(const Flow &flow, const char *schedule)
{
    const char *database = get_database_name(MyDatabaseId);
    const char *home = pg_cron_database();

    Sql hint;
    if (home != nullptr && !same_text(home, database)) {
        hint << "Connect to database " << pg::Ident{home} << " as "
             << pg::Ident{GetUserNameFromId(pg::owner_of(flow.target()), false)}
             << " and run: SELECT cron.schedule_in_database("
             << Literal{psprintf("%s_%s", job_name(flow.options), database)} << ", " << Literal{schedule} << ", "
             << Literal{job_command(flow.options)} << ", " << Literal{database} << ")";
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
         has_pg_cron() ? "pg_cron is not loaded" : "pg_cron is not installed in this database", hint.text());
}

} // namespace

int64 schedule(Oid target, const char *schedule)
{
    // Not lock_flow: this reads no input, and must keep no migration waiting.
    require_flow(target, "schedule its flow");
    catalog::take_lock(catalog::Lock::Flow, target, ExclusiveLock);
    pg::lock_existing(target, AccessShareLock);
    const Flow flow = load_flow(require_flow(target, "schedule its flow"));
    if (!has_pg_cron() || !same_text(pg_cron_database(), get_database_name(MyDatabaseId)))
        refuse_without_pg_cron(flow, schedule);
    if (const Oid owner = pg::owner_of(target); !can_log_in(owner))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("the owner of %s cannot log in, so pg_cron could not run its job", flow.name()),
             login_hint(owner));

    int64 job = 0;
    as_flow(flow, [&] {
        if (!pg::has_schema_right(get_namespace_oid("cron", false), ACL_USAGE))
            fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 psprintf("permission denied: the owner of %s may not use pg_cron", flow.name()),
                 psprintf("A superuser can run: GRANT USAGE ON SCHEMA cron TO %s",
                          quote_identifier(GetUserNameFromId(GetUserId(), false))));
        give_job_to_owner(flow.options);
        pg::reading_argument("schedule", "Give a cron schedule, such as '*/5 * * * *'.", [&] {
            pg::with_statement_snapshot([&](Snapshot) {
                job = DatumGetInt64(pg::query_value(Sql() << "SELECT cron.schedule(" << Literal{job_name(flow.options)}
                                                          << ", " << Literal{schedule} << ", "
                                                          << Literal{job_command(flow.options)} << ")")
                                        .value_or(0));
            });
        });
    });
    revive_job(job);
    // The owner's job may have been one for another database, beside an earlier owner's for this one.
    give_job_to_owner(flow.options);
    return job;
}

bool unschedule(Oid target)
{
    return remove_job(require_flow(target, "unschedule its flow"));
}

bool remove_job(const FlowOptions &flow)
{
    bool removed = false;
    with_jobs([&] { removed = pg::execute(Sql() << "DELETE FROM cron.job WHERE " << is_job_of(flow)) > 0; });
    return removed;
}

void hand_over_job(const FlowOptions &flow)
{
    const Oid owner = pg::owner_of(flow.target);
    if (give_job_to_owner(flow) && !can_log_in(owner))
        warn(psprintf("the new owner of %s cannot log in, so its job will not run", pg::qualified_name(flow.target)),
             login_hint(owner));
}

const char *schedule_of(const FlowOptions &flow)
{
    std::optional<Datum> schedule;
    if (has_pg_cron()) {
        pg::as_owner(BOOTSTRAP_SUPERUSERID, nullptr, [&] {
            schedule =
                pg::query_value(Sql() << "SELECT schedule FROM cron.job WHERE jobname = " << Literal{job_name(flow)}
                                      << " AND database = current_database() AND active");
        });
    }
    return schedule ? TextDatumGetCString(*schedule) : nullptr;
}

} // namespace cdc::flow

#include "flow/job.h"

#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::flow {
namespace {

using pg::Literal;
using pg::Sql;

bool is_pg_cron_loaded()
{
    return strstr(GetConfigOption("shared_preload_libraries", false, false), "pg_cron") != nullptr;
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
    pg::privileged([&] {
        // The table's trigger tells pg_cron of the change, and fails if that is not loaded.
        if (!is_pg_cron_loaded())
            pg::set_locally("session_replication_role", "replica");
        pg::with_latest_snapshot([&](Snapshot) { body(); });
    });
}

} // namespace

bool has_pg_cron()
{
    return OidIsValid(get_extension_oid("pg_cron", true));
}

const char *job_name(const FlowOptions &flow)
{
    return psprintf("cdc_scd_flow_%d", flow.id);
}

const char *job_command(const FlowOptions &flow)
{
    return psprintf("CALL cdc_scd.run(cdc_scd.flow_target(%d))", flow.id);
}

const char *pg_cron_database()
{
    return is_pg_cron_loaded() ? GetConfigOption("cron.database_name", true, false) : nullptr;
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

void revive_job(int64 job)
{
    with_jobs([&] {
        pg::execute(Sql() << "UPDATE cron.job SET active = true, database = current_database(), nodename = "
                             "current_setting('cron.host'), nodeport = current_setting('port')::int WHERE jobid = $1",
                    {{INT8OID, Int64GetDatum(job)}});
    });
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

} // namespace cdc::flow

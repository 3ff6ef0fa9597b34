#include "pg/session.h"

#include "pg/error.h"

namespace cdc::pg {
namespace {

void with_identity(Oid role, int flags, Action body)
{
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(role, context | SECURITY_LOCAL_USERID_CHANGE | flags);
    body();
    SetUserIdAndSecContext(caller, context);
}

void with_snapshot(Snapshot taken, Callback<void(Snapshot)> body)
{
    Snapshot snapshot = RegisterSnapshot(taken);
    PushCopiedSnapshot(snapshot);
    body(snapshot);
    PopActiveSnapshot();
    UnregisterSnapshot(snapshot);
}

} // namespace

void set_locally(const char *name, const char *value)
{
    set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void as_role(Oid role, Action body)
{
    // The role's code must leave nothing behind, such as a deferred trigger, that would run with the caller's rights.
    const bool has_fewer_rights = !has_privs_of_role(role, GetUserId());
    const int settings = NewGUCNestLevel();
    with_identity(role, has_fewer_rights ? SECURITY_RESTRICTED_OPERATION : 0, body);
    AtEOXact_GUC(false, settings);
}

void as_owner(Oid role, const char *time_zone, Action body)
{
    as_role(role, [&] {
        constexpr std::array<std::pair<const char *, const char *>, 12> fixed{{
            {"search_path", "pg_catalog, pg_temp"},
            {"DateStyle", "ISO, YMD"},
            {"IntervalStyle", "postgres"},
            {"extra_float_digits", "1"},
            {"bytea_output", "hex"},
            {"standard_conforming_strings", "on"},
            {"array_nulls", "on"},
            {"transform_null_equals", "off"},
            {"quote_all_identifiers", "off"},
            {"xmloption", "content"},
            {"jit", "off"},
            // Conditions run while a query streams its rows, and may do what parallel mode forbids.
            {"max_parallel_workers_per_gather", "0"},
        }};
        for (const auto &[name, value] : fixed)
            set_locally(name, value);
        if (time_zone != nullptr)
            set_locally("TimeZone", time_zone);
        body();
    });
}

void past_forced_row_security(Action body)
{
    with_identity(GetUserId(), SECURITY_NOFORCE_RLS, body);
}

void privileged(Action body)
{
    as_owner(BOOTSTRAP_SUPERUSERID, nullptr, body);
}

void as_superuser(Action body)
{
    with_identity(BOOTSTRAP_SUPERUSERID, 0, body);
}

void with_latest_snapshot(Callback<void(Snapshot)> body)
{
    CommandCounterIncrement();
    with_snapshot(GetLatestSnapshot(), body);
}

void with_statement_snapshot(Callback<void(Snapshot)> body)
{
    CommandCounterIncrement();
    with_snapshot(GetTransactionSnapshot(), body);
}

ErrorData *attempt_catching_cancel(Action body)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = nullptr;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        body();
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return error;
}

ErrorData *attempt(Action body)
{
    ErrorData *error = attempt_catching_cancel(body);
    if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        ReThrowError(error);
    return error;
}

const char *catching_bad_data(Action body)
{
    ErrorData *error = attempt(body);
    if (error == nullptr)
        return nullptr;
    // The last two are how a domain refuses a value.
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION &&
        error->sqlerrcode != ERRCODE_CHECK_VIOLATION && error->sqlerrcode != ERRCODE_NOT_NULL_VIOLATION)
        ReThrowError(error);
    return error->message;
}

void reading_argument(const char *argument, const char *hint, Action body)
{
    ErrorData *error = attempt(body);
    if (error == nullptr)
        return;
    if (error->sqlerrcode == ERRCODE_INTERNAL_ERROR || error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION)
        error->sqlerrcode = ERRCODE_INVALID_PARAMETER_VALUE;
    fail_again(*error, psprintf("invalid %s: %s", argument, error->message), hint);
}

bool has_dump_settings()
{
    return !check_function_bodies && !row_security && *namespace_search_path == '\0';
}

const char *session_time_zone()
{
    return pstrdup(pg_get_timezone_name(session_timezone));
}

} // namespace cdc::pg

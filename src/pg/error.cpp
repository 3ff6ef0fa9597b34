#include "pg/error.h"

namespace cdc {
namespace {

// What ereport does, at another place than its own.
void report(int level, int sqlstate, const char *message, const char *hint, const char *detail, Place place)
{
    if (!errstart(level, TEXTDOMAIN))
        return;
    errcode(sqlstate);
    errmsg("%s", message);
    if (detail != nullptr)
        errdetail("%s", detail);
    if (hint != nullptr)
        errhint("%s", hint);
    errfinish(place.file, place.line, place.function);
}

} // namespace

void fail(int sqlstate, const char *message, const char *hint, const char *detail, Place place)
{
    report(ERROR, sqlstate, message, hint, detail, place);
    pg_unreachable();
}

void fail_again(ErrorData error, const char *message, const char *hint)
{
    error.message = const_cast<char *>(message);
    if (error.hint == nullptr)
        error.hint = const_cast<char *>(hint);
    // These point into a text that the caller never sent.
    error.cursorpos = error.internalpos = 0;
    error.internalquery = nullptr;
    ReThrowError(&error);
}

void warn(const char *message, const char *hint, Place place)
{
    report(WARNING, ERRCODE_WARNING, message, hint, nullptr, place);
}

void require_writable(Place place)
{
    if (XactReadOnly)
        fail(ERRCODE_READ_ONLY_SQL_TRANSACTION, "cdc_scd cannot make changes in a read-only transaction",
             "Make this call on the primary, in a transaction that may write.", nullptr, place);
}

} // namespace cdc

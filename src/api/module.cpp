// What runs within an application's writes: loading the library, triggers, and set_context.
// These skip the version check, so that writes go on between installing a new library and ALTER EXTENSION.

#include "capture/context.h"
#include "capture/restoring.h"
#include "capture/transaction.h"
#include "capture/trigger.h"
#include "catalog/store.h"
#include "migrate/events.h"
#include "pg/error.h"

extern "C" {

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(); // NOLINT(bugprone-reserved-identifier)
PGDLLEXPORT Datum cdc_scd_capture_change(PG_FUNCTION_ARGS);
PGDLLEXPORT Datum cdc_scd_follow_ddl(PG_FUNCTION_ARGS);
PGDLLEXPORT Datum cdc_scd_note_restore(PG_FUNCTION_ARGS);
PGDLLEXPORT Datum cdc_scd_set_context(PG_FUNCTION_ARGS);
PG_FUNCTION_INFO_V1(cdc_scd_set_context);
PG_FUNCTION_INFO_V1(cdc_scd_capture_change);
PG_FUNCTION_INFO_V1(cdc_scd_follow_ddl);
PG_FUNCTION_INFO_V1(cdc_scd_note_restore);

void _PG_init() // NOLINT(bugprone-reserved-identifier)
{
    cdc::capture::install_transaction_callbacks();
    cdc::capture::install_trigger_cache();
    cdc::capture::define_context_setting();
}

Datum cdc_scd_set_context(PG_FUNCTION_ARGS)
{
    cdc::capture::set_context(PG_ARGISNULL(0) ? ""
                                              : DatumGetCString(DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(0))));
    PG_RETURN_VOID();
}

Datum cdc_scd_capture_change(PG_FUNCTION_ARGS)
{
    return cdc::capture::capture_change(fcinfo);
}

Datum cdc_scd_follow_ddl(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
        cdc::fail(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED, "cdc_scd.follow_ddl() is an event trigger function",
                  "The extension installs it.");
    cdc::migrate::handle_event(*reinterpret_cast<EventTriggerData *>(fcinfo->context));
    PG_RETURN_VOID();
}

Datum cdc_scd_note_restore(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_TRIGGER(fcinfo) || !cdc::catalog::is_catalog_table(RelationGetRelid(
                                          reinterpret_cast<TriggerData *>(fcinfo->context)->tg_relation)))
        cdc::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                  "cdc_scd.note_restore() is a trigger function for the catalog", "The extension installs it.");
    cdc::capture::note_restore();
    return PointerGetDatum(nullptr);
}
}

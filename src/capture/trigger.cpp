#include "capture/trigger.h"

#include "capture/recorder.h"
#include "capture/restoring.h"
#include "capture/row_map.h"
#include "capture/trigger_setup.h"
#include "catalog/store.h"
#include "pg/error.h"

namespace cdc::capture {
namespace {

struct Plan {
    Plan(const Capture &capture, Relation leaf)
        : capture(capture), before(make_change_slot(capture.change_table)),
          after(pg::make_slot(before->tts_tupleDescriptor)), map(capture, leaf), recorder(capture)
    {
    }

    Capture capture;
    TupleTableSlot *before;
    TupleTableSlot *after;
    RowMap map;
    Recorder recorder;
};

struct CacheEntry {
    Oid trigger;
    Oid leaf;
    // An invalidation can come at any moment, so it only sets this. The memory goes at the next look-up.
    bool stale;
    MemoryContext context;
    Plan *plan;
};

HTAB *cache = nullptr;
bool cache_has_stale = false;
uint64 invalidation_count = 0;

template <typename Visit>
void for_each_entry(const Visit &visit)
{
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, cache);
    while (auto *entry = static_cast<CacheEntry *>(hash_seq_search(&scan)))
        visit(*entry);
}

void on_relation_changed(Datum, Oid relation)
{
    invalidation_count++;
    for_each_entry([&](CacheEntry &entry) {
        if (!OidIsValid(relation) || relation == entry.leaf || relation == entry.plan->capture.change_table)
            cache_has_stale = entry.stale = true;
    });
}

void drop_stale_entries()
{
    cache_has_stale = false;
    for_each_entry([](CacheEntry &entry) {
        if (entry.stale) {
            MemoryContextDelete(entry.context);
            hash_search(cache, &entry.trigger, HASH_REMOVE, nullptr);
        }
    });
}

// Empty unless this is the very trigger that track() made, so that nobody can forge changes with one like it.
std::optional<Capture> registered_capture(const TriggerData &call)
{
    const std::optional<int32> id = capture_of_trigger(call.tg_relation, *call.tg_trigger);
    std::optional<Capture> capture = id ? catalog::find<Capture>("pkey", *id) : std::nullopt;
    const Oid leaf = RelationGetRelid(call.tg_relation);
    if (!capture || !pg::self_and_ancestors(leaf).contains(capture->source) || being_restored(*capture) ||
        has_left(*capture, leaf))
        return std::nullopt;
    return capture;
}

const Plan *build_plan(const TriggerData &call)
{
    // It joins the cache only when it is whole.
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "cdc_scd trigger", ALLOCSET_SMALL_SIZES);
    const uint64 invalidations_before = invalidation_count;
    Plan *plan = nullptr;
    in_context(context, [&] {
        if (const std::optional<Capture> capture = registered_capture(call))
            plan = make<Plan>(*capture, call.tg_relation);
    });
    if (plan == nullptr) {
        MemoryContextDelete(context);
        return nullptr;
    }

    auto *entry = static_cast<CacheEntry *>(hash_search(cache, &call.tg_trigger->tgoid, HASH_ENTER, nullptr));
    MemoryContextSetParent(context, CacheMemoryContext);
    const bool stale = invalidation_count != invalidations_before;
    *entry = {call.tg_trigger->tgoid, RelationGetRelid(call.tg_relation), stale, context, plan};
    cache_has_stale = cache_has_stale || stale;
    return plan;
}

const Plan *plan_for(const TriggerData &call)
{
    if (cache_has_stale)
        drop_stale_entries();
    const auto *entry = static_cast<CacheEntry *>(hash_search(cache, &call.tg_trigger->tgoid, HASH_FIND, nullptr));
    return entry != nullptr ? entry->plan : build_plan(call);
}

// The command that made the change, which may be long before the one now running.
Command command_of(const TriggerData &call)
{
    const bool nested = DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0)) > 1;
    if (call.tg_relation->rd_rel->relam != HEAP_TABLE_AM_OID)
        return {GetCurrentCommandId(false), nested};

    HeapTupleHeader row = call.tg_trigtuple->t_data;
    if (TRIGGER_FIRED_BY_INSERT(call.tg_event))
        return {HeapTupleHeaderXminFrozen(row) ? HeapTupleHeaderGetRawCommandId(row) : HeapTupleHeaderGetCmin(row),
                nested};
    if (!nested || TRIGGER_FIRED_BY_UPDATE(call.tg_event))
        return {HeapTupleHeaderGetCmax(row), nested};

    // A BEFORE trigger may delete a row to make room for the outer command's. Any place after the row was made is
    // right.
    if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(row)))
        return {FirstCommandId, nested};
    return {HeapTupleHeaderXminFrozen(row) ? HeapTupleHeaderGetCmax(row) : HeapTupleHeaderGetCmin(row) + 1, nested};
}

void record_row(const Plan &plan, const TriggerData &call)
{
    if (TRIGGER_FIRED_BY_DELETE(call.tg_event) && !plan.capture.capture_deletes)
        return;

    plan.map.map(call.tg_trigslot, plan.before);
    if (TRIGGER_FIRED_BY_UPDATE(call.tg_event)) {
        plan.map.map(call.tg_newslot, plan.after);
        plan.recorder.record_update(plan.before, plan.after, command_of(call));
    } else {
        const ChangeType type = TRIGGER_FIRED_BY_INSERT(call.tg_event) ? ChangeType::Insert : ChangeType::Delete;
        plan.recorder.record(type, plan.before, command_of(call));
    }
}

void warn_unregistered(const TriggerData &call)
{
    const char *table = pg::qualified_name(RelationGetRelid(call.tg_relation));
    warn(psprintf("trigger \"%s\" captures nothing, because it is not part of a capture of %s", call.tg_trigger->tgname,
                  table),
         psprintf("This is normal while data is being restored. Otherwise, drop the trigger or call cdc_scd.track(%s).",
                  quote_literal_cstr(table)));
}

} // namespace

void install_trigger_cache()
{
    HASHCTL options{};
    options.keysize = sizeof(Oid);
    options.entrysize = sizeof(CacheEntry);
    cache = hash_create("cdc_scd triggers", 16, &options, HASH_ELEM | HASH_BLOBS);
    CacheRegisterRelcacheCallback(on_relation_changed, 0);
}

Datum capture_change(FunctionCallInfo call)
{
    if (!CALLED_AS_TRIGGER(call))
        fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc_scd.capture_change() is a trigger function",
             "cdc_scd.track() installs it.");
    const auto &trigger = *reinterpret_cast<TriggerData *>(call->context);
    // The server does not check between the AFTER triggers of one statement.
    CHECK_FOR_INTERRUPTS();

    // fn_extra lasts for one statement: it is set once that statement has been warned.
    const Plan *plan = call->flinfo->fn_extra == nullptr ? plan_for(trigger) : nullptr;
    if (plan == nullptr) {
        if (std::exchange(call->flinfo->fn_extra, call->flinfo) == nullptr)
            warn_unregistered(trigger);
        // A stray BEFORE trigger must not swallow the row.
        return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newtuple : trigger.tg_trigtuple);
    }
    if (TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event)) {
        record_all_rows(Capture(plan->capture), RelationGetRelid(trigger.tg_relation), ChangeType::Delete);
    } else {
        record_row(*plan, trigger);
    }
    return PointerGetDatum(nullptr);
}

} // namespace cdc::capture

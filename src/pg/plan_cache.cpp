#include "pg/plan_cache.h"

#include "pg/session.h"

namespace cdc::pg {
namespace {

// Past that, statements are planned each time. Letting the oldest go would keep none, as batches go round in a circle.
constexpr int most_plans = 1024;

struct Entry {
    uint64 hash;
    const char *signature;
    SPIPlanPtr plan;
    int generation;
};

HTAB *entries = nullptr;
// A trigger may apply another flow, which must not free the plan that is running.
bool is_in_use = false;

CachedPlanSource *source_of(SPIPlanPtr plan)
{
    return static_cast<CachedPlanSource *>(linitial(SPI_plan_get_plan_sources(plan)));
}

// Planned anew by the server, it might scan a table that is small today.
bool is_as_planned(const Entry &entry)
{
    const CachedPlanSource *source = source_of(entry.plan);
    return source->is_valid && source->gplan != nullptr && source->gplan->is_valid &&
           source->generation == entry.generation;
}

void forget(Entry &entry)
{
    SPI_freeplan(entry.plan);
    hash_search(entries, &entry.hash, HASH_REMOVE, nullptr);
}

bool make_room()
{
    if (hash_get_num_entries(entries) < most_plans)
        return true;
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, entries);
    while (auto *entry = static_cast<Entry *>(hash_seq_search(&scan))) {
        if (!is_as_planned(*entry))
            forget(*entry);
    }
    return hash_get_num_entries(entries) < most_plans;
}

const char *signature_of(const char *statement, TupleDesc shape)
{
    StringInfoData text;
    initStringInfo(&text);
    for (int i = 0; i < shape->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(shape, i);
        appendStringInfo(&text, "%u %d %u,", column->atttypid, column->atttypmod, column->attcollation);
    }
    appendStringInfoString(&text, statement);
    return text.data;
}

SPIPlanPtr prepare(const char *statement)
{
    SPIPlanPtr plan = SPI_prepare(statement, 0, nullptr);
    if (plan == nullptr)
        elog(ERROR, "SPI_prepare failed: %s", SPI_result_code_string(SPI_result));
    return plan;
}

// These settings are not for the target's triggers, so they end before the statement runs.
void plan_as_lookups(SPIPlanPtr plan)
{
    as_role(GetUserId(), [&] {
        for (const char *method : {"enable_seqscan", "enable_indexscan", "enable_bitmapscan", "enable_hashjoin",
                                   "enable_mergejoin", "enable_material", "enable_memoize"})
            set_locally(method, "off");
        for (const char *method : {"enable_tidscan", "enable_nestloop"})
            set_locally(method, "on");
        ReleaseCachedPlan(SPI_plan_get_cached_plan(plan), CurrentResourceOwner);
    });
}

// Null if there is no room for it.
SPIPlanPtr kept_plan(const char *statement, TupleDesc shape)
{
    if (entries == nullptr) {
        HASHCTL options{};
        options.keysize = sizeof(uint64);
        options.entrysize = sizeof(Entry);
        entries = hash_create("cdc_scd plans", 16, &options, HASH_ELEM | HASH_BLOBS);
    }
    const char *signature = signature_of(statement, shape);
    const uint64 hash =
        hash_bytes_extended(reinterpret_cast<const unsigned char *>(signature), static_cast<int>(strlen(signature)), 0);
    if (auto *entry = static_cast<Entry *>(hash_search(entries, &hash, HASH_FIND, nullptr))) {
        if (same_text(entry->signature, signature) && is_as_planned(*entry))
            return entry->plan;
        forget(*entry);
    }
    if (!make_room())
        return nullptr;

    SPIPlanPtr plan = prepare(statement);
    // A rule or policy may read other tables, in other ways.
    if (list_length(source_of(plan)->relationOids) != 1)
        return plan;
    // It goes with the plan.
    signature = MemoryContextStrdup(source_of(plan)->context, signature);
    Entry &entry = *static_cast<Entry *>(hash_search(entries, &hash, HASH_ENTER, nullptr));
    entry = {hash, signature, plan, -1};
    SPI_keepplan(plan);
    plan_as_lookups(plan);
    entry.generation = source_of(plan)->generation;
    return plan;
}

} // namespace

void with_lookup_plan(const char *statement, TupleDesc shape, Callback<void(SPIPlanPtr)> run)
{
    const bool is_nested = std::exchange(is_in_use, true);
    PG_TRY();
    {
        SPIPlanPtr kept = is_nested ? nullptr : kept_plan(statement, shape);
        run(kept != nullptr ? kept : prepare(statement));
    }
    PG_FINALLY();
    {
        is_in_use = is_nested;
    }
    PG_END_TRY();
}

} // namespace cdc::pg

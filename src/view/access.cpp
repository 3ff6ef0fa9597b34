#include "view/access.h"

namespace cdc::view {
namespace {

// Comparing values leaves garbage in memory that a scan itself needs.
constexpr int lookups_between_resets = 1024;
constexpr int64 rows_per_page = 100;

} // namespace

Access::Access(Table &table, Past &past, const Lookup &lookup, Snapshot snapshot)
    : table_(table), past_(past), lookup_(lookup), snapshot_(snapshot)
{
    for (const Table::Leaf &leaf : table.leaves()) {
        const IndexUse use = choose_index(table.branch(), lookup, leaf.relation);
        routes_.push({&leaf, use, nullptr, nullptr,
                      use.rank == Rank::PartlyIndexed ? RelationGetNumberOfBlocks(leaf.relation) * rows_per_page
                                                      : PG_INT64_MAX});
    }
    for (int i = 0; i < lookup.probes.size(); i++) {
        RegProcedure own = InvalidOid;
        RegProcedure value = InvalidOid;
        if (!lookup.probes[i].is_hashable || !get_op_hash_functions(lookup.probes[i].op, &own, &value))
            continue;
        Hashing &hashing = hashings_.push({i, table.registers().compile(lookup.probes[i].own), {}, {}});
        fmgr_info(own, &hashing.hash_own);
        fmgr_info(value, &hashing.hash_value);
    }
}

Rank Access::rank() const
{
    Rank worst = Rank::Unique;
    for (const Route &route : routes_)
        worst = std::max(worst, route.use.rank);
    return worst;
}

void Access::add_to_index(Lifetime lifetime)
{
    uint64 hash = 0;
    for (Hashing &hashing : hashings_) {
        // A row whose value cannot be computed matches nothing.
        NullableDatum own;
        table_.registers().try_to_compute(hashing.own, own);
        if (own.isnull)
            return;
        const Oid collation = lookup_.probes[hashing.probe].collation;
        hash = hash_combine64(hash, DatumGetUInt32(FunctionCall1Coll(&hashing.hash_own, collation, own.value)));
    }
    table_.pack(index_->begin());
    index_->add(hash, lifetime.from, lifetime.to);
}

void Access::fill_index()
{
    in_context(context_, [&] { index_ = make<pg::IntervalIndex>(table_.types()); });
    past_.for_each_state([&](Lifetime lifetime) { add_to_index(lifetime); });
    for (Route &route : routes_) {
        if (route.use.rank == Rank::Hashed)
            scan_leaf(route, [&] { add_to_index({}); });
    }
}

void Access::hash_wasteful_leaves()
{
    if (routes_.find([](const Route &route) { return route.allowance < 0; }) == nullptr)
        return;
    for (Route &route : routes_) {
        route.allowance = PG_INT64_MAX;
        if (route.use.rank == Rank::PartlyIndexed)
            route.use.rank = Rank::Hashed;
    }
    if (index_ != nullptr)
        std::exchange(index_, nullptr)->close();
}

void Access::offer_present_row(const Route &route, Action visit)
{
    per_row(scratch_, [&] {
        table_.load(*route.leaf);
        if (!past_.is_state())
            visit();
    });
}

void Access::scan_leaf(Route &route, Action visit)
{
    in_context(scans_context_, [&] {
        if (route.table_scan == nullptr)
            route.table_scan = table_beginscan(route.leaf->relation, snapshot_, 0, nullptr);
        else
            table_rescan(route.table_scan, nullptr);
        while (table_scan_getnextslot(route.table_scan, ForwardScanDirection, route.leaf->row))
            offer_present_row(route, visit);
    });
}

void Access::probe_leaf(Route &route, const NullableDatum *values, Action visit)
{
    const IndexUse &use = route.use;
    for (int i = 0; i < use.keys.size(); i++) {
        use.keys[i].sk_argument = values[use.probes[i]].value;
        // What a comparison caches, as that of records does, goes when the scans do.
        use.keys[i].sk_func.fn_mcxt = scans_context_;
    }
    in_context(scans_context_, [&] {
        if (route.index_scan == nullptr)
            route.index_scan = pg::begin_index_scan(route.leaf->relation, use.index, snapshot_, use.keys.size());
        index_rescan(route.index_scan, use.keys.begin(), use.keys.size(), nullptr, 0);
        while (index_getnext_slot(route.index_scan, ForwardScanDirection, route.leaf->row)) {
            route.allowance--;
            offer_present_row(route, visit);
        }
    });
}

void Access::for_each(const NullableDatum *values, Version version, Action visit)
{
    if (std::any_of(values, values + lookup_.probes.size(), [](NullableDatum value) { return value.isnull; }))
        return;
    if (++lookups_since_reset_ == lookups_between_resets)
        end_scans();
    hash_wasteful_leaves();
    if (index_ == nullptr)
        fill_index();

    if (!index_->empty()) {
        uint64 hash = 0;
        for (Hashing &hashing : hashings_) {
            const Oid collation = lookup_.probes[hashing.probe].collation;
            hash = hash_combine64(
                hash, DatumGetUInt32(FunctionCall1Coll(&hashing.hash_value, collation, values[hashing.probe].value)));
        }
        index_->find(hash, version, [&](TupleTableSlot *row) {
            table_.unpack(row);
            per_row(scratch_, visit);
        });
    }
    for (Route &route : routes_) {
        if (route.use.rank == Rank::Hashed)
            continue;
        if (route.use.index != nullptr)
            probe_leaf(route, values, visit);
        else
            scan_leaf(route, visit);
    }
}

void Access::end_scans()
{
    for (Route &route : routes_) {
        ExecClearTuple(route.leaf->row);
        if (route.index_scan != nullptr)
            index_endscan(std::exchange(route.index_scan, nullptr));
        if (route.table_scan != nullptr)
            table_endscan(std::exchange(route.table_scan, nullptr));
    }
    MemoryContextReset(scans_context_);
    lookups_since_reset_ = 0;
}

void Access::close()
{
    end_scans();
    for (const Route &route : routes_) {
        if (route.use.index != nullptr)
            index_close(route.use.index, NoLock);
    }
    if (index_ != nullptr)
        index_->close();
}

} // namespace cdc::view

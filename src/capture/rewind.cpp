#include "capture/rewind.h"

#include "capture/row_map.h"
#include "capture/track.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "catalog/store.h"
#include "pg/digest.h"
#include "pg/error.h"
#include "pg/sorter.h"

namespace cdc::capture {
namespace {

// Cancels rows against the later changes that added them, by sorting both on a digest of their values.
class Canceller {
public:
    explicit Canceller(const Capture &capture)
        : positions_(live_positions(capture)), row_(make_change_slot(capture.change_table)),
          digest_column_(row_->tts_tupleDescriptor->natts),
          sorter_(sorted_types(), {digest_column_, digest_column_ + 1}), added_(bloom_create(1000000, work_mem, 0))
    {
    }

    void add_change(Change change)
    {
        pg::Digest digest = pg::digest_of(change.row, positions_, pg::Lifetime::Session);
        if (change.adds()) {
            bloom_add_element(added_, reinterpret_cast<unsigned char *>(digest.data()), sizeof(digest));
            put(nullptr, digest, cancels);
        } else {
            put(change.row, digest, -restored_number);
        }
    }

    // Returns false for a row that no change can cancel, which is most of them.
    bool add_row(TupleTableSlot *row, int64 number)
    {
        pg::Digest digest = pg::digest_of(row, positions_, pg::Lifetime::Session);
        if (bloom_lacks_element(added_, reinterpret_cast<unsigned char *>(digest.data()), sizeof(digest)))
            return false;
        put(row, digest, -number);
        return true;
    }

    void finish(Callback<void(TupleTableSlot *, int64)> visit)
    {
        MemoryContext scratch = new_context();
        pg::Digest group{};
        int64 to_cancel = 0;
        while (TupleTableSlot *sorted = sorter_.next()) {
            const char *digest = DatumGetPointer(sorted->tts_values[digest_column_]);
            if (memcmp(digest, group.data(), sizeof(group)) != 0) {
                memcpy(group.data(), digest, sizeof(group));
                to_cancel = 0;
            }
            const int64 rank = DatumGetInt64(sorted->tts_values[digest_column_ + 1]);
            if (rank == cancels) {
                to_cancel++;
            } else if (to_cancel > 0) {
                to_cancel--;
            } else {
                pg::begin_row(row_);
                pg::share_values(sorted, row_, digest_column_);
                per_row(scratch, [&] { visit(ExecStoreVirtualTuple(row_), -rank); });
            }
        }
        sorter_.close();
    }

private:
    // Among identical rows the cancellations sort first, and then the rows from the latest back.
    static constexpr int64 cancels = PG_INT64_MIN;
    static constexpr int64 restored_number = PG_INT64_MAX / 4;

    Vec<pg::Type> sorted_types() const
    {
        Vec<pg::Type> types = pg::types_of(row_->tts_tupleDescriptor);
        types.push(pg::plain_type(UUIDOID));
        types.push(pg::plain_type(INT8OID));
        return types;
    }

    void put(TupleTableSlot *row, const pg::Digest &digest, int64 rank)
    {
        TupleTableSlot *slot = sorter_.begin();
        for (int i = 0; row != nullptr && i < positions_.size(); i++)
            pg::set_value(slot, positions_[i], row->tts_values[positions_[i]], row->tts_isnull[positions_[i]]);
        pg::set_value(slot, digest_column_, pg::as_datum(digest));
        pg::set_value(slot, digest_column_ + 1, Int64GetDatum(rank));
        sorter_.add();
    }

    Vec<int> positions_;
    TupleTableSlot *row_;
    int digest_column_;
    pg::Sorter sorter_;
    bloom_filter *added_;
};

} // namespace

void require_all_rows(Oid table)
{
    pg::require_select(table);
    // An owner has the change table, whatever FORCE ROW LEVEL SECURITY says.
    if (!pg::is_own(table) && check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             psprintf("permission denied: row security hides rows of %s from role %s", pg::qualified_name(table),
                      quote_identifier(GetUserNameFromId(GetUserId(), false))),
             "Captured changes cover every row. Use the table's owner, a role with BYPASSRLS, or a 'watermark' or "
             "'snapshot' flow.");
}

void require_readable(const Capture &capture)
{
    if (pg::exists(capture.source))
        require_all_rows(capture.source);
    require_all_rows(capture.change_table);
}

Vec<Oid> lock_leaves(const Capture &capture)
{
    if (!OidIsValid(capture.source))
        return {};
    pg::lock_existing(capture.source, AccessShareLock);
    AcceptInvalidationMessages();
    if (const char *reason = untrackable(capture.source))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("cannot read %s: %s", pg::qualified_name(capture.source), reason),
             "Undo that, and call cdc_scd.track() again.");
    return captured_leaves(capture, AccessShareLock);
}

bool has_changes_after(const Capture &capture, Version version, Snapshot snapshot)
{
    return has_unwritten_changes(capture.id) || first_change_after(capture.change_table, version, snapshot);
}

void scan_source_at(const Capture &capture, Span<Oid> leaves, Version version, Snapshot snapshot,
                    Callback<void(TupleTableSlot *, int64)> visit)
{
    Canceller *canceller = nullptr;
    if (has_changes_after(capture, version, snapshot)) {
        canceller = make<Canceller>(capture);
        scan_changes(capture.change_table, {version}, snapshot, [&](Change change) {
            canceller->add_change(change);
            return true;
        });
        scan_unwritten_changes(capture.id, [&](Change change) { canceller->add_change(change); });
    }

    int64 number = 0;
    for (const Oid leaf : leaves) {
        with_scratch_memory([&] {
            scan_leaf(capture, leaf, snapshot, [&](TupleTableSlot *row) {
                number++;
                if (canceller == nullptr || !canceller->add_row(row, number))
                    visit(row, number);
            });
        });
    }
    if (canceller != nullptr)
        canceller->finish(visit);
}

Version oldest_known(const Capture &capture, Need need)
{
    const char *table = pg::qualified_name(capture.change_table);
    if (!capture.capture_deletes)
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, psprintf("no version is available, as %s has no deletes", table),
             "Call cdc_scd.track() with capture_deletes => true. Versions from then on will be.");
    if (const Vec<const char *> problems = blind_spots(capture); !capture.complete_from || !problems.empty())
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("no version is available, as %s may have missed changes", table),
             "Call cdc_scd.track() again. Versions from then on will be.",
             problems.empty() ? capture.gap_reason : problems[0]);

    const Version purged = catalog::get<CapturePurge>(capture.id).purged_through;
    return std::max({*capture.complete_from, purged, need == Need::Rows ? capture.exact_from : 0});
}

void require_version_within(const Capture &capture, const char *argument, Version version, Version first, Version last)
{
    if (version >= first && version <= last)
        return;
    const char *why = version > last                    ? "It is not final yet."
                      : version < capture.complete_from ? "It is from before complete capture began."
                      : version <= capture.exact_from && first <= capture.exact_from + 1
                          ? "A later migration gave a column new values."
                          : "It was purged, or is from before complete capture began.";
    const char *range =
        first > last
            ? psprintf("the oldest will be " INT64_FORMAT, first)
            : psprintf("the range available is from the oldest, " INT64_FORMAT ", to " INT64_FORMAT, first, last);
    fail(ERRCODE_INVALID_PARAMETER_VALUE,
         psprintf("%s " INT64_FORMAT " is not available in %s: %s", argument, version,
                  pg::qualified_name(capture.change_table), range),
         "cdc_scd.captures shows the oldest version, and cdc_scd.current_version() the newest.", why);
}

} // namespace cdc::capture

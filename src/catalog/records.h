// The rows of the catalog tables. `fields` lists the members in column order: see sql/install/1_catalog.sql.
// InvalidOid, a null pointer and an empty optional stand for NULL.
#pragma once

#include "pg/memory.h"
#include "scd/rules.h"

namespace cdc {

enum class ColumnState {
    Live,
    Excluded, // in the source, but not captured
    Dropped,
    Retired, // dropped or retyped, and its name has passed to another column
};
enum class SourceKind { Table, Feed, Watermark, Snapshot };
enum class OnBadRow { Reject, Stop };
enum class BatchStatus { Succeeded, Failed };
using scd::Deletes;

// How each enum is spelt, in the catalog and in arguments.
template <typename Enum>
inline constexpr std::array<const char *, 0> keywords{};
template <>
inline constexpr std::array keywords<ColumnState>{"live", "excluded", "dropped", "retired"};
template <>
inline constexpr std::array keywords<SourceKind>{"table", "feed", "watermark", "snapshot"};
template <>
inline constexpr std::array keywords<OnBadRow>{"reject", "stop"};
template <>
inline constexpr std::array keywords<BatchStatus>{"succeeded", "failed"};
template <>
inline constexpr std::array keywords<Deletes>{"apply", "ignore", "mark"};

template <typename Enum>
const char *keyword(Enum value)
{
    return keywords<Enum>[static_cast<size_t>(value)];
}

template <typename Enum>
std::optional<Enum> from_keyword(const char *text)
{
    for (size_t i = 0; i < keywords<Enum>.size(); i++) {
        if (pg_strcasecmp(text, keywords<Enum>[i]) == 0)
            return static_cast<Enum>(i);
    }
    return std::nullopt;
}

using Version = int64;

// Names a column of a capture or a flow for life, through renames, drops and restores. It says nothing of where the
// column lies in any row.
enum class ColumnId : int32 {};

inline int32 number_of(ColumnId id)
{
    return static_cast<int32>(id);
}

struct Record {
    // Where the row was read or last written.
    ItemPointerData place{};

    // What is wrong with it that the table's constraints cannot see, or null.
    const char *fault() const { return nullptr; }
};

struct Capture : Record {
    static constexpr const char *table = "capture";
    int32 id = 0;
    Oid source = InvalidOid;
    Oid change_table = InvalidOid;
    bool all_columns = true;
    bool capture_deletes = true;
    Interval retention{};
    bool implicit = false;
    Version created_version = 0;
    std::optional<Version> complete_from;
    std::optional<TimestampTz> complete_since;
    Version exact_from = 0;
    std::optional<Version> gap_version;
    const char *gap_reason = nullptr;
    Version key_dropped_version = 0;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(id, source, change_table, all_columns, capture_deletes, retention, implicit, created_version,
              complete_from, complete_since, exact_from, gap_version, gap_reason, key_dropped_version);
    }
};

struct CaptureColumn : Record {
    static constexpr const char *table = "capture_column";
    int32 capture_id = 0;
    ColumnId id{};
    ColumnState state = ColumnState::Live;
    const char *source_name = nullptr;
    const char *stored_name = nullptr;
    std::optional<ColumnId> predecessor;
    const char *initial_value = nullptr;
    std::optional<Version> lost_after;
    const char *filled_from = nullptr;

    bool in_source() const { return state == ColumnState::Live || state == ColumnState::Excluded; }
    const char *fault() const
    {
        return state == ColumnState::Live && stored_name == nullptr ? "a captured column has no stored name" : nullptr;
    }

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(capture_id, id, state, source_name, stored_name, predecessor, initial_value, lost_after, filled_from);
    }
};

struct CaptureLeaf : Record {
    static constexpr const char *table = "capture_leaf";
    Oid leaf = InvalidOid;
    int32 capture_id = 0;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(leaf, capture_id);
    }
};

struct CapturePurge : Record {
    static constexpr const char *table = "capture_purge";
    int32 capture_id = 0;
    Version purged_through = 0;
    std::optional<TimestampTz> purged_until;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(capture_id, purged_through, purged_until);
    }
};

struct Unapplied : Record {
    static constexpr const char *table = "capture_unapplied";
    int32 capture_id = 0;
    Version after = 0;
    Version through = 0;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(capture_id, after, through);
    }
};

struct FlowOptions : Record {
    static constexpr const char *table = "flow";
    int32 id = 0;
    Oid target = InvalidOid;
    Oid source = InvalidOid;
    std::optional<int32> capture_id;
    SourceKind source_kind = SourceKind::Table;
    std::optional<int32> scd_type;
    Oid ledger = InvalidOid;
    Oid seen = InvalidOid;
    Oid staging = InvalidOid;
    const char *as_of_function = nullptr;
    bool all_columns = true;
    bool track_new_columns = true;
    const char *delete_condition = nullptr;
    const char *truncate_condition = nullptr;
    Deletes deletes = Deletes::Apply;
    bool ignore_null_updates = false;
    OnBadRow on_bad_row = OnBadRow::Reject;
    const char *max_lateness = nullptr;
    const char *lookback = nullptr;
    std::optional<double> max_delete_fraction;
    const char *surrogate_key = nullptr;
    const char *valid_from_column = nullptr;
    const char *valid_to_column = nullptr;
    const char *is_current_column = nullptr;
    const char *is_deleted_column = nullptr;
    const char *batch_id_column = nullptr;
    const char *flag_true = nullptr;
    const char *flag_false = nullptr;
    const char *open_end = nullptr;
    const char *initial_valid_from = nullptr;
    const char *time_zone = nullptr;

    bool needs_unique_source() const { return source_kind == SourceKind::Table && scd_type; }

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(id, target, source, capture_id, source_kind, scd_type, ledger, seen, staging, as_of_function, all_columns,
              track_new_columns, delete_condition, truncate_condition, deletes, ignore_null_updates, on_bad_row,
              max_lateness, lookback, max_delete_fraction, surrogate_key, valid_from_column, valid_to_column,
              is_current_column, is_deleted_column, batch_id_column, flag_true, flag_false, open_end,
              initial_valid_from, time_zone);
    }
};

struct FlowColumn : Record {
    static constexpr const char *table = "flow_column";
    int32 flow_id = 0;
    ColumnId id{};
    ColumnState state = ColumnState::Live;
    const char *source_name = nullptr;
    const char *followed_name = nullptr;
    Oid type = InvalidOid;
    int32 typmod = -1;
    const char *collation_name = nullptr;
    const char *target_name = nullptr;
    const char *previous_name = nullptr;
    const char *staging_name = nullptr;
    std::optional<int32> key_position;
    std::optional<int32> sequence_position;
    std::optional<int32> order_position;
    bool tracked = false;

    bool live() const { return state == ColumnState::Live; }
    bool held() const { return target_name != nullptr; }

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(flow_id, id, state, source_name, followed_name, type, typmod, collation_name, target_name, previous_name,
              staging_name, key_position, sequence_position, order_position, tracked);
    }
};

struct Progress : Record {
    static constexpr const char *table = "flow_progress";
    int32 flow_id = 0;
    bool loaded = false;
    std::optional<Version> version;
    Span<const char *> watermark;
    std::optional<TimestampTz> clock;
    const char *checkpoint = nullptr;
    const char *newest = nullptr;
    const char *pruned_before = nullptr;
    bool has_truncates = false;
    int64 last_surrogate = 0;
    Version repaired_version = 0;
    std::optional<TimestampTz> last_success;
    const char *last_error = nullptr;
    std::optional<Version> key_checked_version;
    const char *last_hint = nullptr;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(flow_id, loaded, version, watermark, clock, checkpoint, newest, pruned_before, has_truncates,
              last_surrogate, repaired_version, last_success, last_error, key_checked_version, last_hint);
    }
};

struct Counts {
    int64 events = 0;
    int64 inserted = 0;
    int64 updated = 0;
    int64 deleted = 0;
    int64 rejected = 0;
};

struct BatchAudit : Record {
    static constexpr const char *table = "batch";
    int64 batch_id = 0;
    int32 flow_id = 0;
    BatchStatus status = BatchStatus::Succeeded;
    TimestampTz started_at = 0;
    TimestampTz finished_at = 0;
    const char *checkpoint_from = nullptr;
    const char *checkpoint_to = nullptr;
    Counts counts;
    const char *error = nullptr;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(batch_id, flow_id, status, started_at, finished_at, checkpoint_from, checkpoint_to, counts.events,
              counts.inserted, counts.updated, counts.deleted, counts.rejected, error);
    }
};

struct SchemaChange : Record {
    static constexpr const char *table = "schema_change";
    int32 seen_by = 0;
    int32 step = 0;
    TimestampTz changed_at = 0;
    const char *description = nullptr;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(seen_by, step, changed_at, description);
    }
};

struct SourceName : Record {
    static constexpr const char *table = "source_name";
    int32 seen_by = 0;
    int32 step = 0;
    const char *schema = nullptr;
    const char *name = nullptr;

    template <typename Visit>
    void fields(Visit visit)
    {
        visit(seen_by, step, schema, name);
    }
};

} // namespace cdc

// The rows of the catalog tables. sql/install/1_catalog.sql explains the columns.
// InvalidOid, a null pointer and an empty optional stand for NULL.
#pragma once

#include "catalog/record.h"
#include "scd/rules.h"

namespace cdc {

enum class ColumnState {
    Live,
    Excluded, // in the source, but not captured
    Dropped,
    Retired, // dropped or retyped, and its name has passed to another column
};
// How a column's changes count until it takes over from another.
enum class EarlierRole {
    Unheld,
    New, // the target has not had it either, but it is tracked, and NULL differs from no value
    Untracked,
    Tracked,
};
// What a flow's next batch must do besides reading what is pending.
enum class Owed {
    Nothing,
    Comparison, // its first load finds rows in the target, which were adopted or imported
    Rereading,  // after a reset, it reads the whole source again
    Matching,   // the same for a new source, with which current rows must agree
};
enum class OnBadRow { Reject, Stop };
enum class BatchStatus { Succeeded, Failed };
using scd::Deletes;

// How each enum is spelt, in the catalog and in arguments.
template <typename Enum>
inline constexpr std::array<const char *, 0> keywords{};
template <>
inline constexpr std::array keywords<ColumnState>{"live", "excluded", "dropped", "retired"};
template <>
inline constexpr std::array keywords<EarlierRole>{"unheld", "new", "untracked", "tracked"};
template <>
inline constexpr std::array keywords<Owed>{"nothing", "comparison", "rereading", "matching"};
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

struct Capture : Record {
    CDC_TABLE("capture");
    CDC_COLUMN(int32, id) = 0;
    CDC_COLUMN(Oid, source) = InvalidOid;
    CDC_COLUMN(Oid, change_table) = InvalidOid;
    CDC_COLUMN(bool, all_columns) = true;
    CDC_COLUMN(bool, capture_deletes) = true;
    CDC_COLUMN(Interval, retention){};
    CDC_COLUMN(bool, implicit) = false;
    CDC_COLUMN(Version, created_version) = 0;
    CDC_COLUMN(std::optional<Version>, complete_from);
    CDC_COLUMN(std::optional<TimestampTz>, complete_since);
    CDC_COLUMN(Version, exact_from) = 0;
    CDC_COLUMN(std::optional<Version>, gap_version);
    CDC_COLUMN(const char *, gap_reason) = nullptr;
    CDC_COLUMN(Version, key_dropped_version) = 0;
    CDC_COLUMN(bool, context) = false;
    CDC_COLUMN(const char *, context_column) = nullptr;
};

struct CaptureColumn : Record {
    CDC_TABLE("capture_column");
    CDC_COLUMN(int32, capture_id) = 0;
    CDC_COLUMN_NAMED("number", ColumnId, id){};
    CDC_COLUMN(ColumnState, state) = ColumnState::Live;
    CDC_COLUMN(const char *, source_name) = nullptr;
    CDC_COLUMN(const char *, stored_name) = nullptr;
    CDC_COLUMN(std::optional<ColumnId>, predecessor);
    CDC_COLUMN(const char *, initial_value) = nullptr;
    CDC_COLUMN(std::optional<Version>, lost_after);
    CDC_COLUMN(const char *, filled_from) = nullptr;
    CDC_COLUMN(Span<const char *>, former_names);
    CDC_COLUMN(std::optional<ColumnId>, successor);
    CDC_COLUMN(std::optional<Version>, succeeded_at);
    CDC_COLUMN(std::optional<Version>, named_at);

    bool in_source() const { return state == ColumnState::Live || state == ColumnState::Excluded; }
    const char *fault() const
    {
        return state == ColumnState::Live && stored_name == nullptr ? "a captured column has no stored name" : nullptr;
    }
};

struct CaptureLeaf : Record {
    CDC_TABLE("capture_leaf");
    CDC_COLUMN(Oid, leaf) = InvalidOid;
    CDC_COLUMN(int32, capture_id) = 0;
};

struct Lapse : Record {
    CDC_TABLE("capture_lapse");
    CDC_COLUMN(Oid, relation) = InvalidOid;
    CDC_COLUMN(int32, capture_id) = 0;
};

struct Miss : Record {
    CDC_TABLE("capture_miss");
    CDC_COLUMN(int32, capture_id) = 0;
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(Version, version) = 0;
};

struct CapturePurge : Record {
    CDC_TABLE("capture_purge");
    CDC_COLUMN(int32, capture_id) = 0;
    CDC_COLUMN(Version, purged_through) = 0;
    CDC_COLUMN(std::optional<TimestampTz>, purged_until);
};

struct Unapplied : Record {
    CDC_TABLE("capture_unapplied");
    CDC_COLUMN(int32, capture_id) = 0;
    CDC_COLUMN_NAMED("after_version", Version, after) = 0;
    CDC_COLUMN_NAMED("through_version", Version, through) = 0;
};

struct FlowOptions : Record {
    CDC_TABLE("flow");
    CDC_COLUMN(int32, id) = 0;
    CDC_COLUMN(Oid, target) = InvalidOid;
    CDC_COLUMN(Oid, source) = InvalidOid;
    CDC_COLUMN(std::optional<int32>, capture_id);
    CDC_COLUMN(const char *, source_kind) = nullptr;
    CDC_COLUMN(std::optional<int32>, scd_type);
    CDC_COLUMN(Oid, ledger) = InvalidOid;
    CDC_COLUMN(Oid, seen) = InvalidOid;
    CDC_COLUMN(Oid, staging) = InvalidOid;
    CDC_COLUMN(const char *, as_of_function) = nullptr;
    CDC_COLUMN(bool, all_columns) = true;
    CDC_COLUMN(bool, track_new_columns) = true;
    CDC_COLUMN(const char *, delete_condition) = nullptr;
    CDC_COLUMN(const char *, truncate_condition) = nullptr;
    CDC_COLUMN(Deletes, deletes) = Deletes::Apply;
    CDC_COLUMN(bool, ignore_null_updates) = false;
    CDC_COLUMN(OnBadRow, on_bad_row) = OnBadRow::Reject;
    CDC_COLUMN(const char *, max_lateness) = nullptr;
    CDC_COLUMN(const char *, lookback) = nullptr;
    CDC_COLUMN(std::optional<double>, max_delete_fraction);
    CDC_COLUMN(const char *, surrogate_key) = nullptr;
    CDC_COLUMN(const char *, valid_from_column) = nullptr;
    CDC_COLUMN(const char *, valid_to_column) = nullptr;
    CDC_COLUMN(const char *, is_current_column) = nullptr;
    CDC_COLUMN(const char *, is_deleted_column) = nullptr;
    CDC_COLUMN(const char *, batch_id_column) = nullptr;
    CDC_COLUMN(const char *, flag_true) = nullptr;
    CDC_COLUMN(const char *, flag_false) = nullptr;
    CDC_COLUMN(const char *, open_end) = nullptr;
    CDC_COLUMN(const char *, initial_valid_from) = nullptr;
    CDC_COLUMN(const char *, time_zone) = nullptr;
    CDC_COLUMN(bool, reads_view) = false;
    CDC_COLUMN(const char *, source_owner) = nullptr;
    CDC_COLUMN(bool, replays) = false;
    CDC_COLUMN(std::optional<Version>, from_version);
    CDC_COLUMN(std::optional<TimestampTz>, from_timestamp);
    CDC_COLUMN(bool, initial_rows) = true;
    CDC_COLUMN(const char *, first_valid_from) = nullptr;
    CDC_COLUMN(bool, has_unknown_member) = false;
    CDC_COLUMN(const char *, unknown_from) = nullptr;
    CDC_COLUMN(std::optional<ColumnId>, update_list);
    CDC_COLUMN(Span<const char *>, expectation_names);
    CDC_COLUMN(Span<const char *>, expectations);
    CDC_COLUMN(bool, context) = false;
    CDC_COLUMN(const char *, changed_by_column) = nullptr;
    CDC_COLUMN(const char *, closed_by_column) = nullptr;
    CDC_COLUMN(const char *, keep_history) = nullptr;
    CDC_COLUMN(Oid, erased) = InvalidOid;

    bool is_stream() const { return !scd_type; }

    const char *fault() const
    {
        return expectations.size() != expectation_names.size() ? "its expectations and their names differ" : nullptr;
    }
};

// A table that a flow may keep beside its target.
struct Helper {
    Oid FlowOptions::*table;
    // Of cdc_scd.flow.
    const char *index;
};
inline constexpr std::array<Helper, 4> helpers{{{&FlowOptions::ledger, "by_ledger"},
                                                {&FlowOptions::seen, "by_seen"},
                                                {&FlowOptions::staging, "by_staging"},
                                                {&FlowOptions::erased, "by_erased"}}};

struct FlowCapture : Record {
    CDC_TABLE("flow_capture");
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(int32, capture_id) = 0;
    CDC_COLUMN(Version, joined_version) = 0;
    CDC_COLUMN(Version, mended_version) = 0;
};

struct FlowColumn : Record {
    CDC_TABLE("flow_column");
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN_NAMED("number", ColumnId, id){};
    CDC_COLUMN(ColumnState, state) = ColumnState::Live;
    CDC_COLUMN(const char *, source_name) = nullptr;
    CDC_COLUMN(const char *, followed_name) = nullptr;
    CDC_COLUMN(Oid, type) = InvalidOid;
    CDC_COLUMN(int32, typmod) = -1;
    CDC_COLUMN(const char *, collation_name) = nullptr;
    CDC_COLUMN(const char *, target_name) = nullptr;
    CDC_COLUMN(const char *, previous_name) = nullptr;
    CDC_COLUMN(const char *, staging_name) = nullptr;
    CDC_COLUMN(std::optional<int32>, key_position);
    CDC_COLUMN(std::optional<int32>, sequence_position);
    CDC_COLUMN(std::optional<int32>, order_position);
    CDC_COLUMN(bool, tracked) = false;
    CDC_COLUMN(Span<const char *>, former_names);
    CDC_COLUMN(std::optional<ColumnId>, successor);
    CDC_COLUMN(bool, has_no_role) = false;
    CDC_COLUMN(std::optional<Version>, takes_over_at);
    CDC_COLUMN(EarlierRole, earlier_role) = EarlierRole::Tracked;
    CDC_COLUMN(bool, is_misordered) = false;
    CDC_COLUMN(bool, ignores_nulls) = false;
    CDC_COLUMN(bool, overwrites) = false;
    CDC_COLUMN(const char *, unknown_value) = nullptr;

    bool live() const { return state == ColumnState::Live; }
    bool held() const { return target_name != nullptr; }
    // Whether the flow's tables have yet to follow a new name.
    bool is_renamed() const { return !same_text(followed_name, source_name); }
    // Whether the flow tells its events apart or orders them by it, and so cannot do without its old values.
    bool is_essential() const { return key_position || sequence_position || order_position; }
    // At takes_over_at, current rows either get its values, or are matched with a key or sequence that has new ones.
    bool awaits_values() const { return takes_over_at && (!is_essential() || earlier_role == EarlierRole::Unheld); }
    bool was_replaced() const { return takes_over_at && !awaits_values(); }
    bool has_had_name(const char *name) const { return same_text(source_name, name) || has_name(former_names, name); }
    // Whether it has old values of which the source knows nothing: the flow retired them, ceased to hold the column, or
    // had them from an earlier source.
    bool is_set_aside() const { return number_of(id) < 0; }
};

struct Retyping : Record {
    CDC_TABLE("flow_retyping");
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(Version, version) = 0;
    CDC_COLUMN_NAMED("number", ColumnId, id){};
    CDC_COLUMN(Oid, type) = InvalidOid;
    CDC_COLUMN(int32, typmod) = -1;
    CDC_COLUMN(Span<const char *>, settings);
    CDC_COLUMN(bool, recomputed) = false;
};

// How far a flow has read. Each kind of source uses the parts that it needs.
struct Checkpoint {
    CDC_COLUMN_GROUP();
    CDC_COLUMN(std::optional<Version>, version);
    CDC_COLUMN(Span<const char *>, watermark);
    CDC_COLUMN(std::optional<TimestampTz>, clock);
    CDC_COLUMN_NAMED("checkpoint", const char *, text) = nullptr;
    CDC_COLUMN(std::optional<Version>, key_checked_version);
    CDC_COLUMN(const char *, definition) = nullptr;
    CDC_COLUMN(std::optional<int32>, known_columns);
    CDC_COLUMN(bool, is_dated) = false;

    // Changes up to this version are applied.
    Version applied() const { return version.value_or(0); }
    void advance_to(Version reached)
    {
        version = std::max(reached, applied());
        text = psprintf(INT64_FORMAT, *version);
    }
    // The next time on the flow's own clock, which only moves forward whatever the server's does.
    TimestampTz advance_clock(TimestampTz time) { return clock.emplace(clock ? std::max(time, *clock + 1) : time); }
};

struct Progress : Record {
    CDC_TABLE("flow_progress");
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(bool, loaded) = false;
    CDC_COLUMNS_OF(Checkpoint, checkpoint);
    CDC_COLUMN(const char *, newest) = nullptr;
    CDC_COLUMN(const char *, pruned_before) = nullptr;
    CDC_COLUMN(bool, has_truncates) = false;
    CDC_COLUMN(int64, last_surrogate) = 0;
    CDC_COLUMN(Version, repaired_version) = 0;
    CDC_COLUMN(std::optional<TimestampTz>, last_success);
    CDC_COLUMN(const char *, last_error) = nullptr;
    CDC_COLUMN(const char *, last_hint) = nullptr;
    CDC_COLUMN(bool, paused) = false;
    CDC_COLUMN(Owed, owed) = Owed::Nothing;
    CDC_COLUMN(Version, replay_after) = 0;
    CDC_COLUMN(const char *, history_from) = nullptr;
    CDC_COLUMN(Version, mended_version) = 0;
};

struct Counts {
    CDC_COLUMN_GROUP();
    CDC_COLUMN(int64, events) = 0;
    CDC_COLUMN(int64, inserted) = 0;
    CDC_COLUMN(int64, updated) = 0;
    CDC_COLUMN(int64, deleted) = 0;
    CDC_COLUMN(int64, rejected) = 0;
};

struct BatchAudit : Record {
    CDC_TABLE("batch");
    CDC_COLUMN(int64, batch_id) = 0;
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(BatchStatus, status) = BatchStatus::Succeeded;
    CDC_COLUMN(TimestampTz, started_at) = 0;
    CDC_COLUMN(TimestampTz, finished_at) = 0;
    CDC_COLUMN(const char *, checkpoint_from) = nullptr;
    CDC_COLUMN(const char *, checkpoint_to) = nullptr;
    CDC_COLUMNS_OF(Counts, counts);
    CDC_COLUMN(const char *, error) = nullptr;
};

struct SchemaChange : Record {
    CDC_TABLE("schema_change");
    CDC_COLUMN(int32, seen_by) = 0;
    CDC_COLUMN(int32, step) = 0;
    CDC_COLUMN(TimestampTz, changed_at) = 0;
    CDC_COLUMN(const char *, description) = nullptr;
};

struct FlowCall : Record {
    CDC_TABLE("flow_call");
    CDC_COLUMN(int32, flow_id) = 0;
    CDC_COLUMN(int32, step) = 0;
    CDC_COLUMN(TimestampTz, called_at) = 0;
    CDC_COLUMN(const char *, called_by) = nullptr;
    CDC_COLUMN(const char *, action) = nullptr;
    CDC_COLUMN(const char *, detail) = nullptr;
};

struct Erasure : Record {
    CDC_TABLE("erasure");
    CDC_COLUMN(int32, id) = 0;
    CDC_COLUMN(TimestampTz, erased_at) = 0;
    CDC_COLUMN(const char *, erased_by) = nullptr;
    CDC_COLUMN(const char *, schema_name) = nullptr;
    CDC_COLUMN(const char *, relation_name) = nullptr;
    CDC_COLUMN(bool, replaced) = false;
    CDC_COLUMN(int64, rows) = 0;
};

struct SourceName : Record {
    CDC_TABLE("source_name");
    CDC_COLUMN(int32, seen_by) = 0;
    CDC_COLUMN(int32, step) = 0;
    CDC_COLUMN_NAMED("schema_name", const char *, schema) = nullptr;
    CDC_COLUMN_NAMED("relation_name", const char *, name) = nullptr;
};

} // namespace cdc

static_assert(__LINE__ <= cdc::catalog::last_line, "columns below that line would be left out");

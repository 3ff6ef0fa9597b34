// Reads and writes catalog records as the server does its own catalogs: with no SQL, no privileges, and always the
// latest committed rows. Callers check rights, and hold the lock that covers the record.
#pragma once

#include "catalog/records.h"
#include "pg/error.h"
#include "pg/table_writer.h"

namespace cdc::catalog {

inline constexpr const char *schema_name = "cdc_scd";

// False once the transaction has dropped the extension.
bool is_installed();
// Whether the catalog has room for successors and retypings. Triggers also run before ALTER EXTENSION UPDATE.
bool is_updated();
Oid relation_oid(const char *name);
bool is_catalog_table(Oid relation);
// For records that were edited by hand, or restored in part.
[[noreturn]] void fail_as_damaged(const char *what, const char *fault, Place place = Place::caller());

namespace detail {

struct Cell {
    Datum value = 0;
    bool null = true;
};

// A row of a catalog table, whose columns are asked for by name.
class Row {
public:
    explicit Row(Relation table);

    // A column that the table lacks is NULL, and is not stored: triggers may meet an older catalog until the extension
    // is updated. These fail if it has another type.
    Cell get(const char *column, Oid type);
    void set(const char *column, Oid type, Cell cell);

    void load(HeapTuple tuple) { heap_deform_tuple(tuple, shape_, values_, nulls_); }
    // Fails unless every column was set.
    ItemPointerData store(pg::TableWriter &writer, ItemPointerData place) const;

private:
    std::optional<int> position_of(const char *column, Oid type);

    const char *table_;
    TupleDesc shape_;
    Datum *values_;
    bool *nulls_;
    int last_ = -1;
    int set_count_ = 0;
};

void scan(const char *table, const char *index, std::optional<Datum> key, Snapshot snapshot,
          Callback<void(ItemPointerData, Row &)> visit);
void write(const char *table, ItemPointerData &place, Callback<void(Row &)> fill);
void remove(const char *table, ItemPointerData place);

// clang-format off
// A timestamptz is an int64 too, and a regtype an Oid.
inline Oid sql_type(const bool *) { return BOOLOID; }
inline Oid sql_type(const int32 *) { return INT4OID; }
inline Oid sql_type(const ColumnId *) { return INT4OID; }
inline Oid sql_type(const int64 *) { return INT8OID; }
inline Oid sql_type(const double *) { return FLOAT8OID; }
inline Oid sql_type(const Oid *) { return REGCLASSOID; }
inline Oid sql_type(const Interval *) { return INTERVALOID; }
inline Oid sql_type(const char *const *) { return TEXTOID; }
inline Oid sql_type(const Span<const char *> *) { return TEXTARRAYOID; }

inline Cell encode(bool value) { return {BoolGetDatum(value), false}; }
inline Cell encode(int32 value) { return {Int32GetDatum(value), false}; }
inline Cell encode(ColumnId value) { return encode(number_of(value)); }
inline Cell encode(int64 value) { return {Int64GetDatum(value), false}; }
inline Cell encode(double value) { return {Float8GetDatum(value), false}; }
inline Cell encode(Oid value) { return {ObjectIdGetDatum(value), !OidIsValid(value)}; }
inline Cell encode(const Interval &value) { return {PointerGetDatum(&value), false}; }
inline Cell encode(const char *value) { return value == nullptr ? Cell{} : Cell{CStringGetTextDatum(value), false}; }
Cell encode(Span<const char *> value);

inline void decode(Datum datum, bool &value) { value = DatumGetBool(datum); }
inline void decode(Datum datum, int32 &value) { value = DatumGetInt32(datum); }
inline void decode(Datum datum, ColumnId &value) { value = ColumnId{DatumGetInt32(datum)}; }
inline void decode(Datum datum, int64 &value) { value = DatumGetInt64(datum); }
inline void decode(Datum datum, double &value) { value = DatumGetFloat8(datum); }
inline void decode(Datum datum, Oid &value) { value = DatumGetObjectId(datum); }
inline void decode(Datum datum, Interval &value) { value = *DatumGetIntervalP(datum); }
inline void decode(Datum datum, const char *&value) { value = TextDatumGetCString(datum); }
void decode(Datum datum, Span<const char *> &value);
// clang-format on

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
Oid sql_type(const Enum *)
{
    return TEXTOID;
}

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
Cell encode(Enum value)
{
    return encode(keyword(value));
}

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
void decode(Datum datum, Enum &value)
{
    const std::optional<Enum> found = from_keyword<Enum>(TextDatumGetCString(datum));
    if (!found)
        fail_as_damaged("a capture or flow", psprintf("\"%s\" is no keyword", TextDatumGetCString(datum)));
    value = *found;
}

template <typename T>
Oid sql_type(const std::optional<T> *)
{
    return sql_type(static_cast<const T *>(nullptr));
}

template <typename T>
Cell encode(const std::optional<T> &value)
{
    return value ? encode(*value) : Cell{};
}

template <typename T>
void decode(Datum datum, std::optional<T> &value)
{
    decode(datum, value.emplace());
}

template <typename T>
Vec<T> read(const char *index, std::optional<Datum> key, Snapshot snapshot)
{
    Vec<T> records;
    scan(T::table, index, key, snapshot, [&](ItemPointerData place, Row &row) {
        T &record = records.push(T{});
        record.place = place;
        for_each_column(record, [&](const char *column, auto &member) {
            if (const Cell cell = row.get(column, sql_type(&member)); !cell.null)
                decode(cell.value, member);
        });
        if (const char *fault = record.fault())
            fail_as_damaged("a capture or flow", fault);
    });
    return records;
}

} // namespace detail

// The records whose first column in index <table>_<index> has this value, in index order.
template <typename T, typename Key>
Vec<T> select(const char *index, Key key, Snapshot snapshot = nullptr)
{
    return detail::read<T>(index, detail::encode(key).value, snapshot);
}

template <typename T, typename Key>
std::optional<T> find(const char *index, Key key, Snapshot snapshot = nullptr)
{
    const Vec<T> records = select<T>(index, key, snapshot);
    return records.empty() ? std::nullopt : std::optional(records[0]);
}

// By primary key, for a record that must exist.
template <typename T>
T get(int32 id, Snapshot snapshot = nullptr)
{
    const std::optional<T> record = find<T>("pkey", id, snapshot);
    if (!record)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("cdc_scd.%s has no entry %d", T::table, id),
                errhint("It was just removed by another session, or a restore is not complete."));
    return *record;
}

template <typename T>
Vec<T> select_all()
{
    return detail::read<T>("pkey", std::nullopt, nullptr);
}

// Inserts a new record, or updates one that was read or saved before.
template <typename T>
void save(T &record)
{
    detail::write(T::table, record.place, [&](detail::Row &row) {
        for_each_column(record, [&](const char *column, const auto &member) {
            row.set(column, detail::sql_type(&member), detail::encode(member));
        });
    });
}

template <typename T>
void remove(const T &record)
{
    detail::remove(T::table, record.place);
}

// Removes the rows whose first column in the index has this value.
void remove_where(const char *table, const char *index, int32 key);
bool is_empty(const char *table);

// By itself, or as a part of their view.
Vec<FlowOptions> flows_reading(int32 capture_id);
// The flow that keeps the table beside its target.
std::optional<FlowOptions> flow_with_helper(Oid table);
// Whether a capture or a flow reads or writes the table.
bool is_in_use(Oid table);

// Adds a step to the schema_changes view.
void log_schema_change(int32 seen_by, const char *description);
// Adds a row to the flow_log view, in the name of the current role.
void log_call(int32 flow_id, const char *action, const char *detail);

} // namespace cdc::catalog

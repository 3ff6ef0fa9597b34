// Facts about relations and their columns, from the system catalogs.
#pragma once

#include "pg/types.h"

namespace cdc::pg {

struct Column {
    const char *name;
    Type type;
    bool not_null = false;
    // Only for a column that was read from a relation.
    AttrNumber attnum = InvalidAttrNumber;

    // Where its value lies in a row of that relation.
    int position() const
    {
        Assert(attnum > 0);
        return attnum - 1;
    }
};

// A named value, and where it lies in a row.
struct Field {
    const char *name;
    Type type;
    int position;
};

// Visits the rows of a system catalog that have this OID in `column`, which is the index's first.
void scan_catalog(Oid catalog, Oid index, AttrNumber column, Oid value, Callback<void(HeapTuple, TupleDesc)> visit);

bool exists(Oid relation);
// Whether it is a table or view of any kind.
bool has_rows_to_read(Oid relation);
// Always with its schema, so that messages and hints do not depend on search_path.
const char *qualified_name(Oid relation);
Oid owner_of(Oid relation);
// Changes when the relation is rewritten.
Oid file_number_of(Oid relation);
// Its columns, dropped ones included.
int16 column_slots_of(Oid relation);
LOCKTAG lock_tag_of(Oid relation);
// Takes the lock, and fails if the relation was dropped meanwhile.
void lock_existing(Oid relation, LOCKMODE mode);
// Whether it exists, and the current role holds its owner's.
bool is_own(Oid relation);
void require_owner(Oid relation, const char *action);
void require_select(Oid relation);

// These read the catalogs only, so they wait for no lock. Types are base types.
std::optional<Column> find_column(Oid relation, const char *name);
Column required_column(Oid table, const char *name);
Vec<Column> columns_of(Oid relation);

// Of columns or fields.
template <typename Named>
Vec<const char *> names_of(const Span<Named> &items)
{
    Vec<const char *> names;
    for (const Named &item : items)
        names.push(item.name);
    return names;
}

template <typename Typed>
Vec<Type> types_of(const Span<Typed> &items)
{
    Vec<Type> types;
    for (const Typed &item : items)
        types.push(item.type);
    return types;
}

// For a row that has just these values, in this order.
template <typename Item>
Vec<Field> fields_of(const Span<Item> &items)
{
    Vec<Field> fields;
    for (const Item &item : items)
        fields.push({item.name, item.type, fields.size()});
    return fields;
}

const Column *named(Span<Column> columns, const char *name);
Vec<const char *> primary_key_of(Oid table);
// The columns of each unique index that is on plain columns.
Vec<Span<const char *>> unique_keys_of(Oid table);
// The oldest unique index that lies within these columns, or InvalidOid.
Oid unique_index_within(Oid table, const Vec<const char *> &columns);
inline bool is_unique_on(Oid table, const Vec<const char *> &columns)
{
    return OidIsValid(unique_index_within(table, columns));
}
bool has_index_starting_with(Oid table, const char *column);
bool has_any_index(Oid table);

// Those to which it has a foreign key. Takes no lock.
Vec<Oid> tables_referenced_by(Oid table);

// As text, the value that the server keeps for rows older than a column that was added without a rewrite.
const char *stored_default(Oid table, const Column &column);

// Whether a query of the relation can give NULL in this column. A view or foreign table always can.
bool can_be_null(Oid relation, const char *column);

// Partitions do not count.
bool has_inheritance_children(Oid table);
// The table itself, or the partitions that hold its rows, those being detached included.
Vec<Oid> leaves_of(Oid table, LOCKMODE mode);
// Without those being detached, which may have missed a change to the table's columns.
Vec<Oid> attached_leaves_of(Oid table, LOCKMODE mode);
// At every level, parents first, those being detached included.
Vec<Oid> self_and_partitions(Oid table, LOCKMODE mode);
// The table, its partitioned parent, and so on.
Vec<Oid> self_and_ancestors(Oid table);
// Whether an unfinished DETACH CONCURRENTLY stands between the two.
bool is_being_detached(Oid leaf, Oid ancestor);

// Whether two rows of one shape have identical values at these positions.
bool identical_at(TupleTableSlot *a, TupleTableSlot *b, Span<int> positions);

TupleDesc make_descriptor(const Vec<Type> &types);
// A dropped column counts as an integer, which is always NULL.
Vec<Type> types_of(TupleDesc descriptor);
// A slot whose values are set directly, between begin_row and ExecStoreVirtualTuple.
TupleTableSlot *make_slot(TupleDesc descriptor);
// Empties the slot and makes every column NULL.
void begin_row(TupleTableSlot *slot);

// Sets the first columns of `to` to those of `from`, sharing what they point to.
inline void share_values(TupleTableSlot *from, TupleTableSlot *to, int count)
{
    std::copy_n(from->tts_values, count, to->tts_values);
    std::copy_n(from->tts_isnull, count, to->tts_isnull);
}

inline void set_value(TupleTableSlot *slot, int index, Datum value, bool null = false)
{
    slot->tts_values[index] = value;
    slot->tts_isnull[index] = null;
}

// The slot is deformed that far.
inline NullableDatum cell_in(const TupleTableSlot *slot, int index)
{
    return {slot->tts_values[index], slot->tts_isnull[index]};
}

} // namespace cdc::pg

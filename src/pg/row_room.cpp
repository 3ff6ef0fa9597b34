#include "pg/row_room.h"

#include "pg/session.h"

namespace cdc::pg {
namespace {

// A third of a page, less its headers.
constexpr Size largest_index_entry =
    MAXALIGN_DOWN(
        (BLCKSZ - MAXALIGN(SizeOfPageHeaderData + 3 * sizeof(ItemIdData)) - MAXALIGN(sizeof(BTPageOpaqueData))) / 3) -
    MAXALIGN(sizeof(ItemPointerData));
// TOAST leaves values up to this size in the row.
constexpr Size largest_kept = MAXALIGN(TOAST_POINTER_SIZE);

bool is_string(Oid type)
{
    return type == VARCHAROID || type == BPCHAROID;
}

void *column_of(TupleDesc shape, AttrNumber attnum)
{
    Form_pg_attribute column = TupleDescAttr(shape, attnum - 1);
    return makeVar(1, attnum, column->atttypid, column->atttypmod, column->attcollation, 0);
}

// Trailing spaces are cut off without an error.
bool is_too_long(Datum value, int32 typmod)
{
    const text *string = DatumGetTextPP(value);
    const int length =
        bpchartruelen(const_cast<char *>(VARDATA_ANY(string)), static_cast<int>(VARSIZE_ANY_EXHDR(string)));
    return pg_mbstrlen_with_len(VARDATA_ANY(string), length) > typmod - VARHDRSZ;
}

// Where a value of variable length ends in a row that TOAST has shrunk as far as it can. Unless `exact`, at the latest.
Size end_of_value(Size start, Form_pg_attribute column, Datum value, bool exact)
{
    const char *bytes = DatumGetPointer(value);
    const Size aligned = att_align_nominal(start, column->attalign);
    if (column->attstorage == TYPSTORAGE_PLAIN)
        return aligned + toast_raw_datum_size(value);
    if (VARATT_IS_EXTERNAL(bytes))
        return start + TOAST_POINTER_SIZE;
    if (!VARATT_IS_COMPRESSED(bytes)) {
        if (const Size packed = VARSIZE_ANY_EXHDR(bytes) + VARHDRSZ_SHORT; packed <= largest_kept)
            return start + packed;
        if (!exact)
            return aligned + largest_kept;
        bytes = column->attstorage == TYPSTORAGE_EXTERNAL
                    ? nullptr
                    : DatumGetPointer(toast_compress_datum(value, column->attcompression));
    }
    return bytes != nullptr && VARSIZE(bytes) <= largest_kept ? aligned + VARSIZE(bytes) : start + TOAST_POINTER_SIZE;
}

} // namespace

RowRoom::RowRoom(Oid table, const Vec<Field> &origins) : table_(table)
{
    Relation relation = table_open(table, AccessShareLock);
    shape_ = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    for (int i = 0; i < shape_->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(shape_, i);
        const bool is_filled = column->atthasdef || column->attidentity != '\0';
        slots_.push({column, column->attisdropped ? Type{} : base_type(column),
                     is_filled ? std::optional(unknown) : std::nullopt});
    }
    for (const Field &origin : origins) {
        const std::optional<Column> column = find_column(table, origin.name);
        if (!column)
            continue;
        // A value that is converted on its way in cannot be measured.
        const Type type = column->type;
        const bool known = origin.position != unknown && interchangeable(type.oid, origin.type.oid);
        slots_[column->position()].position = known ? origin.position : unknown;
        if (known && is_string(type.oid) && type.typmod >= 0 &&
            (origin.type.typmod < 0 || origin.type.typmod > type.typmod))
            shorter_strings_.push(column->position());
    }

    const bool partitioned = relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
    for (const Oid part :
         partitioned ? oids_of(find_all_inheritors(table, AccessShareLock, nullptr)) : Vec<Oid>{table}) {
        Relation holder = table_open(part, NoLock);
        add_own_indexes(holder, relation);
        table_close(holder, NoLock);
    }
    table_close(relation, NoLock);
    can_overflow_ = stored_size(std::nullopt, false) > MaxHeapTupleSize;
}

// Those that `part`, which is the table or one of its partitions, does not have from the table.
void RowRoom::add_own_indexes(Relation part, Relation table)
{
    for (const Oid oid : oids_of(RelationGetIndexList(part))) {
        if (part != table && get_rel_relispartition(oid))
            continue;
        Relation index = index_open(oid, AccessShareLock);
        if (index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisready) {
            const List *expressions = RelationGetIndexExpressions(index);
            List *keys = NIL;
            for (int i = 0, next = 0; i < index->rd_index->indnatts; i++) {
                const AttrNumber attnum = index->rd_index->indkey.values[i];
                keys = lappend(keys,
                               attnum > 0 ? column_of(RelationGetDescr(part), attnum) : list_nth(expressions, next++));
            }
            List *condition = RelationGetIndexPredicate(index);
            if (part != table) {
                keys = map_partition_varattnos(keys, 1, table, part);
                condition =
                    map_partition_varattnos(list_concat(condition, RelationGetPartitionQual(part)), 1, table, part);
            }
            add_index(keys, condition);
        }
        index_close(index, AccessShareLock);
    }
}

void RowRoom::expect_index(const Vec<const char *> &columns)
{
    List *keys = NIL;
    for (const char *name : columns)
        keys = lappend(keys, column_of(shape_, required_column(table_, name).attnum));
    add_index(keys, NIL);
}

void RowRoom::add_index(List *keys, List *condition)
{
    Index index{keys, condition, {}, true};
    bool can_grow = false;
    for (int i = 0; i < list_length(keys); i++) {
        auto *key = static_cast<Node *>(list_nth(keys, i));
        can_grow = can_grow || get_typlen(exprType(key)) < 0;
        index.is_plain = index.is_plain && IsA(key, Var);
    }
    const List *columns = pull_var_clause(reinterpret_cast<Node *>(keys), 0);
    for (int i = 0; i < list_length(columns); i++) {
        if (const AttrNumber attnum = list_nth_node(Var, columns, i)->varattno; attnum > 0)
            index.positions.push(attnum - 1);
    }
    if (can_grow &&
        !indexes_.find([&](const Index &other) { return equal(other.keys, keys) && other.condition == NIL; }))
        indexes_.push(std::move(index));
}

NullableDatum RowRoom::value_of(const Slot &slot, Values values) const
{
    if (!slot.position)
        return {0, true};
    if (*slot.position != unknown)
        return values(*slot.position);
    // A stand-in: nothing reads more of it than its size.
    alignas(MAXIMUM_ALIGNOF) static std::array<char, NAMEDATALEN> zeros{};
    SET_VARSIZE(zeros.data(), largest_kept / 2);
    return {slot.column->attbyval ? 0 : PointerGetDatum(zeros.data()), slot.column->attlen > NAMEDATALEN};
}

// Without values, the most that any row can take.
Size RowRoom::stored_size(std::optional<Values> values, bool exact) const
{
    Size size = 0;
    bool has_null = !values;
    for (const Slot &slot : slots_) {
        const NullableDatum value = values ? value_of(slot, *values) : NullableDatum{0, !slot.position};
        has_null = has_null || value.isnull;
        if (value.isnull)
            continue;
        if (slot.column->attlen > 0)
            size = att_align_nominal(size, slot.column->attalign) + slot.column->attlen;
        else if (values)
            size = end_of_value(size, slot.column, value.value, exact);
        else
            size += slot.column->attstorage == TYPSTORAGE_PLAIN ? BLCKSZ : largest_kept + MAXIMUM_ALIGNOF;
    }
    return MAXALIGN(SizeofHeapTupleHeader + (has_null ? BITMAPLEN(slots_.size()) : 0)) + size;
}

// Compressed as the index would do it. Zero if the index leaves the row out.
Size RowRoom::entry_size(const Index &index, Values values) const
{
    EState *state = CreateExecutorState();
    ExprContext *context = GetPerTupleExprContext(state);
    TupleTableSlot *row = context->ecxt_scantuple = make_slot(shape_);
    for (int i = 0; i < slots_.size(); i++) {
        // An expression would look into a stand-in.
        const NullableDatum value = value_of(slots_[i], values);
        set_value(row, i, value.value, value.isnull || (slots_[i].position == unknown && !slots_[i].column->attbyval));
    }
    ExecStoreVirtualTuple(row);

    Size size = 0;
    if (ExecQual(ExecPrepareQual(index.condition, state), context)) {
        Vec<Type> types;
        Datum *entry = make_array<Datum>(list_length(index.keys));
        bool *nulls = make_array<bool>(list_length(index.keys));
        for (int i = 0; i < list_length(index.keys); i++) {
            auto *key = static_cast<Expr *>(list_nth(index.keys, i));
            types.push({exprType(reinterpret_cast<Node *>(key))});
            entry[i] = ExecEvalExpr(ExecPrepareExpr(key, state), context, &nulls[i]);
        }
        size = IndexTupleSize(index_form_tuple(make_descriptor(types), entry, nulls));
    }
    FreeExecutorState(state);
    return size;
}

bool RowRoom::fits_index(const Index &index, Values values) const
{
    Size most = 2 * MAXIMUM_ALIGNOF;
    for (const int position : index.positions) {
        const NullableDatum value = value_of(slots_[position], values);
        const int16 length = slots_[position].column->attlen;
        most += MAXIMUM_ALIGNOF + (value.isnull ? 0 : length > 0 ? length : toast_raw_datum_size(value.value));
    }
    // An expression may give more than it reads, as encode() does.
    if (most * (index.is_plain ? 1 : 2) <= largest_index_entry)
        return true;

    // Any other error is the write's to raise.
    Size size = 0;
    const ErrorData *error = attempt([&] { size = entry_size(index, values); });
    return error != nullptr ? error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED : size <= largest_index_entry;
}

const char *RowRoom::index_misfit(Values values) const
{
    for (const Index &index : indexes_) {
        if (!fits_index(index, values))
            return psprintf("it is too wide for an index of %s", qualified_name(table_));
    }
    return nullptr;
}

const char *RowRoom::misfit(Values values) const
{
    for (const int position : shorter_strings_) {
        const Slot &slot = slots_[position];
        const NullableDatum value = value_of(slot, values);
        if (!value.isnull && is_too_long(value.value, slot.type.typmod))
            return psprintf("it is too wide for column \"%s\" of %s, which is %s", NameStr(slot.column->attname),
                            qualified_name(table_), type_name(slot.type));
    }
    if (can_overflow_ && stored_size(values, false) > MaxHeapTupleSize && stored_size(values, true) > MaxHeapTupleSize)
        return psprintf("it is too wide for a page of %s", qualified_name(table_));
    return index_misfit(values);
}

} // namespace cdc::pg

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

RowRoom::RowRoom(Oid table, const Vec<Origin> &origins) : table_(table)
{
    Relation relation = table_open(table, AccessShareLock);
    TupleDesc shape = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    for (int i = 0; i < shape->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(shape, i);
        const bool is_filled = column->atthasdef || column->attidentity != '\0';
        slots_.push({column, column->attisdropped ? Type{} : base_type(column),
                     is_filled ? std::optional(unknown) : std::nullopt});
    }
    for (const Origin &origin : origins) {
        const std::optional<Column> column = find_column(table, origin.column);
        if (!column)
            continue;
        slots_[column->number - 1].number = origin.number;
        const Type type = column->type;
        if (origin.number != unknown && is_string(type.oid) && type.typmod >= 0 &&
            (origin.typmod < 0 || origin.typmod > type.typmod))
            shorter_strings_.push(column->number - 1);
    }

    for (const Oid oid : oids_of(RelationGetIndexList(relation))) {
        Relation index = index_open(oid, AccessShareLock);
        Vec<int> positions;
        for (int i = 0; i < index->rd_index->indnatts; i++)
            positions.push(index->rd_index->indkey.values[i] - 1);
        if (index->rd_rel->relam == BTREE_AM_OID && !positions.contains(-1) &&
            heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr))
            add_index(positions);
        index_close(index, AccessShareLock);
    }
    table_close(relation, NoLock);
    can_overflow_ = stored_size(std::nullopt, false) > MaxHeapTupleSize;
}

void RowRoom::expect_index(const Vec<const char *> &columns)
{
    Vec<int> positions;
    for (const char *name : columns)
        positions.push(required_column(table_, name).number - 1);
    add_index(positions);
}

void RowRoom::add_index(const Vec<int> &positions)
{
    const auto is_same = [&](const Vec<int> &other) {
        return std::equal(other.begin(), other.end(), positions.begin(), positions.end());
    };
    if (positions.find([&](int position) { return slots_[position].column->attlen < 0; }) && !indexes_.find(is_same))
        indexes_.push(positions);
}

NullableDatum RowRoom::value_of(const Slot &slot, Values values) const
{
    if (!slot.number)
        return {0, true};
    if (*slot.number != unknown)
        return values(*slot.number);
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
        const NullableDatum value = values ? value_of(slot, *values) : NullableDatum{0, !slot.number};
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

bool RowRoom::fits_index(const Vec<int> &positions, Values values) const
{
    Size most = 2 * MAXIMUM_ALIGNOF;
    for (const int position : positions) {
        const NullableDatum value = value_of(slots_[position], values);
        const int16 length = slots_[position].column->attlen;
        most += MAXIMUM_ALIGNOF + (value.isnull ? 0 : length > 0 ? length : toast_raw_datum_size(value.value));
    }
    if (most <= largest_index_entry)
        return true;

    // The index would try to compress it.
    Vec<Type> types;
    Vec<Datum> entry;
    Vec<bool> nulls;
    for (const int position : positions) {
        const NullableDatum value = value_of(slots_[position], values);
        types.push(slots_[position].type);
        entry.push(value.value);
        nulls.push(value.isnull);
    }
    Size size = 0;
    const auto form = [&] {
        size = IndexTupleSize(index_form_tuple(make_descriptor(types), entry.begin(), nulls.begin()));
    };
    return attempt(form) == nullptr && size <= largest_index_entry;
}

const char *RowRoom::index_misfit(Values values) const
{
    for (const Vec<int> &positions : indexes_) {
        if (!fits_index(positions, values))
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

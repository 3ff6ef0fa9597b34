#include "model/cells.h"

namespace cdc {
namespace {

bool equal_means_identical(pg::Type type)
{
    if (type.oid == TEXTOID || type.oid == VARCHAROID)
        return pg::compares_by_bytes(type.collation);
    return type.oid == INT4OID || type.oid == INT8OID || type.oid == TIMESTAMPTZOID || type.oid == BOOLOID;
}

} // namespace

TypedCells::TypedCells(Span<pg::Type> types)
{
    for (const pg::Type &type : types) {
        TypeCacheEntry *entry = lookup_type_cache(type.oid, TYPECACHE_EQ_OPR);
        Column &column = columns_.push({type, entry->typlen, entry->typbyval, nullptr, nullptr});
        if (OidIsValid(entry->eq_opr) && !equal_means_identical(type)) {
            column.equality = make<FmgrInfo>();
            fmgr_info(get_opcode(entry->eq_opr), column.equality);
        }
    }
}

template <typename Body>
auto TypedCells::tidily(const Body &body)
{
    MemoryContext outer = MemoryContextSwitchTo(scratch_);
    const auto result = body();
    MemoryContextSwitchTo(outer);
    if (!scratch_->isReset)
        MemoryContextReset(scratch_);
    return result;
}

int TypedCells::compare(int column, scd::Value a, scd::Value b)
{
    Column &about = columns_[column];
    if (about.comparator == nullptr)
        in_context(context_, [&] { about.comparator = pg::make_comparator(about.type); });
    return tidily([&] { return ApplySortComparator(a, false, b, false, about.comparator); });
}

bool TypedCells::equal(int column, scd::Value a, scd::Value b)
{
    const Column &about = columns_[column];
    return identical(column, a, b) ||
           (about.equality != nullptr &&
            tidily([&] { return DatumGetBool(FunctionCall2Coll(about.equality, about.type.collation, a, b)); }));
}

bool TypedCells::identical(int column, scd::Value a, scd::Value b)
{
    const Column &about = columns_[column];
    return about.by_value ? a == b : pg::identical(a, b, false, about.length);
}

std::size_t TypedCells::size(int column, scd::Value value)
{
    const Column &about = columns_[column];
    if (about.by_value)
        return 0;
    return about.length == -1 ? VARSIZE_ANY(DatumGetPointer(value)) : datumGetSize(value, false, about.length);
}

} // namespace cdc

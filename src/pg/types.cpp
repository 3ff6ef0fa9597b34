#include "pg/types.h"

namespace cdc::pg {
namespace {

int integer_digits(Oid type)
{
    switch (type) {
    case INT2OID:
        return 5;
    case INT4OID:
        return 10;
    case INT8OID:
        return 19;
    default:
        return 0;
    }
}

int digits_before_point(int32 typmod)
{
    return (((typmod - VARHDRSZ) >> 16) & 0xffff) - numeric_scale(typmod);
}

bool modifier_widens(Oid type, int32 from, int32 to)
{
    if (from == to || to < 0)
        return true;
    constexpr std::array<Oid, 4> times{TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID, TIMETZOID};
    if (std::count(times.begin(), times.end(), type) > 0)
        return to >= (from < 0 ? MAX_TIMESTAMP_PRECISION : from);
    if (from < 0)
        return false;
    if (type == NUMERICOID)
        return numeric_scale(to) >= numeric_scale(from) && digits_before_point(to) >= digits_before_point(from);
    return to > from && (type == VARCHAROID || type == BPCHAROID || type == VARBITOID);
}

bool is_string(Oid type)
{
    return type == TEXTOID || type == VARCHAROID;
}

// Two arrays convert as their elements do.
void to_elements(Type &from, Type &to)
{
    if (OidIsValid(get_element_type(from.oid)) && OidIsValid(get_element_type(to.oid))) {
        from.oid = get_element_type(from.oid);
        to.oid = get_element_type(to.oid);
    }
}

} // namespace

Type plain_type(Oid oid)
{
    return {oid, -1, get_typcollation(oid)};
}

Vec<Type> with_numbers(Span<Type> types, int count)
{
    Vec<Type> all;
    all.append(types);
    for (int i = 0; i < count; i++)
        all.push(plain_type(INT8OID));
    return all;
}

Type base_type(Form_pg_attribute column)
{
    Type type{InvalidOid, column->atttypmod, column->attcollation};
    type.oid = getBaseTypeAndTypmod(column->atttypid, &type.typmod);
    return type;
}

const char *type_name(Type type)
{
    return format_type_with_typemod(type.oid, type.typmod);
}

void for_each_type_within(Oid type, Callback<void(Oid)> visit)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    if (!OidIsValid(type))
        return;
    visit(type);
    const Oid base = getBaseType(type);
    for (const Oid inner : {base != type ? base : InvalidOid, get_element_type(type), get_range_subtype(type),
                            get_multirange_range(type)})
        for_each_type_within(inner, visit);
    const Oid fields = get_typ_typrelid(type);
    for (AttrNumber attnum = 1; OidIsValid(fields) && get_attname(fields, attnum, true) != nullptr; attnum++)
        for_each_type_within(get_atttype(fields, attnum), visit);
}

bool is_user_defined(Oid type)
{
    return type >= FirstNormalObjectId;
}

bool compares_by_bytes(Oid collation)
{
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

bool is_date_or_time(Oid type)
{
    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool widens(Type from, Type to)
{
    to_elements(from, to);
    if (from.oid == to.oid)
        return modifier_widens(from.oid, from.typmod, to.typmod);
    // The old type may be gone. A domain, as an array's element, has constraints that old values need not meet.
    if (get_typtype(from.oid) == '\0' || get_typtype(to.oid) == TYPTYPE_DOMAIN)
        return false;
    if (const int digits = integer_digits(from.oid); digits > 0) {
        if (to.oid == NUMERICOID)
            return to.typmod < 0 || (numeric_scale(to.typmod) >= 0 && digits_before_point(to.typmod) >= digits);
        return integer_digits(to.oid) > digits;
    }
    if (from.oid == FLOAT4OID)
        return to.oid == FLOAT8OID;

    // These keep their bytes, as varchar to text or cidr to inet. But char(n) ignores trailing spaces.
    Oid function = InvalidOid;
    return to.typmod < 0 && to.oid != BPCHAROID &&
           find_coercion_pathway(to.oid, from.oid, COERCION_ASSIGNMENT, &function) == COERCION_PATH_RELABELTYPE;
}

bool narrows(Type from, Type to)
{
    to_elements(from, to);
    const bool same_kind = (integer_digits(from.oid) > 0 && integer_digits(to.oid) > 0) ||
                           (is_string(from.oid) && is_string(to.oid)) ||
                           (from.oid == to.oid && (to.oid == BPCHAROID || to.oid == VARBITOID) && from.typmod >= 0) ||
                           (from.oid == NUMERICOID && to.oid == NUMERICOID && from.typmod >= 0 && to.typmod >= 0 &&
                            numeric_scale(from.typmod) == numeric_scale(to.typmod));
    return same_kind && widens(to, from) && !widens(from, to);
}

Type holding_type(Type stored, Type wanted)
{
    return narrows(stored, wanted) ? Type{stored.oid, stored.typmod, wanted.collation} : wanted;
}

Type roomy_type(Type stored, Type wanted)
{
    Type from = stored;
    Type to = wanted;
    to_elements(from, to);
    if (to.oid == VARCHAROID) {
        wanted.typmod = -1;
    } else if (to.oid == NUMERICOID && to.typmod >= 0) {
        constexpr int most_digits = 1000;
        const int digits = from.oid == NUMERICOID && from.typmod >= 0 ? digits_before_point(from.typmod)
                           : integer_digits(from.oid) > 0             ? integer_digits(from.oid)
                                                                      : most_digits;
        const int more =
            std::min(digits, most_digits - std::max(0, numeric_scale(to.typmod))) - digits_before_point(to.typmod);
        wanted.typmod += std::max(0, more) << 16;
    } else if (integer_digits(wanted.oid) > 0) {
        wanted.oid = INT8OID;
    }
    return wanted;
}

bool keeps_all_values(Type from, Type to)
{
    to_elements(from, to);
    return widens(from, to) || (is_string(to.oid) && to.typmod < 0) ||
           (from.oid == TIMESTAMPOID && to.oid == TIMESTAMPTZOID && modifier_widens(to.oid, from.typmod, to.typmod));
}

bool interchangeable(Oid a, Oid b)
{
    return a == b || (is_string(a) && is_string(b));
}

int64 least_integer(Oid type)
{
    return type == INT2OID ? PG_INT16_MIN : type == INT4OID ? PG_INT32_MIN : type == INT8OID ? PG_INT64_MIN : 0;
}

Oid distance_type(Oid type)
{
    if (is_date_or_time(type))
        return INTERVALOID;
    const bool number = integer_digits(type) > 0 || type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID;
    return number ? type : InvalidOid;
}

Oid less_than_operator(Oid type)
{
    return lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
}

SortSupport make_comparator(Type type)
{
    SortSupport comparator = make<SortSupportData>();
    comparator->ssup_cxt = CurrentMemoryContext;
    comparator->ssup_collation = type.collation;
    PrepareSortSupportFromOrderingOp(less_than_operator(type.oid), comparator);
    return comparator;
}

int compare(Datum a, Datum b, Type type)
{
    return ApplySortComparator(a, false, b, false, make_comparator(type));
}

const char *to_text(Datum value, Oid type)
{
    Oid function = InvalidOid;
    bool varlena = false;
    getTypeOutputInfo(type, &function, &varlena);
    return OidOutputFunctionCall(function, value);
}

Datum from_text(const char *text, Type type)
{
    Oid function = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type.oid, &function, &parameter);
    return OidInputFunctionCall(function, const_cast<char *>(text), parameter, type.typmod);
}

Datum instant_as(TimestampTz instant, Type type)
{
    Datum value = TimestampTzGetDatum(instant);
    if (type.oid == DATEOID)
        return DirectFunctionCall1(timestamptz_date, value);
    if (type.oid == TIMESTAMPOID)
        value = DirectFunctionCall1(timestamptz_timestamp, value);
    return DirectFunctionCall2(timestamp_scale, value, Int32GetDatum(type.typmod));
}

int compare_age(TimestampTz then, TimestampTz now, const Interval &interval)
{
    const Datum age = DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now), TimestampTzGetDatum(then));
    return DatumGetInt32(DirectFunctionCall2(interval_cmp, age, PointerGetDatum(&interval)));
}

bool identical(Datum a, Datum b, bool by_value, int length)
{
    if (by_value)
        return a == b;
    if (length != -1)
        return datumIsEqual(a, b, false, length);

    // The same stored form, as of a TOASTed value that an update left alone, needs no fetching.
    const char *left = DatumGetPointer(a);
    const char *right = DatumGetPointer(b);
    const Size size = VARSIZE_ANY(left);
    if (size == VARSIZE_ANY(right) && memcmp(left, right, size) == 0)
        return true;
    const bool both_short =
        VARATT_IS_SHORT(left) && VARATT_IS_SHORT(right) && !VARATT_IS_EXTERNAL(left) && !VARATT_IS_EXTERNAL(right);
    return !both_short && datum_image_eq(a, b, false, -1);
}

} // namespace cdc::pg

#include "pg/cast.h"

#include "pg/expression.h"
#include "pg/relation.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

// The catalog keeps their values in this order.
constexpr std::array setting_names{"TimeZone",           "DateStyle",    "IntervalStyle",
                                   "extra_float_digits", "bytea_output", "lc_monetary"};

bool can_coerce(Oid from, Oid to, CoercionContext context)
{
    // The old type may be gone.
    return get_typtype(from) != '\0' && can_coerce_type(1, &from, &to, context);
}

Node *coerce(Node *value, Oid type, int32 typmod, CoercionContext context)
{
    return coerce_to_target_type(nullptr, value, exprType(value), type, typmod, context,
                                 context == COERCION_EXPLICIT ? COERCE_EXPLICIT_CAST : COERCE_IMPLICIT_CAST, -1);
}

} // namespace

bool can_assign(Oid from, Oid to)
{
    return can_coerce(from, to, COERCION_ASSIGNMENT);
}

bool has_cast(Oid from, Oid to)
{
    return can_coerce(from, to, COERCION_EXPLICIT);
}

bool needs_cast(Type from, Type to)
{
    const bool is_padded = to.oid == BPCHAROID || to.oid == BPCHARARRAYOID;
    return !interchangeable(from.oid, to.oid) || (is_padded && from.typmod != to.typmod);
}

Node *cast_to(Node *value, Type to)
{
    if (!has_cast(exprType(value), to.oid))
        value = coerce(value, TEXTOID, -1, COERCION_EXPLICIT);
    Node *cast = coerce(coerce(value, to.oid, -1, COERCION_EXPLICIT), to.oid, to.typmod, COERCION_ASSIGNMENT);
    assign_expr_collations(nullptr, cast);
    return cast;
}

Cast::Cast(Type from, Type to) : input_(make_slot(make_descriptor({from}))), context_(CreateStandaloneExprContext())
{
    Node *cast = cast_to(as_node(makeVar(1, 1, from.oid, from.typmod, from.collation, 0)), to);
    state_ = ExecInitExpr(expression_planner(as_expr(cast)), nullptr);
    context_->ecxt_scantuple = input_;
}

NullableDatum Cast::convert(Datum value) const
{
    ExecClearTuple(input_);
    set_value(input_, 0, value);
    ExecStoreVirtualTuple(input_);
    NullableDatum result{};
    result.value = ExecEvalExpr(state_, context_, &result.isnull);
    return result;
}

CastSettings cast_settings(const char *time_zone)
{
    Vec<const char *> values;
    for (const char *name : setting_names)
        values.push(pstrdup(GetConfigOption(name, false, false)));
    if (time_zone != nullptr)
        values[0] = time_zone;
    return values;
}

void with_cast_settings(CastSettings settings, Action body)
{
    as_role(GetUserId(), [&] {
        for (int i = 0; i < std::min<int>(settings.size(), setting_names.size()); i++)
            set_locally(setting_names[i], settings[i]);
        body();
    });
}

bool adds_or_drops_zone(Oid from, Oid to)
{
    return std::min(from, to) == TIMESTAMPOID && std::max(from, to) == TIMESTAMPTZOID;
}

bool is_zone_name(const char *zone)
{
    return zone != nullptr && (pg_strcasecmp(zone, "UTC") == 0 || strchr(zone, '/') != nullptr);
}

NullableDatum from_text_or_null(const char *text, Type type)
{
    NullableDatum cell{0, true};
    if (text != nullptr)
        catching_bad_data([&] { cell = {from_text(text, type), false}; });
    return cell;
}

const char *converted_text(const char *text, Type from, Type to, CastSettings settings)
{
    if (text == nullptr)
        return nullptr;
    NullableDatum value{from_text(text, from), false};
    with_cast_settings(settings, [&] { value = Cast(from, to).convert(value.value); });
    return value.isnull ? nullptr : to_text(value.value, to.oid);
}

} // namespace cdc::pg

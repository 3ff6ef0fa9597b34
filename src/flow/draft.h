// A flow whose options are being read from the arguments of create_flow or alter_flow. It changes in memory only.
#pragma once

#include "model/offer.h"
#include "pg/arguments.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::flow {

struct Draft {
    Flow &flow;
    const pg::Arguments &given;
    // Whether they are those of create_flow, to which NULL means the default. For alter_flow it keeps an option.
    bool is_whole;
    // Null until the source is attached.
    const Offer *offer = nullptr;
    // The flow as it is, if `flow` is a copy that is being altered.
    const Flow *existing = nullptr;

    // Null for NULL, and for the empty text that resets an option.
    const char *text_unless_reset(const char *name) const
    {
        const char *text = given.optional_string(name);
        return text == nullptr || *text == '\0' ? nullptr : text;
    }

    // For an argument that alter_flow may have as a text. Empty for NULL, and for the text that resets it.
    std::optional<Datum> json(const char *name) const;

    // For names, which are never empty: only alter_flow can reset them.
    const char *names(const char *name) const
    {
        return is_whole ? given.optional_string(name) : text_unless_reset(name);
    }
};

inline std::optional<Datum> Draft::json(const char *name) const
{
    if (given.type_of(name) == JSONBOID)
        return given.optional(name, JSONBOID);
    std::optional<Datum> value;
    if (const char *text = text_unless_reset(name))
        pg::reading_argument(name, "Give a JSON object.",
                             [&] { value = pg::from_text(text, pg::plain_type(JSONBOID)); });
    return value;
}

// Reads the argument of this name into the flow. For create_flow it also runs if that is NULL, and sets the default.
using Setter = void(Draft &draft, const char *name);
// The argument that would give the flow its option, as SQL. Null for the default.
using Printer = const char *(const Flow &flow);

[[noreturn]] inline void refuse_change(const Flow &flow, const char *option, const char *has, const char *wanted,
                                       Place place = Place::caller())
{
    fail(ERRCODE_FEATURE_NOT_SUPPORTED,
         psprintf("cannot change %s of flow %s from %.200s to %.200s", option, flow.name(),
                  has != nullptr ? has : "its default", wanted != nullptr ? wanted : "its default"),
         "To keep it, give what cdc_scd.flow_definition() shows. To change it, call cdc_scd.drop_flow(), alter the "
         "target to fit, and create the flow again with adopt => true.",
         nullptr, place);
}

template <typename Names>
[[noreturn]] void refuse_keyword(const char *text, const char *argument, const Names &names,
                                 Place place = Place::caller())
{
    pg::Sql choices;
    pg::Separator comma;
    for (const char *choice : names)
        choices << comma() << pg::Literal{choice};
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid %s: '%.200s'", argument, text),
         psprintf("Use one of %s.", choices.text()), nullptr, place);
}

template <typename Enum>
Enum read_keyword(const char *text, const char *argument, Place place = Place::caller())
{
    if (const std::optional<Enum> value = from_keyword<Enum>(text))
        return *value;
    refuse_keyword(text, argument, keywords<Enum>, place);
}

// `types` is a text such as "2 or 3".
[[noreturn]] inline void refuse_for_type(const FlowOptions &flow, const char *argument, const char *types,
                                         Place place = Place::caller())
{
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s does not fit scd_type %d", argument, flow.scd_type.value_or(0)),
         psprintf("It is for scd_type %s.", types), nullptr, place);
}

[[noreturn]] inline void refuse_for_view(const char *argument, Place place = Place::caller())
{
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s does not fit a flow that reads a view", argument),
         "It is for a flow whose source is a table.", nullptr, place);
}

} // namespace cdc::flow

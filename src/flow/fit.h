// Reading keywords, and refusing options that would have no effect.
#pragma once

#include "catalog/records.h"
#include "pg/error.h"
#include "pg/sql.h"
#include "source/kinds.h"

namespace cdc::flow {

template <typename Names>
[[noreturn]] void refuse_keyword(const char *text, const char *argument, const Names &names)
{
    pg::Sql choices;
    pg::Separator comma;
    for (const char *choice : names)
        choices << comma() << pg::Literal{choice};
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid %s: '%.200s'", argument, text),
         psprintf("Use one of %s.", choices.text()));
}

template <typename Enum>
Enum read_keyword(const char *text, const char *argument)
{
    if (const std::optional<Enum> value = from_keyword<Enum>(text))
        return *value;
    refuse_keyword(text, argument, keywords<Enum>);
}

inline void require_kind(const FlowOptions &flow, bool given, const char *argument, SourceKind::Trait trait,
                         bool has = true)
{
    if (!given || source::kind_of(flow).is(trait) == has)
        return;
    pg::Sql choices;
    pg::Separator either(" or ");
    for (const SourceKind *kind : source::all_kinds()) {
        if (kind->is(trait) == has)
            choices << either() << pg::Literal{kind->name};
    }
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s does not fit source_kind '%s'", argument, flow.source_kind),
         psprintf("It is for source_kind %s.", choices.text()));
}

inline void require_type(const FlowOptions &flow, bool given, const char *argument, bool fits, const char *types)
{
    if (given && !fits)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s does not fit scd_type %d", argument, flow.scd_type.value_or(0)),
             psprintf("It is for scd_type %s.", types));
}

} // namespace cdc::flow

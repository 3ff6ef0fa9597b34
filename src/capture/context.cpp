#include "capture/context.h"

#include "pg/json.h"
#include "pg/relation.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

constexpr const char *setting_name = "cdc_scd.context";
constexpr int most_bytes = 8192;

char *setting = nullptr;

constexpr std::array server_keys{"session_user", "role", "application_name"};

// What a context is made from.
struct Facts {
    const char *said;
    std::array<const char *, server_keys.size()> known;

    bool operator==(const Facts &other) const
    {
        return same_text(said, other.said) && std::equal(known.begin(), known.end(), other.known.begin(), same_text);
    }
};

// Most changes have the context of the one before. While that is 0, the facts mean nothing.
struct Cached {
    MemoryContext memory = nullptr;
    Facts facts{};
    Datum context = 0;
} cached;

Facts present_facts()
{
    // The outer role is that of SET ROLE, also within a SECURITY DEFINER function or a foreign key's action.
    return {setting != nullptr ? setting : "",
            {GetUserNameFromId(GetSessionUserId(), true), GetUserNameFromId(GetOuterUserId(), true), application_name}};
}

void add_what_was_said(const char *said, pg::JsonBuilder &json)
{
    const auto length = static_cast<int>(strlen(said));
    if (length == 0)
        return;
    std::optional<Datum> parsed;
    if (length <= most_bytes)
        pg::attempt([&] { parsed = DirectFunctionCall1(jsonb_in, CStringGetDatum(said)); });
    const auto add = [&](const char *key, const JsonbValue &value) { json.add(key, value); };
    if (!parsed || !pg::for_each_member(*parsed, add))
        json.add_string("note", pnstrdup(said, pg_mbcliplen(said, length, most_bytes)));
}

void cache_context(Facts facts)
{
    pg::JsonBuilder json;
    add_what_was_said(facts.said, json);
    for (size_t i = 0; i < server_keys.size(); i++)
        json.add_string(server_keys[i], facts.known[i]);
    const Datum context = json.finish();

    if (cached.memory == nullptr)
        cached.memory = AllocSetContextCreate(TopMemoryContext, "cdc_scd context", ALLOCSET_SMALL_SIZES);
    cached.context = 0;
    MemoryContextReset(cached.memory);
    in_context(cached.memory, [&] {
        facts.said = pstrdup(facts.said);
        for (const char *&known : facts.known)
            known = known != nullptr ? pstrdup(known) : nullptr;
        cached = {cached.memory, facts, datumCopy(context, false, -1)};
    });
}

} // namespace

void define_context_setting()
{
    DefineCustomStringVariable(setting_name, "A JSON object that describes the changes which follow.", nullptr,
                               &setting, "", PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

void set_context(const char *text)
{
    set_config_option(setting_name, text, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

Datum current_context()
{
    if (const Facts facts = present_facts(); cached.context == 0 || !(cached.facts == facts))
        cache_context(facts);
    return cached.context;
}

std::optional<int> context_position(const Capture &capture)
{
    const std::optional<pg::Column> column =
        capture.context ? pg::find_column(capture.change_table, capture.context_column) : std::nullopt;
    return column && column->type.oid == JSONBOID ? std::optional(column->position()) : std::nullopt;
}

} // namespace cdc::capture

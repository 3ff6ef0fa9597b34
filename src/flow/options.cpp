#include "flow/options.h"

#include "flow/added_options.h"
#include "flow/column_options.h"
#include "flow/limit_options.h"
#include "flow/printers.h"
#include "flow/unknown_member_option.h"
#include "source/kinds.h"
#include "target/adoption.h"

namespace cdc::flow {
namespace {

// The kinds of source that have a trait, or that lack it.
struct Kinds {
    unsigned with;
    unsigned without;

    bool contain(const SourceKind &kind) const { return (kind.traits & with) == with && (kind.traits & without) == 0; }
};

constexpr Kinds any_kind{0, 0};
constexpr Kinds in_order{SourceKind::InOrder, 0};
constexpr Kinds unordered{0, SourceKind::InOrder};
constexpr Kinds feed{SourceKind::Captured, SourceKind::InOrder};
constexpr Kinds order_by{SourceKind::OrderBy, 0};
constexpr Kinds table{SourceKind::UniqueKeys, 0};
constexpr Kinds whole{SourceKind::Whole, 0};

// A range of scd_type.
struct Types {
    int first;
    int last;
};

constexpr Types any_type{1, 3};
constexpr Types history{2, 2};
constexpr Types tracking{2, 3};

// An addable option can be given to a flow that does without it, and is fixed from then on.
enum Life { Fixed, Addable, Alterable };

struct Option {
    // Of its argument.
    const char *name;
    Kinds kinds;
    Types types;
    Life life;
    Stage stage;
    // Null for an argument that only create_flow itself acts on.
    Setter *set;
    // Null for one that says how to load, and is no part of the flow afterwards.
    Printer *print;
};

void set_type(Draft &draft, const char *name)
{
    const int32 type = draft.given.integer(name);
    if (type < any_type.first || type > any_type.last)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid %s: %d", name, type), "Use 1, 2 or 3.");
    draft.flow.options.scd_type = type;
}

void set_kind(Draft &draft, const char *name)
{
    const char *text = draft.given.string(name);
    if (const SourceKind *kind = source::find_kind(text)) {
        draft.flow.options.source_kind = kind->name;
        return;
    }
    Vec<const char *> names;
    for (const SourceKind *kind : source::all_kinds())
        names.push(kind->name);
    refuse_keyword(text, name, names);
}

void set_deletes(Draft &draft, const char *name)
{
    draft.flow.options.deletes = read_keyword<Deletes>(draft.given.string(name), name);
}

void set_ignore_nulls(Draft &draft, const char *name)
{
    draft.flow.options.ignore_null_updates = draft.given.boolean(name);
}

void set_context(Draft &draft, const char *name)
{
    draft.flow.options.context = draft.given.boolean(name);
}

void require_same_staging(Draft &draft, const char *name)
{
    const char *wanted = draft.given.boolean(name) ? "true" : nullptr;
    if (draft.existing != nullptr && !same_text(print_staging(*draft.existing), wanted))
        refuse_change(*draft.existing, name, print_staging(*draft.existing), wanted);
}

// Within a stage, an option may rely on those above it.
// clang-format off
constexpr std::initializer_list<Option> options{
    {"scd_type",             any_kind,  any_type, Fixed,     Stage::Kind,
     set_type, print_type},
    {"source_kind",          any_kind,  any_type, Fixed,     Stage::Kind,
     set_kind, print_kind},
    {"deletes",              any_kind,  any_type, Fixed,     Stage::Plain,
     set_deletes, print_deletes},
    {"ignore_null_updates",  any_kind,  any_type, Fixed,     Stage::Plain,
     set_ignore_nulls, print_ignore_nulls},
    {"context",              table,     any_type, Fixed,     Stage::Plain, set_context, print_context},
    {"surrogate_key",        any_kind,  any_type, Addable,   Stage::Plain,
     set_surrogate_key, print_surrogate_key},
    {"meta_columns",         any_kind,  any_type, Fixed,     Stage::Plain,
     set_meta_columns, print_meta_columns},
    {"flag_values",          any_kind,  history,  Fixed,     Stage::Plain,
     set_flag_values, print_flag_values},
    {"keys",                 any_kind,  any_type, Fixed,     Stage::Roles,
     set_keys, print_keys},
    {"order_by",             order_by,  any_type, Fixed,     Stage::Roles,
     set_order, print_order},
    {"sequence_by",          any_kind,  any_type, Fixed,     Stage::Roles,
     set_sequence, print_sequence},
    {"columns_to_update",    feed,      any_type, Fixed,     Stage::Roles,
     set_update_list, print_update_list},
    {"columns",              any_kind,  any_type, Alterable, Stage::Roles,
     set_held_columns, print_columns},
    {"except_columns",       any_kind,  any_type, Alterable, Stage::Roles,
     set_held_columns, print_except_columns},
    {"apply_as_deletes",     any_kind,  any_type, Alterable, Stage::Conditions,
     set_delete_condition, print_delete_condition},
    {"apply_as_truncates",   unordered, any_type, Alterable, Stage::Conditions,
     set_truncate_condition, print_truncate_condition},
    {"expect",               any_kind,  any_type, Alterable, Stage::Conditions,
     set_expectations, print_expectations},
    {"ignore_nulls_on",      any_kind,  any_type, Fixed,     Stage::Rest,
     set_ignored_nulls, print_ignored_nulls},
    {"open_end",             any_kind,  history,  Fixed,     Stage::Rest,
     set_open_end, print_text<&FlowOptions::open_end>},
    {"initial_valid_from",   in_order,  history,  Fixed,     Stage::Rest,
     set_initial_valid_from, print_text<&FlowOptions::initial_valid_from>},
    {"first_valid_from",     any_kind,  history,  Fixed,     Stage::Rest,
     set_first_valid_from, print_text<&FlowOptions::first_valid_from>},
    {"unknown_member",       any_kind,  any_type, Fixed,     Stage::Rest,
     set_unknown_member, print_unknown_member},
    {"max_lateness",         unordered, any_type, Alterable, Stage::Rest,
     set_max_lateness, print_text<&FlowOptions::max_lateness>},
    {"keep_history",         any_kind,  history,  Alterable, Stage::Rest, set_keep_history, print_text<&FlowOptions::keep_history>},
    {"lookback",             order_by,  any_type, Alterable, Stage::Rest,
     set_lookback, print_text<&FlowOptions::lookback>},
    {"max_delete_fraction",  whole,     any_type, Alterable, Stage::Rest,
     set_max_delete_fraction, print_max_delete_fraction},
    {"on_bad_row",           any_kind,  any_type, Alterable, Stage::Plain,
     set_on_bad_row, print_on_bad_row},
    {"overwrite_history",    any_kind,  history,  Alterable, Stage::Rest,
     set_overwritten_columns, print_overwritten},
    {"track_history",        any_kind,  tracking, Alterable, Stage::Rest,
     set_tracked_columns, print_tracked},
    {"track_history_except", any_kind,  tracking, Alterable, Stage::Rest,
     set_tracked_columns, print_untracked},
    {"staging",              order_by,  any_type, Fixed,     Stage::Rest,
     require_same_staging, print_staging},
    {"snapshot_at",          whole,     any_type, Fixed,     Stage::Rest,
     nullptr, nullptr},
};
// clang-format on

// For alter_flow, NULL keeps an option.
bool is_read(const Draft &draft, const Option &option)
{
    return draft.is_whole || (option.life != Fixed && !draft.given.is_null(option.name));
}

// Whether the argument asks for something, and does not just reset it or turn it off.
bool is_asked_for(const Draft &draft, const Option &option)
{
    if (!is_read(draft, option) || draft.given.is_null(option.name))
        return false;
    const Oid type = draft.given.type_of(option.name);
    if (type == BOOLOID)
        return draft.given.boolean(option.name);
    // No column list is empty, so create_flow has no way to reset one.
    const bool can_reset =
        option.life != Fixed &&
        !(draft.is_whole && (option.set == set_tracked_columns || option.set == set_overwritten_columns));
    return type != TEXTOID || !can_reset || draft.text_unless_reset(option.name) != nullptr;
}

[[noreturn]] void refuse_for_kind(const FlowOptions &flow, const Option &option)
{
    pg::Sql choices;
    pg::Separator either(" or ");
    for (const SourceKind *kind : source::all_kinds()) {
        if (option.kinds.contain(*kind))
            choices << either() << pg::Literal{kind->name};
    }
    if (option.kinds.contain(*source::find_kind(flow.source_kind)))
        refuse_for_view(option.name);
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s does not fit source_kind '%s'", option.name, flow.source_kind),
         psprintf("It is for source_kind %s.", choices.text()));
}

// What an option says of a column goes with that column.
Flow without_released_columns(const Draft &draft)
{
    Flow flow = copy_of(*draft.existing);
    for (FlowColumn &column : flow.columns) {
        if (!draft.flow.column(column.id)->held())
            column.target_name = nullptr;
    }
    return flow;
}

void require_unchanged(const Draft &draft, const Option &option)
{
    const char *has = option.print(without_released_columns(draft));
    const char *wanted = option.print(draft.flow);
    if (!same_text(has, wanted) && (option.life == Fixed || (option.life == Addable && has != nullptr)))
        refuse_change(*draft.existing, option.name, has, wanted);
}

} // namespace

void require_options_to_fit(const Draft &draft)
{
    const FlowOptions &flow = draft.flow.options;
    for (const Option &option : options) {
        if (!is_asked_for(draft, option))
            continue;
        if (const auto [first, last] = option.types; flow.scd_type < first || flow.scd_type > last)
            refuse_for_type(flow, option.name,
                            first == last ? psprintf("%d", first) : psprintf("%d or %d", first, last));
        if (!option.kinds.contain(source::kind_of(flow)))
            refuse_for_kind(flow, option);
    }
}

void set_options(Draft &draft, Stage stage)
{
    Assert(stage < Stage::Roles || draft.offer != nullptr);
    for (const Option &option : options) {
        if (option.stage == stage && option.set != nullptr && is_read(draft, option))
            option.set(draft, option.name);
    }
    if (draft.existing == nullptr)
        return;

    // An adopted target may spell the added columns in another letter case.
    if (stage == Stage::Plain)
        target::take_spellings(draft.flow);
    for (const Option &option : options) {
        if (option.stage == stage && option.print != nullptr && is_read(draft, option))
            require_unchanged(draft, option);
    }
}

bool gives_any_option(const Draft &draft)
{
    return std::any_of(options.begin(), options.end(), [&](const Option &option) { return is_read(draft, option); });
}

Vec<Argument> print_options(const Flow &flow)
{
    Vec<Argument> arguments;
    for (const Option &option : options) {
        if (option.print != nullptr)
            arguments.push({option.name, option.print(flow)});
    }
    return arguments;
}

} // namespace cdc::flow

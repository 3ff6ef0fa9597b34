#include "view/as_of_call.h"

#include "model/condition_parser.h"
#include "model/flow.h"
#include "pg/session.h"

namespace cdc::view {
namespace {

struct Binding {
    Branch &branch;
    int item;
    Node *point;
};

Node *bind_column(ParseState *parse, ColumnRef *reference)
{
    const auto &binding = *static_cast<Binding *>(parse->p_ref_hook_state);
    if (list_length(reference->fields) != 1 || !IsA(linitial(reference->fields), String))
        return nullptr;
    const AttrNumber attnum = get_attnum(binding.branch.items[binding.item].table, strVal(linitial(reference->fields)));
    return attnum > 0 ? binding.branch.column(binding.item, attnum) : nullptr;
}

Node *bind_point(ParseState *parse, ParamRef *reference)
{
    return reference->number == 1
               ? static_cast<Node *>(copyObjectImpl(static_cast<Binding *>(parse->p_ref_hook_state)->point))
               : nullptr;
}

} // namespace

Node *AsOfCall::condition(Branch &branch, int item, Node *point) const
{
    Binding binding{branch, item, point};
    ParseState *parse = make_parsestate(nullptr);
    parse->p_pre_columnref_hook = bind_column;
    parse->p_paramref_hook = bind_point;
    parse->p_ref_hook_state = &binding;
    Node *parsed = nullptr;
    pg::as_owner(GetUserId(), nullptr, [&] { parsed = analyze_condition(condition_text, parse); });
    return parsed;
}

std::optional<AsOfCall> recognize_as_of(Oid function)
{
    const std::optional<FlowOptions> flow = find_flow(get_typ_typrelid(get_func_rettype(function)));
    if (!flow || !same_text(flow->as_of_function, get_func_name(function)) || get_func_nargs(function) != 1 ||
        !get_func_retset(function))
        return std::nullopt;

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple))
        return std::nullopt;
    bool null = false;
    const char *body = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &null));
    ReleaseSysCache(tuple);

    const char *start = as_of_body_start(flow->target);
    if (strncmp(body, start, strlen(start)) != 0)
        return std::nullopt;
    return AsOfCall{flow->target, body + strlen(start)};
}

} // namespace cdc::view

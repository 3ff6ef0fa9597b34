#include "view/expansion.h"

#include "pg/give_way.h"
#include "view/as_of_call.h"
#include "view/vetting.h"

namespace cdc::view {
namespace {

using pg::as_expr;
using pg::as_node;

// What an entry of a FROM clause has become: an item, or the columns of a subquery. A join has neither.
struct Entry {
    Group *group = nullptr;
    std::optional<int> item;
    Span<Node *> columns;
};

struct Scope {
    Query *query;
    const Scope *outer;
    // As Item::reader.
    Oid reader;
    Entry *entries = make_array<Entry>(list_length(query->rtable) + 1);

    const Scope &up(Index levels) const { return levels == 0 ? *this : outer->up(levels - 1); }
};

// From the catalog and not the relation cache, which would need a lock.
Query *query_of(Oid view)
{
    HeapTuple rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(view), CStringGetDatum(ViewSelectRuleName));
    if (!HeapTupleIsValid(rule))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("view with OID %u does not exist", view),
             "It may have been dropped by another session.");
    bool null = false;
    const char *tree = TextDatumGetCString(SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &null));
    ReleaseSysCache(rule);
    return linitial_node(Query, static_cast<List *>(stringToNode(tree)));
}

class Expansion {
public:
    Expansion(Definition &definition, Vec<bool> &turns, LOCKMODE mode)
        : definition_(definition), turns_(turns), mode_(mode)
    {
    }

    Branch &run();

private:
    Entry add_relation(Oid relation, Oid reader, Group &group);
    Vec<Node *> add_query(const Scope &scope, Group &group);
    Vec<Node *> add_arm(const Scope &scope, Node *arm, Group &group);
    void add_from(const Scope &scope, Node *from, Group &group);
    void add_join(const Scope &scope, const JoinExpr &join, Group &group);
    Entry add_entry(const Scope &scope, const RangeTblEntry &entry, Group &group);
    Entry add_function(const Scope &scope, const RangeTblEntry &entry, Group &group);
    void add_condition(Node *condition, Group &group) const;

    Node *translate(const Scope &scope, Node *expression, const Group &site);
    Node *column_of(const Scope &scope, int index, AttrNumber attnum, const Group &site);
    Node *whole_row(const Scope &scope, const Var &var, const Group &site);
    Node *null_unless_matched(Node *value, const Group &group, const Group &site) const;
    [[noreturn]] void refuse(const char *construct, Place place = Place::caller()) const
    {
        view::refuse(definition_.view, construct, place);
    }

    Definition &definition_;
    Vec<bool> &turns_;
    int turns_taken_ = 0;
    LOCKMODE mode_;
    // Those whose expansion is under way.
    Vec<Oid> open_views_;
    Branch &branch_ = *make<Branch>();
};

Branch &Expansion::run()
{
    // A table may have taken the view's name.
    const Entry whole = add_relation(definition_.view, InvalidOid, branch_.top);
    for (const pg::Column &column : pg::columns_of(definition_.view)) {
        while (branch_.outputs.size() < column.position())
            branch_.outputs.push(as_node(makeNullConst(INT4OID, -1, InvalidOid)));
        branch_.outputs.push(whole.item ? branch_.column(*whole.item, column.attnum)
                                        : whole.columns[column.position()]);
    }
    return branch_;
}

Entry Expansion::add_relation(Oid relation, Oid reader, Group &group)
{
    if (get_rel_relkind(relation) != RELKIND_VIEW)
        return {&group, branch_.add_item({relation, reader, &group}), {}};

    if (open_views_.contains(relation))
        refuse("a view that reads itself");
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP)
        refuse("a temporary view");
    if (mode_ != NoLock) {
        pg::note_input(relation);
        pg::lock_existing(relation, mode_);
    }
    if (!definition_.views.contains(relation))
        definition_.views.push(relation);

    open_views_.push(relation);
    const Oid inner_reader = pg::reads_as_invoker(relation) ? InvalidOid : pg::owner_of(relation);
    const Vec<Node *> columns = add_query({query_of(relation), nullptr, inner_reader}, group);
    open_views_.pop();
    return {&group, std::nullopt, columns};
}

Vec<Node *> Expansion::add_query(const Scope &scope, Group &group)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    vet_clauses(definition_.view, scope.query);
    if (scope.query->setOperations != nullptr)
        return add_arm(scope, scope.query->setOperations, group);

    add_from(scope, as_node(scope.query->jointree), group);
    Vec<Node *> columns;
    for (const TargetEntry *target : pg::nodes_of<TargetEntry>(scope.query->targetList)) {
        if (!target->resjunk)
            columns.push(translate(scope, as_node(target->expr), group));
    }
    return columns;
}

Vec<Node *> Expansion::add_arm(const Scope &scope, Node *arm, Group &group)
{
    check_stack_depth();
    if (IsA(arm, RangeTblRef)) {
        Query *select = rt_fetch(castNode(RangeTblRef, arm)->rtindex, scope.query->rtable)->subquery;
        return add_query({select, &scope, scope.reader}, group);
    }

    const SetOperationStmt *operation = castNode(SetOperationStmt, arm);
    if (operation->op != SETOP_UNION)
        refuse(operation->op == SETOP_EXCEPT ? "the set operation EXCEPT" : "the set operation INTERSECT");
    if (!operation->all)
        refuse("the set operation UNION, without ALL");
    if (definition_.form != Form::Union)
        refuse("the set operation UNION ALL, which only source_kind 'feed' can follow");

    if (turns_taken_ == turns_.size())
        turns_.push(false);
    Vec<Node *> columns = add_arm(scope, turns_[turns_taken_++] ? operation->rarg : operation->larg, group);
    for (int i = 0; i < columns.size(); i++)
        columns[i] = coerce_to_common_type(nullptr, columns[i], list_nth_oid(operation->colTypes, i), "UNION");
    for (Node *column : columns)
        pg::for_each_node(column, [&](Node *node) { vet_node(definition_.view, node, definition_.parts); });
    return columns;
}

void Expansion::add_from(const Scope &scope, Node *from, Group &group)
{
    check_stack_depth();
    if (IsA(from, RangeTblRef)) {
        const int index = castNode(RangeTblRef, from)->rtindex;
        scope.entries[index] = add_entry(scope, *rt_fetch(index, scope.query->rtable), group);
    } else if (IsA(from, JoinExpr)) {
        add_join(scope, *castNode(JoinExpr, from), group);
    } else {
        for (Node *part : pg::nodes_of(castNode(FromExpr, from)->fromlist))
            add_from(scope, part, group);
        add_condition(translate(scope, castNode(FromExpr, from)->quals, group), group);
    }
}

void Expansion::add_join(const Scope &scope, const JoinExpr &join, Group &group)
{
    if (join.jointype == JOIN_FULL)
        refuse("a full join");
    const bool is_right = join.jointype == JOIN_RIGHT;
    add_from(scope, is_right ? join.rarg : join.larg, group);

    Group *other = &group;
    if (join.jointype != JOIN_INNER) {
        other = group.optional.push(make<Group>());
        other->parent = &group;
        other->flag = branch_.add_item({InvalidOid, InvalidOid, other});
        branch_.column(other->flag, "matched", pg::plain_type(BOOLOID));
    }
    add_from(scope, is_right ? join.larg : join.rarg, *other);
    add_condition(translate(scope, join.quals, *other), *other);
    scope.entries[join.rtindex].group = &group;
}

Entry Expansion::add_entry(const Scope &scope, const RangeTblEntry &entry, Group &group)
{
    switch (entry.rtekind) {
    case RTE_RELATION:
        if (entry.tablesample != nullptr)
            refuse("TABLESAMPLE");
        if (!entry.inh && entry.relkind == RELKIND_PARTITIONED_TABLE)
            refuse("ONLY on a partitioned table");
        return add_relation(entry.relid, scope.reader, group);
    case RTE_SUBQUERY:
        return {&group, std::nullopt, add_query({entry.subquery, &scope, scope.reader}, group)};
    case RTE_CTE: {
        const Scope &holder = scope.up(entry.ctelevelsup);
        const CommonTableExpr *named = *pg::nodes_of<CommonTableExpr>(holder.query->cteList).find([&](const auto *cte) {
            return same_text(cte->ctename, entry.ctename);
        });
        return {&group, std::nullopt, add_query({castNode(Query, named->ctequery), &holder, scope.reader}, group)};
    }
    case RTE_FUNCTION:
        return add_function(scope, entry, group);
    case RTE_VALUES:
        refuse("VALUES in FROM");
    default:
        refuse("a set-returning function such as XMLTABLE");
    }
}

Entry Expansion::add_function(const Scope &scope, const RangeTblEntry &entry, Group &group)
{
    Node *call = linitial_node(RangeTblFunction, entry.functions)->funcexpr;
    if (list_length(entry.functions) > 1 || entry.funcordinality)
        refuse("a set-returning function with ROWS FROM or WITH ORDINALITY");
    if (!IsA(call, FuncExpr))
        refuse("an expression in FROM");

    const Oid function = castNode(FuncExpr, call)->funcid;
    const std::optional<AsOfCall> as_of = recognize_as_of(function);
    if (!as_of || list_length(castNode(FuncExpr, call)->args) != 1)
        refuse(psprintf("%sfunction %s in FROM", get_func_retset(function) ? "set-returning " : "",
                        format_procedure(function)));

    Node *point = translate(scope, static_cast<Node *>(linitial(castNode(FuncExpr, call)->args)), group);
    if (IsA(point, NamedArgExpr))
        point = as_node(castNode(NamedArgExpr, point)->arg);
    // A function reads as whoever calls it.
    const int item = branch_.add_item({as_of->target, InvalidOid, &group});
    Node *condition = as_of->condition(branch_, item, point);
    pg::for_each_node(condition, [&](Node *node) { vet_node(definition_.view, node, definition_.parts); });
    add_condition(condition, group);
    if (!definition_.parts.functions.contains(function))
        definition_.parts.functions.push(function);
    return {&group, item, {}};
}

void Expansion::add_condition(Node *condition, Group &group) const
{
    if (condition != nullptr)
        group.conditions = lappend(group.conditions, condition);
}

// `site` is the group among whose conditions or columns the expression stands.
Node *Expansion::translate(const Scope &scope, Node *expression, const Group &site)
{
    return pg::with_replacements(expression, [&](Node *node) -> Node * {
        vet_node(definition_.view, node, definition_.parts);
        if (!IsA(node, Var))
            return nullptr;
        const Var &var = *castNode(Var, node);
        if (var.varattno < 0)
            refuse(psprintf("system column %s", NameStr(SystemAttributeDefinition(var.varattno)->attname)));
        const Scope &holder = scope.up(var.varlevelsup);
        Node *value = var.varattno == 0 ? whole_row(holder, var, site)
                                        : column_of(holder, static_cast<int>(var.varno), var.varattno, site);
        if (value == nullptr)
            refuse("a column that was just dropped");
        return value;
    });
}

// Null for a dropped column.
Node *Expansion::column_of(const Scope &scope, int index, AttrNumber attnum, const Group &site)
{
    const Entry &entry = scope.entries[index];
    if (entry.item) {
        const bool is_there = SearchSysCacheExistsAttName(branch_.items[*entry.item].table,
                                                          get_attname(branch_.items[*entry.item].table, attnum, false));
        return is_there ? branch_.column(*entry.item, attnum) : nullptr;
    }
    const RangeTblEntry *written = rt_fetch(index, scope.query->rtable);
    if (written->rtekind != RTE_JOIN)
        return null_unless_matched(entry.columns[attnum - 1], *entry.group, site);
    auto *alias = static_cast<Node *>(list_nth(written->joinaliasvars, attnum - 1));
    if (alias == nullptr || !IsA(alias, Var) || castNode(Var, alias)->varattno <= 0)
        return translate(scope, alias, site);
    const Var &var = *castNode(Var, alias);
    return column_of(scope.up(var.varlevelsup), static_cast<int>(var.varno), var.varattno, site);
}

Node *Expansion::whole_row(const Scope &scope, const Var &var, const Group &site)
{
    const auto index = static_cast<int>(var.varno);
    const Entry &entry = scope.entries[index];
    const RangeTblEntry *written = rt_fetch(index, scope.query->rtable);
    // A table or a view may have gained columns since this one was made.
    const int count = entry.item                     ? pg::column_slots_of(branch_.items[*entry.item].table)
                      : written->rtekind == RTE_JOIN ? list_length(written->joinaliasvars)
                                                     : entry.columns.size();
    RowExpr *row = makeNode(RowExpr);
    row->row_typeid = var.vartype;
    row->row_format = COERCE_IMPLICIT_CAST;
    row->location = -1;
    for (int i = 0; i < count; i++) {
        Node *field = column_of(scope, index, static_cast<AttrNumber>(i + 1), *entry.group);
        if (field == nullptr && var.vartype == RECORDOID)
            continue;
        row->args = lappend(row->args, field != nullptr ? field : as_node(makeNullConst(INT4OID, -1, InvalidOid)));
        if (var.vartype == RECORDOID)
            row->colnames = lappend(row->colnames, list_nth(written->eref->colnames, i));
    }
    return null_unless_matched(as_node(row), *entry.group, site);
}

// Seen from outside an optional group that has no row, even a constant of its own is NULL.
Node *Expansion::null_unless_matched(Node *value, const Group &group, const Group &site) const
{
    if (site.is_within(&group) ||
        ((branch_.items_in(value) & group.members) != 0 && !contain_nonstrict_functions(value)))
        return value;

    CaseWhen *matched = makeNode(CaseWhen);
    matched->expr = as_expr(branch_.read(branch_.registers_of(group.flag)[0]));
    matched->result = as_expr(value);
    matched->location = -1;
    CaseExpr *choice = makeNode(CaseExpr);
    choice->casetype = exprType(value);
    choice->casecollid = exprCollation(value);
    choice->args = lappend(NIL, matched);
    choice->defresult = as_expr(makeNullConst(exprType(value), exprTypmod(value), exprCollation(value)));
    choice->location = -1;
    return as_node(choice);
}

} // namespace

Branch &expand(Definition &definition, Vec<bool> &turns, LOCKMODE mode)
{
    return Expansion(definition, turns, mode).run();
}

} // namespace cdc::view

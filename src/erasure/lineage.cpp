#include "erasure/lineage.h"

#include "model/flow.h"
#include "pg/cast.h"
#include "pg/expression.h"

namespace cdc::erasure {
namespace {

struct Scope {
    const Query *query;
    // Where its outer references point.
    const Scope *outer;
    // The query that reads its rows. For a WITH query, that is not the one which defines it.
    const Scope *reader;
    // A digest of the entries that led here. It tells two uses of one WITH query apart.
    uint64 path;

    const Scope &up(Index levels) const { return levels == 0 ? *this : outer->up(levels - 1); }
    uint64 path_to(const void *entry) const { return hash_combine64(path, reinterpret_cast<uintptr_t>(entry)); }
    Scope enter(const Query *inner, const void *entry) const { return {inner, this, this, path_to(entry)}; }
};

// How a value gets into the view's column. Each step can only make that less direct.
enum class Way {
    Plain,
    Computed,
    FromOtherRows, // by a window function, so it counts as another use of its relation
};

Way computed(Way way)
{
    return std::max(way, Way::Computed);
}

// The table whose rows a function such as _as_of returns, if the entry is such a call.
Oid table_returned_by(const RangeTblEntry &entry)
{
    if (list_length(entry.functions) != 1)
        return InvalidOid;
    const Oid table = get_typ_typrelid(exprType(linitial_node(RangeTblFunction, entry.functions)->funcexpr));
    return get_rel_relkind(table) != RELKIND_COMPOSITE_TYPE ? table : InvalidOid;
}

// Null unless it is a literal, which may be cast.
const char *constant_in(Node *expression)
{
    Node *bare = expression;
    while (Node *inner = pg::cast_argument(bare))
        bare = inner;
    if (!IsA(bare, Const) || castNode(Const, bare)->constisnull)
        return nullptr;
    pg::Type type{exprType(expression), exprTypmod(expression)};
    type.oid = getBaseTypeAndTypmod(type.oid, &type.typmod);
    const char *text = pg::to_text(castNode(Const, bare)->constvalue, exprType(bare));
    if (pg::is_user_defined(type.oid))
        return text;
    const NullableDatum value = pg::from_text_or_null(text, type);
    return value.isnull ? nullptr : pg::to_text(value.value, type.oid);
}

bool drops_rows(const Query &query)
{
    const List *from = query.jointree->fromlist;
    return query.jointree->quals != nullptr || query.havingQual != nullptr || query.limitCount != nullptr ||
           query.limitOffset != nullptr || query.hasDistinctOn || list_length(from) > 1 ||
           (from != NIL && IsA(linitial(from), JoinExpr));
}

bool share_column(const Mark &a, const Mark &b)
{
    return same_text(a.columns[0], b.columns[0]);
}

bool has_mark(Span<Mark> marks, const Mark &wanted)
{
    return marks.find([&](const Mark &mark) {
        return share_column(mark, wanted) && same_text(mark.text, wanted.text);
    }) != nullptr;
}

class Tracer {
public:
    explicit Tracer(Oid view);

    Vec<Use> uses() const;

private:
    struct Found {
        uint64 path;
        Oid relation;
        Vec<Link> *links;
        // The paths of the queries that its rows go through.
        Span<uint64> scopes;
        bool is_filtered;
    };
    struct Constant {
        uint64 scope;
        Mark mark;
    };
    struct Inner {
        Oid view;
        const Tracer *tracer;
    };

    // Column 0 stands for all of them.
    void trace_output(const Scope &scope, AttrNumber column, Way way);
    void trace(const Scope &scope, Node *expression, Way way);
    void trace_entry(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way);
    void trace_with_query(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way);
    void trace_call(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way);
    void trace_one_of(const Scope &scope, List *expressions, AttrNumber column, Way way);
    void note(const Scope &scope, const RangeTblEntry &entry, Oid relation, AttrNumber column, Way way);
    void note_constant(const Scope &scope, const char *text);
    const Tracer &tracer_of(Oid view);
    // All that the column can have, or none if it has other values too.
    Vec<const char *> constants_of(const char *column) const;
    Vec<Mark> marks_beside(Span<Mark> own) const;

    Vec<Found> found_;
    Vec<Constant> constants_;
    Vec<Inner> inner_;
    const char *output_ = nullptr;
    // Digests of the steps taken for that output. A column that is named many times is traced once.
    Vec<uint64> traced_;
};

Tracer::Tracer(Oid view)
{
    Relation relation = relation_open(view, AccessShareLock);
    const Scope top{static_cast<Query *>(copyObjectImpl(get_view_query(relation))), nullptr, nullptr, 0};
    relation_close(relation, NoLock);
    for (const pg::Column &column : pg::columns_of(view)) {
        output_ = column.name;
        traced_ = {};
        trace_output(top, column.attnum, Way::Plain);
    }
}

const Tracer &Tracer::tracer_of(Oid view)
{
    const Inner *known = inner_.find([&](const Inner &inner) { return inner.view == view; });
    return *(known != nullptr ? *known : inner_.push({view, make<Tracer>(view)})).tracer;
}

void Tracer::note(const Scope &scope, const RangeTblEntry &entry, Oid relation, AttrNumber column, Way way)
{
    const uint64 path = scope.path_to(&entry) + (way == Way::FromOtherRows ? 1 : 0);
    Vec<uint64> scopes;
    bool is_filtered = false;
    for (const Scope *around = &scope; around != nullptr; around = around->reader) {
        scopes.push(around->path);
        is_filtered = is_filtered || drops_rows(*around->query);
    }
    const Found *known = found_.find([&](const Found &other) { return other.path == path; });
    Vec<Link> &links =
        *(known != nullptr ? *known : found_.push({path, relation, make<Vec<Link>>(), scopes, is_filtered})).links;
    for (const pg::Column &own : pg::columns_of(relation)) {
        if (column == 0 || column == own.attnum)
            links.push({own.name, output_, way != Way::Plain});
    }
    if (way == Way::Plain && get_rel_relkind(relation) == RELKIND_VIEW) {
        for (const char *text : tracer_of(relation).constants_of(get_attname(relation, column, false)))
            note_constant(scope, text);
    }
}

void Tracer::note_constant(const Scope &scope, const char *text)
{
    if (text != nullptr)
        constants_.push({scope.path, {Vec<const char *>{output_}, text}});
}

void Tracer::trace_output(const Scope &scope, AttrNumber column, Way way)
{
    check_stack_depth();
    if (scope.query->setOperations != nullptr) {
        for (const RangeTblEntry *arm : pg::nodes_of<RangeTblEntry>(scope.query->rtable)) {
            if (arm->rtekind == RTE_SUBQUERY)
                trace_entry(scope, *arm, column, way);
        }
        return;
    }
    for (const TargetEntry *output : pg::nodes_of<TargetEntry>(scope.query->targetList)) {
        if (!output->resjunk && (column == 0 || output->resno == column))
            trace(scope, pg::as_node(output->expr), way);
    }
}

void Tracer::trace(const Scope &scope, Node *expression, Way way)
{
    if (expression == nullptr)
        return;
    if (way == Way::Plain)
        note_constant(scope, constant_in(expression));
    way = IsA(pg::without_relabeling(expression), Var) ? way : computed(way);
    pg::for_each_node(expression, [&](Node *node) {
        if (IsA(node, Query)) {
            trace_output(scope.enter(castNode(Query, node), node), 0, computed(way));
        } else if (IsA(node, WindowFunc)) {
            trace(scope, pg::as_node(castNode(WindowFunc, node)->args), Way::FromOtherRows);
        } else if (IsA(node, Var)) {
            const Var &var = *castNode(Var, node);
            const Scope &home = scope.up(var.varlevelsup);
            trace_entry(home, *rt_fetch(var.varno, home.query->rtable), var.varattno,
                        var.varattno > 0 ? way : computed(way));
        }
    });
}

void Tracer::trace_one_of(const Scope &scope, List *expressions, AttrNumber column, Way way)
{
    trace(scope, column > 0 ? static_cast<Node *>(list_nth(expressions, column - 1)) : pg::as_node(expressions), way);
}

void Tracer::trace_with_query(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way)
{
    const Scope &home = scope.up(entry.ctelevelsup);
    for (const CommonTableExpr *with : pg::nodes_of<CommonTableExpr>(home.query->cteList)) {
        if (!entry.self_reference && same_text(with->ctename, entry.ctename))
            trace_output({castNode(Query, with->ctequery), &home, &scope, scope.path_to(&entry)}, column, way);
    }
}

// A function that returns a table's type may as well make the rows from its arguments. A target's _as_of does not.
void Tracer::trace_call(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way)
{
    const Oid table = table_returned_by(entry);
    if (OidIsValid(table))
        note(scope, entry, table, column, way);
    Node *call = linitial_node(RangeTblFunction, entry.functions)->funcexpr;
    const bool is_as_of = OidIsValid(table) && find_flow(table) && IsA(call, FuncExpr) &&
                          get_func_rettype(castNode(FuncExpr, call)->funcid) == exprType(call) &&
                          castNode(FuncExpr, call)->funcretset;
    if (!is_as_of)
        trace(scope, pg::as_node(entry.functions), computed(way));
}

void Tracer::trace_entry(const Scope &scope, const RangeTblEntry &entry, AttrNumber column, Way way)
{
    const uint64 step = hash_combine64(hash_combine64(scope.path_to(&entry), column), static_cast<uint64>(way));
    if (traced_.contains(step))
        return;
    traced_.push(step);

    switch (entry.rtekind) {
    case RTE_RELATION:
        note(scope, entry, entry.relid, column, way);
        break;
    case RTE_SUBQUERY:
        trace_output(scope.enter(entry.subquery, &entry), column, way);
        break;
    case RTE_CTE:
        trace_with_query(scope, entry, column, way);
        break;
    case RTE_JOIN:
        trace_one_of(scope, entry.joinaliasvars, column, way);
        break;
    case RTE_FUNCTION:
        trace_call(scope, entry, column, way);
        break;
    case RTE_TABLEFUNC:
        trace(scope, pg::as_node(entry.tablefunc), computed(way));
        break;
    case RTE_VALUES:
        for (List *row : pg::nodes_of<List>(entry.values_lists))
            trace_one_of(scope, row, column, computed(way));
        break;
    default:
        if (List *grouped = pg::grouped_expressions(entry))
            trace_one_of(scope, grouped, column, way);
    }
}

Vec<const char *> Tracer::constants_of(const char *column) const
{
    // An inner view's constants come with a link.
    const auto varies = [&](const Found &found) {
        const Inner *inner = inner_.find([&](const Inner &other) { return other.view == found.relation; });
        return found.links->find([&](const Link &link) {
            return same_text(link.to, column) &&
                   (link.is_computed || inner == nullptr || inner->tracer->constants_of(link.from).empty());
        }) != nullptr;
    };
    Vec<const char *> texts;
    if (found_.find(varies) != nullptr)
        return texts;
    for (const Constant &constant : constants_) {
        if (same_text(constant.mark.columns[0], column))
            texts.push(constant.mark.text);
    }
    return texts;
}

// Only in a column where its own arm has other constants. Rows that have neither may be from an earlier definition.
Vec<Mark> Tracer::marks_beside(Span<Mark> own) const
{
    Vec<Mark> others;
    for (const Constant &other : constants_) {
        if (own.find([&](const Mark &mark) { return share_column(mark, other.mark); }) != nullptr &&
            !has_mark(own, other.mark))
            others.push(other.mark);
    }
    return others;
}

Vec<Use> Tracer::uses() const
{
    Vec<Use> uses;
    for (const Found &found : found_) {
        Vec<const char *> foreign;
        for (const Found &other : found_) {
            for (const Link &link : *other.links) {
                const auto is_alike = [&](const Link &own) { return same_text(own.to, link.to); };
                if (found.links->find(is_alike) == nullptr)
                    add_name_once(foreign, link.to);
            }
        }
        Vec<Mark> marks;
        for (const Constant &constant : constants_) {
            if (found.scopes.contains(constant.scope))
                marks.push(constant.mark);
        }
        uses.push({found.relation, *found.links, marks, marks_beside(marks), foreign, found.is_filtered});
    }
    return uses;
}

Vec<Link> generated_in(Oid table)
{
    Vec<Link> links;
    Relation relation = relation_open(table, AccessShareLock);
    for (const pg::Column &column : pg::columns_of(table)) {
        if (TupleDescAttr(RelationGetDescr(relation), column.position())->attgenerated == '\0')
            continue;
        pg::for_each_node(build_column_default(relation, column.attnum), [&](Node *node) {
            if (IsA(node, Var))
                links.push({get_attname(table, castNode(Var, node)->varattno, false), column.name, true});
        });
    }
    relation_close(relation, NoLock);
    return links;
}

} // namespace

Names Use::plain_columns() const
{
    Vec<const char *> columns;
    for (const Link &link : links) {
        if (!link.is_computed)
            columns.push(link.to);
    }
    return columns;
}

bool Use::is_told_from(const Use &other) const
{
    return other.marks.find([&](const Mark &one) {
        return other.marks.find([&](const Mark &mark) { return share_column(mark, one) && !has_mark(others, mark); }) ==
               nullptr;
    }) != nullptr;
}

Vec<Use> uses_in(Oid view)
{
    return Tracer(view).uses();
}

Vec<Link> derived_in(Oid relation)
{
    check_stack_depth();
    if (get_rel_relkind(relation) != RELKIND_VIEW)
        return generated_in(relation);
    Vec<Link> links;
    for (const Use &use : uses_in(relation)) {
        const Vec<Link> inner = derived_in(use.relation);
        for (const Link &shown : use.links) {
            for (const Link &other : shown.is_computed ? Span<Link>() : use.links) {
                const Link *step = inner.find([&](const Link &link) {
                    return same_text(link.from, shown.from) && same_text(link.to, other.from);
                });
                if (!same_text(shown.to, other.to) && (step != nullptr || same_text(shown.from, other.from)))
                    links.push({shown.to, other.to, other.is_computed || (step != nullptr && step->is_computed)});
            }
        }
    }
    return links;
}

} // namespace cdc::erasure

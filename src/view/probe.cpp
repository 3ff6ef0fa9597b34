#include "view/probe.h"

#include "pg/sql.h"

namespace cdc::view {
namespace {

// By which access method, if any, the default operator class for the probe's column has its operator.
const char *method_for(const Probe &probe)
{
    for (const auto &[method, clause] :
         {std::pair<Oid, const char *>{BTREE_AM_OID, ""}, {GIST_AM_OID, " USING gist"}}) {
        const Oid opclass = GetDefaultOpClass(exprType(pg::without_relabeling(probe.own)), method);
        if (OidIsValid(opclass) && op_in_opfamily(probe.op, get_opclass_family(opclass)))
            return clause;
    }
    return nullptr;
}

// An index's expression as the view would write it. A column that the view does not read matches nothing.
Node *in_registers(const Branch &branch, int item, Relation leaf, Node *expression)
{
    return pg::with_replacements(expression, [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        const char *name = get_attname(RelationGetRelid(leaf), castNode(Var, node)->varattno, true);
        const int number = branch.registers.index_if(
            [&](const Register &column) { return column.item == item && same_text(column.name, name); });
        return number < branch.registers.size() ? branch.read(number)
                                                : pg::as_node(makeVar(2, 1, exprType(node), -1, InvalidOid, 0));
    });
}

// As the planner would judge it.
bool is_usable(const Branch &branch, const Lookup &lookup, Relation leaf, Relation index)
{
    if (!index->rd_index->indisvalid || index->rd_indam->amgettuple == nullptr ||
        (index->rd_index->indcheckxmin &&
         !TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data), TransactionXmin)))
        return false;
    Node *predicate = in_registers(branch, lookup.item, leaf, pg::as_node(RelationGetIndexPredicate(index)));
    return predicate_implied_by(reinterpret_cast<List *>(predicate), lookup.filters, false);
}

Vec<Node *> columns_of(const Branch &branch, int item, Relation leaf, Relation index)
{
    Vec<Node *> columns;
    const List *expressions = RelationGetIndexExpressions(index);
    for (int i = 0, next = 0; i < index->rd_index->indnkeyatts; i++) {
        const AttrNumber attnum = index->rd_index->indkey.values[i];
        Node *column = attnum != 0 ? pg::as_node(makeVar(1, attnum, InvalidOid, -1, InvalidOid, 0))
                                   : static_cast<Node *>(list_nth(expressions, next++));
        columns.push(pg::without_relabeling(in_registers(branch, item, leaf, column)));
    }
    return columns;
}

Rank rank_of(const Lookup &lookup, Span<int> served, bool is_unique)
{
    bool has_equality = false;
    bool lacks_equality = false;
    bool varies = false;
    for (int i = 0; i < lookup.probes.size(); i++) {
        has_equality = has_equality || (lookup.probes[i].is_hashable && served.contains(i));
        lacks_equality = lacks_equality || (lookup.probes[i].is_hashable && !served.contains(i));
        varies = varies || (lookup.probes[i].varies && served.contains(i));
    }
    if (is_unique)
        return Rank::Unique;
    if (has_equality)
        return lacks_equality ? Rank::PartlyIndexed : Rank::Indexed;
    return lacks_equality ? Rank::Hashed : varies ? Rank::Ranged : Rank::Scanned;
}

IndexUse use_of(const Branch &branch, const Lookup &lookup, Relation leaf, Relation index)
{
    const bool is_btree = index->rd_rel->relam == BTREE_AM_OID;
    const Vec<Node *> columns = columns_of(branch, lookup.item, leaf, index);
    Vec<ScanKeyData> keys;
    Vec<int> served;
    int fixed_columns = 0;
    for (int column = 0; column < columns.size(); column++) {
        bool is_fixed = false;
        for (int i = 0; i < lookup.probes.size(); i++) {
            const Probe &probe = lookup.probes[i];
            const Oid collation = index->rd_indcollation[column];
            if (!equal(pg::without_relabeling(probe.own), columns[column]) ||
                !op_in_opfamily(probe.op, index->rd_opfamily[column]) ||
                (OidIsValid(collation) && collation != probe.collation))
                continue;
            int strategy = 0;
            Oid left = InvalidOid;
            Oid right = InvalidOid;
            get_op_opfamily_properties(probe.op, index->rd_opfamily[column], false, &strategy, &left, &right);
            ScanKeyEntryInitialize(&keys.push({}), 0, static_cast<AttrNumber>(column + 1),
                                   static_cast<StrategyNumber>(strategy), right, probe.collation, get_opcode(probe.op),
                                   0);
            served.push(i);
            is_fixed = is_fixed || (is_btree && strategy == BTEqualStrategyNumber);
        }
        // A B-tree narrows nothing down after a column that is not fixed.
        if (is_btree ? !is_fixed : keys.empty())
            break;
        fixed_columns += is_fixed ? 1 : 0;
    }
    return {index, rank_of(lookup, served, index->rd_index->indisunique && fixed_columns == columns.size()), keys,
            served};
}

// For an expression that reads only this table.
const char *as_text(const Branch &branch, Oid table, Node *expression)
{
    Node *on_table = pg::with_replacements(expression, [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        auto *column = static_cast<Var *>(copyObjectImpl(node));
        column->varattno = column->varattnosyn = get_attnum(table, branch.registers[column->varattno - 1].name);
        return pg::as_node(column);
    });
    return deparse_expression(on_table, deparse_context_for(get_rel_name(table), table), false, false);
}

} // namespace

bool Lookup::is_like(const Lookup &other) const
{
    const auto is_same = [](const Probe &a, const Probe &b) {
        return a.op == b.op && a.collation == b.collation && a.varies == b.varies && equal(a.own, b.own);
    };
    return item == other.item && equal(filters, other.filters) &&
           std::equal(probes.begin(), probes.end(), other.probes.begin(), other.probes.end(), is_same);
}

Lookup lookup_for(const Branch &branch, int item, const List *conditions, Items known)
{
    Vec<Probe> probes;
    List *filters = NIL;
    for (Node *condition : pg::nodes_of(conditions)) {
        if (branch.items_in(condition) == only(item))
            filters = lappend(filters, condition);
        if (!IsA(condition, OpExpr) || list_length(castNode(OpExpr, condition)->args) != 2)
            continue;

        const OpExpr *comparison = castNode(OpExpr, condition);
        const Vec<Node *> sides = pg::nodes_of(comparison->args);
        const int own = branch.items_in(sides[0]) == only(item) ? 0 : 1;
        const Oid op = own == 0 ? comparison->opno : get_commutator(comparison->opno);
        const Items needs = branch.items_in(sides[1 - own]);
        // Between two tables, it must be a probe both ways or neither.
        if (needs != 0 && (!OidIsValid(get_commutator(comparison->opno)) ||
                           !op_strict(get_commutator(comparison->opno)) || !op_strict(comparison->opno)))
            continue;
        if (branch.items_in(sides[own]) == only(item) && (needs & ~known) == 0 && OidIsValid(op) && op_strict(op))
            probes.push({sides[own], op, comparison->inputcollid, sides[1 - own], needs != 0,
                         needs != 0 && op_hashjoinable(op, exprType(sides[own]))});
    }
    return {item, probes, filters};
}

IndexUse choose_index(const Branch &branch, const Lookup &lookup, Relation leaf)
{
    IndexUse best{nullptr, rank_of(lookup, {}, false)};
    for (const Oid id : lookup.probes.empty() ? Vec<Oid>{} : oids_of(RelationGetIndexList(leaf))) {
        Relation index = index_open(id, AccessShareLock);
        const IndexUse use = is_usable(branch, lookup, leaf, index) ? use_of(branch, lookup, leaf, index) : IndexUse{};
        const bool is_better = use.rank < best.rank || (use.rank == best.rank && use.rank != Rank::Hashed &&
                                                        use.keys.size() > best.keys.size());
        if (Relation unused = is_better ? std::exchange(best, use).index : index)
            index_close(unused, NoLock);
    }
    return best;
}

const char *index_statement(const Branch &branch, const Lookup &lookup)
{
    const Oid table = branch.items[lookup.item].table;
    const bool has_equality = lookup.probes.find([](const Probe &probe) { return probe.is_hashable; }) != nullptr;
    Vec<const char *> columns;
    const char *method = "";
    bool can_fail = false;
    for (const Probe &probe : lookup.probes) {
        if (method_for(probe) == nullptr || (has_equality ? !probe.is_hashable : !probe.varies || !columns.empty()))
            continue;
        method = has_equality ? "" : method_for(probe);
        Node *own = pg::without_relabeling(probe.own);
        if (contain_mutable_functions(own))
            continue;
        can_fail = can_fail || contain_leaked_vars(own);
        const char *text = as_text(branch, table, own);
        text = IsA(own, Var) ? text : psprintf("(%s)", text);
        if (OidIsValid(probe.collation) && probe.collation != exprCollation(own))
            text = psprintf("%s COLLATE %s", text, pg::collation_name(probe.collation));
        add_name_once(columns, text);
    }
    if (columns.empty())
        return nullptr;

    pg::Sql sql;
    pg::Separator comma;
    sql << "CREATE INDEX ON " << pg::Table{table} << method << " (";
    for (const char *column : columns)
        sql << comma() << column;
    sql << ")";
    // The index must not refuse rows that the view leaves out.
    Node *filter = pg::as_node(make_ands_explicit(lookup.filters));
    if (can_fail && lookup.filters != NIL && !contain_mutable_functions(filter))
        sql << " WHERE " << as_text(branch, table, filter);
    return sql.text();
}

} // namespace cdc::view

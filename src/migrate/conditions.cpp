#include "migrate/conditions.h"

#include "catalog/condition_text.h"
#include "catalog/store.h"
#include "flow/locks.h"
#include "migrate/notes.h"
#include "model/condition.h"
#include "pg/ddl.h"
#include "pg/session.h"
#include "source/kinds.h"

namespace cdc::migrate {
namespace {

// A note has these for each condition.
enum Part : int { flow_id, stored_text, printed_text, tree, part_count };

bool may_rename_what_is_named(Node *statement)
{
    if (IsA(statement, RenameStmt)) {
        const RenameStmt *rename = castNode(RenameStmt, statement);
        return rename->relation == nullptr || rename->renameType == OBJECT_ATTRIBUTE;
    }
    if (IsA(statement, AlterObjectSchemaStmt))
        return castNode(AlterObjectSchemaStmt, statement)->relation == nullptr;
    return IsA(statement, AlterEnumStmt) && castNode(AlterEnumStmt, statement)->oldVal != nullptr;
}

// A condition that does not work must not fail the statement. Its flow reports it.
void as_owner_of(const FlowOptions &flow, Action body)
{
    pg::attempt([&] { pg::as_owner(pg::owner_of(flow.target), flow.time_zone, body); });
}

void reprint(const char *const *parts)
{
    const int32 id = pg_strtoint32(parts[flow_id]);
    std::optional<FlowOptions> flow = catalog::find<FlowOptions>("pkey", id);
    const char *text = parts[printed_text];
    if (flow)
        as_owner_of(*flow, [&] { text = print_condition(static_cast<Node *>(stringToNode(parts[tree]))); });
    if (same_text(text, parts[printed_text]))
        return;

    flow::lock_records(flow->target, AccessShareLock);
    flow = catalog::find<FlowOptions>("pkey", id);
    if (!flow)
        return;
    catalog::replace_conditions(*flow, [&](catalog::StoredCondition condition) {
        return same_text(condition.text, parts[stored_text]) ? text : condition.text;
    });
    catalog::save(*flow);
}

} // namespace

void read_conditions(Node *statement)
{
    if (!may_rename_what_is_named(statement) || pg::in_own_ddl())
        return;
    Vec<const char *> note;
    for (const FlowOptions &flow : catalog::select_all<FlowOptions>()) {
        for (const catalog::StoredCondition condition : catalog::conditions_of(flow)) {
            as_owner_of(flow, [&] {
                Node *bound = bind_condition(condition.text, source::open_source(load_flow(flow)).offer());
                note.append(Vec<const char *>{psprintf("%d", flow.id), condition.text, print_condition(bound),
                                              nodeToString(bound)});
            });
        }
    }
    leave_note(statement, note);
}

void reprint_conditions(Node *statement)
{
    const Span<const char *> note = may_rename_what_is_named(statement) ? take_note(statement) : Span<const char *>();
    for (int first = 0; first < note.size(); first += part_count)
        reprint(&note[first]);
}

} // namespace cdc::migrate

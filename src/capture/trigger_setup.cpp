#include "capture/trigger_setup.h"

#include "capture/restoring.h"
#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

using pg::Ident;
using pg::Sql;
using pg::Table;

enum class Kind : int16 {
    Rows = TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE,
    Truncate = TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE,
};

struct Installed {
    Oid oid;
    const char *name;
    int16 type;
    const char *argument;
    bool unconditional;
    bool always;
    bool inherited;

    bool is(Kind kind, int32 capture_id) const
    {
        return unconditional && type == static_cast<int16>(kind) && same_text(argument, psprintf("%d", capture_id));
    }
};

// The table's triggers that call our function, oldest first.
Vec<Installed> triggers_on(Oid table)
{
    const Oid function = trigger_function();
    Vec<Installed> found;
    const auto read = [&](HeapTuple tuple, TupleDesc shape) {
        auto *form = reinterpret_cast<Form_pg_trigger>(GETSTRUCT(tuple));
        if (form->tgfoid != function)
            return;
        bool null = false;
        const Datum arguments = heap_getattr(tuple, Anum_pg_trigger_tgargs, shape, &null);
        const bool unconditional = form->tgattr.dim1 == 0 && !OidIsValid(form->tgconstraint) &&
                                   heap_attisnull(tuple, Anum_pg_trigger_tgqual, nullptr);
        found.push({form->oid, pstrdup(NameStr(form->tgname)), form->tgtype,
                    form->tgnargs == 1 ? pstrdup(VARDATA_ANY(DatumGetByteaPP(arguments))) : nullptr, unconditional,
                    form->tgenabled == TRIGGER_FIRES_ALWAYS, OidIsValid(form->tgparentid)});
    };
    pg::scan_catalog(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, table, read);
    std::sort(found.begin(), found.end(), [](const Installed &a, const Installed &b) { return a.oid < b.oid; });
    return found;
}

const Installed *find_trigger(Oid table, Kind kind, int32 capture_id)
{
    return triggers_on(table).find([&](const Installed &trigger) { return trigger.is(kind, capture_id); });
}

void drop_trigger(const Installed &trigger)
{
    const ObjectAddress address{TriggerRelationId, trigger.oid, 0};
    performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    CommandCounterIncrement();
}

// The source's owner answers for its partitions, and may have no right to name them. This DDL runs nobody's code.
void execute_privileged(const Sql &sql)
{
    pg::privileged([&] { pg::execute_ddl(sql); });
}

void enable_always(Oid table, const char *trigger)
{
    execute_privileged(Sql() << "ALTER TABLE " << Table{table} << " ENABLE ALWAYS TRIGGER " << Ident{trigger});
}

int32 capture_id_in(const char *argument)
{
    return argument != nullptr ? static_cast<int32>(strtol(argument, nullptr, 10)) : 0;
}

// Returns whether it had to do anything.
bool ensure_trigger(Oid table, Kind kind, int32 capture_id)
{
    const Installed *trigger = find_trigger(table, kind, capture_id);
    if (trigger != nullptr && trigger->always)
        return false;

    // Triggers fire by name, and another BEFORE TRUNCATE trigger may still write to the table.
    const char *name = trigger != nullptr
                           ? trigger->name
                           : psprintf(kind == Kind::Rows ? "cdc_scd_rows_%d" : "zz_cdc_scd_truncate_%d", capture_id);
    if (trigger == nullptr) {
        execute_privileged(Sql() << "CREATE OR REPLACE TRIGGER " << Ident{name}
                                 << (kind == Kind::Rows ? " AFTER INSERT OR UPDATE OR DELETE" : " BEFORE TRUNCATE")
                                 << " ON " << Table{table} << " FOR EACH " << (kind == Kind::Rows ? "ROW" : "STATEMENT")
                                 << " EXECUTE FUNCTION cdc_scd.capture_change(" << capture_id << ")");
    }
    enable_always(table, name);
    return true;
}

// Such as came with a table that was dumped alone.
void drop_stray_triggers(Oid table)
{
    const Vec<Oid> line = pg::self_and_ancestors(table);
    for (const Installed &trigger : triggers_on(table)) {
        const int32 id = capture_id_in(trigger.argument);
        const std::optional<Capture> capture = catalog::find<Capture>("pkey", id);
        if (!trigger.inherited && (!capture || !line.contains(capture->source)))
            drop_trigger(trigger);
    }
}

bool ensure_leaf(const Capture &capture, Oid leaf)
{
    bool mended = ensure_trigger(leaf, Kind::Rows, capture.id);
    mended |= ensure_trigger(leaf, Kind::Truncate, capture.id);
    if (find_leaf(capture, leaf))
        return mended;
    CaptureLeaf entry;
    entry.leaf = leaf;
    entry.capture_id = capture.id;
    catalog::save(entry);
    return true;
}

void note_problem(Vec<const char *> &problems, Oid table, Kind kind, int32 capture_id)
{
    const Installed *trigger = find_trigger(table, kind, capture_id);
    if (!pg::exists(table) || (trigger != nullptr && trigger->always))
        return;
    const char *name = pg::qualified_name(table);
    problems.push(trigger == nullptr
                      ? psprintf("The %s trigger on %s is missing.", kind == Kind::Rows ? "row" : "TRUNCATE", name)
                      : psprintf("Trigger \"%s\" on %s is not ENABLE ALWAYS.", trigger->name, name));
}

} // namespace

Oid trigger_function()
{
    List *name = list_make2(makeString(pstrdup(catalog::schema_name)), makeString(pstrdup("capture_change")));
    Oid function = InvalidOid;
    pg::as_superuser([&] { function = LookupFuncName(name, 0, nullptr, false); });
    return function;
}

std::optional<int32> capture_of_trigger(Relation table, const Trigger &trigger)
{
    const int32 id = capture_id_in(trigger.tgnargs == 1 ? trigger.tgargs[0] : nullptr);
    const Kind kind = TRIGGER_FOR_ROW(trigger.tgtype) ? Kind::Rows : Kind::Truncate;
    const Installed *genuine = find_trigger(RelationGetRelid(table), kind, id);
    return genuine != nullptr && genuine->oid == trigger.tgoid ? std::optional(id) : std::nullopt;
}

bool install_triggers(const Capture &capture)
{
    const Vec<Oid> leaves = captured_leaves(capture, ShareRowExclusiveLock);
    drop_stray_triggers(capture.source);
    bool mended = false;
    for (const Oid table : tables_with_triggers(capture, capture.source)) {
        if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
            mended |= ensure_trigger(table, Kind::Rows, capture.id);
    }
    for (const Oid leaf : leaves) {
        drop_stray_triggers(leaf);
        mended |= ensure_leaf(capture, leaf);
    }
    for (const CaptureLeaf &entry : catalog::select<CaptureLeaf>("by_capture", capture.id)) {
        if (!leaves.contains(entry.leaf)) {
            remove_leaf(entry);
            mended = true;
        }
    }
    return mended;
}

void remove_triggers(const Capture &capture)
{
    if (const Installed *trigger = find_trigger(capture.source, Kind::Rows, capture.id))
        drop_trigger(*trigger);
    for (const CaptureLeaf &entry : catalog::select<CaptureLeaf>("by_capture", capture.id))
        remove_leaf(entry);
}

std::optional<CaptureLeaf> find_leaf(const Capture &capture, Oid leaf)
{
    const CaptureLeaf *found = catalog::select<CaptureLeaf>("pkey", leaf).find([&](const CaptureLeaf &entry) {
        return entry.capture_id == capture.id;
    });
    return found != nullptr ? std::optional(*found) : std::nullopt;
}

bool has_left(const Capture &capture, Oid partition)
{
    return !find_leaf(capture, partition) && pg::is_being_detached(partition, capture.source);
}

Vec<Oid> captured_leaves(const Capture &capture, LOCKMODE mode)
{
    Vec<Oid> leaves;
    for (const Oid leaf : pg::leaves_of(capture.source, mode)) {
        if (get_rel_relkind(leaf) == RELKIND_RELATION && !has_left(capture, leaf))
            leaves.push(leaf);
    }
    return leaves;
}

void add_leaf(const Capture &capture, Oid leaf)
{
    ensure_leaf(capture, leaf);
}

void remove_leaf(const CaptureLeaf &leaf)
{
    if (const Installed *trigger = find_trigger(leaf.leaf, Kind::Truncate, leaf.capture_id))
        drop_trigger(*trigger);
    catalog::remove(leaf);
}

void mend_restored_triggers(Oid table)
{
    for (const Installed &trigger : triggers_on(table)) {
        const std::optional<Capture> capture = catalog::find<Capture>("pkey", capture_id_in(trigger.argument));
        if (!trigger.always && (!capture || being_restored(*capture)))
            enable_always(table, trigger.name);
    }
}

bool has_row_trigger(const Capture &capture)
{
    return OidIsValid(capture.source) && find_trigger(capture.source, Kind::Rows, capture.id) != nullptr;
}

Vec<Oid> tables_with_triggers(const Capture &capture, Oid top)
{
    Vec<Oid> tables;
    for (const Oid table : pg::self_and_partitions(top, NoLock)) {
        // A partitioned table's trigger never fires, but new partitions and dumps copy its state.
        const char kind = get_rel_relkind(table);
        if ((kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) && !has_left(capture, table))
            tables.push(table);
    }
    return tables;
}

Vec<const char *> trigger_problems(const Capture &capture, Oid table)
{
    Vec<const char *> problems;
    note_problem(problems, table, Kind::Rows, capture.id);
    if (get_rel_relkind(table) == RELKIND_RELATION)
        note_problem(problems, table, Kind::Truncate, capture.id);
    return problems;
}

Vec<const char *> trigger_problems(const Capture &capture)
{
    Vec<const char *> problems;
    for (const Oid table : tables_with_triggers(capture, capture.source))
        problems.append(trigger_problems(capture, table));
    return problems;
}

} // namespace cdc::capture

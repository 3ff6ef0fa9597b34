#include "target/parts.h"

#include "pg/relation.h"

namespace cdc::target {
namespace {

// A foreign key to or from another table judges each row by itself.
bool has_only_foreign_key_triggers(Relation table)
{
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; i++) {
        const Trigger &trigger = table->trigdesc->triggers[i];
        if (RI_FKey_trigger_type(trigger.tgfoid) == RI_TRIGGER_NONE || trigger.tgdeferrable ||
            trigger.tgconstrrelid == RelationGetRelid(table))
            return false;
    }
    return true;
}

// Under any other unique index, one key's new row may need the room that another key's old row leaves.
bool keeps_keys_apart(Relation index, const Layout &layout)
{
    const FormData_pg_index *form = index->rd_index;
    if (!form->indisunique)
        return !form->indisexclusion;
    const auto has_column = [&](const char *name) {
        const std::optional<pg::Column> column = pg::find_column(form->indrelid, name);
        for (int i = 0; column && i < form->indnkeyatts; i++) {
            if (form->indkey.values[i] == column->attnum && index->rd_indcollation[i] == column->type.collation)
                return true;
        }
        return false;
    };
    return has_column(layout.flow.options.surrogate_key) ||
           std::all_of(layout.keys.begin(), layout.keys.end(),
                       [&](int key) { return has_column(layout.held[key]->target_name); });
}

} // namespace

bool can_write_in_parts(const Layout &layout)
{
    Relation table = table_open(layout.flow.target(), RowExclusiveLock);
    // Each part would need a statement for each partition.
    bool can = table->rd_rel->relkind == RELKIND_RELATION && table->rd_rules == nullptr &&
               has_only_foreign_key_triggers(table);
    for (const Oid oid : oids_of(RelationGetIndexList(table))) {
        Relation index = index_open(oid, AccessShareLock);
        can = can && keeps_keys_apart(index, layout);
        index_close(index, AccessShareLock);
    }
    table_close(table, NoLock);
    return can;
}

} // namespace cdc::target

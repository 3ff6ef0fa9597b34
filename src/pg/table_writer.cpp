#include "pg/table_writer.h"

#include "pg/session.h"

namespace cdc::pg {
namespace {

// These could swallow or refuse a row, or need a statement. Only a table from before they were refused has any.
void disable_unsupported(TriggerDesc &triggers)
{
    triggers.trig_insert_before_row = triggers.trig_update_before_row = triggers.trig_delete_before_row = false;
    for (int i = 0; i < triggers.numtriggers; i++) {
        Trigger &trigger = triggers.triggers[i];
        if (trigger.tgoldtable != nullptr || trigger.tgnewtable != nullptr ||
            (OidIsValid(trigger.tgconstraint) && TRIGGER_FOR_INSERT(trigger.tgtype)))
            trigger.tgenabled = TRIGGER_DISABLED;
    }
}

} // namespace

void TableWriter::with(Relation table, Callback<void(TableWriter &)> body)
{
    check_stack_depth();
    PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
    as_owner(table->rd_rel->relowner, nullptr, [&] {
        TableWriter writer(table);
        body(writer);
        writer.finish();
    });
    PopActiveSnapshot();
}

TableWriter::TableWriter(Relation table) : state_(CreateExecutorState())
{
    in_context(state_->es_query_cxt, [&] {
        state_->es_snapshot = GetActiveSnapshot();
        state_->es_output_cid = GetCurrentCommandId(true);
        table_ = makeNode(ResultRelInfo);
        InitResultRelInfo(table_, table, 0, nullptr, 0);
        state_->es_opened_result_relations = list_make1(table_);
        ExecOpenIndices(table_, false);
        old_ = ExecInitExtraTupleSlot(state_, RelationGetDescr(table), &TTSOpsVirtual);
        new_ = ExecInitExtraTupleSlot(state_, RelationGetDescr(table), &TTSOpsVirtual);
    });
    if (table_->ri_TrigDesc != nullptr)
        disable_unsupported(*table_->ri_TrigDesc);
    AfterTriggerBeginQuery();
}

ItemPointerData TableWriter::write(ItemPointerData place, const Datum *values, const bool *nulls)
{
    ExecClearTuple(new_);
    std::copy_n(values, new_->tts_tupleDescriptor->natts, new_->tts_values);
    std::copy_n(nulls, new_->tts_tupleDescriptor->natts, new_->tts_isnull);
    ExecStoreVirtualTuple(new_);
    old_->tts_tid = place;
    in_context(state_->es_query_cxt, [&] {
        if (ItemPointerIsValid(&place))
            ExecSimpleRelationUpdate(table_, state_, nullptr, old_, new_);
        else
            ExecSimpleRelationInsert(table_, state_, new_);
    });
    return new_->tts_tid;
}

void TableWriter::remove(ItemPointerData place)
{
    old_->tts_tid = place;
    in_context(state_->es_query_cxt, [&] { ExecSimpleRelationDelete(table_, state_, nullptr, old_); });
    ResetPerTupleExprContext(state_);
}

void TableWriter::announce(TupleTableSlot *row)
{
    in_context(state_->es_query_cxt, [&] {
        if (table_->ri_NumIndices > 0)
            insert_index_entries(table_, row, state_);
        ExecARInsertTriggers(state_, table_, row, NIL, nullptr);
    });
    ResetPerTupleExprContext(state_);
}

void TableWriter::finish()
{
    AfterTriggerEndQuery(state_);
    ExecResetTupleTable(state_->es_tupleTable, false);
    ExecCloseResultRelations(state_);
    FreeExecutorState(state_);
}

} // namespace cdc::pg

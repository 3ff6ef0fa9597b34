#include "pg/spi.h"

#include "pg/plan_cache.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

ParamListInfo bind(const Parameters &parameters)
{
    ParamListInfo list = makeParamList(parameters.size());
    for (int i = 0; i < parameters.size(); i++)
        list->params[i] = {parameters[i].value, parameters[i].null, PARAM_FLAG_CONST, parameters[i].type};
    return list;
}

// Returns the number of rows processed.
int64 with_spi(const Parameters &parameters, DestReceiver *receiver, Callback<int(const SPIExecuteOptions &)> run)
{
    SPIExecuteOptions options{};
    options.read_only = receiver != nullptr;
    options.dest = receiver != nullptr ? receiver : None_Receiver;

    SPI_connect();
    options.params = parameters.empty() ? nullptr : bind(parameters);
    if (const int status = run(options); status < 0)
        elog(ERROR, "a statement failed in SPI: %s", SPI_result_code_string(status));
    const auto processed = static_cast<int64>(SPI_processed);
    SPI_finish();
    return processed;
}

int64 execute_statement(const Sql &sql, const Parameters &parameters, DestReceiver *receiver)
{
    return with_spi(parameters, receiver,
                    [&](const SPIExecuteOptions &options) { return SPI_execute_extended(sql.text(), &options); });
}

struct Receiver {
    DestReceiver base;
    const Callback<bool(TupleTableSlot *)> *visit;
    MemoryContext scratch;
};

// An expanded value, such as the result of array || element, is only a pointer to what the next row will free.
void flatten_expanded_values(TupleTableSlot *row)
{
    for (int i = 0; i < row->tts_nvalid; i++) {
        if (!row->tts_isnull[i] && TupleDescAttr(row->tts_tupleDescriptor, i)->attlen == -1 &&
            VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(row->tts_values[i]))) {
            ExecMaterializeSlot(row);
            return;
        }
    }
}

bool receive(TupleTableSlot *row, DestReceiver *self)
{
    const auto *receiver = reinterpret_cast<Receiver *>(self);
    bool more = true;
    slot_getallattrs(row);
    flatten_expanded_values(row);
    per_row(receiver->scratch, [&] { more = (*receiver->visit)(row); });
    return more;
}

} // namespace

int64 execute(const Sql &sql, const Parameters &parameters)
{
    const int64 processed = execute_statement(sql, parameters, nullptr);
    CommandCounterIncrement();
    return processed;
}

void query(const Sql &sql, const Parameters &parameters, Callback<bool(TupleTableSlot *)> visit)
{
    Receiver receiver{*None_Receiver, &visit, new_context()};
    receiver.base.receiveSlot = receive;
    receiver.base.mydest = DestTuplestore;
    execute_statement(sql, parameters, &receiver.base);
    MemoryContextDelete(receiver.scratch);
}

std::optional<Datum> query_value(const Sql &sql, const Parameters &parameters)
{
    MemoryContext caller = CurrentMemoryContext;
    std::optional<Datum> value;
    query(sql, parameters, [&](TupleTableSlot *row) {
        Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, 0);
        if (!row->tts_isnull[0])
            in_context(caller, [&] { value = datumCopy(row->tts_values[0], column->attbyval, column->attlen); });
        return false;
    });
    return value;
}

Vec<const char *> query_texts(const Sql &sql, const Parameters &parameters)
{
    MemoryContext caller = CurrentMemoryContext;
    Vec<const char *> texts;
    as_owner(GetUserId(), nullptr, [&] {
        with_latest_snapshot([&](Snapshot) {
            query(sql, parameters, [&](TupleTableSlot *row) {
                texts.push(MemoryContextStrdup(caller, TextDatumGetCString(row->tts_values[0])));
                return true;
            });
        });
    });
    return texts;
}

bool has_rows(Oid table)
{
    bool found = false;
    with_latest_snapshot(
        [&](Snapshot) { found = query_value(Sql() << "SELECT 1 FROM " << Table{table} << " LIMIT 1").has_value(); });
    return found;
}

Vec<Oid> lock_relations_of(const Sql &sql)
{
    Vec<Oid> relations;
    SPI_connect();
    CachedPlan *plan = SPI_plan_get_cached_plan(SPI_prepare(sql.text(), 0, nullptr));
    relations.append(oids_of(linitial_node(PlannedStmt, plan->stmt_list)->relationOids));
    ReleaseCachedPlan(plan, nullptr);
    SPI_finish();
    return relations;
}

Rows::Rows(const Vec<Type> &types) : slot_(make_slot(make_descriptor(types))) {}

TupleTableSlot *Rows::begin()
{
    begin_row(slot_);
    return slot_;
}

void Rows::add()
{
    if (store_ == nullptr) {
        // The first row may come from within a query, whose resources end before these must.
        ResourceOwner outer = std::exchange(CurrentResourceOwner, owner_);
        in_context(context_, [&] { store_ = tuplestore_begin_heap(false, false, work_mem); });
        CurrentResourceOwner = outer;
    }
    tuplestore_putvalues(store_, slot_->tts_tupleDescriptor, slot_->tts_values, slot_->tts_isnull);
    count_++;
}

int64 Rows::feed(const Sql &sql, const Parameters &parameters)
{
    return hand_over(parameters, static_cast<double>(count_),
                     [&](const SPIExecuteOptions &options) { return SPI_execute_extended(sql.text(), &options); });
}

int64 Rows::feed_lookups(const Sql &sql, const Parameters &parameters)
{
    // Told of one row, the planner takes a nested loop whatever the table's statistics say.
    return hand_over(parameters, 1,
                     [&](const SPIExecuteOptions &options) { return SPI_execute_extended(sql.text(), &options); });
}

int64 Rows::feed_by_place(const Sql &sql)
{
    return hand_over({}, 1, [&](const SPIExecuteOptions &options) {
        int status = 0;
        with_lookup_plan(sql.text(), slot_->tts_tupleDescriptor,
                         [&](SPIPlanPtr plan) { status = SPI_execute_plan_extended(plan, &options); });
        return status;
    });
}

int64 Rows::hand_over(const Parameters &parameters, double estimate, Callback<int(const SPIExecuteOptions &)> run)
{
    if (count_ == 0)
        return 0;

    EphemeralNamedRelationData rows{};
    rows.md.name = pstrdup("r");
    rows.md.tupdesc = slot_->tts_tupleDescriptor;
    rows.md.enrtype = ENR_NAMED_TUPLESTORE;
    rows.md.enrtuples = estimate;
    rows.reldata = store_;
    const int64 processed = with_spi(parameters, nullptr, [&](const SPIExecuteOptions &options) {
        SPI_register_relation(&rows);
        return run(options);
    });
    CommandCounterIncrement();
    discard();
    return processed;
}

void Rows::discard()
{
    if (store_ != nullptr)
        tuplestore_end(store_);
    store_ = nullptr;
    count_ = 0;
}

} // namespace cdc::pg

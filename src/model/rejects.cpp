#include "model/rejects.h"

#include "pg/error.h"
#include "pg/json.h"
#include "pg/session.h"

namespace cdc {

Rejects::Rejects(const Flow &flow)
    : flow_(flow), rows_({pg::plain_type(INT8OID), pg::plain_type(TEXTOID), pg::plain_type(JSONBOID)})
{
}

void Rejects::add(Datum row_as_jsonb, const char *reason)
{
    if (flow_.options.on_bad_row == OnBadRow::Stop)
        fail(ERRCODE_DATA_EXCEPTION, psprintf("flow %s has stopped at a bad row: %s", flow_.name(), reason),
             flow_.progress.loaded
                 ? psprintf("To keep the row in cdc_scd.rejects and go on, call cdc_scd.alter_flow(%s, on_bad_row => "
                            "'reject').",
                            flow_.argument())
                 : "Mend the row, or give the flow on_bad_row => 'reject' to keep it in cdc_scd.rejects.",
             psprintf("The row is %.1000s.", pg::to_text(row_as_jsonb, JSONBOID)));

    if (first_reason_ == nullptr)
        first_reason_ = MemoryContextStrdup(context_, reason);
    TupleTableSlot *row = rows_.begin();
    pg::set_value(row, 0, Int64GetDatum(rows_.count() + 1));
    pg::set_value(row, 1, CStringGetTextDatum(reason));
    pg::set_value(row, 2, row_as_jsonb);
    rows_.add();
}

void Rejects::add(const Layout &layout, const scd::Event &event, const char *reason)
{
    Vec<pg::Field> columns;
    Vec<Datum> values;
    Vec<bool> nulls;
    const auto take = [&](const Vec<FlowColumn *> &part, scd::Row row) {
        for (int i = 0; i < part.size(); i++) {
            if (part[i]->live())
                columns.push({part[i]->source_name, layout.types[values.size()], values.size()});
            values.push(row.values[i]);
            nulls.push(row.nulls[i]);
        }
    };
    take(layout.held, event.values);
    take(layout.sequence, event.sequence);
    add(pg::JsonShape(columns).convert(values.begin(), nulls.begin()), reason);
}

int64 Rejects::write(int64 batch_id, int64 earlier)
{
    const int64 count = rows_.count();
    if (count == 0)
        return 0;
    // The fixed settings again: a trigger on the target may have changed them.
    pg::as_owner(BOOTSTRAP_SUPERUSERID, nullptr, [&] {
        rows_.feed(pg::Sql() << "INSERT INTO cdc_scd.reject SELECT $1, $2, c1 + $3, c2, c3 FROM r",
                   {{INT4OID, Int32GetDatum(flow_.options.id)},
                    {INT8OID, Int64GetDatum(batch_id)},
                    {INT8OID, Int64GetDatum(earlier)}});
    });
    warn(psprintf("flow %s rejected " INT64_FORMAT " bad %s: %s%s", flow_.name(), count, count == 1 ? "row" : "rows",
                  first_reason_, count == 1 ? "" : ", and so on"),
         "They are kept in cdc_scd.rejects.");
    return count;
}

} // namespace cdc

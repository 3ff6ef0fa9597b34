#include "model/rejects.h"

#include "pg/array.h"
#include "pg/error.h"
#include "pg/json.h"
#include "pg/session.h"

namespace cdc {

NumberedTexts::NumberedTexts(NullableDatum column_numbers, NullableDatum column_texts)
    : is_known(!column_numbers.isnull && !column_texts.isnull),
      numbers(is_known ? pg::integers_of(column_numbers.value) : Vec<int32>{}),
      texts(is_known ? pg::texts_of(column_texts.value) : Vec<const char *>{})
{
}

Rejects::Rejects(const Flow &flow)
    : flow_(flow),
      rows_({pg::plain_type(INT8OID), pg::plain_type(TEXTOID), pg::plain_type(JSONBOID), pg::plain_type(INT4ARRAYOID),
             pg::plain_type(TEXTARRAYOID), pg::plain_type(UUIDOID), pg::plain_type(INT8OID)}),
      arrivals_({pg::plain_type(UUIDOID), pg::plain_type(INT8OID)})
{
}

void Rejects::Values::add(ColumnId id, Oid type, NullableDatum cell)
{
    column_numbers.push(number_of(id));
    texts.push(cell.isnull ? nullptr : pg::to_text(cell.value, type));
}

void Rejects::add(Datum row_as_jsonb, const Values &values, const char *reason)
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
    pg::set_value(row, 3, pg::integer_array(values.column_numbers));
    pg::set_value(row, 4, pg::text_array(values.texts));
    if (values.tie)
        pg::set_value(row, 5, pg::as_datum(*values.tie));
    if (values.read_at)
        pg::set_value(row, 6, Int64GetDatum(*values.read_at));
    rows_.add();
}

void Rejects::note_arrival(Callback<pg::Digest()> tie)
{
    if (!has_stored_ties_)
        pg::privileged([&] {
            has_stored_ties_ = pg::query_value(pg::Sql() << "SELECT 1 FROM cdc_scd.reject "
                                                            "WHERE flow_id = $1 AND last_of IS NOT NULL LIMIT 1",
                                               {{INT4OID, Int32GetDatum(flow_.options.id)}})
                                   .has_value();
        });
    if (!has_stored_ties_.value_or(false) && rows_.count() == 0)
        return;
    const pg::Digest digest = tie();
    TupleTableSlot *row = arrivals_.begin();
    pg::set_value(row, 0, pg::as_datum(digest));
    pg::set_value(row, 1, Int64GetDatum(rows_.count()));
    arrivals_.add();
}

void Rejects::add(const Layout &layout, const scd::Event &event, const char *reason)
{
    Vec<pg::Field> columns;
    Vec<Datum> values;
    Vec<bool> nulls;
    Values exact;
    const auto take = [&](const FlowColumn &column, pg::Type type, NullableDatum cell) {
        if (!column.live())
            return;
        columns.push({column.source_name, type, values.size()});
        values.push(cell.value);
        nulls.push(cell.isnull);
        if (!layout.offer.kind->is(SourceKind::InOrder))
            exact.add(column.id, type.oid, cell);
    };
    if (!layout.offer.kind->is(SourceKind::InOrder))
        exact.add(ColumnId{only_event_columns}, InvalidOid, {0, true});
    Vec<const char *> updated;
    for (int i = 0; i < layout.width(); i++) {
        take(*layout.held[i], layout.types[i], cell_of(event.values, i));
        if (event.omitted != nullptr && !event.omitted[i])
            updated.push(layout.held[i]->source_name);
    }
    for (int i = 0; i < layout.sequence.size(); i++)
        take(*layout.sequence[i], layout.types[layout.width() + i], cell_of(event.sequence, i));
    if (const std::optional<ColumnId> list = flow_.options.update_list)
        take(*flow_.heir_of(*list), pg::plain_type(TEXTARRAYOID), {pg::text_array(updated), event.omitted == nullptr});
    add(pg::JsonShape(columns).convert(values.begin(), nulls.begin()), exact, reason);
}

int64 Rejects::write(int64 batch_id, int64 earlier)
{
    const int64 count = rows_.count();
    if (count == 0 && arrivals_.count() == 0)
        return 0;
    const pg::Parameters parameters{{INT4OID, Int32GetDatum(flow_.options.id)},
                                    {INT8OID, Int64GetDatum(batch_id)},
                                    {INT8OID, Int64GetDatum(earlier)}};
    // The fixed settings again: a trigger on the target may have changed them.
    pg::privileged([&] {
        rows_.feed(pg::Sql() << "INSERT INTO cdc_scd.reject SELECT $1, $2, c1 + $3, c2, c3, c4, c5, c6, c7 FROM r",
                   parameters);
        // Grouped, or many rejects that tie would each be looked up once for each of the others.
        arrivals_.feed_lookups(
            pg::Sql()
                << "UPDATE cdc_scd.reject j SET last_of = NULL FROM (SELECT c1, max(c2) AS c2 FROM r GROUP BY c1) r "
                   "WHERE j.flow_id = $1 AND j.last_of = r.c1 AND (j.batch_id <> $2 OR j.ordinal <= r.c2 + $3)",
            parameters);
    });
    if (count > 0)
        warn(psprintf("flow %s rejected " INT64_FORMAT " bad %s: %s%s", flow_.name(), count,
                      count == 1 ? "row" : "rows", first_reason_, count == 1 ? "" : ", and so on"),
             "They are kept in cdc_scd.rejects.");
    return count;
}

const char *retyped_reason(const char *column, const char *fault)
{
    return psprintf("column \"%s\" was retyped: %s", column, fault);
}

bool is_retyped_reason(const char *reason)
{
    return strstr(reason, "\" was retyped: ") != nullptr;
}

const char *reason_without_values(const char *reason, bool is_from_view)
{
    const char *quoted = strstr(reason, ": ");
    if (is_from_view)
        return "the view could not compute the row";
    return quoted != nullptr ? pnstrdup(reason, quoted - reason) : reason;
}

pg::Sorter &read_rejects(const Flow &flow, const char *columns, std::initializer_list<Oid> types, const char *condition)
{
    Vec<pg::Type> shape{pg::plain_type(INT8OID), pg::plain_type(INT8OID)};
    for (const Oid type : types)
        shape.push(pg::plain_type(type));
    pg::Sorter &rejects = *make<pg::Sorter>(shape, Vec<int>{0, 1});
    pg::privileged([&] {
        pg::query(pg::Sql() << "SELECT batch_id, ordinal, " << columns << " FROM cdc_scd.reject WHERE flow_id = $1 AND "
                            << condition,
                  {{INT4OID, Int32GetDatum(flow.options.id)}}, [&](TupleTableSlot *row) {
                      pg::share_values(row, rejects.begin(), shape.size());
                      rejects.add();
                      return true;
                  });
    });
    return rejects;
}

void forget_reject_columns(const Flow &flow)
{
    pg::privileged([&] {
        pg::execute(pg::Sql() << "UPDATE cdc_scd.reject SET column_numbers = NULL, column_texts = NULL, last_of = NULL "
                                 "WHERE flow_id = $1 AND column_numbers <> '{}'",
                    {{INT4OID, Int32GetDatum(flow.options.id)}});
    });
}

void convert_rejects(const Flow &flow, const FlowColumn &column, Callback<const char *(const char *)> convert)
{
    const char *cell = psprintf("column_texts[array_position(column_numbers, %d)]", number_of(column.id));
    pg::Sorter &stored = read_rejects(flow, cell, {TEXTOID}, psprintf("%s IS NOT NULL", cell));
    pg::Rows converted({pg::plain_type(INT8OID), pg::plain_type(INT8OID), pg::plain_type(TEXTOID)});
    MemoryContext scratch = new_context();
    while (TupleTableSlot *row = stored.next()) {
        per_row(scratch, [&] {
            const char *value = TextDatumGetCString(row->tts_values[2]);
            pg::catching_bad_data([&] { value = convert(value); });
            TupleTableSlot *result = converted.begin();
            pg::share_values(row, result, 2);
            if (value != nullptr)
                pg::set_value(result, 2, CStringGetTextDatum(value));
            converted.add();
        });
    }
    stored.close();
    pg::privileged([&] {
        converted.feed_lookups(pg::Sql() << "UPDATE cdc_scd.reject j SET " << cell << " = r.c3"
                                         << (column.is_essential() ? ", last_of = NULL" : "")
                                         << " FROM r WHERE j.flow_id = $1 AND j.batch_id = r.c1 AND j.ordinal = r.c2",
                               {{INT4OID, Int32GetDatum(flow.options.id)}});
    });
}

} // namespace cdc

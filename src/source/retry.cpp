#include "source/retry.h"

#include "catalog/condition_text.h"
#include "model/rejects.h"
#include "pg/error.h"
#include "pg/json.h"
#include "pg/session.h"
#include "source/on_view.h"
#include "source/unordered.h"
#include "view/projection.h"

namespace cdc::source {
namespace {

enum Part : int { batch_id, ordinal, reason, row_data, column_numbers, column_texts, is_last, read_at };

// Makes a row of today's columns from a reject.
class Restorer {
public:
    Restorer(const Layout &layout, const Input &input)
        : layout_(layout), input_(input),
          row_(pg::make_slot(pg::make_descriptor(view::Projection::row_types(input.fields))))
    {
    }

    // Returns why a value does not fit its column today, or null.
    const char *restore(const NumberedTexts &values, Datum json);
    TupleTableSlot *row() const { return row_; }

private:
    std::optional<NullableDatum> by_number(const Offered &column, const NumberedTexts &values) const;
    std::optional<NullableDatum> by_name(const Offered &column, Datum json) const;

    const Layout &layout_;
    Input input_;
    TupleTableSlot *row_;
};

// Nothing tells what a migration would have made of the value in a column that it replaced. But keys, sequences and
// columns that are only tested take their predecessor's, as in a pending change.
std::optional<NullableDatum> Restorer::by_number(const Offered &column, const NumberedTexts &values) const
{
    std::optional<const char *> text;
    bool is_inherited = false;
    for (int i = 0; i < values.size(); i++) {
        const FlowColumn *heir = layout_.flow.heir_of(ColumnId{values.numbers[i]});
        const bool is_own = values.numbers[i] == number_of(column.id);
        if ((is_own || (heir != nullptr && heir->id == column.id)) && (!text || values.texts[i] != nullptr)) {
            text = values.texts[i];
            is_inherited = !is_own && values.texts[i] != nullptr;
        }
    }
    if (const FlowColumn &known = *layout_.flow.column(column.id);
        is_inherited && known.held() && !known.is_essential())
        fail(ERRCODE_DATA_EXCEPTION, "a migration has replaced its values, so send the row again", nullptr);
    if (!text)
        return std::nullopt;
    return *text != nullptr ? NullableDatum{pg::from_text(*text, column.type), false} : NullableDatum{0, true};
}

// Failing its name, by one that it had or in another letter case, unless that is another column's.
std::optional<NullableDatum> Restorer::by_name(const Offered &column, Datum json) const
{
    const JsonbValue *value = pg::member_of(pg::as_json_value(json), column.name);
    if (value == nullptr) {
        pg::for_each_member(json, [&](const char *name, const JsonbValue &other) {
            if ((pg_strcasecmp(name, column.name) == 0 ||
                 has_name(layout_.offer.former_names_of(layout_.flow, column.id), name)) &&
                layout_.offer.named(name) == nullptr)
                value = make<JsonbValue>(other);
        });
    }
    return value != nullptr ? std::optional(pg::from_json(*value, column.type)) : std::nullopt;
}

const char *Restorer::restore(const NumberedTexts &values, Datum json)
{
    // Once, and not for each column.
    if (!values.is_known)
        json = PointerGetDatum(DatumGetJsonbP(json));
    pg::begin_row(row_);
    const char *name = nullptr;
    const char *error = pg::catching_bad_data([&] {
        for (int i = 0; i < input_.ids.size(); i++) {
            const Offered &column = *layout_.offer.find(input_.ids[i]);
            name = column.name;
            // A column that was added since shows what older rows do.
            if (const std::optional<NullableDatum> cell =
                    values.is_known ? by_number(column, values) : by_name(column, json))
                pg::set_value(row_, i, cell->value, cell->isnull);
            else if (const char *initial = layout_.offer.initial_value_of(column))
                pg::set_value(row_, i, pg::from_text(initial, column.type));
        }
    });
    ExecStoreVirtualTuple(row_);
    return error != nullptr ? retyped_reason(name, error) : nullptr;
}

// Each outcome has a reject's batch and ordinal, and its new reason or NULL.
void store_outcomes(const Flow &flow, pg::Rows &outcomes)
{
    const char *same = "j.flow_id = $1 AND j.batch_id = r.c1 AND j.ordinal = r.c2";
    pg::privileged([&] {
        outcomes.feed_lookups(
            pg::Sql() << "WITH passed AS (DELETE FROM cdc_scd.reject j USING r WHERE r.c3 IS NULL AND " << same
                      << ") UPDATE cdc_scd.reject j SET reason = r.c3 FROM r "
                      << "WHERE r.c3 IS NOT NULL AND " << same,
            {{INT4OID, Int32GetDatum(flow.options.id)}});
    });
}

// NULL in its place could make a delete of an upsert.
bool lacks_tested_column(Span<int32> numbers, const Flow &flow)
{
    return numbers.contains(only_event_columns) && catalog::condition_columns(flow.options).find([&](ColumnId id) {
        return !numbers.contains(number_of(id));
    }) != nullptr;
}

} // namespace

int64 retry_rejects(Reading &reading, Recompute recompute)
{
    const Input input = projected_input(reading.layout);
    UnorderedEvents events(reading, input);
    Restorer restorer(reading.layout, input);
    pg::Sorter &rejects =
        read_rejects(reading.layout.flow,
                     "reason, row_data, column_numbers, column_texts, last_of IS NOT NULL, coalesce(read_at, 0)",
                     {TEXTOID, JSONBOID, INT4ARRAYOID, TEXTARRAYOID, BOOLOID, INT8OID});
    pg::Rows outcomes({pg::plain_type(INT8OID), pg::plain_type(INT8OID), pg::plain_type(TEXTOID)});
    MemoryContext scratch = new_context();
    int64 staying = 0;

    const auto judge = [&](TupleTableSlot *reject, const char *old_reason) {
        MemoryContext lasting = CurrentMemoryContext;
        const int64 arrival =
            DatumGetBool(reject->tts_values[is_last]) ? reading.events : EventSorter::long_ago(reading.events);
        const char *fault = nullptr;
        const auto retry = [&](TupleTableSlot *row) {
            if (const char *found = events.retry(row, arrival))
                fault = MemoryContextStrdup(lasting, found);
        };
        const NumberedTexts values(pg::cell_in(reject, column_numbers), pg::cell_in(reject, column_texts));
        const Datum json = reject->tts_values[row_data];
        if (values.is_known && values.numbers.empty()) {
            const Uncomputed uncomputed{*pg::as_json_value(json), old_reason,
                                        DatumGetInt64(reject->tts_values[read_at])};
            return recompute(uncomputed, retry) ? fault : old_reason;
        }
        if (lacks_tested_column(values.numbers, reading.layout.flow))
            return old_reason;
        fault = restorer.restore(values, json);
        if (fault == nullptr)
            retry(restorer.row());
        return fault;
    };
    while (TupleTableSlot *reject = rejects.next()) {
        per_row(scratch, [&] {
            reading.events++;
            const char *old_reason = TextDatumGetCString(reject->tts_values[reason]);
            const char *fault = judge(reject, old_reason);
            staying += fault != nullptr ? 1 : 0;
            if (same_text(fault, old_reason))
                return;
            TupleTableSlot *outcome = outcomes.begin();
            pg::share_values(reject, outcome, reason);
            if (fault != nullptr)
                pg::set_value(outcome, reason, CStringGetTextDatum(fault));
            outcomes.add();
        });
    }
    rejects.close();
    events.fold();
    store_outcomes(reading.layout.flow, outcomes);
    return staying;
}

} // namespace cdc::source

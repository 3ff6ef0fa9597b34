#include "erasure/rejects.h"

#include "catalog/store.h"
#include "model/rejects.h"
#include "pg/array.h"
#include "pg/json.h"
#include "pg/session.h"
#include "view/origin.h"

namespace cdc::erasure {
namespace {

using view::origins_key;

constexpr const char *erased_error = "The text of this error was erased.";

enum Part : int { batch_id, ordinal, reason, row_data, column_numbers, column_texts };

struct Reject {
    explicit Reject(TupleTableSlot *row)
        : row(row), json(PointerGetDatum(DatumGetJsonbP(row->tts_values[row_data]))),
          values(pg::cell_in(row, column_numbers), pg::cell_in(row, column_texts))
    {
    }

    TupleTableSlot *row;
    Datum json;
    NumberedTexts values;
};

void for_each_reject(const Flow &flow, Callback<void(Reject &)> visit)
{
    pg::Sorter *rejects = nullptr;
    pg::with_latest_snapshot([&](Snapshot) {
        rejects = &read_rejects(flow, "reason, row_data, column_numbers, column_texts",
                                {TEXTOID, JSONBOID, INT4ARRAYOID, TEXTARRAYOID});
    });
    MemoryContext scratch = new_context();
    while (TupleTableSlot *row = rejects->next()) {
        per_row(scratch, [&] {
            Reject reject(row);
            visit(reject);
        });
    }
    rejects->close();
}

const char *text_of(const JsonbValue *value)
{
    if (value == nullptr || value->type == jbvNull)
        return nullptr;
    return value->type == jbvString ? pg::string_of(*value) : pg::to_text(pg::as_jsonb(*value), JSONBOID);
}

// A reject as a row of texts, with a cell for each column.
class TextRow {
public:
    explicit TextRow(Vec<Known> known) : columns(std::move(known))
    {
        for (const Known &column : columns)
            cells.push({column.meaning, column.names[0], pg::plain_type(TEXTOID), column.is_former});
        row_ = pg::make_slot(pg::make_descriptor(pg::types_of(cells)));
    }

    TupleTableSlot *load(const JsonbValue &object, Span<int32> numbers = {}, Span<const char *> texts = {}) const
    {
        pg::begin_row(row_);
        for (int i = 0; i < columns.size(); i++) {
            const int numbered = numbers.index_of(number_of(columns[i].id));
            const char *const *name =
                columns[i].names.find([&](const char *own) { return pg::member_of(&object, own); });
            const char *value = numbered < std::min(numbers.size(), texts.size()) ? texts[numbered]
                                : name != nullptr ? text_of(pg::member_of(&object, *name))
                                                  : nullptr;
            if (value != nullptr)
                pg::set_value(row_, i, CStringGetTextDatum(value));
        }
        return row_;
    }
    TupleTableSlot *load(const Reject &reject) const
    {
        return load(*pg::as_json_value(reject.json), reject.values.numbers, reject.values.texts);
    }

    Vec<Known> columns;
    Vec<Cell> cells;

private:
    TupleTableSlot *row_;
};

// A stream's reject, and a retired column in any, go by the target's names.
Vec<Known> reject_columns(const Flow &flow)
{
    Vec<Known> known = known_columns(flow);
    for (int i = 0; i < known.size(); i++) {
        Vec<const char *> names;
        names.append(known[i].names);
        if (flow.columns[i].held())
            names.push(flow.columns[i].target_name);
        known[i].names = names;
    }
    return known;
}

class OriginMatcher {
public:
    OriginMatcher(const Flow &flow, const BaseTable &base)
        : row_(known_columns(base.capture)), matcher_(row_.cells, base.subject.criteria),
          own_names_(view::origin_names(base.capture))
    {
        for (const Capture &capture : flow.captures)
            all_names_.append(view::origin_names(capture));
    }

    bool is_met_by(const Reject &reject) const
    {
        const JsonbValue *origins = pg::member_of(pg::as_json_value(reject.json), origins_key);
        bool is_met = false;
        if (origins != nullptr)
            pg::for_each_member(pg::as_jsonb(*origins), [&](const char *key, const JsonbValue &origin) {
                is_met = is_met || (is_of_table(key) && matcher_.is_met_by(row_.load(origin)));
            });
        return is_met;
    }

private:
    // track() forgets a table's former names, so one that none of the view's tables is known by may be this one's.
    bool is_of_table(const char *key) const
    {
        return view::is_origin_named(key, own_names_) || !view::is_origin_named(key, all_names_);
    }

    TextRow row_;
    Matcher matcher_;
    Vec<const char *> own_names_;
    Vec<const char *> all_names_;
};

// Sets the reason, the row and the texts. A value whose column is not known any more may be a replaced one, and goes.
void mask(Reject &reject, Span<Known> columns, const Subject &subject, TupleTableSlot *into)
{
    pg::JsonBuilder json;
    pg::for_each_member(reject.json, [&](const char *key, const JsonbValue &value) {
        const auto has_key = [&](const Known &column) { return has_name(column.names, key); };
        const Known *replaced = columns.find(
            [&](const Known &column) { return has_key(column) && subject.replacement_of(column.meaning); });
        if (replaced != nullptr)
            json.add_string(key, value.type != jbvNull || !replaced->is_former
                                     ? subject.replacement_of(replaced->meaning)->text
                                     : nullptr);
        else if (columns.find(has_key) != nullptr)
            json.add(key, value);
    });
    for (const Known &column : columns) {
        const int numbered = reject.values.numbers.index_of(number_of(column.id));
        if (const Replacement *replacement = subject.replacement_of(column.meaning);
            replacement != nullptr && numbered < reject.values.size())
            reject.values.texts[numbered] = column.is_former ? nullptr : replacement->text;
    }
    const bool has_origins = pg::member_of(pg::as_json_value(reject.json), origins_key) != nullptr;
    pg::set_value(
        into, reason,
        CStringGetTextDatum(reason_without_values(TextDatumGetCString(reject.row->tts_values[reason]), has_origins)));
    pg::set_value(into, row_data, json.finish());
    if (reject.values.is_known)
        pg::set_value(into, row_data + 1, pg::text_array(reject.values.texts));
}

} // namespace

void collect_keys_of_rejects(const Flow &flow, const Subject &subject, Identity &identity)
{
    const TextRow texts(reject_columns(flow));
    const Collector keys = key_collector(texts.cells, Vec<Identity *>{&identity});
    if (!keys.is_needed())
        return;
    const Matcher matcher(texts.cells, subject.criteria);
    for_each_reject(flow, [&](const Reject &reject) {
        if (TupleTableSlot *row = texts.load(reject); matcher.is_met_by(row))
            keys.add(row);
    });
}

SweptRejects sweep_rejects(const Flow &flow, const Subject &subject, Span<BaseTable> bases, Span<Criterion> wanted)
{
    const TextRow texts(reject_columns(flow));
    const Matcher matcher(texts.cells, subject.criteria);
    Vec<const OriginMatcher *> origins;
    for (const BaseTable &base : bases)
        origins.push(make<OriginMatcher>(flow, base));
    const Collector collector(texts.cells, wanted);

    pg::Rows rows({pg::plain_type(INT8OID), pg::plain_type(INT8OID), pg::plain_type(TEXTOID), pg::plain_type(JSONBOID),
                   pg::plain_type(TEXTARRAYOID)});
    for_each_reject(flow, [&](Reject &reject) {
        TupleTableSlot *row = texts.load(reject);
        if (!matcher.is_met_by(row) &&
            origins.find([&](const OriginMatcher *origin) { return origin->is_met_by(reject); }) == nullptr)
            return;
        collector.add(row);
        TupleTableSlot *swept = rows.begin();
        pg::share_values(reject.row, swept, reason);
        if (subject.replaces)
            mask(reject, texts.columns, subject, swept);
        rows.add();
    });

    SweptRejects result{0, rows.count() > 0};
    pg::Sql sql;
    sql << (subject.replaces ? "UPDATE cdc_scd.reject j SET reason = c3, row_data = c4, column_texts = c5 FROM r"
                             : "DELETE FROM cdc_scd.reject j USING r")
        << " WHERE j.flow_id = $1 AND j.batch_id = r.c1 AND j.ordinal = r.c2";
    if (subject.replaces)
        sql << " AND (reason, row_data, column_texts) IS DISTINCT FROM (c3, c4, c5)";
    pg::privileged([&] { result.rows = rows.feed_lookups(sql, {{INT4OID, Int32GetDatum(flow.options.id)}}); });
    return result;
}

int64 erase_error_texts(Flow &flow)
{
    if (flow.progress.last_error != nullptr) {
        flow.progress.last_error = erased_error;
        flow.progress.last_hint = nullptr;
        catalog::save(flow.progress);
    }
    int64 rows = 0;
    pg::privileged([&] {
        rows = pg::execute(
            pg::Sql() << "UPDATE cdc_scd.batch SET error = $2 WHERE flow_id = $1 AND status = 'failed' AND error <> $2",
            {{INT4OID, Int32GetDatum(flow.options.id)}, {TEXTOID, CStringGetTextDatum(erased_error)}});
    });
    return rows;
}

} // namespace cdc::erasure

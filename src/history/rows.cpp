#include "history/rows.h"

#include "model/error_context.h"
#include "pg/error.h"
#include "pg/spi.h"

namespace cdc::history {
namespace {

Vec<pg::Type> row_types(const Layout &layout, const Times &times)
{
    Vec<pg::Type> types;
    types.append({layout.types.begin(), layout.width()});
    types.append(Vec<pg::Type>{times.type(), times.type(), pg::plain_type(BOOLOID), pg::plain_type(INT8OID)});
    return types;
}

Vec<int> sort_columns(const Layout &layout)
{
    Vec<int> columns;
    columns.append(layout.keys);
    columns.push(layout.width() + row_from);
    columns.push(layout.width() + row_to);
    return columns;
}

bool is_string(Oid type)
{
    return type == BPCHAROID || pg::interchangeable(type, TEXTOID);
}

bool is_blank(Datum string)
{
    const char *value = TextDatumGetCString(string);
    return value[strspn(value, " \t\r\n")] == '\0';
}

} // namespace

Rows::Rows(const Layout &layout, const Request &request, const Times &times, Findings &findings)
    : layout_(layout), times_(times), findings_(findings), name_(pg::qualified_name(request.relation)),
      types_(row_types(layout, times)), sorter_(types_, sort_columns(layout))
{
    pg::query(plan(match_columns(layout, request), request.relation), {}, [&](TupleTableSlot *given) {
        add(given);
        return true;
    });
}

void Rows::add_step(const pg::Column &column, const char *expression, pg::Type from, int position, pg::Sql &query)
{
    const pg::Type to = types_[position];
    const bool converts = pg::needs_cast(from, to) || (to.typmod >= 0 && from.typmod != to.typmod);
    const bool parses = is_string(from.oid) && TypeCategory(to.oid) != TYPCATEGORY_STRING;
    steps_.push({column.name, position, converts ? make<pg::Cast>(from, to) : nullptr, parses});
    query << expression << ", ";
}

// The query's last column says whether the row has an empty range.
pg::Sql Rows::plan(const Columns &columns, Oid relation)
{
    const int width = layout_.width();
    pg::Sql query;
    const auto add_column = [&](const pg::Column *column, int position) {
        if (column != nullptr)
            add_step(*column, quote_identifier(column->name), column->type, position, query);
    };

    // Keys first, so that an error in another column can name them.
    query << "SELECT ";
    for (const bool keys : {true, false}) {
        for (int i = 0; i < width; i++)
            add_column(layout_.keys.contains(i) == keys ? columns.held[i] : nullptr, i);
    }
    add_column(columns.deleted, width + row_deleted);
    add_column(columns.number, width + row_number);

    if (columns.to != nullptr) {
        add_column(columns.from, width + row_from);
        add_column(columns.to, width + row_to);
        query << "false";
    } else {
        const char *range = quote_identifier(columns.from->name);
        const pg::Type bound = pg::plain_type(getBaseType(get_range_subtype(columns.from->type.oid)));
        const char *start = pg::is_date_or_time(bound.oid)
                                ? psprintf("CASE WHEN lower_inf(%s) THEN '-infinity' ELSE lower(%s) END", range, range)
                                : psprintf("lower(%s)", range);
        add_step(*columns.from, start, bound, width + row_from, query);
        add_step(*columns.from, psprintf("upper(%s)", range), bound, width + row_to, query);
        query << "isempty(" << range << ")";
    }
    return query << " FROM " << pg::Table{relation};
}

void Rows::tell_column(void *rows)
{
    const auto &self = *static_cast<Rows *>(rows);
    errcontext("column \"%s\" of %s", self.step_->column, self.name_);
}

void Rows::convert(TupleTableSlot *given, TupleTableSlot *row)
{
    step_ = steps_.begin();
    with_error_callback(tell_column, this, [&] {
        for (int i = 0; i < steps_.size(); i++) {
            step_ = &steps_[i];
            if (given->tts_isnull[i] || (step_->parses && is_blank(given->tts_values[i])))
                continue;
            const NullableDatum cell = step_->cast != nullptr ? step_->cast->convert(given->tts_values[i])
                                                              : NullableDatum{given->tts_values[i], false};
            pg::set_value(row, step_->position, cell.value, cell.isnull);
        }
    });
}

void Rows::add(TupleTableSlot *given)
{
    count_++;
    TupleTableSlot *row = sorter_.begin();
    const scd::Row values = row_of(row->tts_values, row->tts_isnull);
    at_key(layout_, values, [&] { convert(given, row); });

    Datum *parts = row->tts_values + layout_.width();
    bool *nulls = row->tts_isnull + layout_.width();
    const auto describe = [&] { return layout_.describe_key(values); };
    const bool is_empty_range = !given->tts_isnull[steps_.size()] && DatumGetBool(given->tts_values[steps_.size()]);
    if (is_empty_range || (!nulls[row_from] && times_.is_beyond_all(parts[row_from]))) {
        findings_.dropped.add(empty_period, describe);
    } else if (layout_.keys.find([&](int key) { return values.nulls[key]; }) != nullptr) {
        findings_.refused.add("no key", describe);
    } else if (layout_.is_unknown_member(values)) {
        findings_.passed_over.add("the unknown member's key", describe);
    } else if (nulls[row_from]) {
        findings_.refused.add("no start", describe);
    } else {
        nulls[row_to] = nulls[row_to] || times_.means_open(parts[row_to], parts[row_from]);
        if (std::exchange(nulls[row_deleted], false))
            parts[row_deleted] = BoolGetDatum(false);
        if (!nulls[row_number])
            greatest_number_ = std::max(DatumGetInt64(parts[row_number]), greatest_number_.value_or(0));
        sorter_.add();
    }
}

scd::Row Rows::peek()
{
    if (!head_) {
        TupleTableSlot *row = sorter_.next();
        head_ = row != nullptr ? row_of(row->tts_values, row->tts_isnull) : scd::Row{};
    }
    return *head_;
}

} // namespace cdc::history

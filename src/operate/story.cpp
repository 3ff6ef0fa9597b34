#include "operate/story.h"

#include "catalog/store.h"
#include "model/cells.h"
#include "model/flow.h"
#include "model/integrity.h"
#include "pg/error.h"
#include "pg/json.h"
#include "pg/names.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "scd/state.h"
#include "source/kinds.h"

namespace cdc::operate {
namespace {

using pg::Ident;
using pg::Operator;
using pg::Sql;

constexpr NullableDatum none{0, true};

bool can_read(Oid table, const pg::Column &column)
{
    return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
           pg_attribute_aclcheck(table, column.attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

Flow lock_history(Oid target)
{
    if (pg_attribute_aclcheck_all(target, GetUserId(), ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK)
        pg::require_select(target);
    pg::lock_existing(target, AccessShareLock);
    Flow flow = load_flow(require_flow(target));
    require_whole(flow, source::kind_of(flow.options));
    if (!flow.keeps_history())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is not of type 2, so it has no versions to compare", flow.name()),
             "Give the target of a flow with scd_type => 2.");
    return flow;
}

// The held columns that the caller sees, keys first. The server refuses the query if a key is not granted.
Vec<FlowColumn *> shown_columns(const Flow &flow)
{
    Vec<FlowColumn *> shown = flow.in_role(&FlowColumn::key_position);
    for (FlowColumn *column : flow.held_columns()) {
        const std::optional<pg::Column> stored = pg::find_column(flow.target(), column->target_name);
        if (!column->key_position && stored && can_read(flow.target(), *stored))
            shown.push(column);
    }
    return shown;
}

Vec<pg::Field> stored_fields(const Flow &flow, Span<FlowColumn *> columns)
{
    Vec<pg::Column> stored;
    for (const FlowColumn *column : columns)
        stored.push(pg::required_column(flow.target(), column->target_name));
    return pg::fields_of(stored);
}

// As in the fold, NULL in a column that the source has lost is no change. Unlike there, every column counts.
scd::Rules rules_for(Span<FlowColumn *> columns)
{
    Vec<scd::ColumnRule> each;
    for (const FlowColumn *column : columns) {
        scd::ColumnRule &rule = each.push({true, !column->live()});
        const int predecessor =
            columns.index_if([&](const FlowColumn *other) { return other->successor == column->id; });
        rule.predecessor = predecessor < columns.size() ? predecessor : -1;
    }
    scd::Rules rules;
    rules.width = columns.size();
    rules.columns = each.begin();
    return rules;
}

// A query's rows begin with the fields.
class Periods {
public:
    explicit Periods(Oid target)
        : flow(lock_history(target)), instant(pg::required_column(target, flow.options.valid_from_column).type),
          key_count(flow.in_role(&FlowColumn::key_position).size()), columns_(shown_columns(flow)),
          fields_(stored_fields(flow, columns_)), cells_(pg::types_of(fields_)), rules_(rules_for(columns_)),
          json_(fields_)
    {
    }

    Span<pg::Field> keys() const { return {fields_.begin(), key_count}; }
    int width() const { return fields_.size(); }
    // More columns can follow.
    Sql select() const { return Sql() << "SELECT " << pg::name_list(pg::names_of(fields_)); }
    // Without the versions that only mark a delete. More conditions can follow.
    const char *from_clause() const;
    // For a column of the context, which may be missing or not granted.
    const char *context(const char *column) const;
    bool have_same_key(TupleTableSlot *a, TupleTableSlot *b);
    // Either may be null.
    void compare(TupleTableSlot *before, TupleTableSlot *after, Callback<void(const Step &)> emit);

    const Flow flow;
    const pg::Type instant;
    const int key_count;

private:
    Vec<FlowColumn *> columns_;
    Vec<pg::Field> fields_;
    TypedCells cells_;
    scd::Rules rules_;
    pg::JsonShape json_;
};

const char *Periods::from_clause() const
{
    Sql sql;
    sql << " FROM " << pg::Table{flow.target()} << " WHERE " << Ident{flow.options.valid_from_column} << " IS NOT NULL";
    if (flow.options.is_deleted_column != nullptr)
        sql << " AND " << Ident{flow.options.is_deleted_column} << " IS NOT TRUE";
    return sql.text();
}

const char *Periods::context(const char *column) const
{
    const std::optional<pg::Column> stored = pg::find_column(flow.target(), column);
    return stored && stored->type.oid == JSONBOID && can_read(flow.target(), *stored) ? quote_identifier(column)
                                                                                      : "NULL::pg_catalog.jsonb";
}

bool Periods::have_same_key(TupleTableSlot *a, TupleTableSlot *b)
{
    return scd::Columns{&cells_, 0, key_count}.compare(row_of(a->tts_values, a->tts_isnull),
                                                       row_of(b->tts_values, b->tts_isnull)) == 0;
}

void Periods::compare(TupleTableSlot *before, TupleTableSlot *after, Callback<void(const Step &)> emit)
{
    const auto whole = [&](TupleTableSlot *row) {
        return row != nullptr ? NullableDatum{json_.convert(row->tts_values, row->tts_isnull), false} : none;
    };
    const NullableDatum old_row = whole(before);
    const NullableDatum new_row = whole(after);
    if (before == nullptr || after == nullptr) {
        emit({before == nullptr ? "insert" : "delete", nullptr, old_row, new_row});
        return;
    }
    for (const pg::Field &field : fields_) {
        const auto part = [&](TupleTableSlot *row, Datum json) {
            return row->tts_isnull[field.position]
                       ? none
                       : NullableDatum{pg::as_jsonb(*pg::member_of(pg::as_json_value(json), field.name)), false};
        };
        if (scd::changes(rules_, cells_, field.position, row_of(before->tts_values, before->tts_isnull),
                         row_of(after->tts_values, after->tts_isnull)))
            emit({"update", field.name, part(before, old_row.value), part(after, new_row.value)});
    }
}

// Visits each row with the one before it, and at the end the last with null. That one is null at first.
void for_each_pair(const Sql &sql, const pg::Parameters &parameters,
                   Callback<void(TupleTableSlot *, TupleTableSlot *)> visit)
{
    MemoryContext lasting = CurrentMemoryContext;
    TupleTableSlot *earlier = nullptr;
    const auto take = [&](TupleTableSlot *row) {
        visit(earlier, row);
        if (earlier == nullptr)
            in_context(lasting, [&] {
                earlier = MakeSingleTupleTableSlot(CreateTupleDescCopy(row->tts_tupleDescriptor), &TTSOpsMinimalTuple);
            });
        slot_getallattrs(ExecCopySlot(earlier, row));
        return true;
    };
    pg::as_role(GetUserId(), [&] {
        // Making JSON takes a subtransaction, which a parallel query forbids.
        pg::set_locally("max_parallel_workers_per_gather", "0");
        pg::query(sql, parameters, take);
    });
    if (earlier != nullptr)
        visit(earlier, nullptr);
}

pg::Parameters read_key(const Periods &periods, Datum key)
{
    const Span<pg::Field> keys = periods.keys();
    const char *hint = psprintf("Give a JSON object with a value for %s.", pg::name_list(pg::names_of(keys)));
    Vec<pg::Column> columns;
    pg::Parameters values;
    for (const pg::Field &field : keys) {
        columns.push({field.name, field.type});
        values.push({field.type.oid, 0, true});
    }
    pg::reading_argument("key", hint, [&] {
        pg::for_each_member(key, [&](const char *name, const JsonbValue &value) {
            const pg::Column *column = pg::named_in_any_case(columns, name, periods.flow.target());
            if (column == nullptr)
                fail(ERRCODE_UNDEFINED_COLUMN, psprintf("\"%.200s\" is no key column of %s", name, periods.flow.name()),
                     hint);
            const NullableDatum cell = pg::from_json(value, pg::plain_type(column->type.oid));
            values[static_cast<int>(column - columns.begin())] = {column->type.oid, cell.value, cell.isnull};
        });
        if (const int missing = values.index_if([](const pg::Parameter &value) { return value.null; });
            missing < values.size())
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("it has no value for column \"%s\"", keys[missing].name),
                 hint);
    });
    return values;
}

Datum read_point(const Periods &periods, const pg::Arguments &given, const char *name)
{
    const pg::Type type = periods.instant;
    const Datum point = given.converted(name, type);
    const char *start = periods.flow.progress.history_from;
    if (start != nullptr && pg::compare(point, pg::from_text(start, type), type) < 0)
        warn(psprintf("%s %s lacks the versions of %s that keep_history has removed", name,
                      pg::to_text(point, type.oid), periods.flow.name()),
             psprintf("The target is complete from %s on.", start));
    return point;
}

} // namespace

void timeline(Oid target, Datum key, Callback<void(const char *, const Step &, NullableDatum)> emit)
{
    Periods periods(target);
    const FlowOptions &options = periods.flow.options;
    Sql sql = periods.select();
    sql << ", " << Ident{options.valid_from_column} << ", " << end_of_version(periods.flow.options) << ", "
        << periods.context(options.changed_by_column) << ", " << periods.context(options.closed_by_column)
        << periods.from_clause();
    for (const pg::Field &field : periods.keys())
        sql << " AND " << Ident{field.name} << Operator{field.type.oid, BTEqualStrategyNumber} << "$"
            << field.position + 1;
    sql << " ORDER BY " << periods.width() + 1;

    enum : int { from, to, changed_by, closed_by };
    const auto cell = [&](TupleTableSlot *row, int part) { return pg::cell_in(row, periods.width() + part); };
    const auto tell = [&](TupleTableSlot *before, TupleTableSlot *after, NullableDatum at, NullableDatum cause) {
        periods.compare(before, after,
                        [&](const Step &step) { emit(pg::to_text(at.value, periods.instant.oid), step, cause); });
    };
    SortSupport order = pg::make_comparator(periods.instant);
    for_each_pair(sql, read_key(periods, key), [&](TupleTableSlot *earlier, TupleTableSlot *row) {
        const NullableDatum end = earlier != nullptr ? cell(earlier, to) : none;
        const bool has_gap =
            !end.isnull &&
            (row == nullptr || ApplySortComparator(end.value, false, cell(row, from).value, false, order) < 0);
        if (has_gap)
            tell(earlier, nullptr, end, cell(earlier, closed_by));
        if (row != nullptr)
            tell(has_gap ? nullptr : earlier, row, cell(row, from), cell(row, changed_by));
    });
}

void diff(Oid target, const pg::Arguments &points, Callback<void(Datum, const Step &)> emit)
{
    Periods periods(target);
    const Oid type = periods.instant.oid;
    const pg::Parameters parameters{{type, read_point(periods, points, "from_point")},
                                    {type, read_point(periods, points, "to_point")}};
    const auto covers = [&](const char *point) {
        return (Sql() << "(" << Ident{periods.flow.options.valid_from_column}
                      << Operator{type, BTLessEqualStrategyNumber} << point << " AND ("
                      << end_of_version(periods.flow.options) << Operator{type, BTGreaterStrategyNumber} << point
                      << ") IS NOT FALSE)")
            .text();
    };
    // A version that covers both points makes no difference. Of a key's others, the one at from_point comes first.
    Sql sql = periods.select();
    sql << ", " << covers("$2") << periods.from_clause() << " AND " << covers("$1")
        << Operator{BOOLOID, BTEqualStrategyNumber} << "(NOT " << covers("$2") << ") ORDER BY ";
    for (int i = 1; i <= periods.key_count; i++)
        sql << i << ", ";
    sql << periods.width() + 1;

    const pg::JsonShape key(periods.keys());
    const auto tell = [&](TupleTableSlot *before, TupleTableSlot *after) {
        TupleTableSlot *either = before != nullptr ? before : after;
        const Datum json = key.convert(either->tts_values, either->tts_isnull);
        periods.compare(before, after, [&](const Step &step) { emit(json, step); });
    };
    const auto is_new = [&](TupleTableSlot *row) {
        return row != nullptr && DatumGetBool(row->tts_values[periods.width()]);
    };
    for_each_pair(sql, parameters, [&](TupleTableSlot *earlier, TupleTableSlot *row) {
        const bool has_old = earlier != nullptr && !is_new(earlier);
        const bool is_update = has_old && is_new(row) && periods.have_same_key(earlier, row);
        if (has_old && !is_update)
            tell(earlier, nullptr);
        if (is_new(row))
            tell(is_update ? earlier : nullptr, row);
    });
}

} // namespace cdc::operate

#include "target/writer.h"

#include "pg/array.h"
#include "pg/conversion.h"
#include "pg/error.h"
#include "target/stored.h"
#include "target/writing.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::plain_type;
using pg::set_value;
using pg::Sql;
using pg::Table;

// Those that change with this or with less.
Vec<TargetColumn> columns_up_to(const Layout &layout, Role::Change change)
{
    Vec<TargetColumn> columns;
    for (const TargetColumn &column : layout.shape.present()) {
        if (column.role->change <= change)
            columns.push(column);
    }
    return columns;
}

Vec<pg::Type> row_types(Span<TargetColumn> columns, bool with_id)
{
    Vec<pg::Type> types = pg::types_of(columns);
    if (with_id) {
        types.push(plain_type(OIDOID));
        types.push(plain_type(TIDOID));
    }
    return types;
}

// The value for a column, from relation r. A flag's texts may stand for numbers.
const char *value_for(Oid target, const TargetColumn &column, int position)
{
    const char *value = psprintf("r.c%d", position + 1);
    if (!column.role->is(Role::Assignable) || column.type.oid != TEXTOID)
        return value;
    const Oid type = pg::required_column(target, column.name).type.oid;
    return pg::can_assign(TEXTOID, type) ? value : pg::converted_sql(value, TEXTOID, {type});
}

void set_values(TupleTableSlot *slot, int first, scd::Row row, int count)
{
    for (int i = 0; i < count; i++)
        set_value(slot, first + i, row.values[i], row.nulls[i]);
}

} // namespace

Writer::Statement::Statement(Vec<TargetColumn> set, bool finds_rows)
    : columns(std::move(set)), rows(row_types(columns, finds_rows))
{
}

Writer::Writer(const Layout &layout, catalog::BatchId &batch_id)
    : layout_(layout), options_(layout.flow.options), batch_id_(batch_id), ledger_(layout), deletes_({}, true),
      moves_(columns_up_to(layout, Role::Change::Period), true),
      updates_(columns_up_to(layout, Role::Change::Values), true), inserts_(layout.shape.present(), false),
      forgotten_({plain_type(TIDOID)}), remembered_(pg::types_of(ledger_.columns))
{
}

void Writer::fill(TupleTableSlot *slot, const Statement &statement, const scd::TargetRow &row)
{
    const int64 number = row.number.value_or(layout_.flow.progress.last_surrogate + numbered_);
    const Makings makings{row, layout_.open_end, number, batch_id_.get()};
    layout_.shape.fill(slot, statement.columns, makings);
}

void Writer::add_stored(Statement &statement, const scd::TargetRow &row)
{
    TupleTableSlot *slot = statement.rows.begin();
    fill(slot, statement, row);
    const ItemPointerData place = place_of(row.id);
    set_value(slot, statement.columns.size(), ObjectIdGetDatum(row.id.table));
    set_value(slot, statement.columns.size() + 1, PointerGetDatum(&place));
    statement.rows.add();
}

void Writer::load_directly()
{
    Assert(change_count() == 0);
    direct_ = DirectLoad::begin(options_.target, pg::names_of(inserts_.columns));
    direct_row_ = pg::make_slot(pg::make_descriptor(pg::types_of(inserts_.columns)));
}

void Writer::end_direct_load()
{
    if (direct_ != nullptr)
        std::exchange(direct_, nullptr)->finish();
}

void Writer::insert_row(const scd::TargetRow &row)
{
    TupleTableSlot *slot = direct_ != nullptr ? direct_row_ : inserts_.rows.begin();
    inserted_++;
    if (!row.number && options_.surrogate_key != nullptr &&
        layout_.flow.progress.last_surrogate + numbered_++ == PG_INT64_MAX)
        fail(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, psprintf("flow %s has run out of surrogate keys", layout_.flow.name()),
             "Its greatest one is the greatest bigint. Number the rows anew, and adopt the target again.");
    fill(slot, inserts_, row);
    if (direct_ != nullptr)
        direct_->add(slot);
    else
        inserts_.rows.add();
}

void Writer::update_row(const scd::TargetRow &row)
{
    add_stored(updates_, row);
}

void Writer::move_row(const scd::TargetRow &row)
{
    Assert(layout_.flow.keeps_history());
    add_stored(moves_, row);
}

void Writer::delete_row(scd::RowId id)
{
    scd::TargetRow row;
    row.id = id;
    add_stored(deletes_, row);
}

void Writer::remember(const scd::Memo &memo)
{
    Assert(layout_.rules.recall != scd::Recall::Nothing);
    const int width = layout_.width();
    TupleTableSlot *slot = remembered_.begin();
    if (memo.values)
        set_values(slot, 0, memo.values, width);
    for (const int key : layout_.keys) {
        if (slot->tts_isnull[key])
            set_value(slot, key, key_.values[key]);
    }
    set_values(slot, width, memo.sequence, memo.kind == scd::MemoKind::Event ? layout_.rules.sequence_count : 1);
    set_value(slot, ledger_.kind, Int16GetDatum(static_cast<int16>(memo.kind)));
    set_value(slot, ledger_.deleted, BoolGetDatum(memo.deleted));
    if (memo.omitted == nullptr || !ledger_.cleared) {
        remembered_.add();
        return;
    }
    with_scratch_memory([&, position = *ledger_.cleared] {
        Vec<int32> cleared;
        for (int i = 0; i < width; i++) {
            if (memo.values.nulls[i] && !memo.omitted[i])
                cleared.push(number_of(layout_.held[i]->id));
        }
        set_value(slot, position, pg::integer_array(cleared));
        remembered_.add();
    });
}

void Writer::remember_truncate(scd::Row sequence)
{
    TupleTableSlot *slot = remembered_.begin();
    set_values(slot, layout_.width(), sequence, layout_.rules.sequence_count);
    set_value(slot, ledger_.kind, Int16GetDatum(truncate_kind));
    remembered_.add();
}

void Writer::forget(scd::RowId id)
{
    const ItemPointerData place = place_of(id);
    set_value(forgotten_.begin(), 0, PointerGetDatum(&place));
    forgotten_.add();
}

// A statement that sets no column deletes.
int64 Writer::write_stored(Statement &statement) const
{
    const int64 expected = statement.rows.count();
    if (expected == 0)
        return 0;

    const int count = statement.columns.size();
    const bool partitioned = get_rel_relkind(options_.target) == RELKIND_PARTITIONED_TABLE;
    Sql sql;
    sql << (count == 0 ? "DELETE FROM " : "UPDATE ") << (partitioned ? "" : "ONLY ") << Table{options_.target} << " t";
    for (int i = 0; i < count; i++)
        sql << (i == 0 ? " SET " : ", ") << Ident{statement.columns[i].name} << " = "
            << value_for(options_.target, statement.columns[i], i);
    sql << (count == 0 ? " USING" : " FROM") << " r WHERE t.ctid = r.c" << count + 2;
    if (partitioned)
        sql << " AND t.tableoid = r.c" << count + 1;

    require_all_written(layout_.flow, statement.rows.feed_lookups(sql), expected);
    return expected;
}

void Writer::write_inserts()
{
    const int64 expected = inserts_.rows.count();
    if (expected == 0)
        return;
    Sql sql;
    sql << "INSERT INTO " << Table{options_.target} << " (" << pg::name_list(pg::names_of(inserts_.columns))
        << ") OVERRIDING SYSTEM VALUE SELECT ";
    for (int i = 0; i < inserts_.columns.size(); i++)
        sql << (i == 0 ? "" : ", ") << value_for(options_.target, inserts_.columns[i], i);
    sql << " FROM r";
    require_all_written(layout_.flow, inserts_.rows.feed(sql), expected);
}

void Writer::write_ledger()
{
    if (forgotten_.count() == 0 && remembered_.count() == 0)
        return;
    const char *columns = pg::name_list(pg::names_of(checked_ledger_shape(layout_).columns));
    forgotten_.feed_lookups(Sql() << "DELETE FROM ONLY " << Table{options_.ledger} << " t USING r WHERE t.ctid = r.c1");
    remembered_.feed(Sql() << "INSERT INTO " << Table{options_.ledger} << " (" << columns << ") SELECT * FROM r");
}

// Making room comes before taking it, so that a unique index on current rows holds after each statement.
void Writer::write(Counts &counts, Progress &progress)
{
    Assert(direct_ == nullptr);
    counts.deleted += write_stored(deletes_);
    counts.updated += write_stored(moves_);
    counts.updated += write_stored(updates_);
    write_inserts();
    counts.inserted += inserted_;
    progress.last_surrogate += numbered_;
    write_ledger();
}

} // namespace cdc::target

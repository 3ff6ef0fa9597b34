#include "target/writer.h"

#include "capture/trigger_setup.h"
#include "pg/array.h"
#include "pg/conversion.h"
#include "pg/error.h"
#include "target/stored.h"
#include "target/writing.h"

namespace cdc::target {
namespace {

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

Vec<pg::Column> plain_columns(Span<TargetColumn> columns)
{
    Vec<pg::Column> plain;
    for (const TargetColumn &column : columns)
        plain.push({column.name, column.type});
    return plain;
}

// A flag's texts may stand for numbers.
const char *value_for(Oid target, const TargetColumn &column, const char *value)
{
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

Writer::Edits::Edits(Oid target, Vec<TargetColumn> set)
    : columns(std::move(set)), rows({target, plain_columns(columns), capture::trigger_function()})
{
}

Writer::Writer(const Layout &layout, catalog::BatchId &batch_id)
    : layout_(layout), options_(layout.flow.options), batch_id_(batch_id), ledger_(layout),
      deletes_(options_.target, {}), moves_(options_.target, columns_up_to(layout, Role::Change::Period)),
      updates_(options_.target, columns_up_to(layout, Role::Change::Values)), columns_(layout.shape.present()),
      inserts_(pg::types_of(columns_)), forgotten_({plain_type(TIDOID)}), remembered_(pg::types_of(ledger_.columns))
{
}

void Writer::fill(TupleTableSlot *slot, Span<TargetColumn> columns, const scd::TargetRow &row)
{
    const int64 number = row.number.value_or(layout_.flow.progress.last_surrogate + numbered_);
    const Makings makings{row, layout_.open_end, number, batch_id_.get()};
    layout_.shape.fill(slot, columns, makings);
}

void Writer::add_stored(Edits &edits, const scd::TargetRow &row)
{
    fill(edits.rows.begin(), edits.columns, row);
    edits.rows.add(row.id.table, place_of(row.id));
}

void Writer::load_directly()
{
    Assert(change_count() == 0);
    direct_ = DirectLoad::begin(options_.target, pg::names_of(columns_));
    direct_row_ = pg::make_slot(pg::make_descriptor(pg::types_of(columns_)));
}

void Writer::end_direct_load()
{
    if (direct_ != nullptr)
        std::exchange(direct_, nullptr)->finish();
}

void Writer::insert_row(const scd::TargetRow &row)
{
    TupleTableSlot *slot = direct_ != nullptr ? direct_row_ : inserts_.begin();
    inserted_++;
    if (!row.number && options_.surrogate_key != nullptr &&
        layout_.flow.progress.last_surrogate + numbered_++ == PG_INT64_MAX)
        fail(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, psprintf("flow %s has run out of surrogate keys", layout_.flow.name()),
             "Its greatest one is the greatest bigint. Number the rows anew, and adopt the target again.");
    fill(slot, columns_, row);
    if (direct_ != nullptr)
        direct_->add(slot);
    else
        inserts_.add();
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

int64 Writer::write_stored(Edits &edits) const
{
    const int64 expected = edits.rows.count();
    const auto convert = [&](int column, const char *value) {
        return value_for(options_.target, edits.columns[column], value);
    };
    require_all_written(layout_.flow, edits.rows.write(convert), expected);
    return expected;
}

void Writer::write_inserts()
{
    const int64 expected = inserts_.count();
    if (expected == 0)
        return;
    Sql sql;
    sql << "INSERT INTO " << Table{options_.target} << " (" << pg::name_list(pg::names_of(columns_))
        << ") OVERRIDING SYSTEM VALUE SELECT ";
    for (int i = 0; i < columns_.size(); i++)
        sql << (i == 0 ? "" : ", ") << value_for(options_.target, columns_[i], psprintf("r.c%d", i + 1));
    sql << " FROM r";
    require_all_written(layout_.flow, inserts_.feed(sql), expected);
}

void Writer::write_ledger()
{
    if (forgotten_.count() == 0 && remembered_.count() == 0)
        return;
    const char *columns = pg::name_list(pg::names_of(checked_ledger_shape(layout_).columns));
    forgotten_.feed_by_place(Sql() << "DELETE FROM ONLY " << Table{options_.ledger}
                                   << " t USING r WHERE t.ctid = r.c1");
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

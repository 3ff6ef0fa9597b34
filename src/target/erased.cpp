#include "target/erased.h"

#include "catalog/counter.h"
#include "catalog/store.h"
#include "model/column_fit.h"
#include "model/helper_table.h"
#include "pg/array.h"
#include "pg/ddl.h"
#include "target/ledger.h"

namespace cdc::target {
namespace {

// A row has the keys, the latest sequence, and then these.
enum Part : int { old_before, rejected_through, erasure, replacements };
constexpr std::array part_names{"old_before", "rejected_through", "erasure", "replacements"};

const char *key_name(int position)
{
    return psprintf("key_%d", position + 1);
}

int position_of(const Layout &layout, Part part)
{
    return layout.keys.size() + layout.rules.sequence_count + part;
}

Vec<pg::Column> columns_for(const Layout &layout)
{
    Vec<pg::Column> columns;
    for (const int key : layout.keys)
        columns.push({key_name(columns.size()), layout.types[key]});
    for (int i = 0; i < layout.rules.sequence_count; i++)
        columns.push({ledger_sequence_name(i), layout.types[layout.width() + i]});
    columns.push({part_names[old_before], layout.instant_type()});
    columns.push({part_names[rejected_through], layout.instant_type()});
    columns.push({part_names[erasure], pg::plain_type(INT4OID)});
    columns.push({part_names[replacements], pg::plain_type(JSONBOID)});
    return columns;
}

Vec<const char *> checked_names(const Layout &layout)
{
    const Vec<pg::Column> columns = columns_for(layout);
    for (const pg::Column &column : columns)
        require_readable_as(layout.flow.options.erased, column.name, column.type);
    return pg::names_of(columns);
}

Vec<const char *> index_order(const Layout &layout)
{
    Vec<const char *> names;
    for (int i = 0; i < layout.keys.size(); i++)
        names.push(key_name(i));
    names.push(part_names[erasure]);
    return names;
}

void provide_table(Flow &flow, const Layout &layout)
{
    Oid &table = flow.options.erased;
    if (pg::exists(table))
        return;
    table = create_helper_table(flow, "erased", columns_for(layout), "the keys that late events must not bring back");
    pg::add_index(table, index_order(layout));
    identify_rows_by_all_columns(table);
    catalog::save(flow.options);
}

} // namespace

bool can_get_old_events(const Layout &layout)
{
    const SourceKind &kind = *layout.offer.kind;
    return !layout.sequence.empty() && (!kind.is(SourceKind::InOrder) || kind.is(SourceKind::Whole));
}

Vec<const char *> names_among_erased(const FlowColumn &column)
{
    Vec<const char *> names;
    if (column.key_position)
        names.push(key_name(*column.key_position));
    if (column.sequence_position)
        names.push(ledger_sequence_name(*column.sequence_position));
    if (column.sequence_position == 0)
        names.append(Vec<const char *>{part_names[old_before], part_names[rejected_through]});
    return names;
}

void rename_among_erased(const Flow &flow, Span<const char *> from, Span<const char *> to)
{
    if (!from.empty() && pg::exists(flow.options.erased))
        pg::execute(pg::Sql() << "UPDATE " << pg::Table{flow.options.erased}
                              << " SET replacements = (SELECT jsonb_object_agg(coalesce(new, key), value) FROM "
                                 "jsonb_each(replacements) LEFT JOIN unnest($1, $2) m (old, new) ON old = key) "
                                 "WHERE replacements ?| $1",
                    {{TEXTARRAYOID, pg::text_array(from)}, {TEXTARRAYOID, pg::text_array(to)}});
}

void follow_renames_among_erased(const Flow &flow)
{
    Vec<const char *> from;
    Vec<const char *> to;
    for (const FlowColumn &column : flow.columns) {
        if (column.is_renamed()) {
            from.push(column.followed_name);
            to.push(column.source_name);
        }
    }
    rename_among_erased(flow, from, to);
}

ErasedKeys::ErasedKeys(const Layout &layout, Snapshot snapshot)
    : layout_(layout),
      cursor_(layout.flow.options.erased, index_order(layout), layout.keys.size(), checked_names(layout), snapshot),
      rows_(layout, snapshot), key_(make_array<Datum>(layout.keys.size()))
{
}

void ErasedKeys::for_each_erasure(const scd::Event &event, bool is_bad, Callback<void(NullableDatum, scd::Row)> visit)
{
    for (int i = 0; i < layout_.keys.size(); i++)
        key_[i] = event.values.values[layout_.keys[i]];
    for (cursor_.seek(key_, std::nullopt, ForwardScanDirection); cursor_.next();) {
        const scd::Row row = row_of(cursor_.values(), cursor_.nulls());
        const scd::Row latest = row_of(cursor_.values(), cursor_.nulls(), layout_.keys.size());
        const NullableDatum before = cell_of(row, position_of(layout_, old_before));
        const NullableDatum rejected = cell_of(row, position_of(layout_, rejected_through));
        const NullableDatum instant = cell_of(event.sequence, 0);
        if (instant.isnull || (!latest.nulls[0] && layout_.sequence_columns().compare(event.sequence, latest) <= 0) ||
            (!before.isnull && layout_.compare_instants(instant.value, before.value) < 0) ||
            (is_bad && !rejected.isnull && layout_.compare_instants(instant.value, rejected.value) <= 0))
            visit(cell_of(row, position_of(layout_, replacements)), current_values());
    }
}

scd::Row ErasedKeys::current_values()
{
    const scd::TargetRow *last = rows_.last_of(key_);
    return last != nullptr && !last->to ? last->values : scd::Row{};
}

void ErasedKeys::close()
{
    cursor_.close();
    rows_.close();
}

NewlyErased::NewlyErased(Flow &flow, const Layout &layout)
    : flow_(flow), layout_(layout), columns_(columns_for(layout)), number_(catalog::new_object_id()),
      rows_(pg::types_of(columns_))
{
}

void NewlyErased::add(scd::Row key, const OldEvents &old, NullableDatum replaced)
{
    if (!room_)
        in_context(context_, [&] {
            provide_table(flow_, layout_);
            room_.emplace(flow_.options.erased, pg::fields_of(columns_));
        });
    TupleTableSlot *row = rows_.begin();
    int position = 0;
    for (const int column : layout_.keys)
        pg::set_value(row, position++, key.values[column]);
    for (int i = 0; old.latest && i < layout_.rules.sequence_count; i++)
        pg::set_value(row, position++, old.latest.values[i], old.latest.nulls[i]);
    pg::set_value(row, position_of(layout_, old_before), old.before.value_or(0), !old.before);
    pg::set_value(row, position_of(layout_, rejected_through), old.rejected_through.value_or(0), !old.rejected_through);
    pg::set_value(row, position_of(layout_, erasure), Int32GetDatum(number_));
    pg::set_value(row, position_of(layout_, replacements), replaced.value, replaced.isnull);
    // A key that is too wide for this index is too wide for the target.
    if (room_->misfit([&](int at) { return pg::cell_in(row, at); }) == nullptr)
        rows_.add();
}

void NewlyErased::write()
{
    if (rows_.count() > 0)
        rows_.feed(pg::Sql() << "INSERT INTO " << pg::Table{flow_.options.erased} << " ("
                             << pg::name_list(pg::names_of(columns_)) << ") SELECT * FROM r");
}

} // namespace cdc::target

#include "erasure/store.h"

#include "catalog/store.h"
#include "catalog/succession.h"
#include "pg/names.h"
#include "target/ledger.h"

namespace cdc::erasure {
namespace {

// What a flow's and a capture's records of a column have in common.
struct Kin {
    ColumnId id;
    const char *name;
    bool is_in_source;
    std::optional<ColumnId> successor;
    Names former_names;
    // It has left its name to a column that is still there, without a record of which.
    bool was_set_aside;
};

bool source_has(Span<Kin> all, const char *name)
{
    return all.find([&](const Kin &column) { return column.is_in_source && same_text(column.name, name); }) != nullptr;
}

const char *meaning_of(Span<Kin> all, const Kin &column)
{
    const Kin *heir = &column;
    // A damaged catalog may have a cycle.
    for (int i = 0; !heir->is_in_source && heir->successor && i < all.size(); i++) {
        const Kin *next = all.find([&](const Kin &other) { return other.id == heir->successor; });
        heir = next != nullptr ? next : heir;
    }
    const auto had_it = [&](const Kin &other) {
        return other.is_in_source && has_name(other.former_names, heir->name);
    };
    const Kin *renamed = heir->was_set_aside && !source_has(all, heir->name) ? all.find(had_it) : nullptr;
    return (renamed != nullptr ? renamed : heir)->name;
}

Vec<Known> describe(Span<Kin> all)
{
    Vec<Known> known;
    for (const Kin &column : all) {
        Vec<const char *> names{column.name};
        names.append(column.former_names);
        const char *meaning = meaning_of(all, column);
        known.push({column.id, meaning, names, !column.is_in_source, !source_has(all, meaning)});
    }
    return known;
}

Vec<Kin> kin_of(Span<CaptureColumn> columns)
{
    Vec<Kin> all;
    for (const CaptureColumn &column : columns) {
        const CaptureColumn *successor = catalog::successor_of(columns, column);
        all.push({column.id, column.source_name, column.in_source(),
                  successor != nullptr ? std::optional(successor->id) : std::nullopt, column.former_names,
                  column.state == ColumnState::Retired});
    }
    return all;
}

// Null if the table has no such column.
Cell *add_cell(Store &store, const Known &known, const char *name)
{
    const std::optional<pg::Column> column = pg::find_column(store.table, name);
    return column
               ? &store.cells.push({known.meaning, column->name, column->type, known.is_former, false, known.is_lost})
               : nullptr;
}

// Calls visit(column, what is known of it).
template <typename Visit>
void for_each_meaning(const Flow &flow, const Visit &visit)
{
    const Vec<Known> known = known_columns(flow);
    for (int i = 0; i < known.size(); i++)
        visit(flow.columns[i], known[i]);
}

} // namespace

Names Store::meanings() const
{
    Vec<const char *> all;
    for (const Cell &cell : cells)
        all.push(cell.meaning);
    return all;
}

bool Store::can_match(const Subject &subject) const
{
    return subject.can_be_matched_by(meanings());
}

bool Store::can_miss(const Subject &subject) const
{
    const Names held = meanings();
    return subject.criteria.find([&](const Criterion &one) { return one.is_given && !covers(held, one.columns); }) !=
           nullptr;
}

Vec<const char *> Store::unreached_by(const Subject &subject) const
{
    Vec<const char *> found;
    for (const Cell &cell : cells) {
        if (subject.replaces && (cell.is_lost || has_name(subject.lost, cell.meaning)) &&
            subject.replacement_of(cell.meaning) == nullptr)
            add_name_once(found, cell.meaning);
    }
    return found;
}

Vec<Known> known_columns(const Capture &capture)
{
    return describe(kin_of(catalog::select<CaptureColumn>("pkey", capture.id)));
}

Vec<Known> known_columns(const Flow &flow)
{
    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", flow.options.capture_id.value_or(0));
    Vec<Kin> all;
    for (const FlowColumn &column : flow.columns) {
        const CaptureColumn *same = captured.find([&](const CaptureColumn &other) { return other.id == column.id; });
        all.push({column.id, column.source_name, column.live(), column.successor,
                  same != nullptr ? same->former_names : column.former_names,
                  column.is_set_aside() || column.state == ColumnState::Retired});
    }
    return describe(all);
}

Store source_store(Oid relation, Callback<bool(const char *)> is_wanted)
{
    Store store{relation};
    for (const pg::Column &column : pg::columns_of(relation)) {
        if (is_wanted(column.name))
            store.cells.push({column.name, column.name, column.type});
    }
    return store;
}

Store change_store(const Capture &capture)
{
    Store store{capture.change_table};
    const Vec<CaptureColumn> columns = catalog::select<CaptureColumn>("pkey", capture.id);
    const Vec<Known> known = describe(kin_of(columns));
    for (int i = 0; i < columns.size(); i++)
        add_cell(store, known[i], columns[i].stored_name);
    return store;
}

Store target_store(const Flow &flow)
{
    const FlowOptions &options = flow.options;
    Store store{flow.target()};
    for_each_meaning(flow, [&](const FlowColumn &column, const Known &known) {
        if (Cell *cell = add_cell(store, known, column.target_name))
            cell->is_overwritten = column.overwrites;
        if (Cell *cell = add_cell(store, known, column.previous_name))
            cell->is_former = cell->is_previous = true;
    });
    store.condition = all_but_unknown_member(options);
    if (flow.keeps_history())
        store.may_stay = psprintf("%s IS NULL", end_of_version(options));
    return store;
}

Vec<Store *> helper_stores(const Flow &flow)
{
    Vec<Store *> stores;
    if (pg::exists(flow.options.ledger)) {
        Store &ledger = *stores.push(make<Store>(Store{flow.options.ledger}));
        for_each_meaning(flow, [&](const FlowColumn &column, const Known &known) {
            add_cell(ledger, known, target::ledger_value_name(column));
        });
        const int previous = flow.keeps_previous() ? static_cast<int>(scd::MemoKind::Previous) : target::truncate_kind;
        ledger.keeps_nulls = psprintf("kind = %d", previous);
    }
    if (pg::exists(flow.options.staging)) {
        Store &staging = *stores.push(make<Store>(Store{flow.options.staging}));
        for_each_meaning(
            flow, [&](const FlowColumn &column, const Known &known) { add_cell(staging, known, column.staging_name); });
    }
    return stores;
}

Vec<Link> links_of(const Flow &flow, const Store &target)
{
    Vec<Link> links;
    for (const Cell &cell : target.cells)
        links.push({cell.meaning, cell.name, false, cell.is_former});
    // Its readers may still have a lost column under a name that the target has given up.
    for_each_meaning(flow, [&](const FlowColumn &column, const Known &known) {
        for (const char *name : {column.source_name, pg::prefixed_name("previous_", column.source_name)}) {
            if (!column.live() && !pg::find_column(flow.target(), name))
                links.push({known.meaning, name, false, true});
        }
    });
    return links;
}

} // namespace cdc::erasure

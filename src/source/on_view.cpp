#include "source/on_view.h"

#include "capture/rewind.h"
#include "capture/track.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "model/offer_by_name.h"
#include "pg/session.h"
#include "source/filling.h"
#include "source/polled.h"

namespace cdc::source {
namespace {

view::Form form_for(const SourceKind &kind)
{
    return kind.is(SourceKind::InOrder) ? view::Form::Join : view::Form::Union;
}

void require_captured(const view::Definition &definition)
{
    for (const Oid table : definition.tables()) {
        if (const std::optional<Capture> capture = capture::find_capture(table))
            view::require_captured(definition.view, *capture, definition.columns_of(table));
    }
}

void require_able_to_track(Oid table)
{
    const char *name = pg::qualified_name(table);
    if (!pg::is_own(table))
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE, psprintf("must be owner of %s to track it, which this flow needs", name),
             psprintf("Have its owner call cdc_scd.track(%s), and grant SELECT on it and its change table.",
                      quote_literal_cstr(name)));
}

} // namespace

void link_table(Flow &flow, const SourceKind &kind, Oid table)
{
    if (!capture::find_capture(table))
        require_able_to_track(table);
    FlowCapture link;
    link.flow_id = flow.options.id;
    link.capture_id = flow.captures.push(join_capture(table, kind, flow.options)).id;
    link.joined_version = link.mended_version = capture::draw_marker();
    catalog::save(flow.links.push(link));
}

Vec<const char *> columns_read_by_view(const FlowOptions &flow, const SourceKind &kind, Oid table)
{
    Vec<const char *> names;
    if (pg::exists(flow.source))
        pg::attempt([&] { names = view::read_definition(flow.source, form_for(kind), NoLock).columns_of(table); });
    return names;
}

void with_view_settings(Action body)
{
    pg::as_role(GetUserId(), [&] {
        constexpr std::array<std::pair<const char *, const char *>, 5> fixed{{{"lc_monetary", "C"},
                                                                              {"lc_numeric", "C"},
                                                                              {"lc_time", "C"},
                                                                              {"timezone_abbreviations", "Default"},
                                                                              {"xmlbinary", "base64"}}};
        // Setting one may read a file.
        for (const auto &[name, value] : fixed) {
            if (!same_text(GetConfigOption(name, false, false), value))
                pg::set_locally(name, value);
        }
        body();
    });
}

Vec<pg::Field> view_fields(const Flow &flow, const Offer &offer)
{
    Vec<pg::Field> fields;
    for (const FlowColumn *column : flow.read_columns()) {
        const Offered &offered = *offer.find(column->id);
        fields.push({offered.name, offered.type, offered.position});
    }
    return fields;
}

Input projected_input(const Layout &layout)
{
    Input input = queried_input(layout);
    input.fault_position = input.fields.size();
    input.origin_position = input.fields.size() + 1;
    return input;
}

const view::Definition &ViewSource::definition() const
{
    if (definition_ == nullptr)
        in_context(context_,
                   [&] { definition_ = &view::read_definition(flow_.source(), form_for(kind_), AccessShareLock); });
    return *definition_;
}

Vec<view::Branch *> ViewSource::branches() const
{
    Vec<view::Branch *> copies = std::move(view::read_definition(flow_.source(), form_for(kind_), NoLock).branches);
    for (view::Branch *branch : copies)
        view::simplify(*branch);
    return copies;
}

view::Inputs ViewSource::inputs_since(Version version, Snapshot snapshot) const
{
    return {flow_.captures, leaves_, snapshot, version};
}

void ViewSource::attach(Flow &flow, Oid relation)
{
    pg::require_select(relation);
    flow.options.source = relation;
    for (const Oid table : view_tables())
        link_table(flow, kind_, table);
    start_at_horizon(flow);
}

Offer ViewSource::first_offer() const
{
    require_readable();
    view::require_rights(definition(), GetUserId());
    require_captured(definition());
    return columns();
}

Offer ViewSource::columns() const
{
    if (!pg::exists(flow_.source()) && !catalog::has_known_name(flow_.options.id))
        fail(ERRCODE_UNDEFINED_TABLE,
             psprintf("flow %s has lost its view: a table of it was untracked by force", flow_.name()),
             new_source_hint(flow_));
    if (!pg::exists(flow_.source()))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("the view of flow %s was dropped", flow_.name()),
             psprintf("%s Or create the view again.", new_source_hint(flow_)));
    return offer_by_name(kind_, flow_);
}

void ViewSource::require_able_to_read(const Offer &) const
{
    const view::Definition &now = view::read_definition(flow_.source(), form_for(kind_), NoLock);
    const Oid owner = pg::owner_of(flow_.target());
    view::require_rights(now, owner);
    require_captured(now);
    pg::as_role(owner, [&] {
        for (const Oid table : now.tables()) {
            if (const std::optional<Capture> capture = capture::find_capture(table))
                capture::require_readable(*capture);
            else
                require_able_to_track(table);
        }
    });
}

Vec<Oid> ViewSource::inputs() const
{
    Vec<Oid> relations{flow_.source()};
    for (const Capture &read : flow_.captures) {
        relations.push(read.source);
        relations.push(read.change_table);
    }
    return relations;
}

// A table of the same name may be another, and so may a column.
const char *ViewSource::digest() const
{
    if (digest_ != nullptr)
        return digest_;
    pg::Sql captured;
    for (const Oid table : definition().tables()) {
        const Capture *capture = flow_.captures.find([&](const Capture &read) { return read.source == table; });
        const Vec<const char *> names = definition().columns_of(table);
        captured << ";" << (capture != nullptr ? capture->id : 0);
        for (const CaptureColumn &column :
             catalog::select<CaptureColumn>("pkey", capture != nullptr ? capture->id : 0)) {
            if (column.state == ColumnState::Live && has_name(names, column.source_name))
                captured << "," << number_of(column.id) << " " << pg::required_column(table, column.source_name).type;
        }
    }
    // So may a column of the view: one that a flow gains has yet to be filled.
    captured << ";" << flow_.last_column_number();
    with_view_settings(
        [&] { digest_ = MemoryContextStrdup(context_, view::digest_of(definition(), captured.text())); });
    return digest_;
}

bool ViewSource::is_redefined() const
{
    return flow_.progress.loaded && !same_text(digest(), flow_.checkpoint().definition);
}

void ViewSource::note_definition(Checkpoint &reached) const
{
    reached.definition = digest();
    reached.known_columns = flow_.last_column_number();
}

void ViewSource::lock_tables()
{
    view::require_rights(definition(), GetUserId());
    require_captured(definition());
    lock_leaves();
}

// The checkpoint keeps up even with no changes. Otherwise a table that the view gains would bring its old ones as
// pending.
bool ViewSource::has_work() const
{
    return CapturedSource::has_work() || is_redefined() || capture::last_drawn() > flow_.checkpoint().applied();
}

void ViewSource::await_horizon(const Offer &offer)
{
    CapturedSource::await_horizon(offer);
    lock_tables();
}

void ViewSource::begin_batch(const Offer &offer, const Limit &limit)
{
    // Before any row is read, or a function replaced meanwhile would count as the one that made them.
    digest();
    CapturedSource::begin_batch(offer, limit);
    if (!horizon_ || !is_redefined())
        return;
    // Only at the horizon can the target be compared with the view.
    batch_size_.reset();
    // An open transaction on a new table may still commit below the checkpoint.
    if (horizon_->version < flow_.checkpoint().applied()) {
        horizon_.reset();
        warn(psprintf("flow %s is held back from its changed view by an open or prepared transaction", flow_.name()),
             "It goes on when that ends. See pg_prepared_xacts and pg_stat_activity.");
    }
}

std::optional<Pass> ViewSource::next_pass(const Offer &offer)
{
    // A feed's old events go first, so that they do not replace pending ones. A table's state is only known at the end.
    const bool is_due = horizon_ && !has_caught_up_ && is_redefined();
    std::optional<Pass> pass =
        is_due && !kind_.is(SourceKind::InOrder) ? std::nullopt : CapturedSource::next_pass(offer);
    if (pass || !is_due)
        return pass;
    has_caught_up_ = true;
    pass = begin_repair();
    if (pass)
        pass->fills = true;
    return pass;
}

Checkpoint ViewSource::read(Reading &reading)
{
    const bool is_catching_up = reading.layout.pass.fills;
    Checkpoint reached = flow_.checkpoint();
    with_view_settings([&] {
        if (is_catching_up)
            read_again(reading, reached, Occasion::NewDefinition);
        else
            read_pending(reading, reached);
    });
    const bool is_last = has_caught_up_ && is_catching_up == kind_.is(SourceKind::InOrder);
    if (is_last || !flow_.progress.loaded)
        note_definition(reached);
    return reached;
}

// The pass over a changed view fills its columns itself.
bool ViewSource::begin_fill()
{
    if (!has_caught_up_)
        lock_tables();
    return !has_caught_up_;
}

void ViewSource::fill(Reading &reading)
{
    with_view_settings([&] {
        Filling filling(reading, projected_input(reading.layout), flow_.checkpoint().applied());
        for_each_row(reading, [&](TupleTableSlot *row) { filling.add(row); });
        filling.finish();
    });
}

void ViewSource::scan_view(Reading &reading, Callback<void(TupleTableSlot *)> visit)
{
    with_view_settings([&] { for_each_row(reading, visit); });
}

Checkpoint ViewSource::repair(Reading &reading)
{
    Checkpoint reached = flow_.checkpoint();
    with_view_settings([&] { read_again(reading, reached, Occasion::Repair); });
    return reached;
}

} // namespace cdc::source

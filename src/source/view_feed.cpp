#include "source/view_feed.h"

#include "capture/rewind.h"
#include "pg/error.h"
#include "source/feed.h"
#include "source/on_view.h"
#include "source/retry.h"
#include "view/origin.h"
#include "view/projection.h"

namespace cdc::source {
namespace {

using capture::Change;

// One SELECT of the view. Its table is its only item.
class Arm {
public:
    Arm(const view::Branch &branch, Span<pg::Field> fields, const view::Inputs &inputs)
        : tables_(branch, inputs), filter_(tables_, branch.top, NIL, view::only(0), std::nullopt),
          projection_(tables_, fields)
    {
    }

    const view::Table &table() const { return tables_.table(0); }

    // For the row that the table has loaded, which `fault` makes a bad one.
    void show(const char *fault, Callback<void(TupleTableSlot *)> visit)
    {
        if (fault != nullptr)
            visit(projection_.row({fault}));
        else
            filter_.run(0, [&](const view::Fault &found) { visit(projection_.row(found)); });
    }

private:
    view::Tables tables_;
    view::Join filter_;
    view::Projection projection_;
};

class ViewFeed final : public ViewSource {
public:
    using ViewSource::ViewSource;

    std::optional<Pass> begin_repair() override;
    int64 retry(Reading &reading) override;

private:
    bool is_event(Change change) const override { return change.adds(); }
    void read_pending(Reading &reading, Checkpoint &reached) override;
    void read_again(Reading &reading, Checkpoint &reached, Occasion occasion) override;
    void for_each_row(Reading &reading, Callback<void(TupleTableSlot *)> visit) override;

    bool is_unread(const Capture &capture) const;
    void open_arms(const Reading &reading);
    void scan_rows(int capture, Version version, Snapshot snapshot,
                   Callback<void(TupleTableSlot *, int64)> visit) const;
    void add_rows(int capture, Version version, Snapshot snapshot, UnorderedEvents &events) const
    {
        scan_rows(capture, version, snapshot, [&](TupleTableSlot *row, int64 number) { events.add(row, number); });
    }
    void add_change(Change change, UnorderedEvents &events, bool is_applied = false);
    bool show_again(const Uncomputed &reject, Callback<void(TupleTableSlot *)> visit) const;

    Vec<Arm *> arms_;
    int64 arrival_ = after_first_load;
    // One of which this pass has read outdated changes.
    Oid migrated_table_ = InvalidOid;
};

// Whether the flow has yet to read the rows that the table had when it came into the view.
bool ViewFeed::is_unread(const Capture &capture) const
{
    return has_yet_to_read_rows(flow_) ||
           (is_redefined() && flow_.joined_version(capture) > flow_.checkpoint().applied());
}

void ViewFeed::open_arms(const Reading &reading)
{
    const Vec<pg::Field> fields = view_fields(flow_, reading.layout.offer);
    arms_.clear();
    for (const view::Branch *branch : branches())
        arms_.push(make<Arm>(*branch, fields, inputs_since(flow_.checkpoint().applied(), reading.snapshot)));
}

void ViewFeed::scan_rows(int capture, Version version, Snapshot snapshot,
                         Callback<void(TupleTableSlot *, int64)> visit) const
{
    const Capture &read = flow_.captures[capture];
    capture::scan_source_at(read, leaves_[capture], version, snapshot, [&](TupleTableSlot *row, int64 number) {
        for (Arm *arm : arms_) {
            if (arm->table().capture().id != read.id)
                continue;
            arm->show(arm->table().load(row), [&](TupleTableSlot *shown) { visit(shown, number); });
        }
    });
}

void ViewFeed::add_change(Change change, UnorderedEvents &events, bool is_applied)
{
    for (Arm *arm : change.adds() ? Span<Arm *>(arms_) : Span<Arm *>()) {
        const view::Table &table = arm->table();
        // A cast only guesses what a migration would have made of a value, which must not overwrite the target's.
        if (table.capture().change_table != change.change_table() || (is_applied && table.needs_cast(change)))
            continue;
        arm->show(table.load_event(change), [&](TupleTableSlot *shown) {
            events.add(shown, arrival_++);
            if (!is_applied && table.is_outdated(change))
                migrated_table_ = table.capture().source;
        });
    }
}

void ViewFeed::read_pending(Reading &reading, Checkpoint &reached)
{
    open_arms(reading);
    UnorderedEvents events(reading, projected_input(reading.layout));
    for (int i = 0; i < flow_.captures.size(); i++) {
        if (is_unread(flow_.captures[i]))
            add_rows(i, reached.applied(), reading.snapshot, events);
    }

    scan_pass(reading, reached, [&](Change change) { add_change(change, events); });
    events.fold();
    if (const Oid table = std::exchange(migrated_table_, InvalidOid); OidIsValid(table))
        warn(psprintf("flow %s read changes to %s from before a migration replaced one of its columns", flow_.name(),
                      pg::qualified_name(table)),
             "Where the new column had no value yet, the old one was cast. If the migration computed other values, "
             "send the events again whose rows it did not rewrite.");
}

void ViewFeed::for_each_row(Reading &reading, Callback<void(TupleTableSlot *)> visit)
{
    open_arms(reading);
    for (int i = 0; i < flow_.captures.size(); i++)
        scan_rows(i, flow_.checkpoint().applied(), reading.snapshot, [&](TupleTableSlot *row, int64) { visit(row); });
}

std::optional<Pass> ViewFeed::begin_repair()
{
    lock_tables();
    return Pass{};
}

bool ViewFeed::show_again(const Uncomputed &reject, Callback<void(TupleTableSlot *)> visit) const
{
    // It lacks the value that could not be converted.
    if (is_retyped_reason(reject.reason))
        return false;
    bool is_shown = false;
    for (Arm *arm : arms_) {
        const JsonbValue *row = view::origin_in(reject.row_data, arm->table().capture(), flow_.captures);
        if (row == nullptr)
            continue;
        if (!arm->table().load(*row, reject.read_at))
            return false;
        arm->show(nullptr, visit);
        is_shown = true;
    }
    return is_shown;
}

int64 ViewFeed::retry(Reading &reading)
{
    int64 staying = 0;
    with_view_settings([&] {
        open_arms(reading);
        staying = retry_rejects(reading, [&](const Uncomputed &reject, Callback<void(TupleTableSlot *)> visit) {
            return show_again(reject, visit);
        });
    });
    return staying;
}

void ViewFeed::read_again(Reading &reading, Checkpoint &reached, Occasion occasion)
{
    open_arms(reading);
    for (Arm *arm : std::exchange(arms_, {})) {
        if (!is_unread(arm->table().capture()))
            arms_.push(arm);
    }
    read_feed_by_place(
        reading, projected_input(reading.layout),
        occasion == Occasion::NewDefinition ? "reading the changed view of" : "the repair of",
        [&](UnorderedEvents &events) {
            // Taken back past a migration, rows would lack the values of the columns that it retyped.
            for (int i = 0; i < flow_.captures.size(); i++) {
                if (!is_unread(flow_.captures[i]))
                    add_rows(i, std::max(reached.applied(), flow_.captures[i].exact_from), reading.snapshot, events);
            }
        },
        [&](UnorderedEvents &events) {
            scan_changes({flow_.progress.replay_after, reached.applied()}, reading.snapshot, [&](Change change) {
                add_change(change, events, true);
                return true;
            });
        });
}

} // namespace

const Kind view_feed_kind{{"feed", SourceKind::Captured | SourceKind::View}, open_as<ViewFeed>};

} // namespace cdc::source

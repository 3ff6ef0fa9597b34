// What sources have in common that read a view through the captures of its tables.
#pragma once

#include "source/captured.h"
#include "view/definition.h"
#include "view/tables.h"

namespace cdc::source {

class ViewSource : public CapturedSource {
public:
    using CapturedSource::CapturedSource;

    void attach(Flow &flow, Oid relation) override;
    Offer first_offer() const override;
    Vec<Oid> view_tables() const override { return definition().tables(); }
    void require_able_to_read(const Offer &offer) const override;
    Vec<Oid> inputs() const override;

    void begin_batch(const Offer &offer, const Limit &limit) override;
    std::optional<Pass> next_pass(const Offer &offer) override;
    Checkpoint read(Reading &reading) final;
    bool has_reached(Version) const override { return !is_redefined(); }
    bool begin_fill() final;
    void fill(Reading &reading) final;
    Checkpoint repair(Reading &reading) final;
    void scan_view(Reading &reading, Callback<void(TupleTableSlot *)> visit) final;

protected:
    ~ViewSource() = default;

    // Why the whole view is read, after the first load.
    enum class Occasion { Repair, NewDefinition };

    // The two halves of a batch, which move `reached` on. They run under the view's fixed settings.
    virtual void read_pending(Reading &reading, Checkpoint &reached) = 0;
    virtual void read_again(Reading &reading, Checkpoint &reached, Occasion occasion) = 0;
    // The view's rows at the checkpoint, in the shape of projected_input. Under those settings too.
    virtual void for_each_row(Reading &reading, Callback<void(TupleTableSlot *)> visit) = 0;

    Offer columns() const override;
    bool has_work() const override;
    void await_horizon(const Offer &offer) override;

    // As the flow's owner: fails unless the view can be read, and locks all that it takes.
    void lock_tables();
    // Whether the target has yet to catch up with a change to the view.
    bool is_redefined() const;
    // Simplified copies, for one use.
    Vec<view::Branch *> branches() const;
    view::Inputs inputs_since(Version version, Snapshot snapshot) const;

private:
    const view::Definition &definition() const;
    const char *digest() const;
    void note_definition(Checkpoint &reached) const;

    mutable const view::Definition *definition_ = nullptr;
    mutable const char *digest_ = nullptr;
    MemoryContext context_ = CurrentMemoryContext;
    // Whether this batch has begun its pass over the whole of a changed view.
    bool has_caught_up_ = false;
};

// Has the flow read a table of its view from now on, and tracks the table if need be.
void link_table(Flow &flow, const SourceKind &kind, Oid table);
// None if the view is gone or cannot be followed.
Vec<const char *> columns_read_by_view(const FlowOptions &flow, const SourceKind &kind, Oid table);

// The settings, beside those of every flow, on which a view's expressions may depend.
void with_view_settings(Action body);
// The flow's read columns, at their positions in the view.
Vec<pg::Field> view_fields(const Flow &flow, const Offer &offer);
// The rows of a view::Projection of those.
Input projected_input(const Layout &layout);

} // namespace cdc::source

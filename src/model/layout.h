// How a flow's columns line up in its events and its target.
#pragma once

#include "model/cells.h"
#include "model/offer.h"
#include "model/shape.h"
#include "pg/plain_printer.h"

namespace cdc {

// A batch reads and writes in one pass or several, each under rules of its own.
struct Pass {
    // Where its changes end. Columns that the source lost later are still live.
    Version through = PG_INT64_MAX;
    // Its events correct the target as of now, so they never rewrite the past, whatever the kind of source.
    bool corrects = false;
    // It gives the target's rows their values in the columns that a view has gained.
    bool fills = false;
    // As a correction, it deletes no key that the source lacks.
    bool spares_keys = false;
    // It reads all of an adopted target's live rows, and fails if any row is damaged.
    bool inspects = false;
};

inline constexpr Pass correcting_pass{PG_INT64_MAX, true};

// Such as: from 1 to the open end.
const char *describe_period(Datum from, std::optional<Datum> to, pg::Type instant);

struct Layout {
    // The flow must have followed the offer.
    Layout(const Flow &flow, const Offer &offer, Pass pass = {});
    Layout(const Layout &) = delete;
    Layout &operator=(const Layout &) = delete;

    const Flow &flow;
    const Offer &offer;
    Pass pass;
    // An event has the held columns, keys among them, and then the sequence.
    Vec<FlowColumn *> held;
    // Empty if events are sequenced by the time of a commit or an extract.
    Vec<FlowColumn *> sequence;
    Vec<pg::Type> types;
    // Positions among the held columns.
    Vec<int> keys;
    Shape shape;
    mutable TypedCells cells;
    scd::Rules rules;
    std::optional<Datum> open_end;

    int width() const { return held.size(); }
    pg::Type instant_type() const { return types[width()]; }
    // One that the flow's records keep as text. Empty for null.
    std::optional<Datum> instant_from(const char *text) const;
    // For copying and comparing the parts of an event.
    scd::Columns value_columns() const { return rules.values(cells); }
    scd::Columns sequence_columns() const { return rules.sequence(cells); }
    int compare_instants(scd::Value a, scd::Value b) const { return cells.compare(width(), a, b); }
    bool reaches_open_end(scd::Value instant) const { return open_end && compare_instants(instant, *open_end) >= 0; }

    int compare_keys(scd::Row a, scd::Row b) const;
    // The other columns are NULL in the copy.
    void copy_key(scd::Row from, scd::RowCopy &to) const
    {
        to.assign_each([&](int column) { return held[column]->key_position ? from : scd::Row{}; });
    }
    // For a row that has all its keys.
    bool is_unknown_member(scd::Row values) const { return unknown_key_ && compare_keys(values, unknown_key_) == 0; }
    // Such as (id, region)=(7, EU).
    const char *describe_key(scd::Row values) const;
    // Its key, and for type 2 its period.
    const char *describe_row(const scd::TargetRow &row) const;
    // As describe_key, from an error's callback.
    const char *describe_key_in_error(scd::Row values) const;

private:
    const char *describe_key(scd::Row values, Callback<const char *(int, Datum)> print) const;

    Vec<pg::PlainPrinter> key_printers_;
    scd::Row unknown_key_;
};

} // namespace cdc

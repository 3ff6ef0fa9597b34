// Where a source's events go, and all that it may know of the target.
#pragma once

#include "model/layout.h"
#include "scd/ports.h"

namespace cdc {

// The rows that are current and not marked deleted, in order of key.
class LiveRows {
public:
    // Null after the last. A row is valid until the next call.
    virtual const scd::TargetRow *next() = 0;
    virtual void close() = 0;

protected:
    ~LiveRows() = default;
};

// A replacement may be wrapped in an object with this key. An event then keeps a value that the key's current row has.
inline constexpr const char *unless_current = "unless_current";

// The defaults are those of a target with no keys, which only appends.
class Sink {
public:
    // A hint of the keys that come next. The rows are in order of key, and have it at these positions.
    virtual void expect(Span<TupleTableSlot *> /*rows*/, Span<int> /*keys*/) {}
    // Once for each key. `key` has the held columns, and lasts until the call returns. Returns whether anything
    // changes.
    virtual bool take(scd::Row key, scd::KeyEvents &events) = 0;
    // Instead of take: as scd::Filler. Returns whether anything changes.
    virtual bool fill(scd::Row /*values*/, const bool * /*filled*/, const scd::Row * /*set_at*/) { return false; }
    // Instead of take, for type 2: as scd::Prepender. Returns whether anything changes.
    virtual bool prepend(scd::Row /*key*/, scd::KeyPeriods & /*periods*/, std::optional<scd::Value> /*lacking_at*/)
    {
        return false;
    }
    // Of the key's latest event, until the next call on the sink. Empty if it has had none.
    virtual scd::Row latest_sequence(scd::Row /*key*/) { return {}; }
    std::optional<scd::Value> latest_instant(scd::Row key)
    {
        const scd::Row latest = latest_sequence(key);
        return latest ? std::optional(latest.values[0]) : std::nullopt;
    }
    // Visits each erasure of the event's key that the event is not after, oldest first. `visit` gets a jsonb with the
    // texts that replace values, by the source's column names, or NULL if the key was removed. It also gets the
    // values of the key's current row, or an empty row.
    virtual void for_each_erasure(const scd::Event &, bool /*is_bad*/,
                                  Callback<void(NullableDatum, scd::Row)> /*visit*/)
    {
    }

    // Why the event is too wide to be taken, or null.
    virtual const char *misfit(const scd::Event &) const { return nullptr; }
    // Null if there can be none.
    virtual LiveRows *live_rows() { return nullptr; }

    // Before any key is taken. Returns false if the truncate is known already.
    virtual bool add_truncate(scd::Row /*sequence*/) { return false; }
    // Its sequence, or an empty row.
    virtual scd::Row last_truncate() const { return {}; }
    // Visits every key that a truncate at this instant may affect, some of them twice. Only the keys are set.
    virtual void for_each_key_from(scd::Value /*instant*/, Callback<void(scd::Row)> /*visit*/) {}

    bool take_one(const scd::Event &event);

protected:
    ~Sink() = default;
};

inline bool Sink::take_one(const scd::Event &event)
{
    struct One final : scd::KeyEvents {
        const scd::Event *event = nullptr;
        const scd::Event *next() override { return std::exchange(event, nullptr); }
    } one;
    one.event = &event;
    return take(event.values, one);
}

} // namespace cdc

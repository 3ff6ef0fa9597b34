// The columns by which a table tells its rows apart, and the keys that an erasure finds in them.
#pragma once

#include "erasure/matcher.h"

namespace cdc::erasure {

// Tables with the same keys share one, so that a key which is found in any of them goes in all.
class Identity {
public:
    // There may be no columns, and then no keys.
    Identity(Span<pg::Column> keys, const Subject &subject);

    Names names() const { return names_; }
    const Criterion &criterion() const { return criterion_; }
    // Whether the subject lists the keys themselves, so that no table need be searched for them.
    bool is_complete() const { return is_complete_; }
    // Whether the subject is only joined to the keys' rows, as an address is to a customer's.
    bool is_joined() const { return is_joined_; }

    // The source may still show a key that was found, and a value that it computes anew. These must stay, or a target
    // would differ from its source. `key` is as Probe::values_in gives it.
    void note_shown(const Datum *key) const;
    void note_shown(const Datum *key, const Cell &cell, NullableDatum value) const;
    bool is_shown(const Datum *key) const { return key != nullptr && shown_keys_->contains(key); }
    bool is_shown(const Datum *key, const Cell &cell, NullableDatum value) const;
    int shown_count() const { return shown_keys_->rows().size(); }

    // Once those are noted: the keys of which all versions are erased. A joined subject takes only the keys that went
    // with it, as the other versions of the rest have other rows' values.
    Criterion whole_keys() const;

private:
    Datum describe(const Datum *key, const Cell &cell, NullableDatum value) const;

    Vec<const char *> names_;
    Criterion criterion_{};
    bool is_complete_ = true;
    bool is_joined_;
    bool replaces_;
    ValueSet *shown_keys_ = nullptr;
    ValueSet *shown_;
};

// For the identities whose keys are not complete.
Collector key_collector(Span<Cell> cells, Span<Identity *> identities);
// From the rows of the store that match.
void collect_keys(const Store &store, const Subject &subject, Span<Identity *> identities);

} // namespace cdc::erasure

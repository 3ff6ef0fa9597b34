// A target during one pass: it takes events as a Sink, and then writes what they come to.
#pragma once

#include "catalog/counter.h"
#include "model/rejects.h"
#include "model/sink.h"

namespace cdc::target {

class Writing : public Sink {
public:
    // Adds to the counts, and keeps in `progress` what the target must remember.
    virtual void write(Counts &counts, Progress &progress) = 0;
    // Instead of write.
    virtual void close() {}
    // Takes the changes that put damaged rows right. Returns how many such rows there are.
    virtual int64 mend_damage() { return 0; }
    // Instead of take, for a key: as scd::Rewinder. Returns whether anything changes.
    virtual bool rewind(scd::Row /*key*/, scd::Value /*instant*/) { return false; }
    // These two take memos for the stored rows, and return whether there are any. The first is for adopted rows, and
    // the second for a target that is about to lose a sequence column.
    virtual bool seed_ledger() { return false; }
    virtual bool remember_sequences() { return false; }

    // Instead of take, for every key: as scd::Conformer. Returns how many keys change.
    virtual int64 conform_rows(Span<ColumnId> /*ceasing*/) { return 0; }

protected:
    ~Writing() = default;
};

// What a pass gives its target to work with.
struct Opening {
    const Layout &layout;
    Snapshot snapshot;
    Rejects &rejects;
    catalog::BatchId &batch_id;
    // The target was made by this statement, so it is empty and has no index yet.
    bool is_new;
};

// Fails if a trigger, a rule or another session kept a statement from writing every row.
void require_all_written(const Flow &flow, int64 written, int64 expected);

} // namespace cdc::target

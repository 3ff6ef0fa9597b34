// A dimension during one batch: takes each key's events, folds them into what is stored, and writes the difference.
#pragma once

#include "scd/fold.h"
#include "target/room.h"
#include "target/stored.h"
#include "target/writer.h"

namespace cdc::target {

class Dimension {
public:
    // Without a snapshot, the target is known to be empty, and may have no index yet.
    Dimension(const Layout &layout, Snapshot snapshot, catalog::BatchId &batch_id);

    scd::Cells &cells() { return cells_; }
    Writer &writer() { return writer_; }
    const Room &room() const { return room_; }

    // Before any key is folded. Returns false if the truncate is known already.
    bool add_truncate(scd::Row sequence);
    // Sorted. Valid until the next add_truncate.
    scd::Truncates truncates() const { return {truncates_.begin(), truncates_.size()}; }
    // Visits every key that a truncate at this instant may affect, some of them twice. Only the keys are set.
    void for_each_key_from(scd::Value instant, Callback<void(scd::Row)> visit);

    // Once for each key. `key` has the held columns, and lasts until the call returns.
    void fold(scd::Row key, scd::KeyEvents &events, FittingEvents::Reject reject);
    void write(Counts &counts, Progress &progress);
    // For a batch that turned out to have nothing to write.
    void close();

private:
    bool insert_truncate(scd::Row sequence);

    MemoryContext context_ = CurrentMemoryContext;
    const Layout &layout_;
    Snapshot snapshot_;
    TypedCells cells_;
    StoredRows stored_;
    Writer writer_;
    Room room_;
    FittingEvents *fitting_ = nullptr;
    Vec<scd::Row> truncates_;
    bool has_new_truncate_ = false;
    scd::Fold *fold_ = nullptr;
};

} // namespace cdc::target

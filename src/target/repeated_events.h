// Keeps a key's events, so that they can be read twice. It spills past work_mem.
#pragma once

#include "model/layout.h"
#include "scd/ports.h"

namespace cdc::target {

class RepeatedEvents final : public scd::RepeatableEvents {
public:
    explicit RepeatedEvents(const Layout &layout);

    // Forgets the last key's.
    void take_all(scd::KeyEvents &events);
    const scd::Event *next() override;
    void restart() override { tuplestore_rescan(store_); }
    void close() { tuplestore_end(store_); }

private:
    const Layout &layout_;
    TupleTableSlot *input_;
    TupleTableSlot *output_;
    int observed_column_;
    int yields_column_;
    Tuplestorestate *store_ = tuplestore_begin_heap(false, false, work_mem);
    MemoryContext scratch_ = new_context();
    scd::Event event_;
};

} // namespace cdc::target

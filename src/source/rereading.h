// After a reset or a change of source, all of a feed or watermark is read into a history that has most of it already.
// This decides which of a key's events count then.
#pragma once

#include "model/sink.h"

namespace cdc::source {

class Rereading final : public scd::KeyEvents {
public:
    Rereading(const Layout &layout, Sink &sink);

    scd::KeyEvents &at(scd::Row key, scd::KeyEvents &events);
    const scd::Event *next() override;
    // How many were too late.
    int64 passed_over() const { return passed_over_; }

private:
    const Layout &layout_;
    Sink &sink_;
    bool is_new_source_;
    bool is_feed_;
    std::optional<Datum> known_from_;
    std::optional<Datum> history_from_;
    scd::KeyEvents *events_ = nullptr;
    bool is_known_ = false;
    scd::RowCopy latest_;
    scd::Event event_;
    int64 passed_over_ = 0;
};

} // namespace cdc::source

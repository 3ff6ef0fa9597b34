// What sources have in common that query a relation, with no triggers on it.
#pragma once

#include "source/sieve.h"
#include "source/source.h"

namespace cdc::source {

class PolledSource : public Source {
public:
    using Source::Source;

    void attach(Flow &flow, Oid relation) override;
    Vec<Oid> inputs() const override { return {flow_.source()}; }

    void begin_batch(const Offer &offer, const Limit &limit) override;
    std::optional<Pass> next_pass(const Offer &offer) override;
    Vec<Oid> lock_before_snapshot() const override;
    bool has_reached(Version) const override { return !has_pass_; }

protected:
    ~PolledSource() = default;

    Offer columns() const override;

    Limit limit_;

private:
    bool has_pass_ = false;
};

// "SELECT … FROM source" of the read columns, to which a WHERE clause can be added.
pg::Sql source_query(const Flow &flow);
// For that query, by the order_by columns.
const char *order_clause(const Flow &flow);
// The whole query, in order of key and sequence.
pg::Sql ordered_query(const Layout &layout);
// The rows of both.
Input queried_input(const Layout &layout);

} // namespace cdc::source

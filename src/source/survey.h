// Puts a source's rows through the sieve and into a comparison.
#pragma once

#include "source/comparison.h"
#include "source/sieve.h"

namespace cdc::source {

class Survey {
public:
    Survey(Reading &reading, const Input &input, Comparison &comparison)
        : reading_(reading), sieve_(reading, input), comparison_(comparison)
    {
    }

    // A row that the flow reads for the first time, and rejects if it is bad. Returns what Comparison::add does.
    bool add_new(TupleTableSlot *row, Datum time);
    // One that earlier batches have had the chance to read, or to reject.
    void add_known(TupleTableSlot *row);
    // One that the next apply will read.
    void add_pending(TupleTableSlot *row);

    // Of the last row.
    const Sieve &sieve() const { return sieve_; }

private:
    Reading &reading_;
    Sieve sieve_;
    Comparison &comparison_;
};

} // namespace cdc::source

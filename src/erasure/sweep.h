// Erases the rows of one table that meet a subject's criteria. It runs as the table's owner.
#pragma once

#include "erasure/identity.h"
#include "erasure/tally.h"

namespace cdc::erasure {

// What becomes of a row when nothing is to replace its values.
enum class Removal {
    Delete,
    Blank, // NULL in all but the key
};

void sweep(const Store &store, const Subject &subject, const Identity &identity, Tally &tally,
           Removal removal = Removal::Delete);

// What the cell gets. In a former one of another type, that is NULL.
NullableDatum value_for(const Cell &cell, const Replacement &replacement);

} // namespace cdc::erasure

// Prints a value while an error is being reported, when a buffer may be locked and no table may be read.
#pragma once

#include "pg/server.h"

namespace cdc::pg {

class PlainPrinter {
public:
    explicit PlainPrinter(Oid type);

    // A long text is cut. What only a table could tell, such as an enum's label, is "...".
    const char *print(Datum value) const;

private:
    PGFunction output_ = nullptr;
    bool is_varlena_ = false;
};

} // namespace cdc::pg

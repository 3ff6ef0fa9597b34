// The ways to capture the changes of the table "trial.customers".
#pragma once

#include "database.h"

namespace bench {

struct CaptureMethod {
    std::string name;
    std::string extension; // a third party's, or empty
    std::string attach;
    std::string detach;
    std::string log; // what to count in order to see what it captured
    int rows_per_insert;
    int rows_per_update;
    bool same_rows; // whether the log has the shape of a change table

    void attach_to(Database &db) const;
    void drop_trial(Database &db) const;
};

std::vector<CaptureMethod> capture_methods();
// No capture, ours, and the cheapest that people write by hand for one-row transactions.
std::vector<CaptureMethod> one_row_methods();

} // namespace bench

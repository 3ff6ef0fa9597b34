// A view as a flow follows it, and the checks that it can.
#pragma once

#include "view/branch.h"
#include "view/vetting.h"

namespace cdc::view {

// What a flow's kind of source allows.
enum class Form {
    Join,  // one branch, whose tables have primary keys
    Union, // any number, of one table each
};

struct Definition {
    Oid view = InvalidOid;
    Form form = Form::Join;
    Vec<Branch *> branches;
    // Itself among them.
    Vec<Oid> views;
    Parts parts;

    // Each once.
    Vec<Oid> tables() const;
    // The names of those that it reads of a table, the primary key included.
    Vec<const char *> columns_of(Oid table) const;
};

// Fails for a view that cannot be followed. It runs no user's code, and takes no lock but this one on each view.
Definition &read_definition(Oid view, Form form, LOCKMODE mode);

// Fails unless the role may read all that the view shows, and the view shows all that is in its tables.
void require_rights(const Definition &definition, Oid role);

// Changes with whatever makes the same rows of the tables give other rows, and stays through a restore. Locks the
// tables. `more` is digested too.
const char *digest_of(const Definition &definition, const char *more);

} // namespace cdc::view

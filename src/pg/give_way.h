// Keeps a wait of ours from spreading to the application.
//
// A batch that waits for a row of its target holds a lock on its change table. A migration queues behind that, holding
// the source, and every query of the source queues behind the migration. Locks cannot all be taken beforehand, as rows
// and triggers show. A lock_timeout would undo long batches when nobody is held up. So while we wait, a timer looks for
// sessions that wait for us. If there is one, our work is rolled back, which lets it through, and then done again.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

// The body may run more than once, each time in a subtransaction and in memory that is freed afterwards.
void giving_way(Action body);
// Until the transaction ends, give way to those who wait for this relation.
void give_way_on(Oid relation);
// Locks a table that the application uses, and gives way on it. Fails if it was dropped meanwhile.
void lock_giving_way(Oid relation, LOCKMODE mode);
// The same, for reading a table that may be gone.
void lock_input(Oid relation);

} // namespace cdc::pg

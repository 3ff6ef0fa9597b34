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
// For a table that a batch reads, and keeps locked until the transaction ends. A later call in that transaction can
// give way to a migration of it only by failing.
void note_input(Oid relation);

} // namespace cdc::pg

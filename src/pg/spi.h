// Running SQL inside the server.
#pragma once

#include "pg/relation.h"
#include "pg/sql.h"

namespace cdc::pg {

struct Parameter {
    Oid type;
    Datum value;
    bool null = false;
};

using Parameters = Vec<Parameter>;

// Returns the number of rows processed.
int64 execute(const Sql &sql, const Parameters &parameters = {});

// Streams a query's rows, under the active snapshot, until `visit` returns false. What it allocates is freed per row.
void query(const Sql &sql, const Parameters &parameters, Callback<bool(TupleTableSlot *)> visit);
// The first column of the first row. Empty if that is NULL or missing.
std::optional<Datum> query_value(const Sql &sql, const Parameters &parameters = {});
// The first column of each row of a query, under a snapshot taken now and the fixed search_path.
Vec<const char *> query_texts(const Sql &sql, const Parameters &parameters);

// As it is now.
bool has_rows(Oid table);

// Plans a query without running it. That locks the relations it would read, which are returned.
Vec<Oid> lock_relations_of(const Sql &sql);

// Rows for one statement, which reads them as relation "r" with columns c1, c2, and so on. Spills past work_mem.
class Rows {
public:
    explicit Rows(const Vec<Type> &types);

    // Fill in the slot, whose columns start as NULL, then call add.
    TupleTableSlot *begin();
    void add();
    int64 count() const { return count_; }

    // Runs the statement, unless there are no rows, and frees them. Returns the number of rows processed.
    int64 feed(const Sql &sql, const Parameters &parameters = {});
    // The same for a statement that looks up rows for each of these, which must never become a scan.
    int64 feed_lookups(const Sql &sql, const Parameters &parameters = {});
    // The same for one that finds them by ctid in a single table. Its plan is kept.
    int64 feed_by_place(const Sql &sql);
    void discard();

private:
    int64 hand_over(const Parameters &parameters, double estimate, Callback<int(const SPIExecuteOptions &)> run);

    MemoryContext context_ = CurrentMemoryContext;
    ResourceOwner owner_ = CurrentResourceOwner;
    TupleTableSlot *slot_;
    Tuplestorestate *store_ = nullptr;
    int64 count_ = 0;
};

} // namespace cdc::pg

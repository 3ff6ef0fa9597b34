#include "apply_sql.h"

#include "customers.h"

namespace bench {
namespace {

// The planner cannot know the size of a batch. These hold it to index lookups, and spare it compilation.
const char by_lookup[] = R"(
    SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL max_parallel_workers_per_gather = 0;)";

std::string statement(const std::string &sql, const std::string &target, long checkpoint = 0)
{
    return fill(sql, {{"target", target},
                      {"checkpoint", std::to_string(checkpoint)},
                      {"columns", customer_columns},
                      {"values", each_value("{c}")},
                      {"s.values", each_value("s.{c}")},
                      {"t.values", each_value("t.{c}")},
                      {"excluded.values", each_value("excluded.{c}")},
                      {"lagged values", each_value("lag(s.{c}) OVER by_key")},
                      {"added", "valid_from, valid_to, is_current, _batch_id"}});
}

} // namespace

std::string plan_bare_writes(const std::string &target)
{
    return statement(by_lookup + std::string(R"(
        DROP TABLE IF EXISTS planned;
        CREATE UNLOGGED TABLE planned AS
        SELECT found.* FROM picked p, LATERAL (
            SELECT t.ctid AS old_row, s.* FROM customers s, {target} t
            WHERE s.id = p.id AND t.id = p.id AND t.is_current OFFSET 0
        ) found ORDER BY id;
        ANALYZE planned (id))"),
                     target);
}

std::string bare_writes(const std::string &target)
{
    return statement(by_lookup + std::string(R"(
        UPDATE {target} SET valid_to = now(), is_current = false WHERE ctid = ANY (ARRAY(SELECT old_row FROM planned));
        INSERT INTO {target} ({columns}, {added}) SELECT {columns}, now(), NULL, true, 1 FROM planned)"),
                     target);
}

std::string plan_keyed_writes(const std::string &source)
{
    return statement(by_lookup + std::string(R"(
        DROP TABLE IF EXISTS planned;
        CREATE UNLOGGED TABLE planned AS SELECT s.* FROM picked JOIN {target} s USING (id) ORDER BY id;
        ANALYZE planned (id))"),
                     source);
}

// It goes straight to a key's last version. A test of is_current would read them all.
std::string keyed_writes(const std::string &target)
{
    return statement(by_lookup + std::string(R"(
        UPDATE {target} SET valid_to = now(), is_current = false WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {target} WHERE id = p.id ORDER BY valid_from DESC LIMIT 1) FROM planned p));
        INSERT INTO {target} ({columns}, {added}) SELECT {columns}, now(), NULL, true, 1 FROM planned)"),
                     target);
}

// A version for each transaction that changed a key's values. All its windows share one sort.
std::string window_sql(const std::string &target, long checkpoint)
{
    return statement(by_lookup + std::string(R"(
        WITH events AS (
            SELECT {columns}, _commit_version, _ordinal, _commit_timestamp AS at, _change_type = 'delete' AS gone,
                   lead(_commit_version) OVER by_key = _commit_version AS superseded
            FROM customers_changes WHERE _commit_version > {checkpoint} AND _change_type <> 'update_preimage'
            WINDOW by_key AS (PARTITION BY id ORDER BY _commit_version, _ordinal)
        ), compared AS (
            SELECT s.*, t.old_row,
                   CASE WHEN lag(s.gone, 1, t.old_row IS NULL) OVER by_key THEN NOT s.gone
                        WHEN s.gone THEN true
                        WHEN row_number() OVER by_key = 1 THEN ({s.values}) IS DISTINCT FROM ({t.values})
                        ELSE ({s.values}) IS DISTINCT FROM ({lagged values}) END AS differs
            FROM events s LEFT JOIN LATERAL (
                SELECT ctid AS old_row, * FROM {target} WHERE id = s.id ORDER BY valid_from DESC LIMIT 1
            ) t ON t.is_current
            WHERE s.superseded IS NOT TRUE
            WINDOW by_key AS (PARTITION BY s.id ORDER BY s._commit_version, s._ordinal)
        ), versions AS (
            SELECT {columns}, at, gone, old_row, lead(at) OVER by_key AS until, row_number() OVER by_key = 1 AS first
            FROM compared WHERE differs
            WINDOW by_key AS (PARTITION BY id ORDER BY _commit_version, _ordinal)
        ), closed AS (
            UPDATE {target} t SET valid_to = v.at, is_current = false
            FROM versions v WHERE v.first AND t.ctid = v.old_row
        )
        INSERT INTO {target} ({columns}, {added})
        SELECT {columns}, at, until, until IS NULL, 1 FROM versions WHERE NOT gone)"),
                     target, checkpoint);
}

std::string upsert_sql(const std::string &target, long checkpoint)
{
    return statement(by_lookup + std::string(R"(
        WITH latest AS (
            SELECT DISTINCT ON (id) {columns}, _change_type = 'delete' AS gone
            FROM customers_changes WHERE _commit_version > {checkpoint} AND _change_type <> 'update_preimage'
            ORDER BY id, _commit_version DESC, _ordinal DESC
        ), deleted AS (
            DELETE FROM {target} WHERE id = ANY (ARRAY(SELECT id FROM latest WHERE gone))
        )
        INSERT INTO {target} AS t ({columns}, _batch_id) SELECT {columns}, 1 FROM latest WHERE NOT gone
        ON CONFLICT (id) DO UPDATE SET ({values}, _batch_id) = ({excluded.values}, excluded._batch_id)
        WHERE ({t.values}) IS DISTINCT FROM ({excluded.values}))"),
                     target, checkpoint);
}

// The steps of a dbt snapshot with the check strategy and hard deletes: stage the insertions, updates and deletes,
// each from its own join of the source with the current rows; then close and insert. Unlike dbt, it computes no
// hash per row, and closes by primary key.
std::string full_comparison(const std::string &target)
{
    return statement(R"(
        SET LOCAL jit = off;
        CREATE TEMPORARY TABLE staged ON COMMIT DROP AS
        WITH current_rows AS NOT MATERIALIZED (SELECT * FROM {target} WHERE is_current)
        SELECT 'insert' AS action, s.*, NULL::timestamptz AS old_from
        FROM customers s LEFT JOIN current_rows t USING (id)
        WHERE t.id IS NULL OR ({s.values}) IS DISTINCT FROM ({t.values})
        UNION ALL
        SELECT 'update', s.*, t.valid_from FROM customers s JOIN current_rows t USING (id)
        WHERE ({s.values}) IS DISTINCT FROM ({t.values})
        UNION ALL
        SELECT 'delete', t.id, {t.values}, t.valid_from FROM current_rows t
        WHERE NOT EXISTS (SELECT FROM customers s WHERE s.id = t.id);
        ANALYZE staged (action, id, old_from);
        UPDATE {target} t SET valid_to = now(), is_current = false FROM staged s
        WHERE s.action <> 'insert' AND t.id = s.id AND t.valid_from = s.old_from;
        INSERT INTO {target} ({columns}, {added})
        SELECT {columns}, now(), NULL, true, 1 FROM staged WHERE action = 'insert')",
                     target);
}

} // namespace bench

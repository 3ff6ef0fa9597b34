-- Type 1 and type 2 flows from a live table.
CREATE SCHEMA flow_table;
SET search_path = flow_table;
\pset null '-'

CREATE TABLE t (id int PRIMARY KEY, city text, note text);
INSERT INTO t VALUES (1, 'Oslo', 'x'), (2, 'Lima', 'x'), (3, NULL, 'x');
SELECT cdc_scd.create_flow('latest', 't'), cdc_scd.create_flow('history', 't', scd_type => 2, except_columns => 'note');
SELECT attrelid::regclass, string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
FROM pg_attribute WHERE attrelid IN ('latest'::regclass, 'history'::regclass) AND attnum > 0 GROUP BY 1 ORDER BY 1;
SELECT conrelid::regclass, pg_get_constraintdef(oid) FROM pg_constraint
WHERE conrelid IN ('latest'::regclass, 'history'::regclass) AND contype = 'p' ORDER BY 1;

-- Times are shown as the number of commits so far, and batches by their place among the flow's own.
CREATE FUNCTION commits(timestamptz) RETURNS bigint LANGUAGE sql STRICT
AS $$ SELECT count(DISTINCT _commit_version) FROM t_changes WHERE _commit_timestamp <= $1 $$;
CREATE FUNCTION nth(regclass, bigint) RETURNS bigint LANGUAGE sql
AS $$ SELECT count(*) FROM cdc_scd.batches WHERE target = $1 AND batch_id <= $2 $$;
CREATE VIEW versions AS
SELECT id, city, commits(valid_from) AS valid_from, commits(valid_to) AS valid_to, is_current,
       nth('history', _batch_id) AS batch
FROM history ORDER BY id, history.valid_from;
\set counts 'events, inserted, updated, deleted, rejected, more'
TABLE versions;

-- Each transaction gives a key at most one version. A key that returns starts anew, and a key update deletes.
UPDATE t SET city = 'Bern' WHERE id = 1;
BEGIN; UPDATE t SET city = 'never seen' WHERE id = 1; UPDATE t SET city = 'Graz' WHERE id = 1; COMMIT;
DELETE FROM t WHERE id = 2;
INSERT INTO t VALUES (2, 'Lima', 'x');
UPDATE t SET id = 4 WHERE id = 3;
SELECT :counts FROM cdc_scd.scd1_apply('latest');
SELECT :counts FROM cdc_scd.scd2_apply('history');
SELECT id, city, note, nth('latest', _batch_id) AS batch FROM latest ORDER BY id;
TABLE versions;
SELECT count(*) AS boundaries_not_at_a_commit FROM history, LATERAL (VALUES (valid_from), (valid_to)) AS b (at)
WHERE commits(at) > 0 AND at NOT IN (SELECT _commit_timestamp FROM t_changes);

-- Changes that cancel out, or are to a column that the target lacks, are read and write nothing.
BEGIN;
INSERT INTO t VALUES (5, 'brief');
DELETE FROM t WHERE id IN (1, 5);
INSERT INTO t VALUES (1, 'Graz', 'x');
COMMIT;
UPDATE t SET note = 'y' WHERE id = 2;
SELECT :counts FROM cdc_scd.apply('history');

-- With nothing to do there is no batch.
SELECT * FROM cdc_scd.apply('history');

-- Truncate-and-reload makes versions only for the rows that differ.
BEGIN; TRUNCATE t; INSERT INTO t VALUES (1, 'Graz', 'x'), (2, 'Cork', 'y'); COMMIT;
SELECT :counts FROM cdc_scd.apply('history');
TABLE versions;

-- A batch that is rolled back leaves no rows, checkpoint or audit row behind.
INSERT INTO t VALUES (6, 'Riga'), (7, 'Riga'), (8, 'Riga');
INSERT INTO t VALUES (9, 'Kobe');
UPDATE t SET city = 'Pune' WHERE id = 9;
DELETE FROM t WHERE id = 9;
BEGIN; SELECT :counts FROM cdc_scd.apply('history'); ROLLBACK;

-- So does one that fails.
ALTER TABLE history ADD CONSTRAINT not_pune CHECK (city <> 'Pune');
\set VERBOSITY terse
SELECT :counts FROM cdc_scd.apply('history');
\set VERBOSITY default
ALTER TABLE history DROP CONSTRAINT not_pune;

-- batch_size never splits a transaction, and an update is one event.
SELECT :counts FROM cdc_scd.apply('history', batch_size => 2);
SELECT :counts FROM cdc_scd.apply('history', batch_size => 2);
SELECT :counts FROM cdc_scd.apply('history', batch_size => 1);

-- The audit: one row per batch, each starting where the last one ended.
SELECT status, events, inserted, updated, deleted, rejected, error, started_at <= finished_at AS timed,
       checkpoint_from IS NOT DISTINCT FROM lag(checkpoint_to) OVER (ORDER BY batch_id) AS continues
FROM cdc_scd.batches WHERE target = 'history'::regclass ORDER BY batch_id;
SELECT target, source, scd_type, source_kind, checkpoint::bigint >= (SELECT max(_commit_version) FROM t_changes) AS caught_up,
       lag IS NOT NULL AS lags
FROM cdc_scd.flows WHERE source = 't'::regclass ORDER BY scd_type;

-- as_of includes a version's start and not its end.
SELECT valid_from AS bern_from, valid_to AS bern_to FROM history WHERE city = 'Bern' \gset
SELECT (SELECT city FROM history_as_of(:'bern_from'::timestamptz - interval '1 microsecond') WHERE id = 1) AS before,
       (SELECT city FROM history_as_of(:'bern_from') WHERE id = 1) AS at_start,
       (SELECT city FROM history_as_of(:'bern_to') WHERE id = 1) AS at_end,
       (SELECT count(*) FROM history_as_of('-infinity')) AS before_first_load,
       (SELECT count(*) FROM history_as_of('infinity')) AS current_rows;

-- It is inlined, so a join looks each key up in the index.
CREATE FUNCTION scans(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
        RETURN QUERY SELECT m[1] FROM regexp_matches(line, '(\w+ Scan .*)') m;
    END LOOP;
END $$;
INSERT INTO t SELECT n, 'Nice' FROM generate_series(100, 5000) n;
SELECT :counts FROM cdc_scd.apply('history');
CREATE TABLE orders AS SELECT 1 AS customer, now() AS placed;
ANALYZE history, orders;
SELECT scans('SELECT city FROM orders JOIN LATERAL history_as_of(placed) h ON h.id = customer');
DELETE FROM t WHERE id >= 100;

-- load_now => false: the first apply loads the table as it is then.
SELECT cdc_scd.create_flow('later', 't', scd_type => 2, columns => 'city', load_now => false);
UPDATE t SET city = 'Sion' WHERE id = 1;
SELECT count(*) FROM later;
SELECT :counts FROM cdc_scd.apply('later');
SELECT id, city, is_current FROM later ORDER BY id;

-- Rows that were put into the target before its first load: the source's value wins, and a key of their own stays.
CREATE TABLE few (id int PRIMARY KEY, city text);
INSERT INTO few VALUES (1, 'Bern'), (2, 'Chur');
SELECT cdc_scd.create_flow('seeded', 'few', load_now => false);
INSERT INTO seeded (id, city) VALUES (1, 'old'), (-1, 'unknown');
SELECT :counts FROM cdc_scd.apply('seeded');
SELECT id, city FROM seeded ORDER BY id;

-- Create, load and apply in one transaction, with a composite key that is not the primary key.
BEGIN;
CREATE TABLE lines (n serial PRIMARY KEY, tenant text NOT NULL, "OrderID" int NOT NULL, state text,
                    UNIQUE (tenant, "OrderID"));
INSERT INTO lines VALUES (DEFAULT, 'a', 1, 'new');
SELECT cdc_scd.create_flow('flow_table."Lines Now"', 'lines', keys => 'Tenant, "OrderID"', source_kind => 'TABLE',
                           apply_as_deletes => $$state = 'void'$$);
COPY lines (tenant, "OrderID", state) FROM stdin;
b	1	new
a	2	\N
\.
UPDATE lines SET state = 'void' WHERE n = 1;
SELECT :counts FROM cdc_scd.scd1_apply('"Lines Now"');
COMMIT;
SELECT n, tenant, "OrderID", state FROM "Lines Now" ORDER BY n;
SELECT :counts FROM cdc_scd.scd1_apply('"Lines Now"');

-- With sequence_by the past is never rewritten: a stale change takes effect at its commit, as does a delete.
CREATE TABLE dated (id int PRIMARY KEY, v text, at timestamptz);
INSERT INTO dated VALUES (1, 'a', '2001-01-01'), (2, 'a', '2001-01-01');
SELECT cdc_scd.create_flow('dated_history', 'dated', scd_type => 2, sequence_by => 'at');
UPDATE dated SET v = 'b', at = '2003-01-01';
UPDATE dated SET v = 'stale', at = '2002-01-01' WHERE id = 1;
DELETE FROM dated WHERE id = 2;
SELECT :counts FROM cdc_scd.apply('dated_history');
CREATE FUNCTION year(timestamptz) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN $1 IN (SELECT _commit_timestamp FROM dated_changes) THEN 'commit' ELSE to_char($1, 'YYYY') END $$;
SELECT id, v, year(valid_from) AS valid_from, year(valid_to) AS valid_to FROM dated_history h ORDER BY id, h.valid_from;

-- A source that is dropped before the first load still gives its changes.
CREATE TABLE brief (id int PRIMARY KEY);
INSERT INTO brief VALUES (1);
SELECT cdc_scd.create_flow('brief_now', 'brief', load_now => false);
INSERT INTO brief VALUES (2);
DROP TABLE brief;
SELECT events FROM cdc_scd.apply('brief_now');
SELECT id FROM brief_now;

SET client_min_messages = warning;
DROP SCHEMA flow_table CASCADE;

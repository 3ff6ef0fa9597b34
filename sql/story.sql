-- timeline, diff and version_at.
CREATE SCHEMA story;
SET search_path = story, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE TABLE f (id int, "Part" text, city text, pay numeric, tags text[], gone boolean, at int);
SELECT count(create_flow('d_' || deletes, 'f', 'id, "Part"', 2, 'feed', 'at', except_columns => 'at, gone', apply_as_deletes => 'gone',
                         deletes => deletes, open_end => CASE deletes WHEN 'mark' THEN '999' END))
FROM (VALUES ('apply'), ('mark')) f (deletes);
INSERT INTO f VALUES (1, 'a', 'Oslo', 1, NULL, NULL, 1), (1, 'a', 'Rome', 2, '{x}', NULL, 3), (1, 'a', NULL, 2.0, '{x}', NULL, 5),
                     (1, 'a', NULL, NULL, NULL, true, 7), (1, 'a', 'Oslo', 1, NULL, NULL, 9),
                     (1, 'b', 'Lima', 5, NULL, NULL, 2), (1, 'b', NULL, NULL, NULL, true, 4), (2, 'a', 'Bern', 7, NULL, NULL, 4);
SELECT count(apply(target)) FROM flows WHERE source = 'f'::regclass;

-- A gap and a marked version tell the same. Keys may be spelt in any case and order, and as strings.
SELECT * FROM timeline('d_apply', '{"id": 1, "Part": "a"}');
SELECT (SELECT array_agg(t) FROM timeline('d_apply', key) t) = (SELECT array_agg(t) FROM timeline('d_mark', key) t)
FROM (VALUES ('{"part": "a", "ID": "1"}'::jsonb), ('{"id": 1, "Part": "b"}'), ('{"id": 2, "Part": "a"}')) k (key);
SELECT count(*) FROM timeline('d_apply', '{"id": 1, "Part": "it''s"}');
SELECT * FROM timeline('d_apply', '{"id": 1}');
SELECT * FROM timeline('d_apply', '{"id": 1, "Part": "a", "city": "Oslo"}');
SELECT * FROM timeline('d_apply', '{"id": "one", "Part": "a"}');
SELECT * FROM timeline('d_apply', '7');
SELECT * FROM timeline('f', '{"id": 1}');
SELECT create_flow('latest', 'f', 'id', 1, 'feed', 'at');
SELECT * FROM diff('latest', 1, 2);

SELECT * FROM diff('d_apply', 2, 5);
SELECT * FROM diff('d_apply', '5', 2::bigint);
-- It is the net difference, and agrees with _as_of for every pair of points.
SELECT count(*) FROM diff('d_apply', 1, '9') WHERE key = '{"id": 1, "Part": "a"}';
SELECT count(*), count(*) FILTER (WHERE told IS DISTINCT FROM marked OR told_keys IS DISTINCT FROM differing)
FROM generate_series(0, 10) a, generate_series(0, 10) b,
     LATERAL (SELECT array_agg(d), count(DISTINCT key) FROM diff('d_apply', a, b) d) t (told, told_keys),
     LATERAL (SELECT array_agg(d) FROM diff('d_mark', a::text, b::text) d) m (marked),
     LATERAL (SELECT count(*) FROM d_apply_as_of(a) x FULL JOIN d_apply_as_of(b) y USING (id, "Part")
              WHERE (x.id, x.city, x.pay, x.tags) IS DISTINCT FROM (y.id, y.city, y.pay, y.tags)) o (differing);
SELECT * FROM diff('d_apply', 'soon', 2);
SELECT * FROM diff('d_apply', 1, now());
SELECT * FROM diff('d_apply', 1, NULL);

-- SELECT is enough, and shows no more than a query would.
CREATE ROLE regress_auditor;
GRANT USAGE ON SCHEMA story TO regress_auditor;
SET ROLE regress_auditor;
SELECT * FROM timeline('d_apply', '{"id": 1, "Part": "a"}');
RESET ROLE;
GRANT SELECT (id, "Part", city) ON d_apply TO regress_auditor;
SET ROLE regress_auditor;
SELECT * FROM diff('d_apply', 1, 3);
RESET ROLE;
GRANT SELECT (valid_from, valid_to) ON d_apply TO regress_auditor;
ALTER TABLE d_apply ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_a ON d_apply USING ("Part" = 'a');
SET ROLE regress_auditor;
SELECT * FROM timeline('d_apply', '{"id": 1, "Part": "a"}');
SELECT * FROM timeline('d_apply', '{"id": 1, "Part": "b"}');
SELECT * FROM diff('d_apply', 1, 3);
RESET ROLE;

-- One key is read by the index.
INSERT INTO f (id, "Part", at) SELECT i, 'a', 1 FROM generate_series(10, 5000) i;
SELECT events FROM apply('d_mark');
ANALYZE d_mark;
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS earlier FROM pg_stat_xact_user_tables WHERE relid = 'd_mark'::regclass \gset
SELECT count(*) FROM timeline('d_mark', '{"id": 77, "Part": "a"}');
SELECT seq_tup_read + idx_tup_fetch - :earlier FROM pg_stat_xact_user_tables WHERE relid = 'd_mark'::regclass;
COMMIT;
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT count(*) FROM diff('d_mark', 0, 1);
COMMIT;

-- A dropped column's NULL is no change, and the source may be gone. Times are in the caller's style and zone.
CREATE TABLE w (id int PRIMARY KEY, city text, fax text, at timestamptz NOT NULL);
INSERT INTO w VALUES (1, 'Oslo', '555', '2024-03-01 10:00');
SELECT create_flow('timed', 'w', scd_type => 2, sequence_by => 'at', except_columns => 'at');
ALTER TABLE w DROP fax;
ALTER TABLE w RENAME city TO town;
UPDATE w SET town = 'Rome', at = '2024-03-01 12:00';
SELECT events FROM apply('timed');
DROP TABLE w;
SET TimeZone = 'Europe/Oslo';
SELECT * FROM timeline('timed', '{"id": 1}');
SELECT * FROM diff('timed', '2024-03-01 12:30', date '2024-03-02');
SELECT count(*) FROM diff('timed', timestamp '2024-03-01 13:00', 'infinity');

-- version_at: a commit counts from its own instant on.
CREATE TABLE c (id int PRIMARY KEY, n int);
SELECT track('c', retention => '0');
SELECT clock_timestamp() AS start \gset
DO $$ BEGIN FOR i IN 1..40 LOOP
    INSERT INTO c VALUES (i);
    COMMIT;
    INSERT INTO f SELECT FROM generate_series(1, i % 3);
    COMMIT;
END LOOP; END $$;
SELECT count(*) FILTER (WHERE (SELECT count(*) FROM table_at(NULL::c, version_at('c', _commit_timestamp))) = id),
       count(*) FILTER (WHERE (SELECT count(*) FROM table_at(NULL::c, version_at('c', _commit_timestamp - interval '1 us'))) = id - 1)
FROM c_changes;
SELECT version_at('c', now()) = current_version('c'), (SELECT count(*) FROM table_at(NULL::c, version_at('c', :'start')));
SELECT max(_commit_timestamp) AS last FROM c_changes \gset
SELECT purge('c');
SELECT count(*) FROM table_at(NULL::c, version_at('c', :'last'));
SELECT version_at('flows', now());
\set VERBOSITY sqlstate
SELECT version_at('c', :'start');
SELECT version_at('c', now() + interval '1 day');
SELECT version_at('c', NULL);
SELECT version_at('timed', now());
SET ROLE regress_auditor;
SELECT version_at('c', now());
RESET ROLE;

SET client_min_messages = error;
DROP SCHEMA story CASCADE;
DROP ROLE regress_auditor;

-- What a flow cannot follow in a view is refused by name, and so is what its owner may not read.
CREATE SCHEMA view_refused;
SET search_path = view_refused;
SET client_min_messages = warning;
CREATE FUNCTION try(query text, kind text DEFAULT 'table') RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'CREATE VIEW v AS ' || query;
    PERFORM cdc_scd.create_flow('d', 'v', 'id', 1, kind, CASE kind WHEN 'feed' THEN 'id' END);
    RAISE 'NO ERROR';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || replace(SQLERRM, 'cannot follow the changes of view view_refused.v: ', '');
END $$;

CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz, words text, rel regclass);
CREATE TABLE keyless (id int);
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE MATERIALIZED VIEW stored AS TABLE t;
CREATE VIEW inner_view AS SELECT DISTINCT id FROM t;
CREATE FUNCTION looked_up(int) RETURNS int STABLE LANGUAGE sql AS 'SELECT n FROM view_refused.t WHERE id = $1';
CREATE FUNCTION t_as_of(int) RETURNS SETOF t STABLE LANGUAGE sql AS 'SELECT * FROM view_refused.t WHERE id = $1';
CREATE FUNCTION aged(at timestamptz, until timestamptz DEFAULT now()) RETURNS interval IMMUTABLE LANGUAGE sql AS 'SELECT $2 - $1';
CREATE TABLE narrow (id int PRIMARY KEY, secret text);
CREATE TABLE undeleted (id int PRIMARY KEY);
SELECT cdc_scd.track('narrow', except_columns => 'secret'), cdc_scd.track('undeleted', capture_deletes => false);
\pset format unaligned
\pset tuples_only on

SELECT try(query) FROM unnest(ARRAY[
    'SELECT count(*) AS id FROM t', 'SELECT id FROM t GROUP BY id', 'SELECT DISTINCT ON (n) id FROM t',
    'SELECT rank() OVER () AS id FROM t', 'SELECT id FROM t LIMIT 1', 'SELECT id FROM t OFFSET 1',
    'SELECT id FROM t FULL JOIN parted USING (id)', 'SELECT id FROM t UNION ALL TABLE parted',
    'SELECT id FROM t UNION TABLE parted', 'SELECT id FROM t EXCEPT TABLE parted',
    'SELECT id FROM t WHERE EXISTS (TABLE parted)', 'SELECT generate_series(1, n) AS id FROM t',
    'SELECT id FROM t, generate_series(1, n)', 'SELECT u.id FROM t, t_as_of(n) u', 'SELECT id FROM t, (VALUES (1), (2)) v',
    'WITH RECURSIVE r AS (SELECT id FROM t UNION ALL TABLE r) TABLE r', 'SELECT id FROM t FOR UPDATE',
    'SELECT id FROM t TABLESAMPLE SYSTEM (1)', 'TABLE ONLY parted', 'SELECT id, xmin FROM t', 'SELECT 1 AS id',
    'SELECT id FROM t WHERE at < now()', 'SELECT id, current_date FROM t', 'SELECT id, random() FROM t',
    'SELECT id, age(at) FROM t', 'SELECT id, to_tsvector(words) FROM t', 'SELECT id, concat(rel) FROM t',
    'SELECT id, current_setting(words) FROM t', 'SELECT looked_up(id) AS id FROM t', 'TABLE inner_view',
    'SELECT id, aged(at) FROM t', 'SELECT id, aged(until => at, at => at) FROM t', 'SELECT id, to_jsonb(t) FROM t',
    'TABLE keyless', 'TABLE unlogged', 'TABLE stored', 'TABLE narrow', 'TABLE undeleted',
    'SELECT t.id FROM t' || (SELECT string_agg(format(', t t%s', n), '') FROM generate_series(1, 63) n)]) AS query;
SELECT try(query, 'feed') FROM unnest(ARRAY[
    'SELECT id FROM t JOIN parted USING (id)', 'SELECT id FROM t UNION ALL SELECT 1', 'SELECT id FROM t UNION TABLE parted',
    'TABLE keyless UNION ALL TABLE undeleted UNION ALL SELECT id FROM narrow']) AS query;
SELECT source FROM cdc_scd.captures WHERE source::text NOT LIKE '%.%' ORDER BY 1;

-- A capture keeps what a view needs.
CREATE VIEW counted AS SELECT n AS id FROM t;
SELECT cdc_scd.create_flow('counts', 'counted', 'id', deletes => 'ignore');
SELECT cdc_scd.track('t', except_columns => 'n');
SELECT cdc_scd.track('t', except_columns => 'id');
SELECT cdc_scd.track('t', capture_deletes => false);
SELECT cdc_scd.untrack('t');
SELECT cdc_scd.track('t', except_columns => 'words');

-- A view opens no table to a flow.
CREATE ROLE regress_view_reader;
CREATE ROLE regress_view_maker;
GRANT ALL ON SCHEMA view_refused TO regress_view_reader, regress_view_maker;
GRANT SELECT ON counted TO regress_view_reader;
GRANT SELECT ON t TO regress_view_maker;
\set VERBOSITY terse
\set create 'SET ROLE regress_view_reader; SELECT cdc_scd.create_flow(''mine'', ''counted'', ''id''); RESET ROLE'
:create;
GRANT SELECT ON t TO regress_view_reader;
:create;
GRANT SELECT ON t_changes TO regress_view_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
:create;
ALTER ROLE regress_view_reader BYPASSRLS;
ALTER VIEW counted OWNER TO regress_view_maker;
:create;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;
:create;

-- Rights that are taken away stop the flow, and its changes wait.
INSERT INTO t (id, n) VALUES (1, 1);
REVOKE SELECT ON counted FROM regress_view_reader;
SELECT events FROM cdc_scd.apply('mine');
SELECT problem, detail FROM cdc_scd.health('mine');
GRANT SELECT ON counted TO regress_view_reader;
SELECT events FROM cdc_scd.apply('mine');

DROP SCHEMA view_refused CASCADE;
DROP ROLE regress_view_reader, regress_view_maker;

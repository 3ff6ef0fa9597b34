-- Dropping a flow destroys no waiting change, and a flow can be made again over what an earlier one left.
CREATE ROLE regress_maker;
CREATE ROLE regress_reader;
CREATE SCHEMA again AUTHORIZATION regress_maker;
GRANT ALL ON SCHEMA again TO regress_reader;
SET search_path = again, cdc_scd;
SET ROLE regress_maker;
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
CREATE VIEW tables AS SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
WHERE relnamespace = 'again'::regnamespace AND relkind = 'r';
CREATE TABLE t (id int PRIMARY KEY, v text, at int UNIQUE);
INSERT INTO t VALUES (1, 'a', 1);

-- With nothing waiting, or no target left to want it, the change table goes.
SELECT drop_flow(create_flow('d', 't'));
TRUNCATE d;
SELECT create_flow('d', 't');
UPDATE t SET v = 'b';
SELECT drop_flow('d', drop_target => true);
TABLE tables;

-- Otherwise it stays, with this transaction's changes too, each time under a free name.
SELECT create_flow('d', 't');
BEGIN;
UPDATE t SET v = 'c';
SELECT drop_flow('d');
COMMIT;
SELECT _change_type, v FROM t_changes_unapplied;

-- Also when another flow, which has had them, is the last to go.
SELECT create_flow('slow', 't'), create_flow('quick', 't');
UPDATE t SET v = 'd';
SELECT drop_flow('slow'), (apply('quick')).events;
SELECT drop_flow('quick', drop_target => true);
SELECT _change_type, v FROM t_changes_unapplied1;
DROP TABLE d, slow, t_changes_unapplied, t_changes_unapplied1;

-- The function stays the same object, so views on it last. Staged rows stay, and grants go.
SELECT create_flow('d', 't', scd_type => 2, source_kind => 'watermark', order_by => 'at', staging => true, columns => 'at');
CREATE VIEW today AS SELECT id FROM d_as_of(9);
GRANT SELECT (id) ON d_staging TO regress_reader;
SELECT drop_flow('d');
TRUNCATE d;
ALTER TABLE d ADD v text;
SELECT create_flow('d', 't', scd_type => 2, source_kind => 'watermark', order_by => 'at', staging => true);
TABLE today;
SELECT id, v FROM d_staging ORDER BY _batch_id;
SELECT has_any_column_privilege('regress_reader', 'd_staging', 'SELECT');

-- The old target may be renamed to make way.
DROP VIEW today;
SELECT drop_flow('d');
ALTER TABLE d RENAME TO d_old;
SELECT create_flow('d', 't', scd_type => 2, sequence_by => 'at', deletes => 'ignore');
SELECT id, v FROM d_as_of(9);
SELECT drop_flow('d');
ALTER TABLE d RENAME TO d_older;
SELECT create_flow('d', 't', scd_type => 2);
SELECT id, v FROM d_as_of('infinity');
SELECT oid::regprocedure FROM pg_proc WHERE proname = 'd_as_of';
DROP TABLE d, d_old, d_older, d_staging CASCADE;

-- Names that had to be shortened are found again.
SELECT repeat('s', 62) AS long_source, repeat('t', 62) AS long_target \gset
CREATE TABLE :long_source (id int PRIMARY KEY);
SELECT untrack(:'long_source'), right(track(:'long_source')::text, 12) FROM track(:'long_source');
SELECT count(drop_flow(create_flow(:'long_target', :'long_source', source_kind => 'watermark', order_by => 'id',
                                   staging => true))) FROM generate_series(1, 2);
SELECT count(*) FROM pg_class WHERE relname ~ '^t{50}.*staging' AND relkind = 'r';
SELECT untrack(:'long_source', drop_changes => true);
SELECT format('DROP TABLE %I', relname) FROM pg_class WHERE relname ~ '^[st]{50}' AND relkind = 'r' ORDER BY 1 \gexec

-- An empty change table is given the columns of today, and loses its grants.
SELECT track('t');
GRANT SELECT ON t_changes TO regress_reader WITH GRANT OPTION;
SET ROLE regress_reader;
GRANT SELECT ON t_changes TO PUBLIC;
SET ROLE regress_maker;
SELECT untrack('t');
ALTER TABLE t ALTER v TYPE varchar(9), ADD w int;
SELECT track('t', except_columns => 'at');
UPDATE t SET w = 5;
SELECT to_jsonb(c) - '{_commit_version,_commit_timestamp}'::text[] FROM t_changes c WHERE _ordinal = 2;
SELECT has_table_privilege('regress_reader', 't_changes', 'SELECT');

-- One with changes of another shape, or with a constraint, is not taken.
SELECT untrack('t');
\set VERBOSITY default
SELECT track('t');
TRUNCATE t_changes;
ALTER TABLE t_changes ADD CONSTRAINT positive CHECK (id > 0);
SELECT track('t');
\set VERBOSITY terse
ALTER TABLE t_changes DROP CONSTRAINT positive;

-- Nor is anything of another role's, or a table or function that merely has the name.
RESET ROLE;
ALTER TABLE t_changes OWNER TO regress_reader;
SELECT track('t');
SELECT drop_flow(create_flow('d', 't', scd_type => 2, source_kind => 'watermark', order_by => 'at', staging => true));
DROP TABLE d CASCADE;
CREATE TABLE d_ledger (mine int);
ALTER TABLE d_ledger OWNER TO regress_maker;
SET ROLE regress_maker;
SELECT create_flow('d', 't', source_kind => 'watermark', order_by => 'at', staging => true);
SELECT create_flow('d', 't', source_kind => 'watermark', order_by => 'at');
CREATE TABLE e (LIKE t, valid_from timestamptz, valid_to timestamptz, is_current boolean, _batch_id bigint);
CREATE FUNCTION e_as_of(point timestamptz) RETURNS SETOF e LANGUAGE sql AS 'TABLE again.e';
SELECT create_flow('e', 't', scd_type => 2, source_kind => 'snapshot');
TABLE tables;

RESET ROLE;
SET client_min_messages = error;
DROP SCHEMA again CASCADE;
DROP ROLE regress_maker, regress_reader;

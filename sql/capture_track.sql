-- track, untrack and their options.
CREATE SCHEMA capture_track;
SET search_path = capture_track;
\pset null '-'
CREATE VIEW captures AS
SELECT source, change_table, retention, capture_deletes, complete FROM cdc_scd.captures
WHERE change_table IN (SELECT oid FROM pg_class WHERE relnamespace = 'capture_track'::regnamespace);
CREATE TABLE t (id int PRIMARY KEY, "V" text, secret text);
CREATE VIEW triggers AS SELECT tgenabled, count(*) FROM pg_trigger WHERE tgrelid = 't'::regclass GROUP BY 1;

SELECT cdc_scd.track('t', columns => 'ID, "V"', change_table => 'capture_track."T log"', capture_deletes => false,
                     retention => '1 hour');
TABLE captures;
TABLE triggers;
CREATE VIEW log AS
SELECT to_jsonb(c) - '{_commit_version,_commit_timestamp,_ordinal}'::text[] AS change
FROM "T log" c ORDER BY _commit_version, _ordinal;
INSERT INTO t VALUES (1, 'a', 's'), (2, 'b', 's');
DELETE FROM t WHERE id = 1;
TRUNCATE t;
TABLE log;

-- A second call sets every option, and restores the triggers.
ALTER TABLE t DISABLE TRIGGER USER;
TABLE captures;
INSERT INTO t VALUES (3, 'unseen', 's');
SELECT cdc_scd.track('t');
TABLE captures;
TABLE triggers;
DELETE FROM t;
TABLE log;

-- untrack keeps the changes, and track carries on in the same table.
TRUNCATE "T log";
BEGIN; INSERT INTO t VALUES (4, 'just before untrack', 's'); SELECT cdc_scd.untrack('t'); COMMIT;
TABLE captures;
TABLE triggers;
INSERT INTO t VALUES (5, 'untracked', 's');
SELECT cdc_scd.track('t', change_table => '"T log"');
INSERT INTO t VALUES (6, 'resumed', 's');
TABLE log;
DROP VIEW log;
BEGIN; DELETE FROM t; SELECT cdc_scd.untrack('t', drop_changes => true); COMMIT;
SELECT to_regclass('"T log"');

-- track is transactional.
BEGIN; SELECT cdc_scd.track('t'); INSERT INTO t VALUES (7); ROLLBACK;
BEGIN; SAVEPOINT s; SELECT cdc_scd.track('t'); INSERT INTO t VALUES (8); ROLLBACK TO s; INSERT INTO t VALUES (9); COMMIT;
SELECT to_regclass('t_changes');
BEGIN; INSERT INTO t VALUES (10); SELECT cdc_scd.track('t'); INSERT INTO t VALUES (11); COMMIT;
SELECT id FROM t_changes;

-- An option that returns to its default is warned of, where that copies a secret or loses something.
CREATE TABLE login (id int PRIMARY KEY, "Hash" text, token text);
INSERT INTO login VALUES (1, 'h', 't');
SELECT cdc_scd.track('login', except_columns => '"Hash", token', retention => '90 days', context => true);
SELECT cdc_scd.track('login', except_columns => '"Hash", token', retention => '30 days', context => true);
SELECT cdc_scd.track('login', except_columns => '"Hash"', retention => '30 days', context => true);
SELECT cdc_scd.create_flow('logins', 'login');
SELECT cdc_scd.track('login');
SELECT cdc_scd.track('login');
-- The way back that the hint gives, once a flow has got the column.
SELECT (cdc_scd.apply('logins')).updated;
SELECT cdc_scd.alter_flow('logins', except_columns => '"Hash"');
SELECT cdc_scd.track('login', except_columns => '"Hash"');
ALTER TABLE login_changes DROP COLUMN "Hash";
ALTER TABLE logins DROP COLUMN "Hash";
UPDATE login SET "Hash" = 'h2', token = 't2';
SELECT (cdc_scd.apply('logins')).updated;
SELECT count(*) FILTER (WHERE to_jsonb(c) ? 'Hash') AS with_hash FROM login_changes c;
SELECT to_jsonb(l) - '{_batch_id,_updated_at}'::text[] AS target FROM logins l;
SELECT cdc_scd.drop_flow('logins', drop_target => true), cdc_scd.untrack('login', drop_changes => true);
-- A list of columns that gives way to a list of exceptions.
SELECT cdc_scd.track('login', columns => 'id');
SELECT cdc_scd.track('login', except_columns => 'token');
SELECT cdc_scd.untrack('login', drop_changes => true);
DROP TABLE login;

-- A table may be dropped by the transaction that wrote to it.
BEGIN;
CREATE TABLE brief (id int);
SELECT cdc_scd.track('brief');
INSERT INTO brief VALUES (1);
DROP TABLE brief;
COMMIT;
TABLE captures;

-- A capture that only flows caused goes with the last of them. One that was asked for stays.
CREATE TABLE u (id int PRIMARY KEY);
SELECT cdc_scd.create_flow('u1', 'u'), cdc_scd.create_flow('u2', 'u', scd_type => 2), cdc_scd.create_flow('t1', 't');
SELECT cdc_scd.drop_flow('u1'), cdc_scd.drop_flow('t1', drop_target => true);
TABLE captures;
SELECT cdc_scd.drop_flow('u2', drop_target => true);
TABLE captures;
SELECT relname FROM pg_class WHERE relnamespace = 'capture_track'::regnamespace AND relkind = 'r' ORDER BY 1;
SELECT count(*) AS triggers_left FROM pg_trigger WHERE tgrelid = 'u'::regclass;

SET client_min_messages = warning;
DROP SCHEMA capture_track CASCADE;

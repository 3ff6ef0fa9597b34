-- health(): each problem, who sees it, and that it goes away. Roles of its own keep other tests' flows out.
CREATE ROLE regress_app;
CREATE ROLE regress_analyst;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
CREATE SCHEMA health AUTHORIZATION regress_app;
GRANT ALL ON SCHEMA health TO regress_analyst, regress_monitor;
SET search_path = health, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
SET client_min_messages = error;
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
SET ROLE regress_app;
CREATE VIEW troubles AS
SELECT relation, problem, regexp_replace(detail, 'Batch \d+', 'Batch N') AS detail, hint FROM health()
WHERE relation IN (SELECT oid FROM pg_class WHERE relnamespace = 'health'::regnamespace) ORDER BY relation::text, problem;
GRANT SELECT ON troubles TO PUBLIC;

CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a');
SELECT create_flow('history', 't', scd_type => 2);
TABLE troubles;

-- behind, failing
ALTER TABLE history ADD CONSTRAINT known CHECK (v <> 'secret');
UPDATE t SET v = 'secret';
TABLE troubles;
SELECT relation, problem, hint FROM health(max_lag => '0');
CALL run();
TABLE troubles;
SET ROLE regress_monitor;
TABLE troubles;
SET ROLE regress_analyst;
TABLE troubles;
SELECT * FROM health('history');
SET ROLE regress_app;
ALTER TABLE history DROP CONSTRAINT known;
CALL run();
SELECT * FROM health(max_lag => '0');

-- trigger: told by the flow, or by the capture where no flow of the caller's tells it
CREATE TABLE unread (id int);
SELECT track('unread');
ALTER TABLE unread DISABLE TRIGGER USER;
ALTER TABLE t ENABLE TRIGGER USER;
SELECT relation, problem, hint FROM troubles;
SELECT relation, problem FROM health('t');
SELECT track('unread'), (repair('history')).events;
TABLE troubles;

-- stopped, before any run has failed
ALTER TABLE t DROP CONSTRAINT t_pkey;
TABLE troubles;
ALTER TABLE t RENAME id TO number;
ALTER TABLE t ADD PRIMARY KEY (number);
TABLE troubles;
CREATE TABLE t_child () INHERITS (t);
TABLE troubles;
DROP TABLE t_child;
SELECT events FROM repair('history');
CREATE TABLE history_child () INHERITS (history);
TABLE troubles;
SELECT apply('history');
SELECT problem FROM verify('history');
DROP TABLE history_child;
TABLE troubles;

-- Children that no event trigger saw, as TimescaleDB makes them
RESET ROLE;
ALTER EVENT TRIGGER cdc_scd_after_ddl DISABLE;
CREATE TABLE chunk () INHERITS (t);
CREATE TABLE unread_chunk () INHERITS (unread);
ALTER EVENT TRIGGER cdc_scd_after_ddl ENABLE ALWAYS;
SET ROLE regress_app;
SELECT relation, problem, detail FROM troubles;
SELECT apply('history');
SELECT problem, detail FROM verify('history');
SELECT net_changes(NULL::unread_changes);
RESET ROLE;
DROP TABLE chunk, unread_chunk;
SET ROLE regress_app;

-- future, for each kind; rejects
CREATE TABLE dated (id int PRIMARY KEY, at date);
INSERT INTO dated VALUES (1, current_date + 1);
SELECT count(create_flow('by_' || kind, 'dated', source_kind => kind, sequence_by => 'at'))
FROM unnest('{table,feed,watermark,snapshot}'::text[]) kind;
TABLE troubles;
INSERT INTO dated VALUES (2, '2999-01-01'), (3, NULL);
CALL run();
SELECT relation, problem, detail FROM troubles;
SET ROLE regress_monitor;
SELECT problem, detail FROM troubles WHERE relation = 'by_feed'::regclass;
RESET ROLE;
UPDATE cdc_scd.batch SET finished_at = finished_at - interval '25 hours' WHERE rejected > 0;
SET ROLE regress_app;
SELECT DISTINCT problem FROM troubles;
DROP TABLE by_feed_ledger;
SELECT problem, detail FROM troubles WHERE relation = 'by_feed'::regclass;
DROP TABLE by_table, by_feed, by_watermark, by_snapshot;
SELECT create_flow('extracts', 'dated', source_kind => 'snapshot', snapshot_at => '2999-01-01');
SELECT relation, problem, detail FROM troubles;
DROP TABLE extracts;

-- source replaced, source gone
SELECT create_flow('polled', 't', source_kind => 'snapshot');
ALTER TABLE t RENAME TO t_old;
ALTER TABLE unread RENAME TO unread_old;
TABLE troubles;
CREATE TABLE t (LIKE t_old INCLUDING ALL);
CREATE TABLE unread (id int);
SELECT relation, problem, detail FROM troubles;
SELECT problem FROM verify('history');
-- Flows that are made now are meant as they are.
SELECT create_flow('of_old', 't_old'), create_flow('of_new', 't'), track('unread_old');
SELECT relation, problem FROM troubles;
DROP TABLE of_old, of_new, t_old;
TABLE troubles;
SELECT problem FROM verify('history') UNION ALL SELECT problem FROM verify('polled');
SELECT drop_flow('history', true), drop_flow('polled', true);

-- A flow from an earlier release has no names on record, and schemas are swapped too.
RESET ROLE;
CREATE SCHEMA health_blue AUTHORIZATION regress_app CREATE TABLE s (id int PRIMARY KEY);
CREATE SCHEMA health_green AUTHORIZATION regress_app CREATE TABLE s (id int PRIMARY KEY);
SELECT create_flow('of_blue', 'health_blue.s'), create_flow('of_t', 't');
DELETE FROM cdc_scd.source_name;
ALTER SCHEMA health_blue RENAME TO health_old;
ALTER SCHEMA health_green RENAME TO health_blue;
ALTER TABLE t SET SCHEMA health_old;
CREATE VIEW t AS SELECT 1;
SELECT relation, problem, detail FROM troubles;
DROP TABLE of_blue, of_t;
DROP SCHEMA health_old, health_blue CASCADE;

-- pinned, and letting go
SET ROLE regress_app;
CREATE TABLE shared (id int PRIMARY KEY);
SELECT track('shared', retention => '1 day');
GRANT SELECT ON shared, shared_changes TO regress_analyst;
SET ROLE regress_analyst;
SELECT create_flow('theirs', 'shared');
SET ROLE regress_app;
INSERT INTO shared VALUES (1);
TABLE troubles;
SELECT track('shared', retention => '0');
TABLE troubles;
BEGIN;
ALTER TABLE shared DISABLE TRIGGER USER;
SET LOCAL ROLE regress_analyst;
SELECT hint FROM troubles;
SET LOCAL ROLE regress_app;
SET LOCAL client_min_messages = warning;
SELECT track('shared');
ROLLBACK;
SELECT untrack('shared');
BEGIN;
INSERT INTO shared VALUES (2);
SELECT untrack('shared', force => true);
INSERT INTO shared VALUES (3);
COMMIT;
TABLE troubles;
SELECT track('shared');
SET ROLE regress_analyst;
SELECT relation, problem, detail FROM troubles;
SELECT inserted FROM apply('theirs');
SELECT drop_flow('theirs', true);
SET ROLE regress_app;
SELECT create_flow('mine', 'shared');
SELECT untrack('shared', drop_changes => true, force => true);
SELECT relation, problem FROM troubles;

-- Bad arguments
SELECT health('troubles');
SELECT health(max_lag => '-1 hour');

RESET ROLE;
DROP SCHEMA health CASCADE;
DROP ROLE regress_app, regress_analyst, regress_monitor;

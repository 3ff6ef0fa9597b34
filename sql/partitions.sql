-- Partitioned sources: writes, TRUNCATE, ATTACH, DETACH and DROP, at any depth.
CREATE SCHEMA partitions;
SET search_path = partitions;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

CREATE TABLE src (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE p0 PARTITION OF src FOR VALUES FROM (0) TO (10);
INSERT INTO src VALUES (1, 'loaded');
SELECT cdc_scd.create_flow('history', 'src', scd_type => 2);

-- The changes since the last call. It applies them, and adds what verify finds.
CREATE FUNCTION news() RETURNS SETOF text AS $$
DECLARE
    applied bigint := (SELECT checkpoint FROM cdc_scd.flows WHERE target = 'history'::regclass);
BEGIN
    PERFORM cdc_scd.apply('history');
    RETURN QUERY SELECT concat_ws(' ', _change_type, id, v) FROM src_changes WHERE _commit_version > applied
                 ORDER BY _commit_version, _ordinal;
    RETURN QUERY SELECT concat_ws(' ', 'verify:', problem, key) FROM cdc_scd.verify('history');
END $$ LANGUAGE plpgsql;

-- Partitions made later, nested, and written to directly.
CREATE TABLE p1 PARTITION OF src FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (id);
CREATE TABLE p1a PARTITION OF p1 FOR VALUES FROM (10) TO (15);
CREATE TABLE p1b PARTITION OF p1 DEFAULT;
INSERT INTO src VALUES (11, 'root');
INSERT INTO p1 VALUES (16, 'middle');
COPY p1a FROM stdin;
12	leaf
\.
SELECT news();

-- ATTACH of a tree whose levels order their columns differently.
CREATE TABLE p2 (v text, id int NOT NULL) PARTITION BY RANGE (id);
CREATE TABLE p2a (scrap int, id int NOT NULL, v text);
ALTER TABLE p2a DROP scrap;
CREATE TABLE p2b PARTITION OF p2 FOR VALUES FROM (25) TO (30);
ALTER TABLE p2 ATTACH PARTITION p2a FOR VALUES FROM (20) TO (25);
INSERT INTO p2 VALUES ('attached', 21), ('attached', 26);
ALTER TABLE src ATTACH PARTITION p2 FOR VALUES FROM (20) TO (30);
UPDATE p2b SET v = 'reordered';
SELECT news();

-- Row movement.
UPDATE src SET id = 27 WHERE id = 12;
SELECT news();

-- A migration reaches every partition.
ALTER TABLE src ADD twice int GENERATED ALWAYS AS (id * 2) STORED;
SELECT count(*) FROM news();
SELECT id, twice FROM history WHERE is_current ORDER BY id;
ALTER TABLE src DROP twice;

-- TRUNCATE of a leaf, of a level, and of the root records each row once.
TRUNCATE p2a;
SELECT news();
TRUNCATE p1, p1a;
SELECT news();
BEGIN;
TRUNCATE src;
INSERT INTO src VALUES (1, 'loaded'), (11, 'new'), (16, 'new'), (21, 'new'), (26, 'differs'), (27, 'leaf');
COMMIT;
SELECT news();
SELECT id, count(*) FROM history WHERE id IN (1, 27) AND valid_to IS NULL AND _batch_id <
    (SELECT last_batch_id FROM cdc_scd.flows WHERE target = 'history'::regclass) GROUP BY id ORDER BY id;

-- A detached table keeps no trigger, and its writes are its own until it returns.
ALTER TABLE src DETACH PARTITION p2;
SELECT count(*) FROM pg_trigger WHERE tgrelid IN (SELECT relid FROM pg_partition_tree('p2'));
TRUNCATE p2b;
UPDATE p2 SET v = 'while away';
SELECT news();
ALTER TABLE src ATTACH PARTITION p2 FOR VALUES FROM (20) TO (30);
ALTER TABLE p2 DETACH PARTITION p2a CONCURRENTLY;
SELECT news();

-- Rolled back, the partition is captured as before.
BEGIN;
ALTER TABLE src DETACH PARTITION p0;
SAVEPOINT s;
DROP TABLE p1;
ROLLBACK;
UPDATE p0 SET v = 'still here';
SELECT news();

-- A DROP that fails records nothing.
CREATE VIEW obstacle AS TABLE p1a;
\set VERBOSITY terse
DROP TABLE p1a;
\set VERBOSITY default
DROP VIEW obstacle;
SELECT news();

-- DROP of a level together with one of its leaves, after a write in the same transaction.
BEGIN;
INSERT INTO src VALUES (12, 'brief');
DROP TABLE p1a, p1;
COMMIT;
SELECT news();

-- Exchanging a partition makes versions only for rows that differ.
CREATE TABLE p0_new (LIKE src);
INSERT INTO p0_new VALUES (1, 'still here'), (2, 'exchanged');
BEGIN;
DROP TABLE p0;
ALTER TABLE src ATTACH PARTITION p0_new FOR VALUES FROM (0) TO (10);
COMMIT;
SELECT inserted, updated FROM cdc_scd.apply('history');

-- A partition may have a capture of its own.
SELECT cdc_scd.track('p0_new');
UPDATE src SET v = 'both' WHERE id = 2;
ALTER TABLE src DETACH PARTITION p0_new;
TRUNCATE p0_new;
SELECT news();
SELECT _change_type, id FROM p0_new_changes ORDER BY _commit_version, _ordinal;

-- Rows that go unseen stop the flow until it is repaired.
CREATE SCHEMA partitions_archive;
CREATE TABLE partitions_archive.p3 PARTITION OF src FOR VALUES FROM (30) TO (40);
INSERT INTO src VALUES (31, 'unseen');
SELECT news();
DROP SCHEMA partitions_archive CASCADE;
SELECT cdc_scd.apply('history');
SELECT updated FROM cdc_scd.repair('history');
SELECT news();
SELECT count(*) FROM history WHERE is_current;

-- So does a partition that cannot be captured.
CREATE UNLOGGED TABLE p4 PARTITION OF src FOR VALUES FROM (40) TO (50);
INSERT INTO src VALUES (41, 'unlogged');
SELECT cdc_scd.apply('history');
SELECT cdc_scd.repair('history');
ALTER TABLE p4 SET LOGGED;
SELECT inserted FROM cdc_scd.repair('history');
SELECT news();

-- Dropping the source itself deletes nothing.
DROP TABLE src;
SELECT news();
SELECT id FROM history WHERE is_current;

-- Without deletes, archiving records nothing, and nothing goes unseen.
CREATE TABLE log (id int) PARTITION BY LIST (id);
CREATE TABLE log1 PARTITION OF log FOR VALUES IN (1);
CREATE TABLE log2 PARTITION OF log FOR VALUES IN (2);
CREATE TABLE log3 PARTITION OF log FOR VALUES IN (3);
CREATE SCHEMA partitions_archive CREATE TABLE log4 PARTITION OF partitions.log FOR VALUES IN (4);
SELECT cdc_scd.track('log', capture_deletes => false);
INSERT INTO log SELECT generate_series(1, 4);
TRUNCATE log1;
ALTER TABLE log DETACH PARTITION log2;
DROP TABLE log3;
DROP SCHEMA partitions_archive CASCADE;
SELECT _change_type, count(*) FROM log_changes GROUP BY 1;

-- A foreign partition is refused by track, and is a gap if it comes later.
CREATE FOREIGN DATA WRAPPER partitions_wrapper;
CREATE SERVER partitions_server FOREIGN DATA WRAPPER partitions_wrapper;
CREATE FOREIGN TABLE log5 PARTITION OF log FOR VALUES IN (5) SERVER partitions_server;
SELECT complete FROM cdc_scd.captures WHERE source = 'log'::regclass;
SELECT cdc_scd.track('log');

-- A migration passes over a foreign partition.
CREATE SERVER abroad FOREIGN DATA WRAPPER partitions_wrapper;
CREATE TABLE mixed (id int, v int) PARTITION BY LIST (id);
CREATE TABLE mixed_here PARTITION OF mixed FOR VALUES IN (1);
INSERT INTO mixed VALUES (1, 1);
SELECT cdc_scd.track('mixed');
CREATE FOREIGN TABLE mixed_there PARTITION OF mixed FOR VALUES IN (2) SERVER abroad;
ALTER TABLE mixed ALTER v TYPE real;
SELECT _change_type, id, v FROM mixed_changes ORDER BY _commit_version, _ordinal;

DROP SCHEMA partitions CASCADE;
DROP FOREIGN DATA WRAPPER partitions_wrapper CASCADE;

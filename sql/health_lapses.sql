-- What health and repair do about triggers that are off, or have been.
CREATE SCHEMA health_lapses;
SET search_path = health_lapses, cdc_scd;
SET client_min_messages = error;
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
CREATE VIEW troubles AS
SELECT relation, problem, regexp_replace(detail, '_\d+"', '_N"') AS detail, hint FROM health()
WHERE relation IN (SELECT oid FROM pg_class WHERE relnamespace = 'health_lapses'::regnamespace) ORDER BY relation::text;
CREATE PROCEDURE switch_on(part regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT format('ALTER TABLE %s %s', part, string_agg(format('ENABLE ALWAYS TRIGGER %I', tgname), ', '))
             FROM pg_trigger WHERE tgrelid = part);
END $$;

CREATE TABLE sale (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF sale FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
CREATE TABLE low_1 PARTITION OF low FOR VALUES IN (1);
CREATE TABLE low_2 PARTITION OF low FOR VALUES IN (2);
CREATE TABLE high_1 PARTITION OF sale FOR VALUES FROM (10) TO (20);
CREATE TABLE high_2 PARTITION OF sale FOR VALUES FROM (20) TO (30);
INSERT INTO sale VALUES (1, 'a'), (2, 'a'), (10, 'a'), (20, 'a');
SELECT create_flow('dim', 'sale');
CREATE VIEW switched_off AS
SELECT DISTINCT relid::text FROM pg_partition_tree('sale') JOIN pg_trigger ON tgrelid = relid WHERE tgenabled <> 'A';

-- A partitioned table in the middle of the tree, with its partitions and alone.
ALTER TABLE low DISABLE TRIGGER ALL;
SELECT (repair('dim')).events;
TABLE switched_off;
ALTER TABLE ONLY low DISABLE TRIGGER ALL;
TABLE troubles;
SELECT (repair('dim')).events;
TABLE switched_off;
TABLE troubles;

-- One row tells of all the partitions.
ALTER TABLE low_1 DISABLE TRIGGER ALL;
SELECT detail FROM troubles;
ALTER TABLE low_2 DISABLE TRIGGER ALL;
SELECT detail FROM troubles;
ALTER TABLE low DISABLE TRIGGER ALL;
ALTER TABLE high_1 DISABLE TRIGGER ALL;
ALTER TABLE high_2 DISABLE TRIGGER ALL;
SELECT detail FROM troubles;
SELECT (repair('dim')).events;
TABLE troubles;

-- Enabled again by hand: each flow is reported until its own repair, whatever it applies. A later flow lacks nothing.
CREATE VIEW wide AS SELECT id, v FROM sale;
SELECT create_flow('of_view', 'wide', keys => 'id'), create_stream('stream', 'sale');
ALTER TABLE low_1 DISABLE TRIGGER ALL;
UPDATE sale SET v = 'unseen' WHERE id = 1;
CALL switch_on('low_1');
SELECT create_flow('later', 'sale');
UPDATE sale SET v = 'seen' WHERE id = 2;
SELECT (apply('dim')).events;
TABLE troubles;
SELECT count(*) FROM health('sale');
SELECT (repair('dim')).updated;
SELECT relation FROM troubles;
SELECT (repair('of_view')).updated;
SET client_min_messages = warning;
SELECT (repair('stream')).events;
SELECT (repair('stream')).events;
SET client_min_messages = error;
TABLE troubles;
SELECT drop_flow('of_view'), drop_flow('stream');

-- The same when track, or another flow's repair, has restored them.
ALTER TABLE low_1 DISABLE TRIGGER ALL;
SELECT track('sale');
SELECT relation FROM troubles;
ALTER TABLE low_1 DISABLE TRIGGER ALL;
SELECT (repair('dim')).events;
SELECT relation FROM troubles;
SELECT (repair('later')).events;
TABLE troubles;

-- A new source is read whole, so a flow that comes back to the old one lacks nothing.
CREATE TABLE other (id int PRIMARY KEY, v text);
ALTER TABLE low_1 DISABLE TRIGGER ALL;
CALL switch_on('low_1');
SELECT alter_flow('later', source => 'other');
SELECT alter_flow('later', source => 'sale');
SELECT relation FROM troubles;
SELECT (repair('dim')).events, (apply('later')).events;

-- A table that comes back into a view brings no old report with it.
CREATE VIEW joined AS SELECT sale.id FROM other JOIN sale USING (id);
SELECT create_flow('of_join', 'joined', 'id');
ALTER TABLE low_1 DISABLE TRIGGER ALL;
CALL switch_on('low_1');
SELECT count(repair(target)) FROM unnest('{dim, later, of_join}'::regclass[]) target;
CREATE OR REPLACE VIEW joined AS SELECT id FROM other;
SELECT (apply('of_join')).events;
CREATE OR REPLACE VIEW joined AS SELECT sale.id FROM other JOIN sale USING (id);
SELECT (apply('of_join')).events;
TABLE troubles;
SELECT drop_flow('of_join', true);

-- A flow is reported too when the partition is dropped instead of mended.
ALTER TABLE high_2 DISABLE TRIGGER ALL;
DELETE FROM sale WHERE id = 20;
DROP TABLE high_2;
SELECT (repair('dim')).deleted;
SELECT relation FROM troubles;
SELECT (repair('later')).deleted;
TABLE troubles;

SELECT id AS capture FROM capture WHERE source = 'sale'::regclass \gset
SELECT drop_flow('dim'), drop_flow('later'), untrack('sale');
SELECT count(*) FROM capture_miss WHERE capture_id = :capture;
DROP SCHEMA health_lapses CASCADE;

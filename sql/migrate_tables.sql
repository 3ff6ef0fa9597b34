-- Renaming, moving and dropping sources, change tables and targets.
CREATE SCHEMA migrate_tables;
CREATE SCHEMA migrate_tables_far;
SET search_path = migrate_tables;
SET client_min_messages = warning;

CREATE TABLE src (id int PRIMARY KEY, seq int);
INSERT INTO src VALUES (1, 1);
SELECT cdc_scd.create_flow('by_table', 'src', scd_type => 2), cdc_scd.create_stream('stream', 'src'),
       cdc_scd.create_flow('by_snapshot', 'src', source_kind => 'snapshot');
SELECT cdc_scd.create_flow('by_' || kind, 'src', 'id', 1, kind, 'seq') FROM unnest('{feed,watermark}'::text[]) kind;
CREATE VIEW our_flows AS
SELECT target, source, change_table FROM cdc_scd.flows JOIN pg_class c ON c.oid = target
WHERE relnamespace::regnamespace::text LIKE 'migrate\_tables%' ORDER BY relname;

-- The source is followed, and a new table under its old name is a stranger.
INSERT INTO src VALUES (2, 2);
ALTER TABLE src RENAME TO moved;
ALTER TABLE moved SET SCHEMA migrate_tables_far;
CREATE TABLE src AS SELECT 9 AS id, 9 AS seq;
\set VERBOSITY terse
INSERT INTO migrate_tables_far.moved VALUES (3, 3);
SELECT f.*, inserted FROM our_flows f, cdc_scd.apply(target);
SELECT DISTINCT description FROM cdc_scd.schema_changes WHERE source = 'migrate_tables_far.moved'::regclass ORDER BY 1;

-- So are a target, a change table, and a whole schema.
ALTER TABLE by_table RENAME TO history;
ALTER TABLE history SET SCHEMA migrate_tables_far;
ALTER TABLE src_changes RENAME TO journal;
ALTER SCHEMA migrate_tables_far RENAME TO migrate_tables_near;
INSERT INTO migrate_tables_near.moved VALUES (4, 4);
SELECT f.*, inserted FROM our_flows f, cdc_scd.apply(target);
SELECT count(*) FROM migrate_tables_near.history_as_of(now());

-- A dropped source's last changes still apply, those of the dropping transaction too.
INSERT INTO migrate_tables_near.moved VALUES (5, 5);
BEGIN;
INSERT INTO migrate_tables_near.moved VALUES (6, 6);
DROP TABLE migrate_tables_near.moved;
COMMIT;
SELECT f.*, inserted, deleted FROM our_flows f, cdc_scd.apply(target) WHERE change_table IS NOT NULL;
SELECT count(*) FROM migrate_tables_near.history WHERE is_current;
SELECT * FROM cdc_scd.verify('migrate_tables_near.history');
\set VERBOSITY default
-- A polled flow would take the table that has its source's first name.
ALTER TABLE src RENAME TO elsewhere;
SELECT cdc_scd.apply('by_snapshot');
SELECT cdc_scd.apply('by_watermark');
SELECT count(*) FROM by_snapshot;
ALTER TABLE elsewhere RENAME TO src;

-- A dropped target's flow is forgotten, with its helper tables, and the last takes the capture along.
DROP TABLE migrate_tables_near.history;
DROP TABLE migrate_tables_near.history CASCADE;
DROP TABLE by_feed, by_watermark, by_snapshot;
TABLE our_flows;
DROP TABLE stream;
SELECT relname FROM pg_class WHERE relnamespace = 'migrate_tables'::regnamespace ORDER BY 1;

-- With no flow, dropping the source ends the capture and leaves the changes.
SELECT cdc_scd.track('src');
DELETE FROM src;
DROP TABLE src;
SELECT count(*) FROM cdc_scd.captures WHERE change_table = 'src_changes'::regclass;
SELECT _change_type, id FROM src_changes;

-- A view's columns are noticed at the next apply.
CREATE TABLE base (id int, a int, b int);
INSERT INTO base VALUES (1, 2, 3);
CREATE VIEW shown AS SELECT id, a FROM base;
SELECT cdc_scd.create_flow('copy', 'shown', 'id', source_kind => 'snapshot');
CREATE OR REPLACE VIEW shown AS SELECT id, a, b FROM base;
ALTER VIEW shown RENAME a TO renamed;
SELECT updated FROM cdc_scd.apply('copy');
SELECT id, renamed, b FROM copy;

-- Columns also change through the type of a typed table, a parent, and a dropped domain.
CREATE TYPE shape AS (id int, a int);
CREATE TABLE typed OF shape (PRIMARY KEY (id));
CREATE DOMAIN doomed AS int;
CREATE TABLE parent (id int, a int, d doomed);
CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent);
SELECT cdc_scd.create_flow('typed_now', 'typed'), cdc_scd.create_flow('child_now', 'child');
INSERT INTO child VALUES (1, 1, 1);
ALTER TYPE shape ADD ATTRIBUTE b int CASCADE;
ALTER TYPE shape RENAME ATTRIBUTE a TO c CASCADE;
ALTER TABLE parent ADD b int;
ALTER TABLE parent RENAME a TO c;
DROP DOMAIN doomed CASCADE;
INSERT INTO typed VALUES (1, 2, 3);
INSERT INTO child VALUES (2, 2, 3);
SELECT events FROM cdc_scd.apply('typed_now') UNION ALL SELECT events FROM cdc_scd.apply('child_now');
SELECT id, c, b FROM typed_now;
SELECT id, c, d, b FROM child_now ORDER BY id;

-- Dropping everything at once leaves nothing in the catalog.
DROP SCHEMA migrate_tables, migrate_tables_near CASCADE;
SELECT (SELECT count(*) FROM cdc_scd.flow WHERE target NOT IN (SELECT oid FROM pg_class)) AS flows,
       (SELECT count(*) FROM cdc_scd.capture WHERE change_table NOT IN (SELECT oid FROM pg_class)) AS captures;

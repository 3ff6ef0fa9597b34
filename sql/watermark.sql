-- Watermark sources: ties at the checkpoint, lookback, strict, batches and staging.
CREATE SCHEMA watermark;
SET search_path = watermark, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never

CREATE TABLE item (id int PRIMARY KEY, name text, changed int);
INSERT INTO item VALUES (1, 'a', 10), (2, 'b', 20);
SELECT create_flow('plain', 'item', source_kind => 'watermark', order_by => 'changed');
CREATE INDEX ON item (changed);
SELECT create_flow('strict', 'item', source_kind => 'watermark', sequence_by => 'changed', lookback => 'STRICT'),
       create_flow('patient', 'item', source_kind => 'watermark', order_by => 'changed', lookback => '5',
                   staging => true);
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'item'::regclass;
CREATE VIEW applied AS
SELECT name, r.events, r.inserted, r.updated, r.batch_id IS NULL AS idle
FROM unnest('{strict,plain,patient}'::text[]) name, apply(name::regclass) r;

-- Rows at the checkpoint are read again, but not counted or staged again.
TABLE applied;
-- At the checkpoint, at the edge of the lookback, and beyond it
INSERT INTO item VALUES (3, 'c', 20), (4, 'd', 15), (5, 'e', 14);
TABLE applied;
-- A row that changes and keeps its order_by value, and a delete, which no watermark sees
UPDATE item SET name = 'B' WHERE id = 2;
DELETE FROM item WHERE id = 1;
TABLE applied;
TABLE applied;
SELECT dense_rank() OVER (ORDER BY _batch_id) AS batch, id, name, changed FROM patient_staging ORDER BY 1, id;
SELECT problem, key FROM verify('patient') ORDER BY key;
SELECT events, inserted, deleted FROM repair('patient');
SELECT id, name FROM patient ORDER BY id;

-- A wider lookback fetches what was missed.
SELECT alter_flow('plain', lookback => '6');
SELECT inserted, updated FROM apply('plain');

-- A to B to A at one order_by value
UPDATE item SET name = 'b' WHERE id = 2;
SELECT events, updated FROM apply('patient');
SELECT name FROM patient WHERE id = 2;

-- A view, two order_by columns, and batches that end only where the value changes
CREATE TABLE log (id int, name text, day int, line int);
CREATE VIEW log_view AS SELECT id, upper(name) AS name, day, line FROM log;
INSERT INTO log VALUES (1, 'a', 1, 9), (1, 'b', 2, 1), (2, 'c', 2, 1), (1, 'd', 2, 2), (1, 'e', 3, 0);
SELECT create_flow('paged', 'log_view', keys => 'id', scd_type => 2, source_kind => 'watermark',
                   order_by => 'day, line', load_now => false);
\set checkpoint 'SELECT checkpoint FROM flows WHERE target = ''paged''::regclass'
SELECT events, more FROM apply('paged', batch_size => 2);
:checkpoint;
SELECT events, more FROM apply('paged', batch_size => 2);
:checkpoint;
INSERT INTO log VALUES (3, 'behind', 2, 9), (4, 'tied', 3, 0), (5, 'next line', 3, 1), (6, 'next day', 4, -1);
SELECT events, more FROM apply('paged');
SELECT id, name, valid_from, valid_to FROM paged ORDER BY id, valid_from;

-- order_by is the time of arrival and sequence_by the business time, with deletes and a truncate.
CREATE TABLE inbox (arrived serial PRIMARY KEY, id int, name text, op text, happened int);
INSERT INTO inbox (id, name, op, happened) VALUES (1, 'a', 'U', 10), (1, NULL, 'D', 30), (2, 'x', 'U', 10);
SELECT create_flow('told', 'inbox', keys => 'id', scd_type => 2, source_kind => 'watermark', order_by => 'arrived',
                   sequence_by => 'happened', columns => 'name', apply_as_deletes => $$op = 'D'$$,
                   apply_as_truncates => $$op = 'T'$$);
INSERT INTO inbox (id, name, op, happened) VALUES (1, 'b', 'U', 20), (NULL, NULL, 'T', 40);
SELECT events FROM apply('told');
SELECT id, name, valid_from, valid_to FROM told ORDER BY id, valid_from;

-- order_by may be a domain over an enum, which the server's operators do not take as it is.
CREATE TYPE stage AS ENUM ('new', 'paid');
CREATE DOMAIN known_stage AS stage;
CREATE TABLE staged (id int PRIMARY KEY, stage known_stage);
INSERT INTO staged VALUES (1, 'new');
SELECT create_flow('stages', 'staged', source_kind => 'watermark', order_by => 'stage, id');
UPDATE staged SET stage = 'paid';
SELECT events, updated FROM apply('stages');

SET client_min_messages = error;
DROP SCHEMA watermark CASCADE;

-- keep_history.
CREATE SCHEMA keep;
SET search_path = keep, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE TABLE f (id int, city text, gone boolean, at int);
CREATE INDEX ON f (at);
SELECT count(create_flow(name, 'f', 'id', 2, kind, 'at', columns => 'city', apply_as_deletes => 'gone', keep_history => '50',
                         first_valid_from => first, surrogate_key => 'sk', unknown_member => unknown::jsonb))
FROM (VALUES ('fed', 'feed', NULL, NULL), ('polled', 'watermark', NULL, NULL), ('backdated', 'feed', '0', '{"id": -1}')) f (name, kind, first, unknown);
CREATE FUNCTION story(target regclass, OUT story text, OUT ledger text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT string_agg(format('%%s:%%s[%%s,%%s)', id, city, valid_from, valid_to), ' ' ORDER BY id, valid_from) FROM %s$q$, target) INTO story;
    EXECUTE format($q$SELECT string_agg(DISTINCT value_1 || '@' || sequence_1, ' ') FROM %s_ledger$q$, target) INTO ledger;
END $$;
\set all 'SELECT target, history_from, (story(target)).*, (SELECT count(*) FROM verify(target)) FROM flows WHERE source = ''f''::regclass ORDER BY flow_id'
INSERT INTO f VALUES (1, 'Oslo', NULL, 1), (1, 'Oslo', NULL, 2), (1, 'Rome', NULL, 10), (1, 'Rome', NULL, 20), (1, 'Rome', NULL, 60), (1, 'Lima', NULL, 100),
                     (2, 'Bern', NULL, 2), (3, 'Graz', NULL, 3), (3, NULL, true, 49), (4, 'Linz', NULL, 4), (4, NULL, true, 50);
-- Only run removes versions. One that ends at the cut-off stays. Each step is a batch.
SELECT count(apply(target)) FROM flows WHERE source = 'f'::regclass;
:all;
CALL run('fed', batch_size => 1);
CALL run('polled');
CALL run('backdated', batch_size => 1);
:all;
SELECT events, deleted FROM batches WHERE target = 'fed'::regclass AND deleted > 0;

-- Nothing brings them back.
INSERT INTO f VALUES (3, 'late', NULL, 49), (4, 'in time', NULL, 50), (1, 'Pisa', NULL, 55);
CALL run('fed');
SELECT reason FROM rejects WHERE target = 'fed'::regclass;
DELETE FROM f WHERE id = 3 AND at = 49;
SELECT events FROM repair('fed');
SELECT reset_flow('fed', '100');
SELECT rejected FROM apply('fed');
SELECT * FROM story('fed');
SELECT * FROM diff('fed', 49, 100);
SELECT count(*) FROM diff('fed', 50, 100);
-- Nor does a longer time, or none.
SELECT alter_flow('fed', keep_history => '1000');
CALL run('fed');
SELECT history_from FROM flows WHERE target = 'fed'::regclass;
SELECT alter_flow('fed', keep_history => '6 M');
SELECT alter_flow('fed', keep_history => '');
INSERT INTO f VALUES (2, 'late', NULL, 49), (2, 'Genf', NULL, 500);
CALL run('fed');
SELECT history_from, (story(target)).story, flow_definition(target) ~ 'keep_history' FROM flows WHERE target = 'fed'::regclass;

-- A paused flow keeps all. A reset takes back the cut-off that a mistyped sequence gave.
SELECT alter_flow('fed', keep_history => '50'), pause('fed');
CALL run('fed');
SELECT history_from FROM flows WHERE target = 'fed'::regclass;
SELECT resume('fed');
CALL run('fed');
SELECT history_from FROM flows WHERE target = 'fed'::regclass;
DELETE FROM f WHERE at = 500;
SELECT reset_flow('fed', '500');
INSERT INTO f VALUES (1, 'Genf', NULL, 110);
CALL run('fed');
SELECT history_from, (story(target)).story FROM flows WHERE target = 'fed'::regclass;
SELECT reset_flow('fed') > 0;
SELECT history_from FROM flows WHERE target = 'fed'::regclass;

-- By the clock, for commit times and for a sequence of dates. A table's rows are never too late.
CREATE TABLE c (id int PRIMARY KEY, city text, day date NOT NULL);
INSERT INTO c VALUES (1, 'Oslo', current_date - 900), (2, 'Bern', current_date - 900);
SELECT create_flow('by_commit', 'c', scd_type => 2, keep_history => '1 hour', open_end => 'infinity'),
       create_flow('by_day', 'c', scd_type => 2, sequence_by => 'day', columns => 'city', keep_history => '2 years');
UPDATE c SET day = day + 1;
UPDATE c SET city = 'Rome', day = current_date - 800 WHERE id = 1;
UPDATE c SET city = 'Lima', day = current_date - 700 WHERE id = 1;
CALL run('by_commit');
CALL run('by_day');
INSERT INTO c VALUES (3, 'Graz', current_date - 2000);
CALL run('by_day');
SELECT id, city, current_date - valid_from FROM by_day ORDER BY id, valid_from;
SELECT DISTINCT value_1 FROM by_day_ledger;
SELECT count(*), (SELECT history_from::timestamptz BETWEEN now() - interval '65 min' AND now() - interval '1 hour' FROM flows WHERE target = 'by_commit'::regclass)
FROM by_commit;
SELECT create_flow('by_commit', 'c', scd_type => 2, keep_history => '0 s', open_end => 'infinity', or_alter => true);
-- A version that a fact refers to cannot go, and the flow says so.
CREATE TABLE fact AS SELECT id, valid_from FROM by_commit WHERE city = 'Rome';
ALTER TABLE fact ADD FOREIGN KEY (id, valid_from) REFERENCES by_commit;
\set VERBOSITY terse
CALL run('by_commit');
\set VERBOSITY default
SELECT problem FROM health('by_commit');
DROP TABLE fact;
CALL run('by_commit');
SELECT id, city FROM by_commit ORDER BY id;
SELECT count(*) FROM flows, verify(target) WHERE source = 'c'::regclass;

-- The oldest version that is left is not the key's first, so nothing moves its start. Nor does an import bring a key back.
CREATE TABLE g (id int, city text, gone boolean, at int);
CREATE INDEX ON g (at);
CREATE TABLE older (id, city, valid_from, valid_to) AS VALUES (1, 'older', -5, 1), (3, 'older', -5, NULL);
SELECT count(create_flow('g_' || kind, 'g', 'id', 2, kind, 'at', columns => 'city', apply_as_deletes => 'gone', keep_history => '50',
                         first_valid_from => first)) FROM (VALUES ('feed', '0'), ('watermark', NULL)) f (kind, first);
INSERT INTO g VALUES (1, 'Oslo', NULL, 1), (1, 'Rome', NULL, 10), (1, 'Lima', NULL, 100), (2, 'Bern', NULL, 1), (2, NULL, true, 20), (2, 'Graz', NULL, 80),
                     (3, 'Linz', NULL, 1), (3, NULL, true, 20);
CALL run('g_feed');
CALL run('g_watermark');
INSERT INTO g VALUES (2, 'Graz', NULL, 80), (4, 'new', NULL, 100);
SET client_min_messages = error;
SELECT count(*) FROM repair('g_feed');
SELECT reset_flow('g_feed', '90');
SELECT inserted FROM apply('g_feed');
SELECT events FROM import_history('g_feed', 'older');
CALL run('g_feed');
SELECT story FROM story('g_feed');
-- A watermark's current rows match its source, from the cut-off on.
DELETE FROM g WHERE id = 3 AND gone;
SELECT inserted FROM repair('g_watermark');
SELECT story, (SELECT count(*) FROM verify('g_watermark')) FROM story('g_watermark');
SET client_min_messages = warning;
-- A current version stays, whatever stands for its end.
CREATE TABLE e AS SELECT 1 AS id, date '2019-01-01' AS at;
SELECT create_flow('ended', 'e', 'id', 2, 'feed', 'at', open_end => '2020-01-01', keep_history => '1 day');
CALL run('ended');
SELECT count(*) FROM ended;

-- A number is never read as seconds.
CREATE TABLE n (id int, at int);
INSERT INTO n VALUES (1, 20240101);
SELECT create_flow('numbered', 'n', 'id', 2, 'feed', 'at', keep_history => '100');
CALL run('numbered');
ALTER TABLE n ALTER at TYPE bigint;
CALL run('numbered');
SELECT history_from, flow_definition(target) ~ 'keep_history' FROM flows WHERE target = 'numbered'::regclass;
ALTER TABLE n ALTER at TYPE date USING at::text::date;
CALL run('numbered');
SELECT flow_definition('numbered') ~ 'keep_history';

SELECT create_flow('x', 'c', keep_history => '1 day');
SELECT create_flow('x', 'c', scd_type => 2, keep_history => '50');
SELECT create_flow('x', 'c', scd_type => 2, keep_history => '50 ');
SELECT create_flow('x', 'c', scd_type => 2, keep_history => '@ 50,');
SELECT create_flow('x', 'c', scd_type => 2, keep_history => '1y 6m');
SELECT create_flow('x', 'c', scd_type => 2, keep_history => 'P1Y6M');
SELECT alter_flow('x', keep_history => '1y 7mon');
SELECT flow_definition('x'), drop_flow('x', true);
SELECT create_flow('x', 'c', scd_type => 2, keep_history => '-1 day');
SELECT create_flow('x', 'f', 'id', 2, 'feed', 'at', keep_history => '1 day');
SELECT create_flow('x', 'f', 'id', 2, 'feed', 'city', keep_history => '1');

SET client_min_messages = error;
DROP SCHEMA keep CASCADE;

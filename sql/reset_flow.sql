-- reset_flow, for each kind of flow.
CREATE SCHEMA reset_flow;
SET search_path = reset_flow, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION day(at timestamptz) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN at BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' THEN 'now' ELSE at::date::text END $$;

-- A mistyped year in a feed with max_lateness: the events that it made too late are read again.
CREATE TABLE f (id int, city text, phone text, at date);
INSERT INTO f VALUES (1, 'Basel', '1', '2024-01-01'), (2, 'Oslo', '1', '2024-01-02');
SELECT create_flow('fed_' || type, 'f', 'id', type, 'feed', 'at', max_lateness => '7 days', surrogate_key => 'sk',
                   track_history => CASE WHEN type > 1 THEN 'city' END) FROM generate_series(1, 3) type;
CREATE VIEW fed AS SELECT target FROM flows WHERE source = 'f'::regclass ORDER BY flow_id;
INSERT INTO f VALUES (1, 'Bern', '1', '2204-01-03'), (2, 'Oslo', 'wrong', '2204-01-03');
SELECT sum(events) FROM fed, apply(target);
INSERT INTO f VALUES (1, 'Chur', '1', '2024-01-05');
SET client_min_messages = error;
SELECT sum(rejected) FROM fed, apply(target);
RESET client_min_messages;
SELECT hint FROM health('fed_2') WHERE problem = 'future';
UPDATE f SET at = '2024-01-03' WHERE city = 'Bern';
DELETE FROM f WHERE phone = 'wrong';
SELECT target, reset_flow(target, '1 January 2100') FROM fed;
SELECT sk, id, city, phone, valid_from, valid_to FROM fed_2 ORDER BY id, valid_from;
SELECT sum(rejected) FROM fed, apply(target);
-- A repair does not bring the wrong events back from the change table.
SELECT sum(inserted + updated + deleted) FROM fed, repair(target);
SELECT id, city, phone FROM fed_1 ORDER BY id;
SELECT sk, id, city, phone, valid_from, valid_to FROM fed_2 ORDER BY id, valid_from;
SELECT id, city, previous_city, phone FROM fed_3 ORDER BY id;
SELECT count(*) FROM fed, health(target) WHERE problem = 'future';

-- An event that is pending, or a key's last one being long ago, makes none of the others too late.
CREATE TABLE g (id int, v text, seq int);
INSERT INTO g VALUES (1, 'a', 1), (1, 'b', 20), (2, 'x', 100);
SELECT create_flow('late_' || type, 'g', 'id', type, 'feed', 'seq', max_lateness => '10') FROM generate_series(1, 2) type;
INSERT INTO g VALUES (1, 'typo', 9000);
SELECT (apply('late_1')).events, events FROM apply('late_2');
DELETE FROM g WHERE v = 'typo';
SELECT reset_flow('late_1', '1000'), reset_flow('late_2');
INSERT INTO g VALUES (3, 'z', 500);
SELECT (apply('late_1')).rejected, rejected FROM apply('late_2');
SELECT string_agg(v, '' ORDER BY seq) FROM late_1 UNION ALL SELECT string_agg(v, '' ORDER BY seq) FROM late_2;

-- Pending changes that still have the wrong year go too, and the correction keeps its date.
CREATE TABLE p (id int PRIMARY KEY, v text, at date);
INSERT INTO p VALUES (1, 'a', '2024-01-01');
SELECT create_flow('dated', 'p', scd_type => 2, sequence_by => 'at');
UPDATE p SET v = 'b', at = '2204-02-01';
SELECT events FROM apply('dated');
UPDATE p SET v = 'c';
UPDATE p SET at = '2024-02-01';
SELECT reset_flow('dated', '2100-01-01');
SELECT events FROM apply('dated');
SELECT v, valid_from, valid_to FROM dated ORDER BY valid_from;

-- A watermark's checkpoint goes back to the latest value that remains.
CREATE TABLE w (id int PRIMARY KEY, city text, at date UNIQUE);
INSERT INTO w VALUES (1, 'Basel', '2024-01-01'), (2, 'Oslo', '2024-01-02');
SELECT create_flow('marked', 'w', scd_type => 2, source_kind => 'watermark', order_by => 'at', lookback => 'strict');
UPDATE w SET city = 'Bern', at = '2204-01-01' WHERE id = 1;
SELECT events FROM apply('marked');
UPDATE w SET at = '2024-01-01' WHERE id = 1;
SELECT reset_flow('marked', '2100-01-01');
SELECT checkpoint, (SELECT count(*) FROM verify(target)) FROM flows WHERE target = 'marked'::regclass;
SELECT events > 0 FROM apply('marked');
SELECT id, city, valid_from, valid_to FROM marked ORDER BY id, valid_from;
SELECT batch_id FROM apply('marked');

-- A bad extract is taken back, and loaded again under the same time.
CREATE TABLE x (id int PRIMARY KEY, city text);
INSERT INTO x VALUES (1, 'Basel'), (2, 'Oslo');
SELECT create_flow('shots', 'x', scd_type => 2, source_kind => 'snapshot', snapshot_at => '2024-01-01', surrogate_key => 'sk');
DELETE FROM x WHERE id = 2;
UPDATE x SET city = '?';
SELECT events FROM apply('shots', snapshot_at => '2024-02-01');
SELECT reset_flow('shots', '2024-02-01');
SELECT checkpoint_from, checkpoint_to, updated, deleted FROM batches WHERE target = 'shots'::regclass ORDER BY batch_id DESC LIMIT 1;
UPDATE x SET city = 'Bern';
INSERT INTO x VALUES (2, 'Oslo');
SELECT events FROM apply('shots', snapshot_at => '2024-02-01');
SELECT sk, id, city, day(valid_from), day(valid_to) FROM shots ORDER BY id, valid_from;

-- A table, and a view of it: what is pending is forgotten too, and the source is compared.
CREATE VIEW v AS TABLE x;
SELECT create_flow('of_' || s, s::regclass, 'id', 2, initial_valid_from => '2000-01-01') FROM unnest('{x,v}'::text[]) s;
CREATE VIEW live AS SELECT target FROM flows WHERE target::text IN ('of_x', 'of_v') ORDER BY flow_id;
\set both 'SELECT id, city, day(valid_from), day(valid_to), count(*) FROM (TABLE of_x UNION ALL TABLE of_v) t GROUP BY 1, 2, 3, 4 ORDER BY 1, min(valid_from)'
UPDATE x SET city = 'Wrong';
UPDATE x SET city = CASE id WHEN 1 THEN 'Bern' ELSE 'Bergen' END;
SELECT sum(events) FROM live, apply(target);
UPDATE x SET city = 'Chur' WHERE id = 1;
UPDATE x SET city = 'Zug' WHERE id = 1;
SELECT reset_flow(target, '2001-01-01') FROM live;
SELECT count(*) FROM live, verify(target);
SELECT sum(events) FROM live, apply(target);
:both;
-- With no point, the next apply is a first load.
SELECT reset_flow(target) FROM live;
SELECT count(*) FROM live, verify(target);
SELECT sum(events) FROM live, apply(target);
:both;
SELECT action, regexp_replace(detail, '\d+$', 'n') FROM flow_log WHERE target = 'of_x'::regclass;

SELECT reset_flow('of_x', 'last week');
SELECT reset_flow(create_stream('events', 'x'));
DROP TABLE w;
SELECT reset_flow('marked');

SET client_min_messages = warning;
DROP SCHEMA reset_flow CASCADE;

-- expect and retry_rejects.
CREATE SCHEMA expect;
SET search_path = expect, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE TABLE c (id int PRIMARY KEY, amount text, email text, gone boolean, at date);
CREATE INDEX ON c (at);
INSERT INTO c VALUES (1, '5', 'a@x', false, '2020-01-01');
CREATE VIEW v AS TABLE c;
SELECT count(create_flow(concat(source, '_', kind), source::regclass, 'id', 1, kind,
                         CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END, columns => 'amount', apply_as_deletes => 'gone',
                         expect => $${"has email": "email LIKE '%@%'", "positive": "amount::numeric > 0"}$$))
FROM (VALUES ('c', 'table'), ('c', 'feed'), ('c', 'watermark'), ('c', 'snapshot'), ('v', 'table'), ('v', 'feed')) f (source, kind);
CREATE FUNCTION story(target regclass, OUT story text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT string_agg(id || ':' || amount, ' ' ORDER BY id) FROM %s$q$, target) INTO story;
END $$;
CREATE VIEW mine AS SELECT target, source_kind FROM flows WHERE target::text ~ '^[cv]_' ORDER BY flow_id;
\set all 'SELECT story(target), count(*), sum((SELECT count(*) FROM verify(target))) FROM mine GROUP BY 1 ORDER BY 1'
\set reasons 'SELECT row_data->>''id'', reason, count(*) FROM rejects JOIN mine USING (target) GROUP BY 1, 2 ORDER BY 1, 2'

-- Every kind. A key keeps its state, an error counts as not met, a delete is not tested, and the watermark stays.
SET client_min_messages = error;
UPDATE c SET amount = '-1', email = NULL, at = '2020-01-02';
INSERT INTO c VALUES (2, 'lots', 'b@x', false, '2999-01-01'), (3, '3', NULL, true, '2020-01-03'), (4, '4', '', false, '2020-01-03');
SELECT sum(rejected) FROM mine, apply(target);
:all;
:reasons;
SELECT checkpoint FROM flows WHERE target = 'c_watermark'::regclass;

-- Those that pass leave, and the others get today's reason.
SELECT count(alter_flow(target, expect => jsonb_build_object('is a number', $$amount ~ '^-?\d+$'$$))) FROM mine;
SELECT events, inserted, updated, rejected FROM retry_rejects('c_feed');
SELECT count(*) FROM mine, retry_rejects(target) WHERE source_kind IN ('feed', 'watermark');
SELECT count(*) FROM mine, repair(target) WHERE source_kind IN ('table', 'snapshot');
:all;
SELECT DISTINCT row_data->>'id', reason FROM rejects JOIN mine USING (target) WHERE source_kind IN ('feed', 'watermark');
RESET client_min_messages;
SELECT retry_rejects('c_table');
SELECT count(drop_flow(target, true)) FROM mine;

-- A retry has the row's exact values, whatever has been renamed or added since. It does not undo a correction.
CREATE TABLE f (id int, a json, b jsonb, c int[], d float8, ok boolean, seq int);
SELECT create_flow('d', 'f', 'id', 1, 'feed', 'seq', expect => '{"ok": "ok"}');
INSERT INTO f VALUES (1, '{"z":  1, "a": 2}', 'null', '[0:1]={1,2}', '-0', false, 1), (2, NULL, NULL, NULL, 2, false, 1);
SELECT rejected FROM apply('d');
SELECT problem FROM health('d');
UPDATE f SET ok = true, d = 22 WHERE id = 2;
TRUNCATE f;
ALTER TABLE f RENAME a TO swap;
ALTER TABLE f RENAME b TO a;
ALTER TABLE f RENAME swap TO b;
ALTER TABLE f ADD e text DEFAULT 'new';
SELECT alter_flow('d', expect => '{}');
SELECT events, inserted, updated, rejected FROM retry_rejects('d');
SELECT id, a, b, c, d, e FROM d ORDER BY id;
SELECT batch_id, (SELECT count(*) FROM health('d')) FROM retry_rejects('d');

-- Of a reject and an event that tie, the later arrival wins, also within a batch.
CREATE TABLE t (id int, v text, seq int);
SELECT count(create_flow('ties_' || type, 't', 'id', type, 'feed', 'seq', expect => $${"lower": "v = lower(v)"}$$))
FROM generate_series(1, 2) type;
SET client_min_messages = error;
INSERT INTO t VALUES (1, 'first', 1), (2, 'first', 1), (3, 'FIRST', 1), (4, 'first', 1), (4, 'LAST', 1), (5, 'FIRST', 1), (5, 'last', 1);
SELECT a.rejected, b.rejected FROM apply('ties_1') a, apply('ties_2') b;
INSERT INTO t VALUES (1, 'LAST', 1), (2, 'SECOND', 1), (3, 'last', 1);
SELECT a.rejected, b.rejected FROM apply('ties_1') a, apply('ties_2') b;
INSERT INTO t VALUES (2, 'last', 1);
RESET client_min_messages;
SELECT alter_flow('ties_1', expect => ''), alter_flow('ties_2', expect => '');
SELECT a.rejected, b.rejected FROM retry_rejects('ties_1') a, retry_rejects('ties_2') b;
SELECT id, a.v, b.v FROM ties_1 a FULL JOIN ties_2 b USING (id) ORDER BY id;
SELECT drop_flow('ties_1', true), drop_flow('ties_2', true);

-- A reject is converted as the source's rows were. Where nothing tells how they were, it stays.
CREATE TABLE m (id int, at timestamp, amount int, seq int);
SELECT create_flow('migrated', 'm', 'id', 1, 'feed', 'seq', expect => '{"never": "id < 0"}');
INSERT INTO m VALUES (1, '2020-01-01 12:00', NULL, 1), (2, NULL, 5, 1);
SELECT rejected FROM apply('migrated');
TRUNCATE m;
SET TimeZone = 'Asia/Tokyo';
ALTER TABLE m ALTER at TYPE timestamptz;
SET TimeZone = UTC;
ALTER TABLE m ALTER amount TYPE bigint USING amount * 100;
SELECT alter_flow('migrated', expect => '');
SELECT rejected FROM retry_rejects('migrated');
SELECT id, at FROM migrated;
SELECT reason FROM rejects WHERE target = 'migrated'::regclass;
SELECT drop_flow('migrated', true);

-- Lifting an expectation does not make a rejected row the watermark. After a reset, a retry loads the flow first.
CREATE TABLE w (id int PRIMARY KEY, seq int);
CREATE INDEX ON w (seq);
INSERT INTO w VALUES (1, 10), (2, 9999);
SELECT create_flow('polled', 'w', 'id', 1, 'watermark', 'seq', expect => '{"sane": "seq < 1000"}', max_lateness => '100');
SELECT alter_flow('polled', expect => '');
SELECT events FROM apply('polled');
INSERT INTO w VALUES (3, 20);
SELECT inserted FROM apply('polled');
SELECT reset_flow('polled');
SELECT rejected FROM retry_rejects('polled');
SELECT string_agg(id::text, ' ' ORDER BY id) FROM polled;
SELECT drop_flow('polled', true);

-- An upsert that was too wide with the key's earlier values does not come back as a delete.
CREATE TABLE parts (id int, a text, b text, op text, seq int);
CREATE TABLE wide (id int PRIMARY KEY, a text, b text, _batch_id bigint);
ALTER TABLE wide ALTER a SET STORAGE PLAIN, ALTER b SET STORAGE PLAIN;
SELECT create_flow('wide', 'parts', 'id', 1, 'feed', 'seq', columns => 'a, b', ignore_null_updates => true,
                   apply_as_deletes => $$op IS DISTINCT FROM 'U'$$);
INSERT INTO parts VALUES (1, repeat('a', 5000), NULL, 'U', 1), (1, NULL, repeat('b', 5000), 'U', 2);
SET client_min_messages = error;
SELECT rejected FROM apply('wide');
RESET client_min_messages;
SELECT deleted, rejected FROM retry_rejects('wide');
SELECT drop_flow('wide', true);

-- After a change of source, names tell the columns. A value that no longer fits stays.
SELECT alter_flow('d', expect => '{"ok": "ok"}');
INSERT INTO f (id, c, e, seq) VALUES (3, '{1,2}', '3', 1), (4, NULL, 'four', 1);
SELECT rejected FROM apply('d');
CREATE TABLE g (seq int, e int, "C" int[], id int);
INSERT INTO g VALUES (1, 0, NULL, 9);
SET client_min_messages = error;
SELECT alter_flow('d', source => 'g');
SELECT alter_flow('d', source => 'g', expect => '');
RESET client_min_messages;
SELECT rejected FROM retry_rejects('d');
SELECT c, e FROM d WHERE id = 3;
SELECT reason FROM rejects WHERE target = 'd'::regclass;
SELECT drop_flow('d', true);

-- What a view could not compute is computed again, even if the message is gone.
CREATE TABLE inbox (message jsonb);
CREATE VIEW parsed AS SELECT (message->>'id')::int AS id, (message->>'n')::int AS n, 1 AS seq FROM inbox;
SELECT create_flow('d', 'parsed', 'id', 1, 'feed', 'seq');
INSERT INTO inbox VALUES ('{"id": 1, "n": "1,000"}'), ('{"id": 2, "n": "many"}');
TRUNCATE inbox;
SELECT rejected FROM apply('d');
SELECT inserted, rejected FROM retry_rejects('d');
CREATE OR REPLACE VIEW parsed AS SELECT (message->>'id')::int AS id, replace(message->>'n', ',', '')::int AS n, 1 AS seq FROM inbox;
SET client_min_messages = error;
SELECT events, rejected FROM retry_rejects('d');
RESET client_min_messages;
SELECT id, n FROM d;
-- Also after its table and column were renamed.
ALTER TABLE inbox RENAME TO mailbox;
ALTER TABLE mailbox RENAME message TO body;
CREATE OR REPLACE VIEW parsed AS SELECT (body->>'id')::int AS id, nullif(replace(body->>'n', ',', ''), 'many')::int AS n, 1 AS seq FROM mailbox;
SELECT events, rejected FROM retry_rejects('d');
SELECT count(*) FROM rejects WHERE target = 'd'::regclass;
SELECT drop_flow('d', true);

-- But not from values that a migration has replaced. A later reject has the new ones, and a widening replaces none.
SET client_min_messages = error;
CREATE TABLE paid (id int, amount int, parts int);
SELECT track('paid', capture_deletes => false, retention => '0');
CREATE VIEW shares AS SELECT id, amount / parts AS share, 1 AS seq FROM paid;
SELECT create_flow('d', 'shares', 'id', 1, 'feed', 'seq');
INSERT INTO paid VALUES (1, 5, 0);
TRUNCATE paid;
SELECT rejected FROM apply('d');
SELECT purge('paid');
DROP VIEW shares;
ALTER TABLE paid ALTER amount TYPE bigint USING amount * 100;
CREATE VIEW shares AS SELECT id, (amount / parts)::int AS share, 1 AS seq FROM paid;
INSERT INTO paid VALUES (2, 700, 0);
TRUNCATE paid;
SELECT rejected FROM apply('d');
SELECT purge('paid');
DROP VIEW shares;
ALTER TABLE paid ALTER parts TYPE bigint;
CREATE VIEW shares AS SELECT id, (amount / greatest(parts, 1))::int AS share, 1 AS seq FROM paid;
SELECT events, rejected FROM retry_rejects('d');
SELECT id, share FROM d ORDER BY 1;
SELECT row_data->'_source' FROM rejects WHERE target = 'd'::regclass;
-- Nor from the column that had the name before.
CREATE OR REPLACE VIEW shares AS SELECT id, (amount / parts)::int AS share, 1 AS seq FROM paid;
INSERT INTO paid VALUES (3, 900, 0);
TRUNCATE paid;
SELECT rejected FROM apply('d');
SELECT purge('paid');
ALTER TABLE paid RENAME amount TO old_amount;
ALTER TABLE paid ADD amount bigint;
CREATE OR REPLACE VIEW shares AS SELECT id, (amount / greatest(parts, 1))::int AS share, 1 AS seq FROM paid;
SELECT events, rejected FROM retry_rejects('d');
SELECT drop_flow('d', true);
-- Nor as a row of another of the view's tables, which has taken the name.
CREATE TABLE euros (id int, amount text);
CREATE TABLE cents (id int, amount text);
CREATE VIEW takings AS SELECT id, amount::int * 100 AS n, 1 AS seq FROM euros UNION ALL SELECT id, amount::numeric::int, 1 FROM cents;
SELECT create_flow('d', 'takings', 'id', 1, 'feed', 'seq');
INSERT INTO euros VALUES (1, '5.0');
SELECT rejected FROM apply('d');
ALTER TABLE euros RENAME TO old_euros;
ALTER TABLE cents RENAME TO euros;
SELECT events, rejected FROM retry_rejects('d');
SELECT id, n FROM d;
SELECT drop_flow('d', true);
RESET client_min_messages;

-- A flow that has stopped at an expectation goes on when that is lifted. Conditions follow renames.
CREATE FUNCTION is_fine(int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT $1 > 0';
TRUNCATE g;
SELECT create_flow('d', 'g', 'id', 1, 'feed', 'seq', expect => '{"fine": "is_fine(e)"}', on_bad_row => 'stop');
ALTER FUNCTION is_fine RENAME TO is_good;
ALTER TABLE g RENAME e TO n;
INSERT INTO g VALUES (1, 0, NULL, 1);
SELECT events FROM apply('d');
SELECT flow_definition('d');
SELECT alter_flow('d', expect => '');
SELECT inserted FROM apply('d');

-- Refused.
SELECT alter_flow('d', expect => 'n > 0');
SELECT alter_flow('d', expect => '["n > 0"]');
SELECT alter_flow('d', expect => '{"fine": true}');
SELECT alter_flow('d', expect => '{"fine": "m > 0"}');
SELECT alter_flow('d', expect => '{"fine": "n"}');
SELECT alter_flow('d', expect => '{"fine": "n IN (SELECT 1)"}');
SELECT alter_flow('d', expect => (SELECT jsonb_object_agg(i, 'true') FROM generate_series(0, 1000) i));

SET client_min_messages = warning;
DROP SCHEMA expect CASCADE;

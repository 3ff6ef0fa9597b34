-- Stored values are converted in place where they can be, and no type is held back by them.
CREATE SCHEMA migrate_conversions;
SET search_path = migrate_conversions;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE FUNCTION rows_of(target regclass) RETURNS SETOF text AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$SELECT %L || ' ' || (to_jsonb(t) - '{_batch_id,valid_from,valid_to,is_current}'::text[])::text
                                   FROM %1$s t ORDER BY id, to_jsonb(t) -> 'valid_from'$q$, target);
END $$ LANGUAGE plpgsql;
CREATE FUNCTION follow(VARIADIC flows regclass[]) RETURNS SETOF text AS $$
DECLARE
    flow regclass;
BEGIN
    FOREACH flow IN ARRAY flows LOOP
        BEGIN
            PERFORM cdc_scd.apply(flow);
            RETURN QUERY SELECT rows_of(flow) UNION ALL SELECT 'verify: ' || problem FROM cdc_scd.verify(flow);
        EXCEPTION WHEN OTHERS THEN
            RETURN NEXT SQLSTATE || ' ' || SQLERRM;
        END;
    END LOOP;
END $$ LANGUAGE plpgsql;

-- Several conversions in a row, each under the settings of its own session. A stored default follows.
CREATE TABLE visit (id int PRIMARY KEY, at timestamp);
INSERT INTO visit VALUES (1, '2024-01-31 10:00');
SELECT cdc_scd.create_flow('visits', 'visit', scd_type => 2), cdc_scd.create_flow('polled', 'visit', 'id', 2, 'snapshot');
ALTER TABLE visit ADD due timestamp DEFAULT '2024-05-01 00:00';
BEGIN;
SET LOCAL TimeZone = 'Asia/Tokyo';
ALTER TABLE visit ALTER at TYPE timestamptz, ALTER due TYPE timestamptz;
SET LOCAL TimeZone = 'America/Lima';
SET LOCAL DateStyle = 'German';
ALTER TABLE visit ALTER at TYPE text;
COMMIT;
SELECT follow('visits');
SELECT inserted FROM cdc_scd.apply('polled');
SELECT at FROM polled ORDER BY valid_from LIMIT 1;

-- One statement rewrites each table once, whatever it does to how many columns.
CREATE TYPE size AS ENUM ('s');
CREATE TABLE wide (id int PRIMARY KEY, seq timestamp, a int, b int, c size, d size, e timestamp);
SELECT cdc_scd.create_flow('wides', 'wide', 'id', 3, 'feed', 'seq'), cdc_scd.create_flow('polled_wides', 'wide', 'id', 2, 'snapshot');
CREATE TABLE rewrites (name text);
CREATE FUNCTION note_rewrite() RETURNS event_trigger AS $$
BEGIN
    INSERT INTO migrate_conversions.rewrites SELECT relname FROM pg_class WHERE oid = pg_event_trigger_table_rewrite_oid();
END $$ LANGUAGE plpgsql;
BEGIN;
CREATE EVENT TRIGGER note_rewrite ON table_rewrite EXECUTE FUNCTION note_rewrite();
SET LOCAL TimeZone = 'Asia/Tokyo';
ALTER TABLE wide ALTER id TYPE bigint, ALTER a TYPE bigint, ALTER b TYPE text,
    ALTER c TYPE int USING 1, ALTER d TYPE int USING 1, ALTER e TYPE timestamptz,
    ALTER seq TYPE timestamptz USING seq AT TIME ZONE 'America/Lima';
SELECT follow('wides', 'polled_wides');
SELECT name, count(*) FROM rewrites GROUP BY 1 ORDER BY name COLLATE "C";
ROLLBACK;

-- A narrower type: every reader still gets the source's.
CREATE TABLE stock (id bigint PRIMARY KEY, amount bigint, code char(6), tags bigint[]);
INSERT INTO stock VALUES (1, 5000000000, 'abcdef', '{5000000000}');
SELECT cdc_scd.create_flow('stocks', 'stock', scd_type => 2),
       cdc_scd.create_flow('polled_stocks', 'stock', 'id', 2, 'watermark', 'id');
UPDATE stock SET amount = 1, code = 'ab', tags = '{1}';
SELECT cdc_scd.current_version('stock') AS before \gset
ALTER TABLE stock ALTER id TYPE int, ALTER amount TYPE smallint, ALTER code TYPE char(3), ALTER tags TYPE int[];
INSERT INTO stock VALUES (2, -2, 'x', '{-2}'), (3, -3, 'y', '{-3}');
SELECT follow('stocks', 'polled_stocks');
SELECT *, pg_typeof(amount) FROM cdc_scd.table_at(NULL::stock, :before);
SELECT count(*) FROM cdc_scd.health('stocks');

-- Old values that are too large for a type of another kind get a wider form of it, where they are.
CREATE TABLE gauge (id int PRIMARY KEY, n numeric, label int, total numeric(14,2), big bigint);
INSERT INTO gauge VALUES (1, 123456.5, 123456, 5000000000, 5000000000), (2, 1.5, 1, 1, 1);
SELECT cdc_scd.create_flow('gauges', 'gauge', scd_type => 2),
       cdc_scd.create_flow('polled_gauges', 'gauge', 'id', 2, 'snapshot', except_columns => 'total');
UPDATE gauge SET n = 1.5, label = 1, total = 1, big = 1;
ALTER TABLE gauge ALTER n TYPE numeric(4,2), ALTER label TYPE varchar(2), ALTER total TYPE int, ALTER big TYPE numeric(3,1);
SELECT follow('gauges', 'polled_gauges');
ALTER TABLE gauge ALTER n TYPE numeric(6,3), ALTER label TYPE varchar(3);
UPDATE gauge SET n = 2, label = 'x', total = 2, big = 2 WHERE id = 1;
SELECT follow('gauges', 'polled_gauges');
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'gauges'::regclass AND attnum BETWEEN 2 AND 5;

-- Rounding retires the old values: in the source, in the change table, or only in one target.
CREATE TABLE price (id int PRIMARY KEY, exact numeric(6,2), live numeric(6,2), logged numeric(6,2), past numeric(6,2));
INSERT INTO price VALUES (1, 1.50, 1.25, 1.00, 1.25);
SELECT cdc_scd.track('price', retention => '0'), cdc_scd.create_flow('prices', 'price', scd_type => 2);
UPDATE price SET past = 2.00;
SELECT inserted FROM cdc_scd.apply('prices');
SELECT cdc_scd.purge('price');
SELECT cdc_scd.create_flow('young', 'price');
UPDATE price SET logged = 1.25;
UPDATE price SET logged = 2.00;
ALTER TABLE price ALTER exact TYPE numeric(6,1), ALTER live TYPE numeric(6,1), ALTER logged TYPE numeric(6,1),
    ALTER past TYPE numeric(6,1);
SELECT follow('prices', 'young');
SELECT description FROM cdc_scd.schema_changes WHERE source = 'price'::regclass;

-- A view on a target, a stream or a change table keeps the old column.
CREATE TABLE part (id int PRIMARY KEY, a int, b int);
INSERT INTO part VALUES (1, 1, 1), (2, 2, 2);
SELECT cdc_scd.create_flow('parts', 'part', scd_type => 2), cdc_scd.create_stream('part_events', 'part'),
       cdc_scd.create_flow('polled_parts', 'part', 'id', 3, 'snapshot');
CREATE VIEW reports AS SELECT a FROM parts UNION ALL SELECT a FROM polled_parts UNION ALL SELECT a FROM part_events;
CREATE VIEW log AS SELECT b FROM part_changes;
UPDATE part SET a = 10 WHERE id = 1;
ALTER TABLE part ALTER a TYPE text;
SELECT follow('parts', 'polled_parts');
SELECT events FROM cdc_scd.apply('part_events');
SELECT _operation, id, a__1, a FROM part_events ORDER BY _commit_version, _ordinal;
ALTER TABLE part ALTER b TYPE text;
UPDATE part SET a = 'x' WHERE id = 2;
SELECT follow('parts');
SELECT count(*) FROM reports;

CREATE TABLE call (id int PRIMARY KEY, at timestamp);
INSERT INTO call VALUES (1, '2024-01-01 10:00');
SELECT cdc_scd.create_stream('call_events', 'call');
CREATE VIEW call_times AS SELECT at FROM call_events;
SET TimeZone = 'Asia/Tokyo';
ALTER TABLE call ALTER at TYPE timestamptz;
SET TimeZone = 'UTC';
SELECT events FROM cdc_scd.apply('call_events');
SELECT at__1, at FROM call_events;

-- So does an index or constraint that may not work with the new type.
CREATE TABLE place (id int PRIMARY KEY, zip int, extra jsonb);
INSERT INTO place VALUES (1, 3000, '{}');
SELECT cdc_scd.create_flow('places' || n, 'place') FROM generate_series(1, 3) n;
CREATE INDEX ON places1 (id) WHERE zip > 0;
ALTER TABLE places2 ADD CHECK (zip > 0);
CREATE INDEX ON places3 (zip);
CREATE INDEX ON place_changes USING gin (extra);
ALTER TABLE place ALTER zip TYPE text, ALTER extra TYPE json;
SELECT follow('places1', 'places2', 'places3');

-- A flow on a view casts pending values, unless the migration computed others.
CREATE TABLE fee (id int PRIMARY KEY, amount numeric);
INSERT INTO fee VALUES (1, 1.25);
CREATE VIEW shown_fee AS TABLE fee;
SELECT cdc_scd.create_flow('fees', 'shown_fee', 'id', 2);
UPDATE fee SET amount = 4;
UPDATE fee SET amount = 5;
DROP VIEW shown_fee;
ALTER TABLE fee ALTER amount TYPE int USING amount * 100;
CREATE VIEW shown_fee AS TABLE fee;
SELECT follow('fees');

-- Keys: by a cast, through text, and not at all. Taking the migration back is a way out.
CREATE EXTENSION citext;
CREATE TABLE login (id text PRIMARY KEY, v int);
INSERT INTO login VALUES ('07', 1), ('x', 1), ('X', 2);
SELECT cdc_scd.create_flow('logins', 'login', scd_type => 2);
DELETE FROM login WHERE id = 'X';
SELECT cdc_scd.create_flow('late_logins', 'login');
ALTER TABLE login ALTER id TYPE citext;
SELECT follow('logins', 'late_logins');
DELETE FROM login WHERE id = 'x';
ALTER TABLE login ALTER id TYPE int USING id::int;
SELECT follow('late_logins');
ALTER TABLE login ALTER id TYPE text;
SELECT follow('logins');
CREATE TABLE token (id text PRIMARY KEY);
INSERT INTO token VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11');
SELECT cdc_scd.create_flow('tokens', 'token', scd_type => 2), cdc_scd.create_flow('polled_tokens', 'token', 'id', 2, 'snapshot');
ALTER TABLE token ALTER id TYPE uuid USING id::uuid;
SELECT follow('tokens', 'polled_tokens');

-- Pending keys count too. One that cannot be converted is a bad row.
CREATE TABLE tag (id text PRIMARY KEY);
INSERT INTO tag VALUES ('a');
SELECT cdc_scd.create_flow('tags', 'tag');
INSERT INTO tag VALUES ('A');
DELETE FROM tag WHERE id = 'A';
ALTER TABLE tag ALTER id TYPE citext;
SELECT follow('tags');
ALTER TABLE tag ALTER id TYPE text;
CREATE TABLE ticket (id int PRIMARY KEY);
INSERT INTO ticket VALUES (1);
SELECT cdc_scd.create_flow('tickets', 'ticket', scd_type => 2);
ALTER TABLE ticket ALTER id TYPE uuid USING lpad(id::text, 32, '0')::uuid;
SELECT follow('tickets');
ALTER TABLE ticket ALTER id TYPE int USING right(id::text, 12)::int;
SELECT follow('tickets');

-- A sequence that was replaced, and then gets a zone, with changes pending from before both.
CREATE TABLE beat (id int, at timestamp, v int);
INSERT INTO beat VALUES (1, '2024-01-01 10:00', 1);
SELECT cdc_scd.create_flow('beats_' || kind, 'beat', 'id', 2, kind, 'at', 'v') FROM unnest('{feed,watermark}'::text[]) kind;
INSERT INTO beat VALUES (1, '2024-01-01 11:00', 2);
ALTER TABLE beat ADD at_new timestamp;
UPDATE beat SET at_new = at;
ALTER TABLE beat DROP at;
ALTER TABLE beat RENAME at_new TO at;
ALTER TABLE beat ALTER at TYPE timestamptz USING at AT TIME ZONE 'Asia/Tokyo';
SELECT inserted FROM unnest('{beats_feed,beats_watermark}'::regclass[]) flow, cdc_scd.apply(flow);
SELECT v, valid_from FROM (TABLE beats_feed UNION ALL TABLE beats_watermark) t ORDER BY 1;

-- Sequences: the periods, the checkpoint, open_end and _as_of follow. AT TIME ZONE names the zone.
CREATE TABLE tick (id int, at timestamp, v int);
INSERT INTO tick VALUES (1, '2024-01-01 10:00', 1), (1, '2024-01-01 12:00', 2);
SELECT cdc_scd.create_flow('ticks_' || kind, 'tick', 'id', 2, kind, 'at', 'v', open_end => '9999-12-31')
FROM unnest('{feed,watermark}'::text[]) kind;
ALTER TABLE tick ALTER at TYPE timestamptz USING at AT TIME ZONE 'Asia/Tokyo';
INSERT INTO tick VALUES (1, '2024-01-01 04:00+00', 3);
SELECT inserted FROM unnest('{ticks_feed,ticks_watermark}'::regclass[]) flow, cdc_scd.apply(flow);
SELECT v, valid_from, valid_to FROM (TABLE ticks_feed UNION ALL TABLE ticks_watermark) t ORDER BY 1;
SELECT v FROM ticks_feed_as_of('2024-01-01 03:30+00');
ALTER TABLE tick ALTER at TYPE date;
SELECT follow('ticks_feed');
CREATE TABLE step (id int, n int);
INSERT INTO step VALUES (1, 9);
SELECT cdc_scd.create_flow('steps', 'step', 'id', 1, 'feed', 'n');
INSERT INTO step VALUES (1, 10);
ALTER TABLE step ALTER n TYPE text;
SELECT follow('steps');
ALTER TABLE step ALTER n TYPE int USING n::int;
SELECT follow('steps');

-- A type goes once only old columns use it, also within an array or a range, and in a ledger or staging table.
CREATE TYPE mood AS ENUM ('calm', 'glad');
CREATE TYPE moods AS RANGE (subtype = mood);
CREATE DOMAIN small AS int CHECK (VALUE < 9);
CREATE TABLE face (id int PRIMARY KEY, seq int, m mood, span moods, list small[]);
INSERT INTO face VALUES (1, 1, 'calm', '[calm,glad]', '{1}');
SELECT cdc_scd.create_flow('faces', 'face', scd_type => 3, except_columns => 'seq'),
       cdc_scd.create_flow('polled_faces', 'face', 'id', 2, 'watermark', 'seq', except_columns => 'seq', staging => true);
SELECT cdc_scd.create_flow('later_faces', 'faces', columns => 'm');
\set VERBOSITY terse
DROP DOMAIN small;
\set VERBOSITY default
BEGIN;
UPDATE face SET seq = 2, m = 'glad', list = '{2}';
ALTER TABLE face DROP list;
DROP DOMAIN small;
COMMIT;
CREATE VIEW shown AS SELECT m FROM faces;
DROP TYPE mood CASCADE;
DROP VIEW shown;
CREATE INDEX ON faces (id) WHERE m = 'glad';
BEGIN;
INSERT INTO face VALUES (2, 3, 'glad', 'empty');
DROP TYPE mood CASCADE;
INSERT INTO face VALUES (3, 4);
COMMIT;
SELECT follow('faces', 'later_faces', 'polled_faces');
SELECT m, span, list FROM polled_faces_staging ORDER BY _batch_id LIMIT 1;

-- So does one that goes with its schema or extension, and one that orders a feed.
CREATE SCHEMA migrate_conversions_lib;
CREATE TYPE migrate_conversions_lib.stage AS ENUM ('new', 'done');
CREATE TYPE stage AS ENUM ('new', 'busy', 'done');
CREATE TABLE task (id int, stage migrate_conversions_lib.stage, name citext);
INSERT INTO task VALUES (1, 'new', 'a'), (1, 'done', 'b');
SELECT cdc_scd.create_flow('tasks', 'task', 'id', 2, 'feed', 'stage');
ALTER TABLE task ALTER stage TYPE stage USING stage::text::stage;
DROP SCHEMA migrate_conversions_lib CASCADE;
INSERT INTO task VALUES (1, 'busy', 'c');
DROP EXTENSION citext CASCADE;
SELECT follow('tasks');

-- An enum that has become text: its labels stay as the source got them, and its order is not given up in silence.
CREATE TYPE grade AS ENUM ('z', 'm', 'a');
CREATE TABLE mark (id grade, rank grade, n int);
INSERT INTO mark VALUES ('z', 'z', 1), ('z', 'm', 2);
SELECT cdc_scd.create_flow('marks', 'mark', 'id', 1, 'feed', 'n', 'id'),
       cdc_scd.create_flow('ranked_marks', 'mark', 'n', 2, 'feed', 'rank', 'n'),
       cdc_scd.create_flow('polled_marks', 'mark', 'n', 1, 'watermark', 'n', 'n', order_by => 'rank');
ALTER TABLE mark ALTER id TYPE text, ALTER rank TYPE text;
ALTER TYPE grade RENAME VALUE 'z' TO 'y';
DROP TYPE grade;
SELECT follow('marks', 'ranked_marks');
CREATE TYPE grade AS ENUM ('y', 'z', 'm', 'a');
ALTER TABLE mark ALTER rank TYPE grade USING rank::grade;
SELECT count(*) FROM unnest('{ranked_marks,polled_marks}'::regclass[]) flow, cdc_scd.apply(flow);

-- Only a type's owner can set this off.
CREATE ROLE regress_migrate_conversions;
GRANT USAGE ON SCHEMA migrate_conversions TO regress_migrate_conversions;
SET ROLE regress_migrate_conversions;
DROP TYPE stage CASCADE;
RESET ROLE;

DROP SCHEMA migrate_conversions CASCADE;
DROP ROLE regress_migrate_conversions;

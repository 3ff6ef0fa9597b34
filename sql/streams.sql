-- Streams: start and replay, the shape of events, and the calls that they share with other flows.
CREATE SCHEMA streams;
SET search_path = streams;
\set SHOW_CONTEXT never
\pset footer off

-- Versions differ from run to run, so events are shown by the rank of theirs.
CREATE FUNCTION events(stream regclass) RETURNS TABLE (version bigint, operation text, is_update boolean, "row" jsonb)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT dense_rank() OVER (ORDER BY _commit_version), _operation, _is_update,
               to_jsonb(s) - '{_commit_version,_commit_timestamp,_ordinal,_operation,_is_update}'::text[]
        FROM %s s ORDER BY _commit_version, _ordinal $q$, stream);
END $$;

CREATE FUNCTION refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || regexp_replace(regexp_replace(SQLERRM, '\d{4}-\d\d-\d\d [0-9:.+-]+', 'T', 'g'),
                                             '\d+', 'N', 'g');
END $$;

-- Start: the present rows, then every change. The source is tracked on the way.
CREATE TABLE items (id int PRIMARY KEY, name text COLLATE "C" NOT NULL);
INSERT INTO items VALUES (1, 'bolt'), (2, 'nut');
SELECT cdc_scd.create_stream('item_events', 'items');
SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
WHERE attrelid = 'item_events'::regclass AND attnum > 0 ORDER BY attnum;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'item_events'::regclass AND contype = 'p';
SELECT source, scd_type, source_kind, change_table FROM cdc_scd.flows WHERE target = 'item_events'::regclass;

UPDATE items SET name = 'screw' WHERE id = 1;
UPDATE items SET name = name;
BEGIN;
INSERT INTO items VALUES (3, 'rivet');
UPDATE items SET id = 4 WHERE id = 3;
SAVEPOINT undone;
DELETE FROM items;
ROLLBACK TO undone;
DELETE FROM items WHERE id = 2;
COMMIT;
BEGIN;
INSERT INTO items VALUES (9, 'never');
ROLLBACK;
TRUNCATE items;

-- A batch ends with a transaction, and an update counts as one event but makes two rows.
SELECT events, inserted, updated, deleted, more FROM cdc_scd.apply('item_events', batch_size => 2);
SELECT events, inserted, updated, deleted, more FROM cdc_scd.apply('item_events', batch_size => 2);
SELECT batch_id, events, more FROM cdc_scd.apply('item_events');
SELECT * FROM events('item_events');
SELECT status, events, inserted FROM cdc_scd.batches WHERE target = 'item_events'::regclass ORDER BY batch_id;

-- Events carry the stamps of their changes, and time does not go back.
SELECT count(*) AS changes_without_event FROM items_changes
LEFT JOIN item_events e USING (_commit_version, _commit_timestamp, _ordinal) WHERE e._operation IS NULL;
SELECT count(*) AS out_of_order FROM item_events a JOIN item_events b
ON a._commit_version < b._commit_version AND a._commit_timestamp >= b._commit_timestamp;

-- Taken events do not come back, and verify does not miss them.
WITH taken AS (DELETE FROM item_events RETURNING 1) SELECT count(*) FROM taken;
INSERT INTO items VALUES (5, 'washer');
SELECT events FROM cdc_scd.apply('item_events');
SELECT * FROM events('item_events');
SELECT * FROM cdc_scd.verify('item_events');

-- Without initial rows; keywords ignore case.
SELECT cdc_scd.create_stream('from_now', 'items', mode => 'START', initial_rows => false);
DELETE FROM items;
SELECT events FROM cdc_scd.apply('from_now');
SELECT * FROM events('from_now');

-- Started between two writes of one transaction, a stream has each once.
BEGIN;
INSERT INTO items VALUES (6, 'before');
SELECT cdc_scd.create_stream('midway', 'items');
INSERT INTO items VALUES (7, 'after');
COMMIT;
SELECT events FROM cdc_scd.apply('midway');
SELECT * FROM events('midway');

-- The capture that the streams caused goes with the last of them.
SELECT cdc_scd.drop_flow('midway', drop_target => true), cdc_scd.drop_flow('from_now');
SELECT to_regclass('midway') AS midway, to_regclass('from_now') AS from_now, to_regclass('items_changes') AS changes;
DROP TABLE item_events;
SELECT to_regclass('items_changes') AS changes;

-- No key, equal rows, NULLs, and a type with no equality.
CREATE TABLE bag (colour text, note json);
SELECT cdc_scd.track('bag');
INSERT INTO bag VALUES ('red', '1'), ('red', '1'), ('red', '1'), (NULL, NULL);
SELECT clock_timestamp() AS between \gset
DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE colour = 'red');
SELECT max(_commit_version) AS deleted, max(_commit_timestamp) AS deleted_at FROM bag_changes \gset
UPDATE bag SET colour = 'red', note = '1' WHERE colour IS NULL;

-- Replay: the rows just before the version, under a smaller one, then the changes from it on.
SELECT cdc_scd.create_stream('by_version', 'bag', 'replay', from_version => :deleted);
SELECT count(*), bool_and(_commit_version < :deleted AND _commit_timestamp < :'deleted_at') AS earlier FROM by_version;
SELECT events FROM cdc_scd.apply('by_version');
SELECT version, operation, is_update, "row", count(*) FROM events('by_version') GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 4;

-- A time stands for the first version at or after it.
SELECT cdc_scd.create_stream('before', 'bag', 'replay', from_timestamp => :'between', initial_rows => false),
       cdc_scd.create_stream('exact', 'bag', 'replay', from_timestamp => :'deleted_at', initial_rows => false),
       cdc_scd.create_stream('after', 'bag', 'replay', initial_rows => false,
                             from_timestamp => timestamptz :'deleted_at' + '1 microsecond'),
       cdc_scd.create_stream('present', 'bag', 'replay', from_timestamp => clock_timestamp(), initial_rows => false),
       cdc_scd.create_stream('oldest', 'bag', 'replay');
SELECT stream, (cdc_scd.apply(stream)).events
FROM unnest('{before,exact,after,present,oldest}'::regclass[]) AS stream;

-- A replay with nothing after it is a start.
SELECT cdc_scd.create_stream('upcoming', 'bag', 'replay', from_version => cdc_scd.current_version('bag') + 1);
SELECT * FROM events('upcoming');

-- What is refused leaves no table.
SELECT refusal(format('SELECT cdc_scd.create_stream(''bad'', ''bag'', %s)', arguments)) FROM (VALUES
    ($$'rewind'$$),
    ($$from_version => 1$$),
    ($$from_timestamp => now()$$),
    ($$'replay', from_version => 1, from_timestamp => now()$$),
    ($$'replay', from_version => 1$$),
    ($$'replay', from_version => cdc_scd.current_version('bag') + 2$$),
    ($$initial_rows => NULL$$)) AS tried (arguments);
SET DateStyle = ISO;
SELECT refusal(format('SELECT cdc_scd.create_stream(''bad'', ''bag'', ''replay'', from_timestamp => %L)', instant))
FROM (VALUES (now() - interval '1 day'), (now() + '1 day')) AS tried (instant);
SELECT to_regclass('bad');
SELECT cdc_scd.create_stream('oldest', 'bag');
SELECT cdc_scd.scd1_apply('oldest');
SELECT cdc_scd.alter_flow('oldest', on_bad_row => 'stop');
\set VERBOSITY terse
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT cdc_scd.create_stream('bad', 'bag');
ROLLBACK;
CREATE VIEW bag_view AS TABLE bag;
SELECT cdc_scd.create_stream('bad', 'bag_view');

-- A stream cannot add up without deletes.
CREATE TABLE log (line text);
SELECT cdc_scd.track('log', capture_deletes => false);
SELECT cdc_scd.create_stream('bad', 'log');

-- A stream holds what is captured, and a clashing column gets a number.
CREATE TABLE odd ("Id" int, _operation text, _ordinal text, secret text);
SELECT cdc_scd.track('odd', except_columns => 'secret');
INSERT INTO odd VALUES (1, 'mine', 'first', 'hidden');
SELECT cdc_scd.create_stream('"Odd events"', 'odd');
SELECT * FROM events('"Odd events"');

-- A row that moves to another partition is no update.
CREATE TABLE parted (id int) PARTITION BY LIST (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_2 PARTITION OF parted FOR VALUES IN (2);
INSERT INTO parted VALUES (1);
SELECT cdc_scd.create_stream('parted_events', 'parted');
UPDATE parted SET id = 2;
ALTER TABLE parted DETACH PARTITION parted_2;
SELECT events FROM cdc_scd.apply('parted_events');
SELECT * FROM events('parted_events');

-- An update made by a trigger follows the one that caused it, whichever trigger fires first.
CREATE TABLE nested (n int);
CREATE FUNCTION make_even() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE nested SET n = n + 1 WHERE n % 2 = 1;
    RETURN NULL;
END $$;
CREATE TRIGGER "!first" AFTER INSERT OR UPDATE ON nested FOR EACH ROW EXECUTE FUNCTION make_even();
SELECT cdc_scd.create_stream('nested_events', 'nested');
INSERT INTO nested VALUES (1);
UPDATE nested SET n = 5;
SELECT events FROM cdc_scd.apply('nested_events');
SELECT * FROM events('nested_events');

SET client_min_messages = warning;

-- A dropped column's type can go, once the targets keep its values as text.
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE moody (id int PRIMARY KEY, m mood);
INSERT INTO moody VALUES (1, 'calm');
SELECT cdc_scd.create_stream('moody_events', 'moody'), cdc_scd.create_flow('moody_now', 'moody');
ALTER TABLE moody DROP m;
SELECT (cdc_scd.apply('moody_events')).events, (cdc_scd.apply('moody_now')).events;
ALTER TABLE moody_events ALTER m TYPE text;
ALTER TABLE moody_now ALTER m TYPE text;
DROP TYPE mood CASCADE;
INSERT INTO moody VALUES (2);
SELECT (cdc_scd.apply('moody_events')).events, (cdc_scd.apply('moody_now')).events;
SELECT id, m FROM moody_events UNION ALL SELECT id, m FROM moody_now;

-- A batch that spans a lost column keeps the column's earlier values, and is one version to a stream of the stream.
CREATE TABLE gauge (id int PRIMARY KEY, level int, note int);
SELECT cdc_scd.create_stream('gauge_events', 'gauge');
SELECT cdc_scd.create_stream('gauge_echo', 'gauge_events');
INSERT INTO gauge VALUES (1, 7, 1);
ALTER TABLE gauge ALTER level TYPE boolean USING level > 0;
UPDATE gauge SET note = 2;
SELECT events FROM cdc_scd.apply('gauge_events');
SELECT events FROM cdc_scd.apply('gauge_echo');
SELECT level__1, level, note FROM gauge_events WHERE _operation = 'insert' ORDER BY _commit_version;
SELECT count(DISTINCT _commit_version) AS versions FROM gauge_echo;

DROP SCHEMA streams CASCADE;

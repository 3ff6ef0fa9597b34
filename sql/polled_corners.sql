-- Snapshots with several rows per key, and watermarks beside bad rows and partial batches.
CREATE SCHEMA polled_corners;
SET search_path = polled_corners;
SET DateStyle = ISO;
SET client_min_messages = error;

-- A key's rows in one snapshot are its history, deletes included.
CREATE TABLE log (id int, v text, day date, op text);
INSERT INTO log VALUES (1, 'x', '2024-01-01', 'U'), (1, NULL, '2024-02-01', 'D'),
                       (2, 'x', '2024-01-01', 'U'), (2, NULL, '2024-02-01', 'D'), (2, 'y', '2024-03-01', 'U'),
                       (3, 'a', '2024-01-01', 'U');
SELECT cdc_scd.create_flow('log_history', 'log', 'id', 2, 'snapshot', 'day', columns => 'v',
                           apply_as_deletes => $$op = 'D'$$);
INSERT INTO log VALUES (3, 'b', '2024-02-01', 'U'), (3, 'a', '2024-03-01', 'U');
SELECT events, inserted, updated FROM cdc_scd.apply('log_history');
SELECT id, v, valid_from, valid_to FROM log_history ORDER BY id, valid_from;
SELECT batch_id IS NULL AS idle FROM cdc_scd.apply('log_history');

-- A snapshot at or after open_end would make a period that ends before it begins.
SELECT cdc_scd.create_flow('bounded', 'log', 'id', 2, 'snapshot', 'day', open_end => '2999-01-01');
\set VERBOSITY sqlstate
SELECT cdc_scd.apply('bounded', snapshot_at => '3000-01-01');
\set VERBOSITY default

-- A rejected row does not move the checkpoint, and is rejected once.
CREATE TABLE dated (id int, day date);
INSERT INTO dated VALUES (1, '2024-01-01');
SELECT cdc_scd.create_flow('dated_now', 'dated', 'id', source_kind => 'watermark', order_by => 'day');
INSERT INTO dated VALUES (NULL, '2099-01-01');
SELECT inserted, rejected FROM cdc_scd.apply('dated_now');
INSERT INTO dated VALUES (2, '2024-01-02');
SELECT inserted, rejected FROM cdc_scd.apply('dated_now');

-- A bare number would be taken as seconds.
SELECT cdc_scd.alter_flow('dated_now', lookback => '7');
SELECT cdc_scd.alter_flow('dated_now', lookback => '7 ');
SELECT cdc_scd.alter_flow('dated_now', lookback => '+ 7');
SELECT cdc_scd.alter_flow('dated_now', max_lateness => E' 7\n');
SELECT cdc_scd.alter_flow('dated_now', lookback => ' strict ', max_lateness => ' 7 days ');
SELECT lookback, max_lateness FROM cdc_scd.flow WHERE target = 'dated_now'::regclass;

-- A row that changes and changes back is new each time, even across a batch that stopped early.
CREATE TABLE busy (id int PRIMARY KEY, v text, n int);
INSERT INTO busy VALUES (1, 'a', 1), (3, 'z', 3);
SELECT cdc_scd.create_flow('busy_now', 'busy', source_kind => 'watermark', order_by => 'n', lookback => '100');
UPDATE busy SET v = 'b' WHERE id = 1;
INSERT INTO busy VALUES (2, 'x', 2);
SELECT events, more FROM cdc_scd.apply('busy_now', 1);
UPDATE busy SET v = 'a' WHERE id = 1;
SELECT events, more FROM cdc_scd.apply('busy_now');
SELECT id, v FROM busy_now ORDER BY id;

-- Arrays that the query builds last only until its next row.
CREATE TABLE tagged (id int PRIMARY KEY, tags text[]);
INSERT INTO tagged VALUES (1, '{a}'), (2, '{b}'), (3, '{c}');
CREATE VIEW retagged AS SELECT id, tags || 'x'::text AS tags FROM tagged;
SET enable_sort = off;
SELECT cdc_scd.create_flow('tags_now', 'retagged', 'id', source_kind => 'snapshot');
RESET enable_sort;
SELECT id, tags FROM tags_now ORDER BY id;

-- A composite order_by value with NULL fields is a value.
CREATE TYPE pair AS (major int, minor int);
CREATE TABLE paired (id int PRIMARY KEY, at pair);
INSERT INTO paired VALUES (1, (1, NULL)), (2, NULL), (3, (NULL, NULL));
SELECT cdc_scd.create_flow('paired_now', 'paired', source_kind => 'watermark', order_by => 'at', on_bad_row => 'reject');
SELECT id, at FROM paired_now ORDER BY id;
SELECT count(*) AS rejects FROM cdc_scd.rejects WHERE target = 'paired_now'::regclass;

-- The table of seen rows is checked before it is read.
ALTER TABLE paired_now_seen ALTER digest TYPE text;
SELECT cdc_scd.apply('paired_now');

-- The former type of a column that the flow leaves out can be dropped.
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE moody (id int PRIMARY KEY, mood mood);
SELECT cdc_scd.create_flow('moody_now', 'moody', source_kind => 'snapshot', except_columns => 'mood');
ALTER TABLE moody ALTER mood TYPE text;
DROP TYPE mood;
INSERT INTO moody VALUES (1, 'glad');
SELECT inserted FROM cdc_scd.apply('moody_now');

-- verify passes over the rows behind a truncate that is not applied yet.
CREATE TABLE wiped (pad text, name text, n int, op text);
SELECT cdc_scd.create_flow('wiped_now', 'wiped', 'name', 1, 'watermark', order_by => 'n', apply_as_truncates => $$op = 'T'$$);
INSERT INTO wiped VALUES ('x', 'all', 2, 'T');
INSERT INTO wiped SELECT repeat('|', n % 300), md5(n::text), 2 + n, 'U' FROM generate_series(1, 30000) n;
SELECT * FROM cdc_scd.verify('wiped_now');

-- A lookback works from a date that no timestamp can hold.
CREATE TABLE mistyped (id int PRIMARY KEY, day date);
INSERT INTO mistyped VALUES (1, '2020010-02-01');
SELECT cdc_scd.create_flow('mistyped_now', 'mistyped', source_kind => 'watermark', order_by => 'day', lookback => '1 day');
SELECT id FROM mistyped_now;

-- Rows with no order_by value are looked for only where there can be any.
CREATE TABLE ordered (id int, changed int NOT NULL);
INSERT INTO ordered VALUES (1, 1);
SELECT cdc_scd.create_flow('ordered_copy', 'ordered', 'id', 1, 'watermark', order_by => 'changed');
CREATE FUNCTION scans_of_an_apply() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    earlier bigint := pg_stat_get_xact_numscans('ordered'::regclass);
BEGIN
    PERFORM cdc_scd.apply('ordered_copy');
    RETURN pg_stat_get_xact_numscans('ordered'::regclass) - earlier;
END $$;
SELECT scans_of_an_apply();
CREATE TABLE ordered_child () INHERITS (ordered);
DO $$ BEGIN
    ALTER TABLE ordered_child ALTER changed DROP NOT NULL;
EXCEPTION WHEN invalid_table_definition THEN -- from PostgreSQL 18 on
    ALTER TABLE ordered ALTER changed DROP NOT NULL;
END $$;
INSERT INTO ordered_child VALUES (2, NULL);
SELECT rejected FROM cdc_scd.apply('ordered_copy');
SELECT reason FROM cdc_scd.rejects WHERE target = 'ordered_copy'::regclass;

DROP SCHEMA polled_corners CASCADE;

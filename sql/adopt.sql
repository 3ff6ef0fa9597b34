-- create_flow with adopt: what it takes, what it mends, and what it refuses.
CREATE SCHEMA adopt;
SET search_path = adopt, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION day(at timestamptz) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN at BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' THEN 'now' ELSE at::date::text END $$;

CREATE TABLE c (id int PRIMARY KEY, city text, tier text);
INSERT INTO c VALUES (1, 'Bern', 'a'), (2, 'Oslo', 'a'), (4, 'Rome', 'a'), (5, 'Lima', 'a');

-- Other letter case and order, three kinds of open end, sloppy flags, a row with no number, and a column of its own.
CREATE TABLE d ("Valid_To" timestamptz, "City" varchar(20), note text DEFAULT 'new', "ID" int, valid_from timestamptz,
                is_current char(1), "SK" int);
INSERT INTO d VALUES ('2021-01-01', 'Basel', 'old', 1, '2020-01-01', 'n', 10), (NULL, 'Bern', 'old', 1, '2021-01-01', 'y', 11),
    ('9999-12-31 23:59:59', 'Bergen', 'old', 2, '2020-01-01', NULL, 12), ('infinity', 'Gone', 'old', 3, '2020-01-01', 'Y', 40),
    ('2020-06-01', 'Rome', 'old', 4, '2020-01-01', 'N', NULL);
CREATE TABLE fact (sk int);
\set adopt 'SELECT create_flow(''d'', ''c'', scd_type => 2, columns => ''city'', surrogate_key => ''sk'', adopt => true, or_alter => true, initial_valid_from => ''1900-01-01'' '
:adopt, open_end => '9999-12-31');
:adopt, open_end => '9999-12-31', flag_values => 'Y,N');
SELECT "SK", "ID", "City", note, day(valid_from), day("Valid_To"), is_current FROM d ORDER BY "ID", valid_from;
SELECT * FROM verify('d');
-- A deploy script may go on saying so.
:adopt, open_end => '9999-12-31', flag_values => 'Y,N');
SELECT action, detail FROM flow_log WHERE target = 'd'::regclass;
SELECT flow_definition('d');
SELECT drop_flow('d', true);

-- With no open_end, they become NULL. Missing columns are added, and a value in one is a change.
CREATE TABLE d (id int, city text, valid_from timestamptz, valid_to timestamptz);
INSERT INTO d VALUES (1, 'Basel', '2020-01-01', '2021-01-01'), (1, 'Bern', '2021-01-01', '9999-12-31'), (3, 'Gone', '2020-01-01', NULL);
SELECT create_flow('d', 'c', scd_type => 2, source_kind => 'snapshot', deletes => 'mark', surrogate_key => 'sk', adopt => true);
SELECT sk, id, city, tier, day(valid_from), day(valid_to), is_current, is_deleted FROM d WHERE id IN (1, 3) ORDER BY id, valid_from;
SELECT drop_flow('d', true);

-- Damage is counted and shown, whether the load finds it or there is none.
CREATE TABLE d (id int, city text, tier text, valid_from timestamptz, valid_to timestamptz);
CREATE INDEX ON d (id, valid_from);
INSERT INTO d (id, valid_from, valid_to) VALUES (1, '2020-01-01', '2022-01-01'), (1, '2021-01-01', NULL), (2, '2020-01-01', '2020-01-01'),
    (3, '2020-01-01', NULL), (3, '2020-01-01', NULL), (4, NULL, NULL), (NULL, '2020-01-01', NULL);
SELECT create_flow('d', 'c', scd_type => 2, adopt => true);
\echo :SQLSTATE
TRUNCATE d;
INSERT INTO d (id, valid_from, valid_to) SELECT i, '2020-01-01', '2019-01-01' FROM generate_series(1, 7) i;
SELECT create_flow('d', 'c', scd_type => 2, adopt => true, load_now => false);
UPDATE d SET valid_to = CASE id WHEN 1 THEN '2999-12-31'::date END;
SELECT create_flow('d', 'c', scd_type => 2, adopt => true);
ALTER TABLE d ADD sk int DEFAULT 1, ADD hash text;
SELECT create_flow('d', 'c', scd_type => 2, adopt => true, surrogate_key => 'sk');
SELECT create_flow('d', 'c', scd_type => 2, adopt => true, surrogate_key => 'hash');
SELECT create_flow('d', 'c', scd_type => 2, adopt => true, meta_columns => '{"valid_to": "until"}');
ALTER TABLE d ALTER valid_from TYPE date;
SELECT create_flow('d', 'c', scd_type => 2, adopt => true);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT create_flow('d', 'c', source_kind => 'snapshot', adopt => true);
ROLLBACK;
SELECT count(*) FROM pg_attribute WHERE attrelid = 'd'::regclass AND attnum > 0;
DROP TABLE d;

-- A version that starts a little ahead of the clock stays before the next change.
CREATE TABLE d (id int, city text, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from));
INSERT INTO d VALUES (1, 'Early', now() + interval '30 minutes', NULL);
DO $$ BEGIN
    -- Its warning has the time.
    SET LOCAL client_min_messages = error;
    PERFORM create_flow('d', 'c', scd_type => 2, columns => 'city', adopt => true);
END $$;
SELECT city, is_current FROM d WHERE id = 1 ORDER BY valid_from;
SELECT drop_flow('d', true);

-- With sequence_by, a row that differs though it is not later takes effect now, and overwrites nothing.
CREATE TABLE s (id int PRIMARY KEY, city text, at timestamptz);
INSERT INTO s VALUES (1, 'Bern', '2019-01-01'), (2, 'Oslo', '2022-01-01');
CREATE TABLE d (id int, city text, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from));
INSERT INTO d SELECT generate_series(1, 3), 'Old', '2020-01-01';
SELECT create_flow('d', 's', scd_type => 2, columns => 'city', sequence_by => 'at', adopt => true);
SELECT id, city, day(valid_from), day(valid_to) FROM d ORDER BY id, valid_from;
SELECT drop_flow('d', true);

-- A watermark leaves an equal row alone, though its job dated it later than the source does. Equal neighbours stay two.
CREATE INDEX ON s (at);
CREATE TABLE d (sk int UNIQUE, id int, city text, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from));
INSERT INTO d VALUES (1, 1, 'Basel', '2018-01-01', '2020-01-01'), (2, 1, 'Bern', '2020-01-01', NULL),
                     (3, 2, 'Oslo', '2021-01-01', '2022-01-01'), (4, 2, 'Oslo', '2022-01-01', NULL);
SELECT create_flow('d', 's', scd_type => 2, source_kind => 'watermark', order_by => 'at', columns => 'city', surrogate_key => 'sk',
                   adopt => true);
SELECT sk, id, city, day(valid_from), day(valid_to) FROM d ORDER BY id, valid_from;
SELECT * FROM verify('d');
SELECT drop_flow('d', true);

-- A type 3 row is an event at its held sequence, and keeps its previous value when that event comes again.
CREATE TABLE f (id int, city text, seq int);
INSERT INTO f VALUES (1, 'Bern', 20);
CREATE TABLE d (id int PRIMARY KEY, city text, seq int, previous_city text);
INSERT INTO d VALUES (1, 'Bern', 20, 'Basel'), (2, 'Oslo', 20, NULL), (3, 'Rome', NULL, NULL);
SELECT create_flow('d', 'f', 'id', 3, 'feed', 'seq', adopt => true, max_lateness => '12');
INSERT INTO f VALUES (2, 'Bergen', 10), (3, 'Pisa', 10), (1, 'Too late', 5);
SELECT events, rejected FROM apply('d');
SELECT id, city, previous_city FROM d ORDER BY id;
SELECT drop_flow('d', true);

-- A flag that is a number, and a serial key whose last numbers were deleted.
CREATE TABLE d (sk serial PRIMARY KEY, id int, city text, valid_from timestamptz, valid_to timestamptz, is_current smallint);
INSERT INTO d (id, city, valid_from, is_current) SELECT generate_series(1, 9), 'Old', '2020-01-01', 1;
DELETE FROM d WHERE id > 1;
SELECT create_flow('d', 'c', scd_type => 2, columns => 'city', surrogate_key => 'sk', adopt => true);
SELECT create_flow('d', 'c', scd_type => 2, columns => 'city', surrogate_key => 'sk', adopt => true, flag_values => '1,0');
SELECT sk, city, is_current, (SELECT count(*) FROM verify('d')) FROM d WHERE id = 1 ORDER BY sk;
SELECT drop_flow('d', true);

-- Type 1 says that it removes rows.
CREATE TABLE d (id int PRIMARY KEY, city text, tier text);
INSERT INTO d VALUES (-1, 'Unknown');
SELECT create_flow('d', 'c', adopt => true);
SELECT drop_flow('d', true);

-- With no such table, it is created.
SELECT create_flow('d', 'c', adopt => true);
SELECT count(*) FROM d;

SET client_min_messages = warning;
DROP SCHEMA adopt CASCADE;

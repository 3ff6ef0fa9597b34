-- alter_flow with columns or a surrogate key, or_alter, flow_definition, pause and resume.
CREATE SCHEMA alter_columns;
SET search_path = alter_columns, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION day(at timestamptz) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN at BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' THEN 'now' ELSE at::date::text END $$;

CREATE TABLE c (id int PRIMARY KEY, city text, at timestamptz);
CREATE INDEX ON c (at);
ALTER TABLE c ADD tier text DEFAULT 'gold';
INSERT INTO c VALUES (1, 'Basel', '2020-01-01');
CREATE VIEW v AS TABLE c;
SELECT create_flow(concat(source, '_', kind), source::regclass, 'id', 2, kind, CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END,
                   columns => 'city')
FROM (VALUES ('c', 'table'), ('c', 'feed'), ('c', 'watermark'), ('c', 'snapshot'), ('v', 'table'), ('v', 'feed')) f (source, kind);
CREATE FUNCTION story(target regclass, OUT story text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT string_agg(concat(sk, ':', city, ':', tier), ' ' ORDER BY valid_from) FROM %s$q$, target) INTO story;
END $$;
CREATE VIEW mine AS SELECT target FROM flows WHERE source IN ('c'::regclass, 'v'::regclass) ORDER BY flow_id;
\set all 'SELECT story(target), count(*), sum((SELECT count(*) FROM verify(target))) FROM mine GROUP BY 1'
\set apply 'SELECT count(*) FROM mine, apply(target)'

-- Every kind: what is pending comes first, and only current rows get the added column.
UPDATE c SET city = 'Bern', at = '2021-01-01';
SELECT count(alter_flow(target, columns => 'City, tier', surrogate_key => 'sk')) FROM mine;
:all;
UPDATE c SET tier = 'lead', at = '2022-01-01';
:apply;
:all;
-- A removed column keeps its values, starts no version, and is NULL in new ones.
SELECT count(alter_flow(target, except_columns => 'tier, at')) FROM mine;
UPDATE c SET tier = 'tin', at = '2023-01-01';
:apply;
:all;
UPDATE c SET city = 'Chur', at = '2024-01-01';
:apply;
:all;
-- Added again, it is the same column.
SELECT count(alter_flow(target, except_columns => 'at')) FROM mine;
:all;
SELECT action, called_by = current_user, detail FROM flow_log WHERE target = 'c_table'::regclass;

SELECT alter_flow('c_table', surrogate_key => 'other');
SELECT alter_flow('c_table', surrogate_key => '');
SELECT alter_flow('c_table', columns => 'city', except_columns => 'tier');
SELECT alter_flow('c_table', columns => 'town');
SELECT alter_flow('c_table', columns => 'city', track_history => 'tier');
SELECT count(drop_flow(target, true)) FROM mine;

-- Type 3 gets a previous value to go with it. A partitioned target is numbered too.
CREATE TABLE d (id int, city text, previous_city text, _batch_id bigint) PARTITION BY HASH (id);
CREATE TABLE d0 PARTITION OF d FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE d1 PARTITION OF d FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO c SELECT generate_series(2, 4), 'Oslo', '2020-01-01';
SELECT create_flow('d', 'c', scd_type => 3, columns => 'city');
SELECT alter_flow('d', surrogate_key => 'city');
SELECT alter_flow('d', columns => 'city, tier', surrogate_key => 'sk');
UPDATE c SET tier = 'new' WHERE id = 1;
INSERT INTO c VALUES (0, 'Rome', '2020-01-01');
SELECT events FROM apply('d');
SELECT sk, id, tier, previous_tier FROM d ORDER BY sk;
SELECT drop_flow('d', true);

-- A type 1 feed that ceases to hold its sequence still knows a late event.
CREATE TABLE f (id int, city text, seq int);
INSERT INTO f VALUES (1, 'Bern', 20);
SELECT create_flow('d', 'f', 'id', 1, 'feed', 'seq');
SELECT alter_flow('d', columns => 'city');
INSERT INTO f VALUES (1, 'Late', 10);
SELECT events, updated FROM apply('d');
SELECT drop_flow('d', true);

-- A sequence column is filled like any other, and the next change keeps its own time.
CREATE TABLE s (id int PRIMARY KEY, city text, at timestamptz);
INSERT INTO s VALUES (1, 'Basel', '2020-01-01');
SELECT create_flow('d', 's', scd_type => 2, sequence_by => 'at', columns => 'city', on_bad_row => 'stop');
SELECT alter_flow('d', columns => 'city, at', track_history => 'city, at');
UPDATE s SET city = 'Bern', at = '2021-01-01';
-- The call that changes columns can also get it past a bad row.
INSERT INTO s VALUES (2, 'Bad', NULL);
SELECT alter_flow('d', columns => '', surrogate_key => 'sk', on_bad_row => 'reject');
SELECT city, day(at), day(valid_from) FROM d ORDER BY valid_from;
-- A column that is left out as soon as the source has it never reaches the target.
ALTER TABLE s ADD secret text, ADD valid_to text;
UPDATE s SET secret = 'hush' WHERE id = 1;
SELECT alter_flow('d', except_columns => 'secret, valid_to');
SELECT events, (SELECT count(*) FROM d), (SELECT bool_or(to_jsonb(d) ? 'secret') FROM d) FROM apply('d');
SELECT drop_flow('d', true);

-- Dated snapshots go on from where they were. An empty staging table leaves the filling to the next one.
CREATE TABLE staged (id int PRIMARY KEY, a text, b text, c text);
INSERT INTO staged VALUES (1, 'a', 'b', 'c');
SELECT create_flow('d', 'staged', scd_type => 2, source_kind => 'snapshot', columns => 'a', snapshot_at => '2020-01-01');
UPDATE staged SET a = 'next';
SELECT alter_flow('d', columns => 'a, b');
SELECT events FROM apply('d', snapshot_at => '2020-01-02');
SELECT events FROM apply('d');
TRUNCATE staged;
SELECT alter_flow('d', columns => '');
INSERT INTO staged VALUES (1, 'next', 'b', 'c');
SELECT events FROM apply('d');
SELECT a, b, c, day(valid_from) FROM d ORDER BY valid_from;
SELECT drop_flow('d', true);

-- A definition still runs after a condition's column has changed its type.
SELECT create_flow('d', 'f', 'id', 1, 'feed', 'id', apply_as_deletes => 'seq = 0');
ALTER TABLE f ALTER seq TYPE text;
SELECT flow_definition('d') AS definition \gset
SELECT drop_flow('d', true);
:definition;
SELECT flow_definition('d');
SELECT drop_flow('d', true);

-- or_alter names what it cannot change, and resets what is left out.
\set flow 'SELECT create_flow(''d'', ''c'', or_alter => true, scd_type => 2'
:flow, columns => 'city, tier', track_history => 'city', apply_as_deletes => $$tier = 'gone'$$, open_end => '9999-12-31');
:flow, keys => 'id, city');
:flow, deletes => 'mark');
:flow, source_kind => 'snapshot');
:flow);
\echo :SQLSTATE
SET TimeZone = 'Asia/Tokyo';
:flow, columns => 'city, tier', open_end => '31 Dec 9999', apply_as_deletes => $$tier='gone'$$);
SET TimeZone = UTC;
SELECT detail FROM flow_log WHERE target = 'd'::regclass;

-- A definition has today's names before any apply has followed them, and writes nothing.
ALTER TABLE c RENAME tier TO "Level";
ALTER TABLE c ADD new_city text;
DROP VIEW v CASCADE;
ALTER TABLE c DROP city;
ALTER TABLE c RENAME new_city TO city;
ALTER TABLE c RENAME TO customers;
BEGIN READ ONLY;
SELECT flow_definition('d');
COMMIT;
SELECT flow_definition(create_stream('events', 'customers', initial_rows => false));
SELECT flow_definition(create_stream('replayed', 'customers', 'replay', initial_rows => false));
SELECT create_flow('events', 'customers', or_alter => true);
SELECT flow_definition('customers');

-- run skips a paused flow, and apply does not.
SELECT pause('events'), pause('events');
DELETE FROM customers WHERE id = 0;
CALL run('events');
SELECT paused, lag IS NOT NULL FROM flows WHERE target = 'events'::regclass;
SELECT problem, hint FROM health('events', max_lag => '0');
SELECT events FROM apply('events');
SELECT resume('events');
SELECT action FROM flow_log WHERE target = 'events'::regclass;
SELECT problem FROM health('events');

SET client_min_messages = warning;
DROP SCHEMA alter_columns CASCADE;

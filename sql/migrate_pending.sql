-- Migrations that build on each other before a target has followed the first, and those that reach it through a chain.
CREATE SCHEMA migrate_pending;
SET search_path = migrate_pending;
SET client_min_messages = warning;

-- A default's enum label is renamed.
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE moods (id int PRIMARY KEY);
INSERT INTO moods VALUES (1);
SELECT cdc_scd.create_flow('moods_history', 'moods', scd_type => 2);
ALTER TABLE moods ADD v mood DEFAULT 'calm';
ALTER TYPE mood RENAME VALUE 'calm' TO 'serene';
CALL cdc_scd.run();
SELECT id, v, is_current FROM moods_history;

-- A default is widened, and gains digits.
CREATE TABLE rates (id int PRIMARY KEY);
INSERT INTO rates VALUES (1);
SELECT cdc_scd.create_flow('rates_history', 'rates', scd_type => 2);
ALTER TABLE rates ADD v float4 DEFAULT 0.1;
ALTER TABLE rates ALTER v TYPE float8;
CALL cdc_scd.run();
SELECT id, v, is_current FROM rates_history;

-- A USING clause that only casts to the wider type retires nothing, not even on the key.
CREATE TABLE casts (id int PRIMARY KEY, v varchar(3), n int);
INSERT INTO casts VALUES (1, 'old', 1);
SELECT cdc_scd.create_flow('casts_history', 'casts', scd_type => 2);
ALTER TABLE casts ALTER id TYPE bigint USING id::bigint, ALTER v TYPE varchar(9) USING v::varchar(9),
    ALTER n TYPE bigint USING n;
SELECT count(*) FROM casts_changes;
INSERT INTO casts VALUES (3000000000, 'very long', 3000000000);
CALL cdc_scd.run();
SELECT to_jsonb(h) - '{valid_from,valid_to,_batch_id}'::text[] AS version FROM casts_history h ORDER BY id, valid_from;

-- Between two snapshots, one column is dropped and added again, and another takes the name of a dropped one.
CREATE TABLE polled (id int PRIMARY KEY, a int, b int, b_new int);
INSERT INTO polled VALUES (1, 10, 20, 21);
SELECT cdc_scd.create_flow('polled_history', 'polled', scd_type => 2, source_kind => 'snapshot');
ALTER TABLE polled DROP a, DROP b;
ALTER TABLE polled ADD a int;
ALTER TABLE polled RENAME b_new TO b;
UPDATE polled SET a = 11;
CALL cdc_scd.run();
SELECT id, a__1, a, b__1, b, is_current FROM polled_history ORDER BY valid_from;

-- A column that is retired upstream stays on the list of the flow downstream.
CREATE TABLE head (id int PRIMARY KEY, v int);
INSERT INTO head VALUES (1, 1);
SELECT cdc_scd.create_flow('middle', 'head');
SELECT cdc_scd.create_flow('tail', 'middle', scd_type => 2, columns => 'v');
ALTER TABLE head ALTER v TYPE text USING v || '';
UPDATE head SET v = 'new';
CALL cdc_scd.run();
SELECT id, v__1, v, is_current FROM tail ORDER BY valid_from;

SELECT flow, problem
FROM unnest('{moods_history,rates_history,casts_history,polled_history,middle,tail}'::regclass[]) flow, cdc_scd.verify(flow);

-- NULLs that were pending when their column was lost are values. Each lazy flow ends as its eager twin does.
CREATE TABLE twins (id int PRIMARY KEY, seq int, a int, b int);
INSERT INTO twins VALUES (1, 1, 5, 5), (2, 1, NULL, NULL);
CREATE VIEW twin_flows AS
SELECT format('%s_%s_%s', kind, type, partial) AS name, kind, type, partial
FROM unnest('{table,feed}'::text[]) kind, generate_series(1, 3) type, unnest('{t,f}'::boolean[]) partial;
SELECT count(cdc_scd.create_flow(pace || name, 'twins', 'id', type, kind, CASE kind WHEN 'feed' THEN 'seq' END,
                                 track_history_except => CASE WHEN type > 1 THEN 'seq' END, ignore_null_updates => partial,
                                 initial_valid_from => CASE WHEN (kind, type) = ('table', 2) THEN '-infinity' END))
FROM twin_flows, unnest('{eager_,lazy_,stepping_}'::text[]) pace;
CREATE PROCEDURE step(statement text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    COMMIT;
    PERFORM cdc_scd.apply('eager_' || name) FROM twin_flows;
END $$;
CALL step('UPDATE twins SET seq = 2, a = CASE id WHEN 2 THEN 9 END');
CALL step('UPDATE twins SET seq = 3, a = CASE id WHEN 1 THEN 5 END');
CALL step('UPDATE twins SET seq = 4, a = NULL');
CALL step('ALTER TABLE twins ALTER a TYPE text USING a + 0');
CALL step('UPDATE twins SET seq = 5, b = CASE id WHEN 2 THEN 9 END');
CALL step('ALTER TABLE twins DROP b');
CALL step('UPDATE twins SET seq = 6');
SELECT DISTINCT events, more FROM twin_flows, cdc_scd.apply('lazy_' || name);
SELECT turn, events, more FROM generate_series(1, 2) turn, twin_flows, cdc_scd.apply('stepping_' || name, batch_size => 2 + 4 * turn)
GROUP BY 1, 2, 3 ORDER BY 1;
CREATE FUNCTION rows_of(target regclass, OUT rows jsonb) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$SELECT jsonb_agg(r ORDER BY r) FROM (SELECT to_jsonb(t) - '_batch_id' AS r FROM %s t) found$q$, target)
    INTO rows;
END $$;
SELECT pace || name AS differs FROM twin_flows, unnest('{lazy_,stepping_}'::text[]) pace
WHERE rows_of(pace || name) <> rows_of('eager_' || name);
SELECT seq, a__1, b, is_current FROM lazy_table_2_f WHERE id = 1 ORDER BY valid_from;

-- A late event leaves the values that partial updates inherited from a column that is dropped by now.
CREATE TABLE partial (id int, seq int, c int, d int);
INSERT INTO partial VALUES (1, 1, 5, 1), (1, 5, NULL, 2);
SELECT cdc_scd.create_flow('partial_history', 'partial', 'id', 2, 'feed', 'seq', ignore_null_updates => true);
ALTER TABLE partial DROP c;
INSERT INTO partial VALUES (1, 0, 0);
SELECT events FROM cdc_scd.apply('partial_history');
SELECT valid_from, c, d FROM partial_history ORDER BY valid_from;

-- The checkpoint and the open end stay the same numbers when a real becomes a double.
CREATE TABLE readings (id int, at real, v int);
INSERT INTO readings VALUES (1, 0.7, 1);
SELECT cdc_scd.create_flow('readings_history', 'readings', 'id', 2, 'watermark', order_by => 'at', open_end => '1e30');
ALTER TABLE readings ALTER at TYPE double precision;
INSERT INTO readings SELECT 2, at, 2 FROM readings;
INSERT INTO readings VALUES (1, 1, 3);
SELECT inserted FROM cdc_scd.apply('readings_history');
SELECT id, v, is_current FROM readings_history ORDER BY id, valid_from;

DROP SCHEMA migrate_pending CASCADE;

-- overwrite_history and first_valid_from, beside the other things that happen to a flow.
CREATE SCHEMA overwrite_history;
SET search_path = overwrite_history, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE TABLE c (id int PRIMARY KEY, city text, email text, at date);
CREATE INDEX ON c (at);
INSERT INTO c VALUES (1, 'Basel', 'a', '2020-01-01');
CREATE VIEW v AS TABLE c;
SELECT count(create_flow(concat(source, '_', kind), source::regclass, 'id', 2, kind,
                         CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END, except_columns => 'at',
                         overwrite_history => 'EMAIL', first_valid_from => '1 Jan 1900', surrogate_key => 'sk'))
FROM (VALUES ('c', 'table'), ('c', 'feed'), ('c', 'watermark'), ('c', 'snapshot'), ('v', 'table'), ('v', 'feed')) f (source, kind);
CREATE FUNCTION story(target regclass, OUT story text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT min(valid_from)::date || ' ' || string_agg(concat_ws(':', sk, city, to_jsonb(t)->>'email'), ' '
                             ORDER BY valid_from) FROM %s t$q$, target) INTO story;
END $$;
CREATE VIEW mine AS SELECT target FROM flows WHERE target::text ~ '^[cv]_' ORDER BY flow_id;
\set all 'SELECT story(target), count(*), sum((SELECT count(*) FROM verify(target))) FROM mine GROUP BY 1 ORDER BY 1'
\set apply 'SELECT inserted, updated, count(*) FROM mine, apply(target) GROUP BY 1, 2 ORDER BY 1, 2'

-- Every kind. A version that is closed and overwritten at once is written once.
UPDATE c SET city = 'Bern', email = 'b', at = '2021-01-01';
:apply;
UPDATE c SET email = 'c', at = '2022-01-01';
:apply;
:all;

-- It can be turned off and on. What is pending comes first.
UPDATE c SET email = 'd', at = '2023-01-01';
SELECT count(alter_flow(target, overwrite_history => '')) FROM mine;
UPDATE c SET email = 'e', at = '2024-01-01';
:apply;
:all;
SELECT count(alter_flow(target, overwrite_history => 'email')) FROM mine;
:all;
SELECT detail FROM flow_log WHERE target = 'c_table'::regclass;

-- A column that takes the place of an overwritten one is overwritten too, and a dropped one keeps its values.
SELECT count(drop_flow(target, true)) FROM mine WHERE target::text ~ '^v';
DROP VIEW v;
ALTER TABLE c ADD new_email text;
UPDATE c SET new_email = upper(email);
ALTER TABLE c DROP email;
ALTER TABLE c RENAME new_email TO email;
SELECT count(*) FROM mine, apply(target);
:all;
ALTER TABLE c DROP email;
UPDATE c SET city = 'Chur', at = '2025-01-01';
SELECT count(*) FROM mine, apply(target);
:all;
SELECT count(drop_flow(target, true)) FROM mine;

-- Ties and resets bring back the values that were overwritten, and a version that was never there goes.
CREATE TABLE f (id int, city text, email text, op text, seq int);
SELECT create_flow('d', 'f', 'id', 2, 'feed', 'seq', columns => 'city, email', apply_as_deletes => $$op = 'D'$$,
                   overwrite_history => 'email', first_valid_from => '0', surrogate_key => 'sk');
\set d 'SELECT sk, id, city, email, valid_from, valid_to FROM d ORDER BY id, valid_from'
INSERT INTO f VALUES (1, 'Basel', 'a', 'U', 10), (1, NULL, NULL, 'D', 20), (1, 'Bern', 'b', 'U', 30), (2, 'Oslo', 'o', 'U', 40);
SELECT inserted FROM apply('d');
INSERT INTO f VALUES (1, NULL, NULL, 'D', 30);
SELECT updated, deleted FROM apply('d');
:d;
INSERT INTO f VALUES (1, 'Chur', 'c', 'U', 50), (1, 'Zug', 'a', 'U', 5);
SELECT inserted FROM apply('d');
:d;
TRUNCATE f;
SELECT reset_flow('d', '35');
:d;

-- Once it is turned off, a late event brings none of them back.
INSERT INTO f VALUES (1, 'Chur', 'c', 'U', 50);
SELECT alter_flow('d', overwrite_history => '');
INSERT INTO f VALUES (1, NULL, NULL, 'D', 1);
SELECT inserted, updated, deleted FROM apply('d');
SELECT alter_flow('d', overwrite_history => 'email');

-- A feed knows when its first version really began, so history from before that can still be imported.
CREATE TABLE old AS SELECT * FROM (VALUES (1, 'Thun', 't', 2, 5), (3, 'Rome', 'r', 7, 8), (3, 'Pisa', 'p', 8, NULL))
    v (id, city, email, valid_from, valid_to);
SELECT inserted FROM import_history('d', 'old');
SELECT batch_id FROM import_history('d', 'old');
INSERT INTO f VALUES (3, 'Bari', 'x', 'U', 3);
SELECT inserted FROM apply('d');
:d;

-- repair undoes an edit by hand, and both options follow a change of type.
UPDATE d SET email = 'edited' WHERE city = 'Rome';
SELECT updated > 0 FROM repair('d');
SELECT email FROM d WHERE city = 'Rome';
ALTER TABLE f ALTER seq TYPE numeric(6, 1);
ALTER TABLE f RENAME email TO mail;
INSERT INTO f VALUES (4, 'Lima', 'l', 'U', 7.5);
SELECT inserted FROM apply('d');
SELECT valid_from FROM d WHERE id = 4;
SELECT flow_definition('d');
SELECT drop_flow('d', true);

-- Pruning spares the event that began a key, so a reset knows which keys were there and how late an event may be.
TRUNCATE f;
SELECT create_flow('d', 'f', 'id', 2, 'feed', 'seq', columns => 'city', first_valid_from => '0', max_lateness => '10');
INSERT INTO f (id, city, seq) VALUES (1, 'Basel', 50), (1, 'Basel', 55), (2, 'Oslo', 70), (3, 'Rome', 100);
SELECT inserted FROM apply('d');
INSERT INTO f (id, city, seq) VALUES (3, 'Rome', 200);
SELECT inserted FROM apply('d');
SELECT count(*) FROM d_ledger WHERE sequence_1 < 190;
TRUNCATE f;
SELECT reset_flow('d', '60');
INSERT INTO f (id, city, seq) VALUES (1, 'Zug', 20);
SELECT rejected FROM apply('d');
SELECT id, city, valid_from, valid_to FROM d;
SELECT drop_flow('d', true);

-- Adopted rows are brought in line by the first load.
CREATE TABLE s (id int PRIMARY KEY, city text, email text);
INSERT INTO s VALUES (1, 'Bern', 'b');
CREATE TABLE d (id int, city text, email text, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from));
INSERT INTO d VALUES (1, 'Basel', 'a', '2020-01-01', '2021-01-01'), (1, 'Bern', 'b', '2021-01-01', NULL);
SELECT create_flow('d', 's', scd_type => 2, adopt => true, overwrite_history => 'email', first_valid_from => '-infinity');
SELECT city, email, valid_from FROM d ORDER BY valid_from;

-- Refused.
SELECT create_flow('x', 's', overwrite_history => 'email');
SELECT create_flow('x', 's', scd_type => 3, first_valid_from => '1900-01-01');
SELECT create_flow('x', 's', scd_type => 2, overwrite_history => 'id');
SELECT create_flow('x', 's', scd_type => 2, overwrite_history => 'mail');
SELECT create_flow('x', 's', scd_type => 2, overwrite_history => '');
SELECT create_flow('x', 's', scd_type => 2, overwrite_history => 'email', columns => 'city');
SELECT create_flow('x', 's', scd_type => 2, overwrite_history => 'email', track_history => 'city, email');
SELECT create_flow('x', 's', scd_type => 2, first_valid_from => 'long ago');
SELECT create_flow('x', 's', scd_type => 2, first_valid_from => 'infinity', open_end => '9999-12-31');
SELECT create_flow('d', 's', scd_type => 2, or_alter => true);

SET client_min_messages = warning;
DROP SCHEMA overwrite_history CASCADE;

-- erase, on tables and their flows. test/cluster/test_erasure.py searches a dump after all of it together.
CREATE SCHEMA erase;
SET search_path = erase, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
-- The tables that hold the text.
CREATE FUNCTION holders(needle text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text IN (current_schema, 'cdc_scd')
      AND query_to_xml(format('SELECT 1 FROM %s r WHERE r::text ~ %L', oid::regclass, needle), false, true, '')::text <> ''
$$;
CREATE VIEW mine AS SELECT target FROM flows JOIN pg_class c ON c.oid = target WHERE relnamespace = current_schema::regnamespace ORDER BY flow_id;
\set apply 'SELECT count(apply(target)) FROM mine'
\set verify 'SELECT target, problem, key FROM mine, verify(target)'

CREATE TABLE c (id int PRIMARY KEY, city text, email varchar(20));
INSERT INTO c SELECT i, 'Oslo', i || '@one' FROM generate_series(1, 6) i;
SELECT create_flow('d', 'c', scd_type => 2), create_flow('marked', 'c', deletes => 'mark'), create_flow('recent', 'c', scd_type => 3),
       create_stream('s', 'c');
SELECT create_flow('below', 'recent', scd_type => 2);
SELECT current_version('c') AS start \gset
UPDATE c SET email = id || '@two';
:apply;
UPDATE c SET city = 'Rome';

-- Refused while the source has the row, or another version of its key, or another value.
SELECT * FROM erase('c', '{"id": 1}');
\set VERBOSITY terse
SELECT * FROM erase('c', '{"email": "1@one"}');
SELECT * FROM erase('d', '{"id": 1}');
\set VERBOSITY default
SELECT * FROM erase('below', '{"id": 1}');
SELECT * FROM erase('c', '{"id": 1}', '{"email": null}');
SELECT * FROM erase('c', '{"id": 99}', '{"id": 0}');

-- By a value that the key had once. Tables that never saw that value lose the key too.
BEGIN;
DELETE FROM c WHERE id = 1;
SELECT * FROM erase('c', '{"EMAIL": "1@one"}');
COMMIT;
SELECT holders('1@');
SELECT _operation, id, city, email FROM s WHERE id = 1 ORDER BY _commit_version, _ordinal;
-- A list, whose objects may name different columns.
DELETE FROM c WHERE id IN (2, 3, 4);
SELECT sum(rows) FROM erase('c', '[{"id": 2}, {"id": "3"}, {"city": "Oslo", "email": "4@two"}, {"id": 2}, {"id": 99}]');
SELECT holders('[234]@');
SELECT sum(rows) FROM erase('c', '[]');

-- Replacing leaves the rows, and a previous value that there never was.
BEGIN;
UPDATE c SET email = 'erased' WHERE id = 5;
SELECT * FROM erase('c', '{"id": 5}', '{"email": "erased"}');
COMMIT;
SELECT holders('5@');
SELECT city, email FROM d WHERE id = 5 ORDER BY valid_from;
SELECT city, email, previous_city, previous_email FROM recent WHERE id = 5;
SELECT sum(rows) FROM erase('c', '{"id": 5}', '{"email": "erased"}');
:apply;
:verify;
SELECT * FROM table_at(NULL::c, :start) ORDER BY id;
SELECT id, sum(CASE _operation WHEN 'insert' THEN 1 ELSE -1 END) FROM s GROUP BY id, city, email
HAVING sum(CASE _operation WHEN 'insert' THEN 1 ELSE -1 END) <> 0 ORDER BY id;
-- A table's later changes are new ones.
INSERT INTO c VALUES (1, 'Lima', 'back');
UPDATE c SET email = 'again' WHERE id = 5;
:apply;
SELECT id, email FROM d WHERE is_current ORDER BY id;

-- From a target, only what is downstream of it goes. All is undone with its transaction.
DELETE FROM c WHERE id = 6;
BEGIN;
SELECT * FROM erase('recent', '{"previous_email": "6@one"}');
SELECT holders('6@');
ROLLBACK;
-- A flow without the columns is named, and keeps its rows.
SELECT create_flow('cities', 'c', scd_type => 2, columns => 'city');
SELECT * FROM erase('c', '{"email": "6@one"}') WHERE rows IS NULL;
SELECT holders('6@');
SELECT relation, rows, replaced, erased_by = current_user, erased_at <= now() FROM erasures WHERE relation_name ~ '^erase\.';

-- Bad arguments.
\set VERBOSITY terse
SELECT erase('c', match::jsonb) FROM (VALUES ('{}')) m (match);
SELECT erase('c', '7');
SELECT erase('c', '[{"id": 7}, [8]]');
SELECT erase('c', '{"id": null}');
SELECT erase('c', '{"id": 7.5}');
SELECT erase('c', '{"id": 7, "ID": 8}');
SELECT erase('c', '{"name''; --": 7}');
SELECT erase('c', NULL);
SELECT erase('c', '{"email": ["5@one", "6@one"]}');
SELECT erase('c', '{"id": 5}', '{"id": 0}');
SELECT erase('c', '{"id": 7}', '{}');
SELECT erase('c', '{"id": 7}', '[{"email": null}]');
SELECT erase('c', '{"id": 7}', '{"email": "far too long for this column"}');
SELECT erase('d', '{"valid_from": "2020-01-01"}');
SELECT erase('mine', '{"target": 1}');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT erase('c', '{"id": 7}');
ROLLBACK;
\set VERBOSITY default

-- Old events stay away, bad ones too, through a reset, a retyped key and a rename. New ones come in.
SET client_min_messages = error;
CREATE TABLE f (id int, city text, email text, at int);
SELECT create_flow('fed', 'f', 'id', 2, 'feed', 'at', except_columns => 'at', expect => '{"known": "city <> ''?''"}'),
       create_flow('polled', 'f', 'id', 1, 'watermark', 'at', lookback => '100', staging => true);
CREATE TABLE sent AS SELECT * FROM (VALUES (1, 'Oslo', 'a@one', 2), (1, 'Rome', 'a@one', 4), (1, 'Lima', 'a@one', NULL), (1, '?', 'a@one', 3),
                                           (2, 'Oslo', 'b@one', 2), (2, 'Rome', 'b@one', 4), (2, 'Lima', 'b@one', NULL),
                                           (3, 'Bern', 'c@one', NULL)) v (id, city, email, at);
INSERT INTO f TABLE sent;
:apply;
TRUNCATE f;
SELECT * FROM erase('f', '[{"email": "a@one"}, {"email": "c@one"}]');
SELECT * FROM erase('f', '{"id": 2}', '{"email": "erased"}');
SELECT key_1, sequence_1, old_before, rejected_through, replacements FROM fed_erased ORDER BY 1;
DROP TABLE sent;
SELECT holders('[abc]@one');
ALTER TABLE f ALTER id TYPE bigint, ALTER at TYPE numeric;
ALTER TABLE f RENAME email TO mail;
SELECT reset_flow('fed');
INSERT INTO f VALUES (1, 'Graz', 'a@one', 1), (1, 'Rome', 'a@one', 4), (1, '?', 'a@one', 3), (1, 'Pisa', 'a@one', NULL), (3, 'Pisa', 'c@one', NULL),
                     (2, 'Graz', 'b@one', 1), (2, 'Pisa', 'b@one', NULL), (2, '?', 'b@one', 3);
:apply;
SELECT count(repair(target)) FROM mine;
:verify;
SELECT holders('[abc]@one');
SELECT reason, row_data FROM rejects WHERE target = 'fed'::regclass ORDER BY batch_id, row_data::text;
SELECT alter_flow('fed', expect => '');
SELECT events, rejected FROM retry_rejects('fed');
INSERT INTO f VALUES (1, 'Linz', 'a@new', 5), (2, 'Linz', 'b@new', 5);
:apply;
SELECT id, city, mail, valid_from FROM fed ORDER BY 1, 4;
SELECT id, city, mail FROM polled ORDER BY 1;
SELECT drop_flow('fed'), drop_flow('polled'), to_regclass('fed_erased');

-- And through a new source that spells the column in another letter case.
CREATE TABLE upper_feed (id int, "Email" text, at int);
CREATE TABLE lower_feed (id int, email text, at int);
SELECT create_flow('respelt', 'upper_feed', 'id', 2, 'feed', 'at');
INSERT INTO upper_feed VALUES (1, 'd@one', 1), (1, 'd@two', 5);
TRUNCATE upper_feed;
SELECT sum(rows) > 0 FROM erase('upper_feed', '{"id": 1}', '{"Email": "erased"}');
SELECT alter_flow('respelt', source => 'lower_feed');
INSERT INTO lower_feed VALUES (1, 'd@one', 2), (1, 'd@new', 6);
SELECT events FROM apply('respelt');
SELECT "Email", valid_from FROM respelt ORDER BY 2;
SELECT drop_flow('respelt', true);
DROP TABLE upper_feed, lower_feed;

-- A key's latest event may have been rejected, or have expired. Another key's reject, or a time to come, does not count.
CREATE TABLE g (id int, email text, day date, n int);
SELECT create_flow('g_dim', 'g', 'id', 2, 'feed', 'day, n', expect => $${"at": "email ~ '@'"}$$, apply_as_deletes => 'email IS NULL');
INSERT INTO g VALUES (1, 'k@one', '2020-01-01', 1), (1, 'bad', '2020-01-05', 1), (2, 'k@one', '2020-01-01', 1), (2, 'bad', '2999-01-01', 1),
                     (1, 'bad', '2998-01-01', 1), (4, 'k@one', '2020-01-01', 1), (4, 'k@one', '2020-01-05', NULL),
                     (3, 'k@one', '2020-01-01', 1), (3, NULL, '2020-01-02', 1);
TRUNCATE g;
SELECT count(*) FROM erase('g', '[{"id": 1}, {"id": 2}, {"id": 4}]');
INSERT INTO g VALUES (4, 'k@late', '2020-01-03', 1), (4, 'new', '2020-01-06', 1), (2, 'bad', '2999-01-01', 1);
SELECT rejected FROM apply('g_dim');
INSERT INTO g VALUES (1, 'k@late', '2020-01-03', 1), (1, 'k@mended', '2020-01-05', 1), (1, 'new@', '2020-01-05', 2), (2, 'new@', '2020-01-03', 1);
SELECT events, rejected FROM apply('g_dim');
SELECT alter_flow('g_dim', keep_history => '1 year');
CALL run('g_dim');
SELECT count(*) FROM erase('g', '{"id": 3}');
SELECT reset_flow('g_dim');
INSERT INTO g VALUES (3, 'k@one', '2020-01-01', 1);
SELECT rejected FROM apply('g_dim');
SELECT id, email FROM g_dim ORDER BY id, valid_from;
SELECT drop_flow('g_dim', true);
-- Nor does a number that is above all others. An event at the cut-off is new.
CREATE TABLE h (id int, email text, n bigint);
SELECT create_flow('h_dim', 'h', 'id', 2, 'feed', 'n', expect => '{"small": "n < 1000"}', max_lateness => '10');
INSERT INTO h VALUES (1, 'old', 1), (1, 'old', 99999999999), (9, 'other', 12);
CALL run('h_dim');
DELETE FROM h WHERE id = 1;
SELECT count(*) FROM erase('h', '[{"id": 1}, {"id": 2}]');
INSERT INTO h VALUES (1, 'old', 99999999999), (1, 'new', 3), (2, 'new', 2);
SELECT rejected FROM apply('h_dim');
SELECT id, email FROM h_dim ORDER BY id, valid_from;
SELECT drop_flow('h_dim', true);

-- A stale extract brings nothing back either. A dropped source does not stand in the way.
CREATE TABLE e (id int, email text, at date);
INSERT INTO e VALUES (1, 'd@one', '2020-01-01'), (2, 'e@one', '2020-01-01');
SELECT create_flow('extracted', 'e', 'id', 2, 'snapshot', 'at');
DELETE FROM e WHERE id = 1;
SELECT sum(rows) FROM erase('e', '{"id": 1}');
INSERT INTO e VALUES (1, 'd@one', '2020-01-01');
SELECT events FROM apply('extracted');
DROP TABLE e;
SELECT * FROM erase('extracted', '{"id": 2}');
SELECT holders('[de]@one'), drop_flow('extracted');

-- A feed must be rid of the key's other events too, and its stream loses them all. A NULL is nothing to replace.
CREATE TABLE ev (n serial PRIMARY KEY, id int, email text, pay numeric, lower text GENERATED ALWAYS AS (lower(email)) STORED);
SELECT create_flow('ev_dim', 'ev', 'id', 2, 'feed', 'n'), create_stream('ev_log', 'ev');
INSERT INTO ev (id, email, pay) VALUES (1, 'G@old', 1), (1, 'G@new', 1), (2, 'H@old', 1), (2, NULL, 1);
DELETE FROM ev WHERE email = 'G@new';
SELECT * FROM erase('ev', '{"email": "G@new"}');
SELECT * FROM erase('ev', '{"email": "G@new"}', '{"pay": 0}');
DELETE FROM ev WHERE id = 1;
SELECT * FROM erase('ev', '{"email": "G@new"}');
SELECT sum(rows) FROM erase('ev', '{"id": 1}');
-- A generated column is computed anew, and an equal value will do.
UPDATE ev SET email = CASE WHEN email IS NOT NULL THEN 'X' END, pay = 0.0;
SELECT count(*) FROM erase('ev', '{"id": 2}', '{"email": "X", "pay": 0}');
SELECT holders('(?i)[gh]@(old|new)'), drop_flow('ev_dim', true), drop_flow('ev_log', true);

-- A business key that has passed to another row neither stops the erasure nor takes that row's changes.
SET client_min_messages = warning;
CREATE TABLE u (id int PRIMARY KEY, login text NOT NULL UNIQUE, email text);
INSERT INTO u VALUES (1, 'shared', 'i@old');
SELECT create_flow('u_dim', 'u', 'login', 2);
DELETE FROM u;
INSERT INTO u VALUES (2, 'shared', 'j@new');
SELECT current_version('u') AS reused \gset
UPDATE u SET email = 'j@newer';
SELECT * FROM erase('u', '{"id": 1}');
SELECT holders('i@old'), (SELECT email FROM table_at(NULL::u, :reused)), (SELECT count(*) FROM verify('u_dim'));
-- Flows on copies are named, and can be erased from afterwards.
CREATE MATERIALIZED VIEW u_copy AS TABLE u;
SELECT create_flow('of_copy', 'u_copy', 'id', 1, 'snapshot'),
       create_flow('of_changes', 'u_changes', 'id', 1, 'watermark', '_commit_version, _ordinal', columns => 'email');
DELETE FROM u;
SELECT * FROM erase('u', '{"id": 2}') WHERE rows IS NULL;
SELECT sum(rows) FROM erase('of_changes', '{"id": 2}');
SELECT holders('j@new'), drop_flow('of_copy', true), drop_flow('of_changes', true);

-- Partitions on both sides, other owners, forced row security and the unknown member.
CREATE ROLE regress_keeper;
CREATE ROLE regress_reader;
GRANT ALL ON SCHEMA erase TO regress_keeper, regress_reader;
SET ROLE regress_keeper;
CREATE TABLE p (id int PRIMARY KEY, email text) PARTITION BY HASH (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE pd (sk bigint, id int, email text, is_deleted boolean, _batch_id bigint) PARTITION BY RANGE (id);
CREATE TABLE pd0 PARTITION OF pd FOR VALUES FROM (MINVALUE) TO (3);
CREATE TABLE pd1 PARTITION OF pd DEFAULT;
INSERT INTO p SELECT i, 'f@' || i % 2 FROM generate_series(1, 6) i;
SELECT create_flow('pd', 'p', deletes => 'mark', surrogate_key => 'sk', unknown_member => '{"id": -1, "email": "f@1"}'),
       create_flow('part', 'p1', scd_type => 2), create_flow('of_part', 'pd1', 'id', 2, 'snapshot', columns => 'email');
GRANT SELECT ON p, p_changes TO regress_reader;
DELETE FROM p WHERE email = 'f@1';
SET ROLE regress_reader;
SELECT create_flow('theirs', 'p');
SELECT * FROM erase('p', '{"email": "f@1"}');
SET ROLE regress_keeper;
SELECT * FROM erase('p', '{"email": "f@1"}');
RESET ROLE;
SELECT drop_flow('theirs', true);
SET ROLE regress_keeper;
SELECT count(apply(target)) FROM flows;
ALTER TABLE part ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT * FROM erase('p', '{"email": "f@1"}');
SELECT relation FROM erasures;
SET ROLE regress_reader;
SELECT relation FROM erasures;
RESET ROLE;
SELECT holders('f@1'), (SELECT string_agg(id::text, ' ' ORDER BY id) FROM pd);

-- Row security shows each flow's owner other rows, and the source must be rid of them for all.
CREATE TABLE split (id int PRIMARY KEY, owner name);
INSERT INTO split VALUES (1, 'regress_keeper'), (2, 'regress_reader');
ALTER TABLE split ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON split USING (owner = current_user);
GRANT SELECT ON split TO regress_keeper, regress_reader;
SET ROLE regress_keeper;
SELECT create_flow('split_1', 'split', 'id', 2, 'snapshot');
SET ROLE regress_reader;
SELECT create_flow('split_2', 'split', 'id', 2, 'snapshot');
-- A type's code does not get the rights of a superuser who erases. A domain may be over an enum.
CREATE FUNCTION is_run_by_owner() RETURNS boolean LANGUAGE sql AS $$ SELECT current_user = 'regress_reader' $$;
CREATE DOMAIN checked AS int CHECK (is_run_by_owner());
CREATE TYPE letter AS ENUM ('a', 'b');
CREATE DOMAIN grade AS letter;
CREATE TABLE typed (id grade PRIMARY KEY, numbers checked[]);
INSERT INTO typed VALUES ('a', '{1}'), ('b', '{2}');
SELECT create_flow('typed_dim', 'typed', scd_type => 2);
DELETE FROM typed;
RESET ROLE;
SELECT * FROM erase('split', '{"id": 2}');
SELECT * FROM erase('typed', '{"id": "a"}');
SELECT * FROM erase('typed', '{"numbers": [2]}');
SET client_min_messages = notice;
SELECT sum(rows) FROM erase('typed', '{"id": "a"}');
SET client_min_messages = warning;

-- A row that has passed from one person to another. All its versions get the replacement, so that is warned of.
CREATE TABLE sale (id int PRIMARY KEY, buyer int);
INSERT INTO sale VALUES (1, 7), (2, 8), (3, 7), (4, NULL);
SELECT create_flow('sales', 'sale', scd_type => 2);
UPDATE sale SET buyer = 7 WHERE id = 4;
BEGIN;
UPDATE sale SET buyer = NULL WHERE buyer = 7;
SELECT count(*) FROM erase('sale', '{"buyer": 7}', '{"buyer": null}');
ROLLBACK;
UPDATE sale SET buyer = 7 WHERE id = 2;
BEGIN;
UPDATE sale SET buyer = NULL WHERE buyer = 7;
SAVEPOINT s;
SELECT count(*) FROM erase('sale', '{"buyer": 7}', '{"buyer": null}');
ROLLBACK TO s;
SELECT count(*) FROM erase('sale', '[{"buyer": 7}, {"buyer": 8}]', '{"buyer": null}');
ROLLBACK;
-- If the other person has the row now, erase refuses. Plain updates replace the one value, and harm nothing.
UPDATE sale SET buyer = 8 WHERE id = 3;
UPDATE sale SET buyer = NULL WHERE buyer = 7;
SELECT erase('sale', '{"buyer": 7}', '{"buyer": null}');
SELECT (apply('sales')).events > 0;
UPDATE sales SET buyer = NULL WHERE buyer = 7;
UPDATE sale_changes SET buyer = NULL WHERE buyer = 7;
SELECT id, array_agg(buyer ORDER BY valid_from) FROM sales GROUP BY id ORDER BY id;
SELECT count(*) FROM verify('sales');
SELECT * FROM table_at(NULL::sale, (SELECT min(_commit_version) FROM sale_changes)) ORDER BY id;
-- In type 3, one row has both people.
SELECT create_flow('last_buyers', 'sale', scd_type => 3, deletes => 'ignore');
UPDATE sale SET buyer = 9 WHERE id = 3;
DELETE FROM sale;
SELECT * FROM erase('last_buyers', '{"buyer": 9}', '{"buyer": null}');

-- No such warning for a value that is named beside another column, by its row's key, or in its retired spelling.
CREATE TABLE named (id int PRIMARY KEY, code int, place text);
INSERT INTO named VALUES (1, 1, 'old'), (2, 2, 'old'), (3, 3, 'old'), (4, 4, 'old');
SELECT create_flow('nameds', 'named', scd_type => 2);
UPDATE named SET place = 'new';
UPDATE named SET code = NULL WHERE id < 4;
SELECT sum(rows) FROM erase('named', '{"code": 1, "place": "new"}', '{"code": null}');
SELECT sum(rows) FROM erase('named', '[{"id": 2}, {"code": 3}]', '{"code": null}');
ALTER TABLE named ALTER code TYPE text USING 'c' || code;
UPDATE named SET code = NULL;
SELECT sum(rows) > 0 FROM erase('named', '{"code": "c4"}', '{"code": null}');

-- A table that is joined to itself: the warning names the column that cannot be searched.
CREATE TABLE member (id int PRIMARY KEY, name text, sponsor int);
CREATE INDEX ON member (sponsor);
INSERT INTO member VALUES (1, 'one', NULL), (2, 'two', 1);
CREATE VIEW sponsored AS
SELECT m.id, m.name, s.name AS sponsor_name FROM member m LEFT JOIN member s ON s.id = m.sponsor;
SELECT create_flow('members', 'sponsored', 'id', 2);
DELETE FROM member WHERE id = 1;
SELECT * FROM erase('member', '{"id": 1}');

-- A list of keys takes one pass over each table.
CREATE TABLE big (id int PRIMARY KEY, email text);
SELECT create_flow('big_dim', 'big', scd_type => 2), create_stream('big_stream', 'big');
INSERT INTO big SELECT i, i || '@big' FROM generate_series(1, 3000) i;
DELETE FROM big WHERE id <= 2000;
SELECT count(apply(target)) FROM flows WHERE source = 'big'::regclass;
BEGIN;
CREATE TEMP TABLE scans ON COMMIT DROP AS SELECT relid, seq_scan FROM pg_stat_xact_user_tables WHERE relname ~ '^big';
SELECT * FROM erase('big', (SELECT jsonb_agg(jsonb_build_object('id', i)) FROM generate_series(1, 2000) i));
SELECT relname, s.seq_scan - scans.seq_scan FROM pg_stat_xact_user_tables s JOIN scans USING (relid) ORDER BY 1;
COMMIT;

SET client_min_messages = error;
DROP SCHEMA erase CASCADE;
DROP ROLE regress_keeper, regress_reader;

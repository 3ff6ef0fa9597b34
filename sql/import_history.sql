-- import_history: every format, dirty histories, and what it refuses.
CREATE SCHEMA import_history;
SET search_path = import_history, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION day(at timestamptz) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN at BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' THEN 'now' ELSE at::date::text END $$;

CREATE TABLE c (id int PRIMARY KEY, city text);
INSERT INTO c VALUES (1, 'Bern');
CREATE FUNCTION anew(options text DEFAULT '') RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM drop_flow(target, true) FROM flows WHERE target::text = 'd';
    EXECUTE format('SELECT create_flow(''d'', ''c'', scd_type => 2, load_now => false%s)', options);
END $$;
\set d 'SELECT id, city, day(valid_from), day(valid_to) FROM d ORDER BY id, valid_from'
\set import 'SELECT events, inserted, updated FROM import_history(''d'', '

-- The same two versions in each format.
CREATE TABLE two AS SELECT * FROM (VALUES (1, 'Basel', timestamptz '2020-01-01', timestamptz '2021-01-01'), (1, 'Bern', '2021-01-01', NULL))
    AS v (id, city, a, b);
CREATE VIEW dbt AS SELECT id, city, a dbt_valid_from, b dbt_valid_to FROM two;
CREATE VIEW dlt AS SELECT a _dlt_valid_from, coalesce(b, '9999-12-31') _dlt_valid_to, city, id::bigint FROM two;
CREATE VIEW sqlmesh AS SELECT id, city, a::timestamp valid_from, b::timestamp valid_to FROM two;
CREATE VIEW fivetran AS SELECT id "ID", city "CITY", a "_FIVETRAN_START",
    coalesce(b - interval '1 ms', '9999-12-31 23:59:59.999') "_FIVETRAN_END" FROM two;
CREATE VIEW temporal_tables AS SELECT id, city, tstzrange(a, b) sys_period FROM two;
CREATE VIEW periods AS SELECT id, city, a system_time_start, coalesce(b, 'infinity') system_time_end FROM two;
CREATE FUNCTION imports_exactly(format text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
    PERFORM anew();
    PERFORM import_history('d', format::regclass, upper(format));
    PERFORM apply('d');
    RETURN ARRAY(SELECT (id, city, valid_from, valid_to) FROM d ORDER BY 1) = ARRAY(SELECT (id, city, a, b) FROM two ORDER BY 1);
END $$;
SELECT f, imports_exactly(f) FROM unnest('{dbt,dlt,sqlmesh,fivetran,temporal_tables,periods}'::text[]) f;

-- Loaded from a file: all text, blanks, repeats, open ends of four kinds, flags, and the session's zone and order of day and month.
CREATE TABLE h (gone text, valid_to text, "City" text, id text, valid_from text, remark text);
INSERT INTO h VALUES ('', '02/01/2021', 'Basel', ' 1', '02/01/2020', 'x'), ('no', '02/01/2021', 'Basel', '1', '2020-01-02', 'y'),
    (' Y', '2022-01-01', 'Basel', '1', '02/01/2021', ''), ('0', '', 'Bern', '1', '2022-01-01', ''), ('f', '31/12/9999', 'Bern', '1', '2022-01-01', ''),
    ('False', '2999-12-31 23:59', 'Oslo', '2', '2020-01-01', ''), (NULL, '2020-01-01', 'Empty', '2', '2020-01-01', ''),
    (NULL, '2019-01-01', 'Backward', '2', '2021-01-01', '');
SELECT anew(', deletes => ''mark''');
SET TimeZone = 'America/New_York';
SET DateStyle = 'ISO, DMY';
:import 'h', is_deleted => 'GONE', open_end => '2999-12-31');
SET TimeZone = UTC;
SELECT id, city, valid_from, valid_to, is_deleted FROM d ORDER BY id, valid_from;
UPDATE h SET gone = 'perhaps' WHERE "City" = 'Oslo';
\set SHOW_CONTEXT errors
:import 'h', is_deleted => 'gone');
\set SHOW_CONTEXT never
DROP TABLE h;

-- What is ambiguous is refused, and nothing is written.
SELECT anew();
CREATE TABLE h (id int, city text, valid_from date, valid_to date);
INSERT INTO h VALUES (1, 'a', '2020-01-01', '2021-06-01'), (1, 'b', '2021-01-01', NULL), (1, 'c', '2022-01-01', NULL),
    (2, 'a', '2020-01-01', NULL), (2, 'b', '2020-01-01', NULL), (NULL, 'a', '2020-01-01', NULL), (3, 'a', NULL, NULL);
:import 'h');
\echo :SQLSTATE
:import 'h', on_overlap => 'trim');
SELECT count(*) FROM d;
DELETE FROM h WHERE id IS DISTINCT FROM 1;
:import 'h', on_overlap => 'Trim');
:d;
:import 'h', on_overlap => 'skip');
:import 'h', 'csv');
:import 'h', 'dbt');
:import 'h', end_gap => '1');
:import 'h', end_gap => '-1 day');
:import 'h', open_end => 'never');
:import 'h', is_deleted => 'gone');
:import 'h', 'temporal_tables', valid_from => 'valid_from');
:import 'temporal_tables', valid_from => 'sys_period', valid_to => 'city');
:import 'c_pkey');
ALTER TABLE h RENAME id TO customer;
:import 'h');
ALTER TABLE h RENAME customer TO id;
SELECT create_flow('latest', 'c');
SELECT import_history('latest', 'h');

-- Inclusive days: a version of one day stays, and so does a gap of two.
SELECT anew();
TRUNCATE h;
INSERT INTO h VALUES (1, 'a', '2020-01-01', '2020-01-01'), (1, 'b', '2020-01-02', '2020-01-05'), (1, 'c', '2020-01-07', NULL);
:import 'h', end_gap => '1 day');
:d;

-- After going live. Pending changes come first, an equal version joins, a lacking key ends now, and older history can follow.
SELECT anew(), events FROM apply('d');
SELECT events FROM apply('d');
INSERT INTO c VALUES (2, 'Oslo');
TRUNCATE h;
INSERT INTO h VALUES (1, 'Bern', '2020-01-01', NULL), (2, 'Bergen', '2020-01-01', NULL), (3, 'Rome', '2020-01-01', NULL);
:import 'h');
SELECT batch_id IS NULL FROM import_history('d', 'h');
INSERT INTO h VALUES (1, 'Basel', '2018-01-01', '2019-01-01'), (1, 'Basel', '2019-01-01', '2020-01-01');
:import 'h');
:d;
SELECT * FROM verify('d');
SELECT action, detail ~ '^import_history.h, in batch \d+$' FROM flow_log WHERE target = 'd'::regclass;

-- Surrogate keys are kept before the first load, and refused after it unless nothing would be taken.
SELECT anew(', surrogate_key => ''sk''');
ALTER TABLE h ADD sk int;
UPDATE h SET sk = 100 + extract(year FROM valid_from) - 2018 WHERE id = 1;
:import 'h');
SELECT events FROM apply('d');
SELECT sk, id, city FROM d ORDER BY sk;
:import 'h');
INSERT INTO h VALUES (1, 'Chur', '2017-01-01', '2018-01-01', 99);
:import 'h');

SELECT anew(', surrogate_key => ''sk'' ');
TRUNCATE h;
ALTER TABLE h ALTER sk TYPE bigint;
INSERT INTO h VALUES (1, 'a', '2020-01-01', NULL, 1), (1, 'a', '2020-01-01', NULL, 9223372036854775807), (1, 'b', '2020-01-01', '2020-02-01', 3);
:import 'h', on_overlap => 'trim');
DELETE FROM h WHERE sk = 1;
:import 'h', on_overlap => 'trim');
SELECT events FROM apply('d');

-- A feed: numbers as instants, a delete that the flow has seen ends an open version, and late events find their place.
CREATE TABLE f (id int, city text, op text, seq int);
INSERT INTO f VALUES (1, 'Bern', 'U', 50), (2, NULL, 'D', 40);
SELECT create_flow('fed', 'f', 'id', 2, 'feed', 'seq', columns => 'city', apply_as_deletes => $$op = 'D'$$);
CREATE TABLE old AS SELECT * FROM (VALUES (1, 'Basel', 10, 19), (1, 'Bern', 20, -1), (2, 'Oslo', 10, -1)) v (id, city, valid_from, valid_to);
SELECT inserted, updated FROM import_history('fed', 'old', end_gap => '1', open_end => '-1');
INSERT INTO f VALUES (1, 'Chur', 'U', 30);
SELECT events FROM apply('fed');
SELECT id, city, valid_from, valid_to FROM fed ORDER BY id, valid_from;

SET client_min_messages = warning;
DROP SCHEMA import_history CASCADE;

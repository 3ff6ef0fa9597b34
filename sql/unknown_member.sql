-- unknown_member: nothing closes or changes it.
CREATE SCHEMA unknown_member;
SET search_path = unknown_member, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE TABLE c (id int PRIMARY KEY, name text, tags text[], extra jsonb, since date);
INSERT INTO c VALUES (1, 'Ann');
\set member '''{"ID": 0, "name": "Unknown", "tags": ["a", "b"], "extra": {"x": 1}, "since": "2 Jan 2000"}'''
SELECT count(create_flow('type_' || type, 'c', scd_type => type, surrogate_key => 'sk', unknown_member => :member,
                         deletes => CASE type WHEN 3 THEN 'mark' ELSE 'apply' END))
FROM generate_series(1, 3) type;
\set members 'TABLE type_1 ORDER BY sk LIMIT 1; TABLE type_2 ORDER BY sk LIMIT 1; TABLE type_3 ORDER BY sk LIMIT 1'
:members;
SELECT flow_definition('type_1');
CREATE VIEW mine AS SELECT target FROM flows WHERE source = 'c'::regclass ORDER BY flow_id;
CREATE TABLE fact (sk bigint DEFAULT -1 REFERENCES type_2 (sk) ON DELETE SET DEFAULT);
INSERT INTO fact VALUES (1);

-- A source row with its key is bad, and its going is no delete. Nor do a truncate, a repair or a reset reach it.
INSERT INTO c VALUES (0, 'Impostor');
SELECT rejected FROM apply('type_1');
SELECT count(*) FROM mine, verify(target);
TRUNCATE c;
SET client_min_messages = error;
SELECT count(*) FROM mine, repair(target);
RESET client_min_messages;
SELECT reset_flow(target, '-infinity'), reset_flow(target) FROM mine;
:members;
TABLE fact;

-- It is put back if it is removed.
DELETE FROM type_1;
SELECT problem FROM verify('type_1');
SELECT rejected FROM repair('type_1');
SELECT sk, name, (SELECT count(*) FROM verify('type_1')) FROM type_1;

-- It follows its columns, and the deploy script still matches.
ALTER TABLE c ALTER id TYPE text, ADD new_name varchar(20) DEFAULT '';
ALTER TABLE c DROP name;
ALTER TABLE c RENAME new_name TO name;
INSERT INTO c (id) VALUES ('0');
SELECT rejected FROM apply('type_1');
SELECT sk, id, name FROM type_1;
SELECT create_flow('type_1', 'c', surrogate_key => 'sk', unknown_member => :member, or_alter => true);
SELECT create_flow('type_1', 'c', surrogate_key => 'sk', unknown_member => '{"id": 0}', columns => 'name', or_alter => true);
SELECT create_flow('type_1', 'c', surrogate_key => 'sk', unknown_member => '{"id": 0, "name": "Unknown"}', columns => 'name',
                   or_alter => true);
DROP TABLE fact;
SELECT count(drop_flow(target, true)) FROM mine;

-- Its start: its own, or first_valid_from, or the least that the type has.
CREATE TABLE f (id int, name text, seq int, tag text);
\set flow 'SELECT create_flow(''d'', ''f'', ''id'', 2, ''feed'', columns => ''name'', surrogate_key => ''sk'', '
\set show 'TABLE d; SELECT drop_flow(''d'', true)'
:flow sequence_by => 'seq', unknown_member => '{"id": -1}');
:show;
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "sk": -1}', first_valid_from => '0', open_end => '999', flag_values => 'Y,N');
:show;
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "since": 7}', first_valid_from => '0', meta_columns => '{"valid_from": "since"}');
:show;

-- A repair puts it back before a pending change sends facts to it.
:flow sequence_by => 'seq', unknown_member => '{"id": -1}');
INSERT INTO f VALUES (1, 'a', 1), (1, 'b', 2);
SELECT inserted FROM apply('d');
CREATE TABLE fact (sk bigint DEFAULT -1 REFERENCES d (sk) ON DELETE SET DEFAULT);
INSERT INTO fact VALUES (2);
DELETE FROM d WHERE sk = -1;
UPDATE f SET name = 'a' WHERE seq = 2;
SELECT deleted FROM repair('d');
TABLE fact;
DROP TABLE fact;
SELECT drop_flow('d', true);

-- A flow waits while its key's type has no room for the member.
CREATE TABLE k (id text PRIMARY KEY, "Name" text);
SELECT create_flow('d', 'k', surrogate_key => 'sk', unknown_member => '{"id": "none", "\"Name\"": "?"}');
ALTER TABLE k ALTER id TYPE int USING id::int;
INSERT INTO k VALUES (1);
SELECT inserted FROM apply('d');
DELETE FROM d;
SELECT inserted FROM apply('d');
ALTER TABLE k ALTER id TYPE text;
SELECT inserted FROM repair('d');
SELECT sk, id, "Name" FROM d ORDER BY sk;

-- Its readers are not left to find out that a column has no more values.
SELECT create_flow('reader', 'd', 'id');
ALTER TABLE k DROP "Name";
SELECT events FROM apply('d');
SELECT drop_flow('reader', true), drop_flow('d', true);

-- Refused.
:flow sequence_by => 'tag', unknown_member => '{"id": -1}');
:flow sequence_by => 'seq', unknown_member => '{"name": "Unknown"}');
:flow sequence_by => 'seq', unknown_member => '{"id": null}');
:flow sequence_by => 'seq', unknown_member => '{"id": "none"}');
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "ID": -2}');
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "tag": "x"}');
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "sk": 0}');
:flow sequence_by => 'seq', unknown_member => '{"id": -1, "valid_from": 999}', open_end => '999');
:flow sequence_by => 'seq', unknown_member => '[-1]');
SELECT create_flow('d', 'c', unknown_member => '{"id": -1}');

-- An adopted table may have it already, but no other row may have its key or its number.
CREATE TABLE d (sk int, id text PRIMARY KEY, name text);
INSERT INTO d VALUES (0, 'none', 'N/A'), (5, '0', NULL);
\set adopt 'SELECT create_flow(''d'', ''c'', columns => ''name'', surrogate_key => ''sk'', adopt => true, deletes => ''ignore'', '
:adopt unknown_member => '{"id": "none"}');
UPDATE d SET sk = -1 WHERE sk = 0;
:adopt unknown_member => '{"id": "?"}');
:adopt unknown_member => '{"id": "none", "name": "Unknown"}');
SELECT sk, id, name FROM d ORDER BY sk;

SET client_min_messages = warning;
DROP SCHEMA unknown_member CASCADE;

-- ignore_nulls_on and columns_to_update.
CREATE SCHEMA partial_updates;
SET search_path = partial_updates, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE TABLE f (id int, city text, "E-mail" text, op text, seq int, changed text[]);
SELECT create_flow('d', 'f', 'id', 2, 'feed', 'seq', except_columns => 'op, seq', columns_to_update => 'Changed',
                   apply_as_deletes => $$op = 'D'$$);
\set d 'SELECT to_jsonb(d) - ''{id,valid_to,is_current,_batch_id}''::text[] FROM d ORDER BY id, valid_from'

-- Names may have other letter case and spaces, and be those of columns that are not held. A delete needs no good list.
INSERT INTO f VALUES (1, 'junk', 'a', 'U', 10, '{E-mail}'), (1, 'Bern', 'junk', 'U', 20, ARRAY[' CITY ', 'op', 'id']),
    (1, 'junk', NULL, 'U', 30, '{e-mail}'), (1, 'junk', 'junk', 'U', 35, '{}'), (1, NULL, NULL, 'D', 40, '{what}'),
    (1, 'junk', 'b', 'U', 50, '{E-mail}'), (1, 'x', 'x', 'U', 60, '{city,town}'), (1, 'x', 'x', 'U', 60, '{NULL}');
SELECT rejected FROM apply('d');
:d;
SELECT reason FROM rejects WHERE target = 'd'::regclass ORDER BY reason COLLATE "C";

-- Events keep their meaning through renames and a new source. The NULL at 30 still clears.
INSERT INTO f VALUES (1, 'Chur', 'junk', 'U', 55, '{city}');
ALTER TABLE f RENAME city TO town;
ALTER TABLE f RENAME changed TO "Set";
SELECT rejected FROM apply('d');
SELECT events, rejected FROM retry_rejects('d');
CREATE TABLE g ("Set" varchar[], seq int, op text, "E-mail" text, town text, id int);
INSERT INTO g VALUES ('{}', 60, 'U', NULL, NULL, 2);
SELECT alter_flow('d', source => 'g');
INSERT INTO g VALUES (NULL, 5, 'U', 'first', 'Basel', 1), ('{E-mail}', 25, 'U', 'late', NULL, 1);
SELECT rejected FROM apply('d');
:d;
SELECT flow_definition('d');

-- The list may be replaced by another column, with changes pending.
INSERT INTO g VALUES ('{town}', 70, 'U', 'junk', 'Zug', 1);
TRUNCATE g;
ALTER TABLE g DROP "Set";
SELECT events FROM apply('d');
ALTER TABLE g ADD "Set" text[];
INSERT INTO g VALUES (80, 'U', 'c', 'junk', 1, '{E-mail}');
SELECT events FROM apply('d');
SELECT town, "E-mail" FROM d WHERE valid_from >= 70 ORDER BY valid_from;
SELECT drop_flow('d', true);

-- A name means the column that had it when the event was sent, and a repair does not take it for another.
CREATE TABLE n (id int, x text, seq int, changed text[]);
SELECT create_flow('d', 'n', 'id', 1, 'feed', 'seq', columns_to_update => 'changed');
INSERT INTO n VALUES (1, 'old', 1, '{x}');
ALTER TABLE n RENAME x TO x_old;
ALTER TABLE n ADD x text;
INSERT INTO n VALUES (1, 'junk', 2, '{x}', 'new');
SELECT rejected FROM apply('d');
SELECT x_old, x FROM d;
SELECT updated FROM repair('d');
SELECT drop_flow('d', true);

-- A column that is held later gets no value from before a delete, and a late event can still set it.
CREATE TABLE l (id int, a text, b text, op text, seq int, changed text[]);
SELECT count(create_flow('late_' || type, 'l', 'id', type, 'feed', 'seq', columns => 'a', columns_to_update => 'changed',
                         apply_as_deletes => $$op = 'D'$$))
FROM generate_series(1, 2) type;
INSERT INTO l VALUES (1, 'a', 'gone', 'U', 10, '{a,b}'), (1, NULL, NULL, 'D', 20, NULL), (1, 'a', NULL, 'U', 30, '{a}'),
    (2, 'a', 'at 10', 'U', 10, '{a,b}'), (2, NULL, NULL, 'U', 30, '{}'),
    (3, 'a', NULL, 'U', 10, '{a}'), (3, NULL, 'at 30', 'U', 30, '{b}');
SELECT alter_flow('late_1', columns => 'a, b'), alter_flow('late_2', columns => 'a, b');
INSERT INTO l VALUES (2, NULL, 'at 20', 'U', 20, '{b}'), (3, NULL, 'at 20', 'U', 20, '{b}');
SELECT a.events, b.events FROM apply('late_1') a, apply('late_2') b;
SELECT id, late_1.b, late_2.b FROM late_1 JOIN late_2 USING (id) WHERE is_current ORDER BY id;
SELECT drop_flow('late_1', true), drop_flow('late_2', true);

-- With both options, a NULL is ignored even where the list names it.
TRUNCATE f;
SELECT create_flow('d', 'f', 'id', 1, 'feed', 'seq', columns_to_update => '"Set"', ignore_nulls_on => 'town');
INSERT INTO f VALUES (1, 'Bern', 'a', 'U', 1, NULL), (1, NULL, NULL, NULL, 2, '{town,E-mail}');
SELECT events FROM apply('d');
SELECT id, town, "E-mail", op, seq FROM d;
SELECT drop_flow('d', true);

-- A table flow, which verify agrees with. The option goes with its column.
CREATE TABLE c (id int PRIMARY KEY, city text, email text);
INSERT INTO c VALUES (1, 'Bern', 'a');
SELECT create_flow('d', 'c', ignore_nulls_on => 'city');
UPDATE c SET city = NULL, email = NULL;
SELECT events FROM apply('d');
SELECT city, email, (SELECT count(*) FROM verify('d')) FROM d;
SELECT create_flow('d', 'c', ignore_nulls_on => 'city, email', or_alter => true);
SELECT create_flow('d', 'c', columns => 'email', or_alter => true);
SELECT flow_definition('d');

-- Refused.
SELECT create_flow('x', 'c', ignore_nulls_on => 'id');
SELECT create_flow('x', 'c', ignore_nulls_on => 'city', columns => 'email');
SELECT create_flow('x', 'c', ignore_nulls_on => 'city', ignore_null_updates => true);
SELECT create_flow('x', 'f', 'id', 1, 'watermark', 'seq', columns_to_update => '"Set"');
SELECT create_flow('x', 'f', 'id', 1, 'feed', 'seq', columns_to_update => 'op');
SELECT create_flow('x', 'f', 'id', 1, 'feed', 'seq', columns_to_update => '"Set", op');
SELECT create_flow('x', 'f', 'id', 1, 'feed', 'seq', columns_to_update => '"Set"', columns => 'town, "Set"');

SET client_min_messages = warning;
DROP SCHEMA partial_updates CASCADE;

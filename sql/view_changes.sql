-- A flow's view is replaced, or dropped around a migration and created again.
CREATE SCHEMA view_changes;
SET search_path = view_changes;
\pset null '-'
\set counts 'events, inserted, updated, deleted, rejected, more'
\set SHOW_CONTEXT never

CREATE TABLE city (id int PRIMARY KEY, name text, country text);
CREATE TABLE country (code text PRIMARY KEY, name text);
CREATE TABLE person (id int PRIMARY KEY, email text, city_id int, age text);
CREATE INDEX ON person (city_id);
INSERT INTO country VALUES ('no', 'Norway');
INSERT INTO city VALUES (1, 'Oslo', 'no');
INSERT INTO person VALUES (1, 'a', 1, '30'), (2, 'b', 1, '40');
CREATE FUNCTION mask(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT $1';
CREATE VIEW wide AS SELECT p.id, mask(email) AS email, c.name AS city FROM person p JOIN city c ON c.id = city_id;
SELECT cdc_scd.create_flow('history', 'wide', 'id', 2);
CREATE VIEW versions AS SELECT id, to_jsonb(h) - '{id,valid_from,valid_to,is_current,_batch_id}'::text[] AS version
                        FROM history h ORDER BY id, valid_from;

-- A new table is tracked, and its column fills the current rows. Pending changes keep their own versions.
UPDATE person SET email = 'a2' WHERE id = 1;
UPDATE person SET email = 'a3' WHERE id = 1;
CREATE OR REPLACE VIEW wide AS SELECT p.id, mask(email) AS email, c.name AS city, y.name AS country
                               FROM person p JOIN city c ON c.id = city_id LEFT JOIN country y ON code = country;
SELECT * FROM cdc_scd.verify('history');
SELECT :counts FROM cdc_scd.apply('history', 1);
UPDATE country SET name = 'Norge';
SELECT :counts FROM cdc_scd.apply('history');
TABLE versions;
SELECT line FROM string_to_table(cdc_scd.lineage(), E'\n') AS line;

-- So is a replaced function noticed. Renames change no row.
CREATE OR REPLACE FUNCTION mask(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT replace($1, 'b', '*') $$;
SELECT :counts FROM cdc_scd.apply('history');
ALTER TABLE person RENAME email TO mail;
ALTER VIEW wide RENAME city TO town;
SELECT :counts FROM cdc_scd.apply('history');
SELECT id, email, town FROM history WHERE is_current ORDER BY id;

-- While the view is missing, changes are kept.
SELECT cdc_scd.track('person', retention => '0');
DROP VIEW wide;
UPDATE person SET mail = 'a4' WHERE id = 1;
UPDATE country SET name = 'never applied';
SELECT :counts FROM cdc_scd.apply('history');
SELECT problem FROM cdc_scd.health('history') UNION ALL SELECT problem FROM cdc_scd.verify('history');
SELECT cdc_scd.purge('person'), (SELECT count(*) FROM person_changes) AS kept;

-- A stranger's view is not taken.
CREATE ROLE regress_view_stranger;
CREATE VIEW wide AS SELECT id, mail AS email FROM person;
ALTER VIEW wide OWNER TO regress_view_stranger;
SELECT detail FROM cdc_scd.health('history');
DROP VIEW wide;
DROP ROLE regress_view_stranger;

-- One that cannot be followed stops the flow.
CREATE VIEW wide AS SELECT DISTINCT id, mail AS email FROM person;
SELECT problem, detail FROM cdc_scd.health('history');
SELECT :counts FROM cdc_scd.apply('history');
DROP VIEW wide;

-- Changes from before a column was retyped keep their values. A table that has left the view keeps its pending changes.
UPDATE city SET name = 'Bergen';
ALTER TABLE person ALTER mail TYPE varchar(9), ALTER city_id TYPE smallint;
UPDATE person SET mail = 'a5' WHERE id = 1;
CREATE VIEW wide AS SELECT p.id, mask(mail) AS email, c.name AS town FROM person p JOIN city c ON c.id = city_id;
SELECT count(*) FROM cdc_scd.health('history');
SELECT :counts FROM cdc_scd.apply('history');
SELECT id, string_agg(email || ' in ' || town, ', ' ORDER BY valid_from) FROM history GROUP BY id ORDER BY id;
SELECT view_tables, (SELECT count(*) FROM cdc_scd.verify('history')) FROM cdc_scd.flows WHERE target = 'history'::regclass;
SELECT name FROM country_changes_unapplied WHERE _change_type = 'update_postimage' ORDER BY _commit_version;

-- A value that no cast converts is passed over, and makes no version.
CREATE VIEW ages AS SELECT id, age::text AS age FROM person;
SELECT cdc_scd.create_flow('aging', 'ages', 'id', 2);
DROP VIEW ages;
UPDATE person SET age = '31' WHERE id = 1;
UPDATE person SET age = 'unknown' WHERE id = 1;
UPDATE person SET age = '32' WHERE id = 1;
ALTER TABLE person ALTER age TYPE int USING age::int + 0;
CREATE VIEW ages AS SELECT id, age::text AS age FROM person;
SELECT :counts FROM cdc_scd.apply('aging');
SELECT id, string_agg(age, ', ' ORDER BY valid_from) FROM aging GROUP BY id ORDER BY id;

-- A view that comes to read its own target stops.
CREATE OR REPLACE VIEW ages AS SELECT id, age FROM aging;
SELECT :counts FROM cdc_scd.apply('aging');
SELECT cdc_scd.drop_flow('aging');

-- A table's owner can take it from the flow for good.
SELECT cdc_scd.untrack('city', force => true);
SELECT :counts FROM cdc_scd.apply('history');
SELECT cdc_scd.drop_flow('history');

-- A retyped column keeps its pending versions, and a new one makes them from its first value on.
CREATE TABLE counter (id int PRIMARY KEY, n int, extra int);
INSERT INTO counter VALUES (1, 1, 0), (2, 1, 0), (3, 1, 0);
CREATE VIEW counted AS SELECT id, n FROM counter;
SELECT cdc_scd.create_flow('counts', 'counted', 'id', 2);
UPDATE counter SET n = 2 WHERE id = 1;
DROP VIEW counted;
ALTER TABLE counter ALTER n TYPE jsonb USING to_jsonb(n);
CREATE VIEW counted AS SELECT id, n, extra FROM counter;
UPDATE counter SET n = '3' WHERE id = 1;
UPDATE counter SET extra = 1 WHERE id = 1;
SELECT :counts FROM cdc_scd.apply('counts');
SELECT id, n__1, n, extra FROM counts ORDER BY id, valid_from;

-- What a table went through before the last apply is not pending when the view gains it.
CREATE TABLE allowed (id int PRIMARY KEY);
SELECT cdc_scd.track('allowed');
INSERT INTO allowed VALUES (1), (2), (3);
DELETE FROM allowed;
INSERT INTO allowed VALUES (1), (2), (3);
SELECT batch_id FROM cdc_scd.apply('counts');
CREATE OR REPLACE VIEW counted AS SELECT id, n, extra FROM counter JOIN allowed USING (id);
SELECT :counts FROM cdc_scd.apply('counts');

-- A view's rows also change with its types, and with the columns of a row that it shows whole.
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (a int, moods mood[]);
CREATE TABLE diary (id int PRIMARY KEY, junk int, entry pair);
INSERT INTO diary VALUES (1, 99, (1, '{sad}'::mood[]));
CREATE VIEW pages AS SELECT id, to_jsonb(j) AS page FROM (diary JOIN allowed USING (id)) j;
SELECT cdc_scd.create_flow('book', 'pages', 'id', 2);
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
SELECT events FROM cdc_scd.apply('book');
ALTER TYPE pair RENAME ATTRIBUTE a TO b;
SELECT events FROM cdc_scd.apply('book');
ALTER TABLE diary DROP junk;
SELECT events FROM cdc_scd.apply('book');
SELECT page FROM book ORDER BY valid_from;

-- A feed's versions outlive the retyping of a column, and its leaving the view.
CREATE TABLE readings (id int, seq int, level int, note text);
INSERT INTO readings VALUES (1, 1, 1, 'a'), (1, 2, 2, 'a'), (1, 3, 2, 'b');
CREATE VIEW read AS TABLE readings;
SELECT cdc_scd.create_flow('levels', 'read', 'id', 2, 'feed', 'seq');
DROP VIEW read;
CREATE VIEW read AS SELECT id, seq, to_jsonb(level) AS level, note FROM readings;
SELECT :counts FROM cdc_scd.apply('levels');
DROP VIEW read;
CREATE VIEW read AS SELECT id, seq, to_jsonb(level) AS level FROM readings;
SELECT :counts FROM cdc_scd.apply('levels');
SELECT level__1, level, note, valid_from FROM levels ORDER BY valid_from;

-- What it has applied is not read again from the values that a migration has replaced, in either way.
CREATE TABLE paid (id int, seq int, amount int);
CREATE VIEW in_euros AS TABLE paid;
SELECT cdc_scd.create_flow('payments', 'in_euros', 'id', 2, 'feed', 'seq');
INSERT INTO paid VALUES (1, 1, 500), (2, 1, 300);
UPDATE paid SET seq = 2, amount = 400 WHERE id = 2;
DELETE FROM paid WHERE id = 1;
SELECT :counts FROM cdc_scd.apply('payments');
DROP VIEW in_euros;
ALTER TABLE paid ALTER amount TYPE bigint USING amount * 100;
CREATE VIEW in_euros AS SELECT id, seq, (amount / 100)::int AS amount FROM paid;
SELECT rejected FROM cdc_scd.apply('payments');
SELECT id, amount, valid_from FROM payments ORDER BY 1, 3;
ALTER TABLE paid ADD tenths bigint;
UPDATE paid SET tenths = amount / 10;
SELECT rejected FROM cdc_scd.apply('payments');
DROP VIEW in_euros;
ALTER TABLE paid DROP amount;
ALTER TABLE paid RENAME tenths TO amount;
CREATE VIEW in_euros AS SELECT id, seq, (amount / 10)::int AS amount FROM paid;
SELECT rejected FROM cdc_scd.apply('payments');
SELECT id, amount, valid_from FROM payments ORDER BY 1, 3;
-- Pending changes take a successor's value once that is written. Before, its default does not count, and a WARNING
-- tells of the cast.
INSERT INTO paid VALUES (3, 1, 7000), (4, 1, 90);
DELETE FROM paid WHERE id = 4;
ALTER TABLE paid ADD cents bigint NOT NULL DEFAULT 0;
INSERT INTO paid VALUES (5, 1, 8000, 80000);
UPDATE paid SET cents = amount * 10;
DROP VIEW in_euros;
ALTER TABLE paid DROP amount;
ALTER TABLE paid RENAME cents TO amount;
VACUUM FULL paid_changes;
CREATE VIEW in_euros AS SELECT id, seq, (amount / 100)::int AS amount FROM paid WHERE id <> 4
                        UNION ALL SELECT id, seq, amount::int FROM paid WHERE id = 4;
SELECT rejected FROM cdc_scd.apply('payments');
SELECT id, amount, valid_from FROM payments ORDER BY 1, 3;
SELECT cdc_scd.drop_flow('payments', true);

-- Applied changes that have the successor's value still tell which of two tied rows came later.
CREATE TABLE tied (id int, seq int, amount int, big bigint);
CREATE VIEW of_tied AS SELECT id, seq, amount FROM tied;
SELECT cdc_scd.create_flow('ties', 'of_tied', 'id', 2, 'feed', 'seq');
BEGIN;
INSERT INTO tied VALUES (1, 1, 100, 100);
INSERT INTO tied VALUES (1, 1, 200, 200);
COMMIT;
CREATE INDEX later_first ON tied (amount DESC);
CLUSTER tied USING later_first;
SELECT events FROM cdc_scd.apply('ties');
DROP VIEW of_tied;
ALTER TABLE tied DROP amount;
ALTER TABLE tied RENAME big TO amount;
CREATE VIEW of_tied AS SELECT id, seq, amount::int FROM tied;
SELECT rejected FROM cdc_scd.apply('ties');
SELECT amount FROM ties;
SELECT cdc_scd.drop_flow('ties', true);

-- A reject stays if the name under which it has a value has since been two columns'.
CREATE TABLE shares (id int, total int, b int, parts int);
SELECT cdc_scd.track('shares', capture_deletes => false, retention => '0');
CREATE VIEW per_part AS SELECT id, total / parts AS share, b AS y, 1 AS seq FROM shares;
SELECT cdc_scd.create_flow('shared', 'per_part', 'id', 1, 'feed', 'seq');
INSERT INTO shares VALUES (1, 10, 77, 0);
TRUNCATE shares;
SELECT rejected FROM cdc_scd.apply('shared');
SELECT cdc_scd.purge('shares');
ALTER TABLE shares RENAME b TO old_b;
ALTER TABLE shares ADD b int;
ALTER TABLE shares RENAME b TO c;
CREATE OR REPLACE VIEW per_part AS SELECT id, total / greatest(parts, 1) AS share, c AS y, 1 AS seq FROM shares;
SELECT inserted, rejected FROM cdc_scd.retry_rejects('shared');
SELECT cdc_scd.drop_flow('shared', true);

-- Pending events that differ only in a new column each make a version.
DROP VIEW read;
ALTER TABLE readings ADD unit text;
INSERT INTO readings VALUES (1, 4, 3, 'b', 'm'), (1, 5, 3, 'b', 'ft');
CREATE VIEW read AS SELECT id, seq, level::text, unit FROM readings;
SELECT :counts FROM cdc_scd.apply('levels');
SELECT level, unit, valid_from FROM levels ORDER BY valid_from;

-- A view that was swapped out, and a table that was swapped out under it, are reported.
ALTER VIEW read RENAME TO read_before;
CREATE VIEW read AS SELECT id, seq, level::text, unit FROM readings;
SELECT problem, hint FROM cdc_scd.health('levels');
DROP VIEW read_before;
ALTER TABLE readings RENAME TO readings_before;
CREATE TABLE readings (LIKE readings_before);
SELECT problem, detail FROM cdc_scd.health('levels');

-- A view on a target follows a retired column, which gets no new values.
CREATE VIEW of_counts AS SELECT id, valid_from, n__1 FROM counts;
SELECT cdc_scd.track('counts', except_columns => 'n__1');
SELECT cdc_scd.create_flow('recounts', 'of_counts', 'id, valid_from');

-- A feed: bad messages, a backfill with a bad row, and a new column.
CREATE TABLE inbox (message jsonb);
CREATE TABLE archive (id bigint, town varchar(9), seq smallint);
CREATE VIEW moves AS SELECT (message->>'id')::bigint AS id, message->>'town' AS town, (message->>'seq')::int AS seq
                     FROM inbox WHERE message->>'topic' = 'move';
SELECT cdc_scd.create_flow('homes', 'moves', 'id', 2, 'feed', 'seq');
INSERT INTO inbox VALUES ('{"topic": "move", "id": 1, "town": "Oslo", "seq": 5, "by": "boat"}'), ('{"topic": "other", "id": "x"}'),
                         ('{"topic": "move", "id": 1, "town": "Bern", "seq": 7, "by": "air"}'),
                         ('{"topic": "move", "id": "abc", "seq": 6}');
SELECT :counts FROM cdc_scd.apply('homes');
INSERT INTO archive VALUES (1, 'Lima', 1), (2, 'Pune', NULL);
CREATE OR REPLACE VIEW moves AS
    SELECT * FROM (SELECT (message->>'id')::bigint AS id, message->>'town' AS town, (message->>'seq')::int AS seq,
                          message->>'by' AS by
                   FROM inbox WHERE message->>'topic' = 'move'
                   UNION ALL SELECT *, 'foot' FROM archive) every
    WHERE town IS DISTINCT FROM 'hidden';
SELECT :counts FROM cdc_scd.apply('homes');
SELECT id, town, by, valid_from, valid_to FROM homes ORDER BY id, valid_from;
SELECT reason, row_data FROM cdc_scd.rejects WHERE target = 'homes'::regclass ORDER BY batch_id;

-- Of two that tie, the later transaction's counts, whichever table it wrote to.
INSERT INTO archive VALUES (3, 'first', 1), (5, 'hidden', 1);
INSERT INTO inbox VALUES ('{"topic": "move", "id": 3, "town": "second", "seq": 1}'), ('{"topic": "move", "id": 4, "town": "first", "seq": 1}');
INSERT INTO archive VALUES (4, 'second', 1);
SELECT :counts FROM cdc_scd.apply('homes');
SELECT id, town FROM homes WHERE id > 1 ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA view_changes CASCADE;

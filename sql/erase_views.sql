-- erase, through views and migrations.
CREATE SCHEMA erase_views;
SET search_path = erase_views, cdc_scd;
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

CREATE TABLE address (id int PRIMARY KEY, street text);
CREATE TABLE person (id int PRIMARY KEY, name text, email text, address_id int, boss int);
CREATE INDEX ON person (address_id);
CREATE INDEX ON person (boss);
INSERT INTO address VALUES (1, 'first street'), (2, 'second street'), (3, 'third street');
INSERT INTO person VALUES (1, 'a', 'a@one', 1, NULL), (2, 'b', 'b@one', 1, 1), (3, 'c', 'c@one', 3, 1), (4, 'd', 'd@one', 3, NULL);
CREATE VIEW inner_view AS SELECT id AS person_id, name, email AS mail, address_id, boss FROM person;
CREATE VIEW wide AS
    SELECT p.person_id, p.name, p.mail, upper(p.mail) AS loud, a.id AS address, a.street, b.id AS boss, b.email AS boss_mail
    FROM inner_view p LEFT JOIN address a ON a.id = p.address_id LEFT JOIN person b ON b.id = p.boss;
CREATE VIEW grouped AS WITH p AS (TABLE person) SELECT id, string_agg(email, '') AS mails FROM p GROUP BY id;
SELECT create_flow('dim', 'wide', 'person_id', 2), create_flow('recent', 'wide', 'person_id', 3),
       create_flow('polled', 'grouped', 'id', 2, 'snapshot');
SELECT create_stream('dim_log', 'dim');
UPDATE person SET name = upper(name);
UPDATE person SET address_id = 2 WHERE id = 2;
:apply;
\set dim 'SELECT person_id, name, mail, loud, street, boss_mail, is_current FROM dim ORDER BY 1, valid_from'

-- Each use of a table is followed by itself. A computed column is NULL in closed versions, and anew in current ones.
UPDATE person SET email = 'erased' WHERE id = 1;
SELECT * FROM erase('person', '{"id": 1}', '{"email": "erased"}');
SELECT holders('(?i)a@one');
:dim;
SELECT loud, previous_mail, previous_loud FROM recent WHERE person_id = 1;
SELECT mails FROM polled WHERE id = 1 ORDER BY valid_from;
-- Only the versions that showed this address lose its street.
UPDATE address SET street = NULL WHERE id = 1;
SELECT count(*) FROM erase('address', '{"id": 1}', '{"street": null}');
SELECT holders('first street');
SELECT address, street FROM dim WHERE person_id = 2 ORDER BY valid_from;
:apply;
:verify;
SELECT count(*) FROM (TABLE dim EXCEPT ALL SELECT * FROM table_at(NULL::dim, current_version('dim'))) d;

-- A key that the view still shows keeps its current row.
DELETE FROM address WHERE id = 3;
DELETE FROM person WHERE id = 2;
SELECT count(*) FROM erase('address', '{"id": 3}');
SELECT count(*) FROM erase('person', '{"id": 2}');
SELECT holders('third street|(?:b|B)@(?:one|ONE)');
:dim;
:apply;
:verify;
SELECT count(*) FROM (SELECT FROM dim_log GROUP BY person_id, valid_from, name, street, is_current
                      HAVING sum(CASE _operation WHEN 'insert' THEN 1 ELSE -1 END) <> 0) s;

-- The view is a source too. A flow whose view hides the column, or is gone, is named.
SELECT * FROM erase('wide', '{"person_id": 4}');
DELETE FROM person WHERE id = 4;
SELECT * FROM erase('wide', '{"person_id": 4}');
SELECT holders('d@one');
SELECT * FROM erase('person', '{"email": "d@one"}') WHERE rows IS NULL;
SELECT holders('d@one');
DROP VIEW wide;
SELECT * FROM erase('person', '{"id": 4}') WHERE rows IS NULL;
SELECT count(drop_flow(target, true)) FROM mine;

-- Facts get their new keys before the dimension's changes go.
CREATE TABLE customer (id int PRIMARY KEY, email text);
CREATE TABLE sale (id int PRIMARY KEY, customer_id int, at timestamptz DEFAULT now());
CREATE INDEX ON sale (customer_id);
INSERT INTO customer VALUES (1, 'e@one'), (2, 'f@one');
SELECT create_flow('dim_customer', 'customer', scd_type => 2, surrogate_key => 'sk', unknown_member => '{"id": 0}');
INSERT INTO sale VALUES (1, 1), (2, 2);
CREATE VIEW keyed AS SELECT s.id, coalesce(d.sk, -1) AS sk, d.id AS customer, d.email
                     FROM sale s LEFT JOIN LATERAL dim_customer_as_of(s.at) d ON d.id = s.customer_id;
SELECT create_flow('fact', 'keyed', 'id');
ALTER TABLE fact ADD FOREIGN KEY (sk) REFERENCES dim_customer (sk) DEFERRABLE INITIALLY DEFERRED;
DELETE FROM customer WHERE id = 1;
-- A foreign key that is checked at once is in the way, and the hint says what to do.
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
SELECT * FROM erase('customer', '{"id": 1}');
ROLLBACK;
SELECT * FROM erase('customer', '{"id": 1}');
SELECT id, sk, email FROM fact ORDER BY id;
SELECT holders('e@one');
:verify;

-- A feed of messages: rows that the view cannot compute are in the rejects, and do not stop the erasure.
SET client_min_messages = error;
CREATE TABLE inbox (n serial, sender int, message jsonb);
CREATE VIEW parsed AS SELECT sender, (message->>'id')::int AS id, message->>'email' AS email, (message->>'age')::int AS age, n FROM inbox;
SELECT create_flow('messages', 'parsed', 'id', 2, 'feed', 'n');
INSERT INTO inbox (sender, message) VALUES (1, '{"id": 1, "email": "g@one"}'), (1, '{"id": 1, "age": "g@one"}'), (2, '{"id": 2, "age": "h@one"}'),
                                           (3, '{"id": "i@one"}'), (4, '{"id": 4, "age": "stays"}');
DELETE FROM inbox WHERE sender < 4;
SELECT * FROM erase('messages', '{"id": 1}');
SELECT * FROM erase('parsed', '{"id": 2}', '{"email": null}');
SELECT * FROM erase('inbox', '{"sender": 3}');
INSERT INTO inbox VALUES (2, 1, '{"id": 1, "age": "g@one"}'), (3, 2, '{"id": 2, "age": "h@one"}');
SELECT rejected FROM apply('messages');
SELECT reason, row_data - '_source', row_data ? '_source' FROM rejects WHERE target = 'messages'::regclass ORDER BY batch_id, row_data->>'id';
SELECT holders('[ghi]@one');
-- A reject has the table under the name that it had then, which track() forgets.
INSERT INTO inbox (sender, message) VALUES (5, '{"id": "z@one"}');
DELETE FROM inbox WHERE sender = 5;
SELECT rejected FROM apply('messages');
ALTER TABLE inbox RENAME TO mailbox;
SELECT track('mailbox');
SELECT * FROM erase('mailbox', '{"message": {"id": "z@one"}}');
SELECT holders('z@one');

-- Retired, succeeded, dropped and released columns are all reached by today's name, or by their last.
CREATE TABLE m (id int PRIMARY KEY, email text, phone text, fax text, note text);
SELECT create_flow('m2', 'm', scd_type => 2), create_flow('m3', 'm', scd_type => 3), create_stream('ms', 'm'),
       create_flow('m_polled', 'm', 'id', 2, 'snapshot');
SELECT create_flow('m_below', 'm3', scd_type => 2);
INSERT INTO m VALUES (1, 'j@one', '4711', 'j@fax', 'j@note'), (2, 'k@one', '4712', 'k@fax', 'k@note');
:apply;
SELECT alter_flow('m2', except_columns => 'note');
ALTER TABLE m ALTER phone TYPE bigint USING phone::bigint * 10, DROP fax, ADD email_new text;
UPDATE m SET email_new = email || '.new';
:apply;
ALTER TABLE m DROP email;
ALTER TABLE m RENAME email_new TO email;
:apply;
ALTER TABLE m RENAME email TO mail;
ALTER TABLE m RENAME phone TO mobile;
ALTER TABLE m RENAME note TO remark;
ALTER TABLE m RENAME id TO number;
ALTER TABLE m ALTER number TYPE text;
UPDATE m SET mail = NULL, mobile = 0, remark = NULL WHERE number = '1';
SELECT count(*) FROM erase('m', '{"number": 1}', '{"mail": null, "mobile": 0, "fax": null, "remark": null}');
SELECT holders('j@|[(,]47110?[,)]');
DELETE FROM m WHERE number = '2';
SELECT count(*) FROM erase('m', '{"mail": "k@one"}');
SELECT holders('k@|[(,]47120?[,)]');
:apply;
:verify;

-- A chain keeps a lost column under a name that the source and the first target have both given up.
CREATE TABLE n (id int PRIMARY KEY, a text);
INSERT INTO n VALUES (1, 'l@one');
SELECT create_flow('n1', 'n', scd_type => 3);
SELECT create_flow('n2', 'n1', scd_type => 2);
UPDATE n SET a = 'l@two';
ALTER TABLE n DROP a;
:apply;
ALTER TABLE n ADD a text;
ALTER TABLE n RENAME a TO aa;
SELECT count(*) FROM erase('n', '{"id": 1}', '{"aa": null}');
SELECT holders('l@');
SELECT count(drop_flow(target)) FROM mine;

-- Another side of a join: other people's rows and values stay, in every kind of flow and time zone.
CREATE TABLE buyer (id int PRIMARY KEY, email text);
CREATE TABLE purchase (number int PRIMARY KEY, buyer_id int, step int, at timestamptz DEFAULT '2020-01-01');
CREATE INDEX ON purchase (buyer_id);
INSERT INTO buyer VALUES (1, 'm@one'), (2, 'n@one'), (3, 'o@one');
INSERT INTO purchase VALUES (10, 1, 1), (11, 1, 1), (12, 3, 1);
CREATE VIEW bought AS SELECT p.number, p.step, p.at, b.id, b.email FROM purchase p LEFT JOIN buyer b ON b.id = p.buyer_id;
SET TimeZone = 'Asia/Tokyo';
SELECT create_flow('b2', 'bought', 'number', 2, ignore_null_updates => true), create_flow('b3', 'bought', 'number', 3),
       create_flow('b_polled', 'bought', 'number', 2, 'watermark', 'step');
SELECT create_flow('tokyo', 'b2');
SET TimeZone = UTC;
SELECT create_flow('utc', 'b2'), create_flow('b3_history', 'b3', scd_type => 2);
UPDATE purchase SET buyer_id = 2, step = 2 WHERE number > 10;
:apply;
UPDATE purchase SET step = 3 WHERE number > 10;
:apply;
DELETE FROM buyer WHERE id IN (1, 3);
SELECT count(*) FROM erase('buyer', '{"id": 1}');
SELECT count(*) FROM erase('buyer', '{"id": 3}', '{"email": "gone"}');
SELECT holders('[mo]@one');
SELECT number, step, email, is_current FROM b2 ORDER BY 1, 2;
SELECT number, step, email, is_current FROM b_polled ORDER BY 1, 2;
SELECT number, step, email, previous_email FROM b3_history ORDER BY number, valid_from;
:apply;
:verify;

-- A column that the view has lost may have come from the replaced one. A late event keeps only what the current row has.
SET client_min_messages = notice;
CREATE TABLE sent (id int, email text, city text, n int);
CREATE VIEW shown AS SELECT id, email, email AS contact, concat(city, email) AS label, n FROM sent;
SELECT create_flow('labels', 'shown', 'id', 2, 'feed', 'n');
INSERT INTO sent VALUES (1, 'p@one', 'Pisa', 1), (1, 'p@one', 'Linz', 5);
SELECT events FROM apply('labels');
DROP VIEW shown;
CREATE VIEW shown AS SELECT id, email, concat(city, email) AS label, n FROM sent;
UPDATE sent SET email = NULL;
SELECT count(*) FROM erase('sent', '{"id": 1}', '{"email": null}');
SELECT holders('p@one');
INSERT INTO sent VALUES (1, 'p@one', 'Graz', 3);
SELECT count(*) FROM repair('labels');
SELECT email, contact, label, valid_from FROM labels ORDER BY valid_from;
DELETE FROM sent;
-- From a view, the change tables behind it are reached where they have the columns.
SELECT * FROM erase('shown', '{"id": 1}');
SELECT holders('p@one|Linz');
SELECT count(*) FROM erase('shown', '{"label": "Linz"}');

SELECT count(drop_flow(target)) FROM mine;

-- Naming a view or its target also reaches the columns that come from the replaced one, through nested views.
SET client_min_messages = warning;
CREATE TABLE member (id int PRIMARY KEY, email text, club int);
CREATE INDEX ON member (club);
INSERT INTO member VALUES (1, 'q@one'), (2, 'r@one');
CREATE VIEW member_inner AS SELECT id, email, upper(email) AS loud FROM member;
CREATE VIEW member_outer AS SELECT id, email, email AS again, loud || '!' AS louder FROM member_inner;
SELECT create_flow('members', 'member_outer', 'id', 2);
UPDATE member SET email = 'x';
SELECT count(*) FROM erase('member_outer', '{"id": 1}', '{"email": "x"}');
SELECT count(*) FROM erase('members', '{"id": 2}', '{"email": "x"}');
SELECT id, email, again, louder FROM members ORDER BY id, valid_from;

-- Downstream of type 3, previous values go also where the key has since moved on. Lost columns of a join are named.
CREATE TABLE club (id int PRIMARY KEY, email text);
INSERT INTO club VALUES (1, 's@one'), (2, 't@one'), (3, 'u@one');
UPDATE member SET club = 1;
CREATE VIEW joined AS SELECT m.id, c.id AS club, c.email, m.email AS own FROM member m JOIN club c ON c.id = m.club;
SELECT create_flow('j3', 'joined', 'id', 3);
SELECT create_stream('j3_log', 'j3'), create_flow('j3_history', 'j3', scd_type => 2);
UPDATE member SET club = 2;
:apply;
UPDATE member SET club = 3;
:apply;
DROP VIEW joined;
CREATE VIEW joined AS SELECT m.id, c.id AS club, c.email FROM member m JOIN club c ON c.id = m.club;
DELETE FROM club WHERE id < 3;
SELECT count(*) FROM erase('club', '{"id": 1}');
SELECT count(*) FROM erase('club', '{"id": 2}', '{"email": null}');
SELECT holders('[st]@one');
:verify;

-- A constant tells the arms of a UNION apart. A late event is masked even if a newer one has brought its value back.
CREATE TABLE east (id int, email text, n int);
CREATE TABLE west (LIKE east);
CREATE VIEW both_sides AS SELECT 'east' AS side, * FROM east UNION ALL SELECT 'west', * FROM west;
SELECT create_flow('sides', 'both_sides', 'side, id', 2, 'feed', 'n');
INSERT INTO east VALUES (1, 'v@one', 1), (2, 'v@one', 1);
INSERT INTO west VALUES (1, 'w@one', 1), (2, 'w@one', 1);
TRUNCATE east, west;
SELECT count(*) FROM erase('east', '{"id": 1}');
SELECT count(*) FROM erase('west', '{"id": 2}', '{"email": "x"}');
INSERT INTO west VALUES (2, 'w@one', 2);
SELECT events FROM apply('sides');
INSERT INTO west VALUES (2, 'w@one', 1);
SELECT events FROM apply('sides');
SELECT side, id, email FROM sides ORDER BY side, id, valid_from;

SET client_min_messages = error;
DROP SCHEMA erase_views CASCADE;

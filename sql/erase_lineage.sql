-- erase takes no one else's rows, and warns wherever it cannot tell what came from the erased ones.
CREATE SCHEMA erase_lineage;
SET search_path = erase_lineage, cdc_scd;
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

-- The constant that marks an arm of a UNION may be cast, or be in a view or beside a WITH query.
CREATE TABLE client (id int PRIMARY KEY, name text, origin text DEFAULT 'c');
CREATE TABLE supplier (id int PRIMARY KEY, name text, origin text DEFAULT 's');
INSERT INTO client VALUES (1, 'a@one'), (2, 'b@one');
INSERT INTO supplier VALUES (1, 'old'), (2, 'old');
CREATE VIEW clients AS SELECT 'c'::text AS kind, id, name FROM client;
CREATE VIEW suppliers AS SELECT 's'::text AS kind, id, name FROM supplier;
CREATE VIEW v_cast AS SELECT 'c'::char(3) AS kind, id, name FROM client UNION ALL SELECT 's'::char(3), id, name FROM supplier;
CREATE VIEW v_number AS SELECT 1::smallint AS kind, id, name FROM client UNION ALL SELECT 2::smallint, id, name FROM supplier;
CREATE VIEW v_with AS WITH c AS (TABLE client) SELECT 'c' AS kind, id, name FROM c UNION ALL SELECT 's', id, name FROM supplier;
CREATE VIEW v_inner AS TABLE clients UNION ALL TABLE suppliers;
CREATE VIEW v_nested AS TABLE v_inner UNION ALL SELECT 'x', id, name FROM supplier;
SELECT count(create_flow('h_' || v, 'v_' || v, 'kind, id', 2, 'snapshot')) FROM unnest('{cast,number,with,inner,nested}'::text[]) v;
UPDATE supplier SET name = 'new';
:apply;
DELETE FROM client WHERE id = 1;
SELECT * FROM erase('client', '{"id": 1}') ORDER BY relation::text;
SELECT holders('a@one'), holders(',1,old,');
-- Without one, nothing tells them apart.
CREATE VIEW unmarked AS TABLE client UNION ALL TABLE supplier;
CREATE VIEW half_marked AS TABLE v_inner UNION ALL SELECT origin || '2', id, name FROM supplier;
CREATE VIEW mark_unheld AS SELECT 'c' AS kind, * FROM client UNION ALL SELECT 's', * FROM supplier;
SELECT create_flow('h_unmarked', 'unmarked', 'origin, id', 2, 'snapshot'), create_flow('h_half', 'half_marked', 'kind, id', 2, 'snapshot'),
       create_flow('h_unheld', 'mark_unheld', 'origin, id', 2, 'snapshot', except_columns => 'kind');
DELETE FROM client;
SELECT count(*) FROM erase('client', '{"id": 2}');
SELECT count(drop_flow(target, true)) FROM mine;

-- A key that has a column of the joined row can still pass to another such row.
CREATE TABLE address (id int PRIMARY KEY, kind text, street text);
CREATE TABLE person (id int PRIMARY KEY, address_id int);
CREATE INDEX ON person (address_id);
INSERT INTO address VALUES (1, 'home', 'c@one'), (2, 'home', 'second'), (3, 'home', 'third'), (4, 'home', 'third');
INSERT INTO person VALUES (1, 1);
CREATE VIEW lives AS SELECT p.id AS person, a.kind, a.id AS address, a.street FROM person p JOIN address a ON a.id = p.address_id;
SELECT create_flow('by_kind', 'lives', 'person, kind', 2, 'snapshot'), create_flow('by_address', 'lives', 'person, address', 2),
       create_flow('overwritten', 'lives', 'person', 2, overwrite_history => 'street');
UPDATE person SET address_id = 2;
:apply;
UPDATE person SET address_id = 3;
UPDATE address SET street = 'gone' WHERE id = 1;
SELECT count(*) FROM erase('address', '{"id": 1}', '{"street": "gone"}');
SELECT address, street FROM by_kind ORDER BY valid_from;
SELECT address, street FROM by_address ORDER BY valid_from;
SELECT address, street FROM overwritten ORDER BY valid_from;
:verify;
-- These two can have an address's street in a row that no longer has its id.
SELECT create_flow('previous', 'lives', 'person, kind', 3), create_flow('renumbered', 'lives', 'person', 2, overwrite_history => 'address');
UPDATE person SET address_id = 4;
DELETE FROM address WHERE id = 3;
SELECT count(*) FROM erase('address', '{"id": 3}');
SELECT person, kind, address, previous_address FROM previous;
:verify;
SELECT count(drop_flow(target, true)) FROM mine;

-- A unique key ties a flow's key to the erased row as the primary key does. Without any, other versions cannot be found.
CREATE TABLE customer (id int PRIMARY KEY, number text NOT NULL UNIQUE, email text);
CREATE TABLE plan (customer_id int, product text, PRIMARY KEY (customer_id, product));
INSERT INTO customer VALUES (1, 'C1', 'j@old');
INSERT INTO plan VALUES (1, 'tv');
CREATE VIEW plans AS SELECT number, product, email FROM customer JOIN plan ON customer_id = id;
SELECT create_flow('by_number', 'plans', 'number, product', 2), create_flow('by_product', 'plans', 'product', 2, columns => 'email');
UPDATE customer SET email = 'j@new';
UPDATE customer SET email = NULL;
SELECT count(*) FROM erase('customer', '{"email": "j@new"}', '{"email": null}');
SELECT holders('j@');
SELECT count(drop_flow(target, true)) FROM mine;

-- Behind a view that filters, only the primary key tells which changes are the erased row's.
CREATE TABLE shared (tenant int, id int, email text, PRIMARY KEY (tenant, id));
CREATE VIEW ours AS SELECT tenant, id, email, lower(email) AS small FROM shared WHERE tenant = 1;
SELECT create_flow('h_ours', 'ours', 'id', 2);
INSERT INTO shared VALUES (1, 7, 'd@one'), (2, 7, 'theirs'), (1, 8, 'e@one');
DELETE FROM shared WHERE id = 7;
SELECT * FROM erase('ours', '{"id": 7}');
SELECT * FROM erase('ours', '{"tenant": 1, "id": 7}');
SELECT holders('d@one'), holders('theirs');
-- A computed column cannot be replaced there.
UPDATE shared SET email = NULL;
SELECT count(*) FROM erase('ours', '{"tenant": 1, "id": 8}', '{"small": null}');
SELECT count(*) FROM erase('ours', '{"tenant": 1, "id": 8}', '{"email": null, "small": null}');
SELECT holders('e@one');
SELECT count(drop_flow(target, true)) FROM mine;

-- One table that is swept does not speak for another.
CREATE TABLE web (id int PRIMARY KEY, email text);
CREATE VIEW everyone AS SELECT *, 1 AS n FROM web UNION ALL SELECT id, email, 1 FROM shared WHERE tenant = 1;
SELECT create_flow('h_everyone', 'everyone', 'id', 2, 'feed', 'n');
INSERT INTO web VALUES (1, 'k@one');
INSERT INTO shared VALUES (1, 9, 'k@one');
TRUNCATE web, shared;
SELECT * FROM erase('everyone', '{"email": "k@one"}');
SELECT count(drop_flow(target, true)) FROM mine;

-- A function makes rows of a table's type from its arguments, and a window function shows other rows' values.
CREATE TABLE shape (email text PRIMARY KEY);
SELECT create_flow('shapes', 'shape');
CREATE TABLE message (id int PRIMARY KEY, payload jsonb);
INSERT INTO message VALUES (1, '{"email": "f@one"}'), (2, '{}');
CREATE VIEW parsed AS SELECT id, email FROM message, jsonb_populate_record(NULL::shapes, payload);
CREATE VIEW numbered AS SELECT id, payload, row_number() OVER (ORDER BY id) FROM message;
CREATE VIEW lagged AS SELECT id, lag(payload) OVER (ORDER BY id) FROM message;
-- Each step names its column three times.
SELECT format('CREATE VIEW steps AS WITH s0 AS (TABLE message)%s TABLE s40',
              string_agg(format(', s%s AS MATERIALIZED (SELECT id, coalesce(payload, payload, payload) AS payload FROM s%s)', i, i - 1), '')) AS steps
FROM generate_series(1, 40) i \gset
:steps;
SELECT count(create_flow('h_' || v, v::regclass, 'id', 2, 'snapshot')) FROM unnest('{parsed,numbered,lagged,steps}'::text[]) v;
UPDATE message SET payload = NULL WHERE id = 1;
SELECT * FROM erase('message', '{"id": 1}', '{"payload": null}') ORDER BY relation::text;
SELECT holders('f@one');
DROP VIEW parsed;
SELECT count(drop_flow(target, true)) FROM mine;

-- A lost column may have been made from a replaced one. It is named if the erased keys have a value in it.
CREATE TABLE account (id int PRIMARY KEY, email text, small text GENERATED ALWAYS AS (lower(email)) STORED, unused text);
INSERT INTO account VALUES (1, 'G@one');
CREATE VIEW loud AS SELECT id, email, upper(email) FROM account;
SELECT create_flow('h_account', 'account', scd_type => 2), create_flow('h_loud', 'loud', 'id', 2, 'snapshot');
DROP VIEW loud;
ALTER TABLE account DROP small, DROP unused;
UPDATE account SET email = NULL;
SELECT count(*) FROM erase('account', '{"id": 1}', '{"email": null}');
SELECT count(*) FROM erase('account', '{"id": 1}', '{"small": null}');
SELECT count(*) FROM erase('h_loud', '{"id": 1}', '{"email": null, "upper": null}');
SELECT holders('(?i)g@one');
SELECT count(drop_flow(target, true)) FROM mine;

-- A chain follows a column that is renamed and retired between two applies.
SET client_min_messages = error;
CREATE TABLE contact (id int PRIMARY KEY, phone text, fax text);
INSERT INTO contact VALUES (1, 'H@one', 'H@fax'), (2, 'I@one', NULL);
SELECT create_flow('first', 'contact', scd_type => 3), create_flow('polled', 'contact', 'id', 1, 'snapshot');
SELECT create_flow('second', 'first', scd_type => 2), create_stream('log', 'first'),
       create_flow('second_polled', 'first', 'id', 2, 'snapshot'), create_flow('of_polled', 'polled', scd_type => 2);
ALTER TABLE contact RENAME phone TO mobile;
ALTER TABLE contact ALTER mobile TYPE varchar(30) USING lower(mobile);
ALTER TABLE contact RENAME fax TO telefax;
ALTER TABLE contact DROP telefax;
ALTER TABLE contact ADD telefax text;
:apply;
UPDATE contact SET mobile = NULL WHERE id = 1;
DELETE FROM contact WHERE id = 2;
SELECT count(*) FROM erase('contact', '{"id": 1}', '{"mobile": null, "telefax": null}');
SELECT count(*) FROM erase('contact', '{"mobile": "I@one"}');
SELECT holders('[HhI]@');
:verify;
SELECT count(drop_flow(target, true)) FROM mine;
-- So it does if the name was another column's, or if the rename comes second. Column lists follow too.
CREATE TABLE card (id int PRIMARY KEY, a text, b text, c text, d text, e text);
INSERT INTO card VALUES (1, 'L@a', 'stays', 'L@c', 'L@d', 'L@e');
SELECT create_flow('cards', 'card');
SELECT create_flow('listed', 'cards', scd_type => 2, columns => 'a, c, d, e'), create_flow('unlisted', 'cards', except_columns => 'a, c, d, e');
ALTER TABLE card RENAME b TO b_old;
ALTER TABLE card RENAME a TO b;
ALTER TABLE card DROP e;
ALTER TABLE card RENAME d TO e;
ALTER TABLE card ALTER b TYPE text USING lower(b), ALTER c TYPE text USING lower(c), ALTER e TYPE text USING lower(e);
ALTER TABLE card RENAME c TO f;
:apply;
SELECT b, e, f FROM listed WHERE is_current;
SELECT holders('(?i)l@');
UPDATE card SET b = NULL, e = NULL, f = NULL;
SELECT count(*) FROM erase('card', '{"id": 1}', '{"b": null, "e": null, "f": null}');
SELECT holders('(?i)l@'), (SELECT b_old FROM unlisted);
:verify;

DROP SCHEMA erase_lineage CASCADE;

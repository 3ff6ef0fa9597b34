-- Table flows on views: what they can follow, the options, and bad rows.
CREATE SCHEMA view_joins;
SET search_path = view_joins;
SET timezone = 'UTC';
SET DateStyle = ISO;
\pset null '-'
\set counts 'events, inserted, updated, deleted, rejected, more'
\set SHOW_CONTEXT never

CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TABLE city (id int PRIMARY KEY, name code);
CREATE TABLE person (scrap int, id int PRIMARY KEY, email varchar(40), region text, city_id bigint, seen date, note text);
ALTER TABLE person DROP scrap;
INSERT INTO city VALUES (1, 'Oslo'), (2, 'Rome');
INSERT INTO person VALUES (1, 'A@x', 'EU', 1, '2020-01-01'), (2, 'B@x', 'US', 1, '2020-01-01'), (3, 'C@x', 'EU', NULL, '2020-01-01');
CREATE VIEW wide AS SELECT p.id, lower(email) AS email, c.name AS city, seen
                    FROM person p LEFT JOIN city c ON c.id = city_id WHERE region = 'EU';

-- The missing index is named once, and then no more.
SELECT cdc_scd.create_flow('history', 'wide', 'id', 2, surrogate_key => 'sk');
CREATE INDEX ON person (city_id);
SELECT cdc_scd.create_flow('latest', 'wide', 'id', deletes => 'mark'),
       cdc_scd.create_flow('previous', 'wide', 'id', 3, track_history => 'city', ignore_null_updates => true),
       cdc_scd.create_flow('dated', 'wide', 'id', 2, sequence_by => 'seen', columns => 'city', load_now => false,
                           apply_as_deletes => $$email = 'gone'$$);
SELECT target, source, change_table, view_tables, view_change_tables FROM cdc_scd.flows WHERE target = 'latest'::regclass;
SELECT :counts FROM cdc_scd.apply('dated');

UPDATE city SET name = 'Kristiania' WHERE id = 1;
UPDATE person SET city_id = 2, seen = '2020-02-01' WHERE id = 1;
BEGIN; UPDATE city SET name = 'Roma' WHERE id = 2; UPDATE person SET email = 'New@x' WHERE id = 1; COMMIT;
UPDATE person SET email = 'NEW@X', note = 'neither shows' WHERE id = 1;
DELETE FROM city WHERE id = 2;
UPDATE person SET region = CASE id WHEN 2 THEN 'EU' END WHERE id > 1;
UPDATE person SET email = 'gone', seen = '2020-03-01' WHERE id = 2;
SELECT count(*) AS differences_while_pending FROM cdc_scd.verify('history');
SELECT lag > '0' AS lags FROM cdc_scd.flows WHERE target = 'history'::regclass;
SELECT problem FROM cdc_scd.health('history', max_lag => '0');

-- A batch ends between transactions, whichever tables they wrote to.
SELECT :counts FROM cdc_scd.apply('history', 3);
SELECT :counts FROM cdc_scd.apply('history');
SELECT id, email, city, is_current FROM history ORDER BY id, valid_from;
SELECT count(*) AS boundaries_not_at_a_commit FROM history, LATERAL (VALUES (valid_from), (valid_to)) AS b (at)
WHERE at > (SELECT min(valid_from) FROM history)
  AND at NOT IN (SELECT _commit_timestamp FROM city_changes UNION SELECT _commit_timestamp FROM person_changes);

-- Each table's changes stay until every flow has them.
SELECT cdc_scd.track('city', retention => '0'), cdc_scd.purge('city');
SELECT count(*) FROM unnest('{latest,previous,dated}'::regclass[]) AS target, cdc_scd.apply(target);
SELECT cdc_scd.purge('city');
SELECT id, email, city, is_deleted FROM latest ORDER BY id;
SELECT id, city, previous_city FROM previous ORDER BY id;
SELECT id, city, valid_from FROM dated WHERE valid_from < '2021-01-01' ORDER BY id, valid_from;
SELECT valid_to FROM dated WHERE id = 2;

-- verify and repair compare the target with the whole view.
ALTER TABLE city DISABLE TRIGGER USER;
UPDATE city SET name = 'Unseen' WHERE id = 1;
SELECT problem, key FROM cdc_scd.verify('latest');
SET client_min_messages = error;
SELECT :counts FROM cdc_scd.repair('latest');
SELECT count(*) FROM cdc_scd.verify('latest');
SELECT cdc_scd.drop_flow(target, true) FROM unnest('{latest,previous,dated,history}'::regclass[]) AS target;
RESET client_min_messages;
SELECT source FROM cdc_scd.captures WHERE source::text IN ('city', 'person');

-- A key with several rows keeps its state until it has one again. So does one whose row cannot be computed.
CREATE TABLE item (id int PRIMARY KEY, sku text, kind text, amount text);
CREATE TABLE unit (id int PRIMARY KEY, ref text, factor int);
CREATE INDEX ON item (sku);
CREATE VIEW priced AS SELECT sku, amount::int / coalesce(factor, 1) AS price
                      FROM item LEFT JOIN unit ON ref::int = item.id WHERE amount::int > 0 AND kind = 'number';
INSERT INTO item VALUES (1, 'a', 'number', '10'), (2, 'b', 'word', 'ten'), (3, 'c', 'number', '1'), (4, 'c', 'number', '2');
SELECT cdc_scd.create_flow('prices', 'priced', 'sku', 2);
INSERT INTO item VALUES (5, 'a', 'number', '20');
DELETE FROM item WHERE id IN (1, 3);
INSERT INTO unit VALUES (1, '5', 0);
INSERT INTO unit VALUES (2, 'five', 1);
UPDATE unit SET factor = 4 WHERE id = 1;
UPDATE item SET amount = 'two' WHERE id = 4;
INSERT INTO item VALUES (6, NULL, 'number', '6');
SELECT :counts FROM cdc_scd.apply('prices');
SELECT sku, price, is_current FROM prices ORDER BY sku, valid_from;
SELECT reason, row_data FROM cdc_scd.rejects WHERE target = 'prices'::regclass ORDER BY reason COLLATE "C", row_data;
SELECT count(*) FROM cdc_scd.verify('prices');
SELECT cdc_scd.alter_flow('prices', on_bad_row => 'stop');
UPDATE unit SET factor = 0 WHERE id = 1;
SELECT :counts FROM cdc_scd.apply('prices');
SELECT cdc_scd.drop_flow('prices', true);

-- A row whose side of a join cannot be computed matches nothing, however it is looked up.
CREATE TABLE near (id int PRIMARY KEY, x int, v text);
CREATE TABLE far (id int PRIMARY KEY, near_id int, ref text);
CREATE INDEX ON far (near_id);
INSERT INTO near VALUES (1, 5, 'old');
CREATE VIEW both_ends AS SELECT n.id, v, f.id AS far FROM near n LEFT JOIN far f ON near_id = n.id AND ref::int = x;
SET client_min_messages = warning;
SELECT cdc_scd.create_flow('ends', 'both_ends', 'id');
INSERT INTO far VALUES (2, 1, 'oops');
CALL cdc_scd.run('ends');
UPDATE near SET v = 'new';
CALL cdc_scd.run('ends');
DELETE FROM far;
CALL cdc_scd.run('ends');
SELECT id, v, far FROM ends;
RESET client_min_messages;

-- An index that is advised must not refuse the rows that the view leaves out.
CREATE VIEW picked AS SELECT i.id, v FROM item i JOIN near ON near.id = amount::int WHERE kind = 'number';
DELETE FROM item WHERE id = 4;
SELECT cdc_scd.create_flow('picks', 'picked', 'id');

-- Each of these forms gives what the server gives.
CREATE TABLE a (id int PRIMARY KEY, k text, at timestamptz, span int4range, tags text[]);
CREATE TABLE b (k varchar(5), n int, v numeric, PRIMARY KEY (k, n));
CREATE INDEX ON a USING gist (span);
CREATE FUNCTION twice(numeric) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2 FROM (VALUES (1)) one';
CREATE TABLE forms (name text, keys text, query text);
INSERT INTO forms VALUES
    ('using', 'id, n', 'SELECT id, k, n, twice(v) FROM a JOIN b USING (k)'),
    ('natural', 'id', 'SELECT id, k, j::text FROM (a NATURAL LEFT JOIN (SELECT * FROM b WHERE n = 1) b) j'),
    ('whole', 'id', 'SELECT id, to_jsonb(a) AS a, to_jsonb(s) AS s, b IS NULL AS lone FROM a '
                    'LEFT JOIN (SELECT k, 1 AS one FROM b WHERE n = 1) s USING (k) LEFT JOIN b ON b.k = a.k AND n = 2'),
    ('with', 'id', 'WITH f AS (SELECT * FROM b WHERE n = 1) SELECT id, f.v, g.v AS w FROM a JOIN f USING (k), f g '
                   'WHERE g.k = ''x'' ORDER BY at'),
    ('range', 'id, k, n', 'SELECT id, b.k, n FROM a JOIN b ON span @> n'),
    ('array', 'id, k', 'SELECT id, b.k, tags || b.k::text AS tags FROM a JOIN b ON b.k = ANY (tags) AND n = 1'),
    ('hashed', 'sk', 'SELECT md5(id || ''/'' || n) AS sk, v FROM a JOIN b USING (k)'),
    ('stable', 'id', $$SELECT id, to_char(at + interval '1 month', 'TMMonth YYYY') AS month, at::date AS day,
                              format('%s', tags) AS tags, jsonb_build_object('at', at) AS doc FROM a$$);
INSERT INTO a VALUES (1, 'x', '2020-01-31 23:30Z', '[1,3)', '{x,y}'), (2, 'y', NULL, '[2,9)', '{}'), (3, NULL, NULL, NULL, NULL);
INSERT INTO b VALUES ('x', 1, 1.5), ('x', 2, NULL), ('z', 1, 3);
CREATE FUNCTION wrong_rows(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('WITH found AS (SELECT to_jsonb(t) - ''_batch_id'' FROM %I t), wanted AS (SELECT to_jsonb(t) FROM %I t) '
                   'SELECT count(*) || '' of '' || (SELECT count(*) FROM wanted) '
                   'FROM ((TABLE found EXCEPT TABLE wanted) UNION ALL (TABLE wanted EXCEPT TABLE found)) d',
                   't_' || name, 'v_' || name) INTO result;
    RETURN result;
END $$;
SET client_min_messages = warning;
DO $$
DECLARE
    form forms;
BEGIN
    FOR form IN TABLE forms LOOP
        EXECUTE format('CREATE VIEW %I AS %s', 'v_' || form.name, form.query);
        PERFORM cdc_scd.create_flow('t_' || form.name, ('v_' || form.name)::regclass, form.keys);
    END LOOP;
END $$;
RESET client_min_messages;
SELECT name, wrong_rows(name) FROM forms;
CREATE INDEX ON a (k);
SELECT cdc_scd.create_flow('whole_view', 'v_hashed', 'sk');
UPDATE b SET k = 'y' WHERE k = 'z';
UPDATE b SET v = v + 1;
INSERT INTO b VALUES ('y', 2, 7), ('y', 8, 8);
UPDATE a SET k = 'x', at = '2021-06-30 23:30Z', tags = '{y}' WHERE id = 3;
DELETE FROM b WHERE (k, n) = ('x', 2);
SET timezone = 'Asia/Tokyo';
SELECT count(*) FROM forms, cdc_scd.apply(('t_' || name)::regclass);
SET timezone = 'UTC';
SELECT name, wrong_rows(name) FROM forms;

-- A view of one table tells a repeated key while the primary key is away.
CREATE TABLE loose (id int PRIMARY KEY, v text);
INSERT INTO loose VALUES (1, 'first');
CREATE VIEW loud AS SELECT id, upper(v) AS v FROM loose;
SELECT cdc_scd.create_flow('louder', 'loud', 'id', 2);
ALTER TABLE loose DROP CONSTRAINT loose_pkey;
INSERT INTO loose VALUES (1, 'second');
SELECT problem, detail FROM cdc_scd.health('louder');
DELETE FROM loose WHERE v = 'second';
ALTER TABLE loose ADD PRIMARY KEY (id);
SELECT :counts FROM cdc_scd.apply('louder');
SELECT id, v, is_current FROM louder;

-- Facts follow a late event in their dimension, in one run, though their flow is the older.
CREATE TABLE moves (id int, city text, at date);
CREATE TABLE sales (id int PRIMARY KEY, person int, at date);
CREATE INDEX ON sales (person);
INSERT INTO moves VALUES (1, 'Oslo', '2020-01-01');
INSERT INTO sales VALUES (1, 1, '2020-02-01'), (2, 1, '2020-04-01'), (3, 2, '2020-04-01');
CREATE VIEW located AS SELECT id, NULL::text AS city FROM sales;
SELECT cdc_scd.create_flow('facts', 'located', 'id');
SELECT cdc_scd.create_flow('homes', 'moves', 'id', 2, 'feed', 'at', open_end => '9999-12-31', deletes => 'mark',
                           apply_as_deletes => 'city IS NULL');
CREATE OR REPLACE VIEW located AS
    SELECT s.id, h.city FROM sales s LEFT JOIN LATERAL homes_as_of(point => s.at) h ON h.id = person;
SET client_min_messages = warning;
CALL cdc_scd.run();
INSERT INTO moves VALUES (1, 'Rome', '2020-03-01'), (2, 'Lima', '2020-01-01'), (2, NULL, '2020-03-01');
CALL cdc_scd.run();
SELECT id, city FROM facts ORDER BY id;
SELECT :counts FROM cdc_scd.apply('facts');

DROP SCHEMA view_joins CASCADE;

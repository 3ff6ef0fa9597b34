-- alter_flow with a source, for each kind of flow.
CREATE SCHEMA alter_source;
SET search_path = alter_source, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION day(at timestamptz) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN at BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' THEN 'now' ELSE at::date::text END $$;

CREATE TABLE c (id int PRIMARY KEY, city text, op text, fax text, secret text, at timestamptz);
CREATE INDEX ON c (at);
INSERT INTO c VALUES (1, 'Basel', 'U', 'f', 's', '2020-01-01'), (2, 'Oslo', 'U', 'f', 's', '2020-01-01'), (3, 'Rome', 'U', 'f', 's', '2020-01-01');
SELECT create_flow('by_' || kind, 'c', scd_type => 2, source_kind => kind, except_columns => 'secret', apply_as_deletes => $$op = 'D'$$,
                   sequence_by => CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END, track_history_except => 'at')
FROM unnest('{table,feed,watermark,snapshot}'::text[]) kind;
SELECT create_stream('events', 'c');
CREATE FUNCTION story(target regclass, OUT story text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT string_agg(concat_ws(':', id, city, to_jsonb(t)->>'fax', to_jsonb(t)->>'phone', to_jsonb(t)->>'secret')
                             || CASE WHEN is_current THEN '*' ELSE '' END, ' ' ORDER BY id, valid_from) FROM %s t$q$, target) INTO story;
END $$;
\set all 'SELECT target, story(target), (SELECT count(*) FROM verify(target)) FROM flows WHERE target::text ~ ''^by_'' ORDER BY flow_id'

-- Another order, letter case and key type; a column less and one more; a changed row, and one that is gone.
UPDATE c SET city = 'Bern', at = '2021-01-01' WHERE id = 1;
CREATE TABLE n (phone text, at timestamptz, secret text, "Op" text, "City" varchar(30), id bigint PRIMARY KEY);
CREATE INDEX ON n (at);
INSERT INTO n VALUES ('p', '2021-01-01', 's', 'U', 'Bern', 1), ('p', '2022-01-01', 's', 'U', 'Bergen', 2);
SELECT alter_flow(target, source => 'n') FROM flows WHERE source = 'c'::regclass ORDER BY flow_id;
:all;
UPDATE n SET "Op" = 'D', at = '2023-01-01' WHERE id = 2;
INSERT INTO n VALUES ('p', '2023-01-01', 's', 'U', 'Lima', 5000000000);
SELECT count(*) FROM flows, apply(target) WHERE source = 'n'::regclass;
:all;
SELECT _operation, id, city, phone FROM events ORDER BY _commit_version, _ordinal OFFSET 3;
SELECT flow_definition('by_table');
SELECT detail FROM flow_log WHERE target = 'by_table'::regclass;
-- The old source is no longer tracked.
SELECT to_regclass('c_changes'), count(*) FROM captures WHERE source = 'c'::regclass;

-- A column that the source lacked comes back as a new one.
ALTER TABLE n ADD fax text DEFAULT 'new';
SELECT count(*) FROM flows, apply(target) WHERE source = 'n'::regclass;
SELECT DISTINCT fax__1, fax FROM by_table WHERE id = 1 UNION ALL SELECT DISTINCT fax__1, fax FROM by_snapshot WHERE id = 1 AND is_current;

-- Refused, with nothing changed.
CREATE TABLE other (customer int PRIMARY KEY, op text);
SELECT alter_flow('by_table', source => 'other');
ALTER TABLE other RENAME customer TO id;
ALTER TABLE other DROP op;
SELECT alter_flow('by_table', source => 'other');
SELECT alter_flow('by_table', source => 'by_table');
CREATE TABLE keyless AS TABLE n;
SELECT alter_flow('by_table', source => 'keyless');
SELECT alter_flow('events', columns => 'city');
SELECT source FROM flows WHERE target = 'by_table'::regclass;
SELECT drop_flow(target, true) FROM flows WHERE source = 'n'::regclass;

-- To a view of the same table and back. Each change keeps its own version, even while the view is gone.
SELECT create_flow('by_table', 'c', scd_type => 2, columns => 'city');
CREATE VIEW v AS SELECT id, city FROM c WHERE id < 3;
UPDATE c SET city = 'Chur' WHERE id = 1;
SELECT alter_flow('by_table', source => 'v');
UPDATE c SET city = 'Zug' WHERE id = 1;
UPDATE c SET city = 'Thun' WHERE id = 1;
DROP VIEW v;
SELECT alter_flow('by_table', source => 'c');
:all;

-- Naming the present source clears the warning.
ALTER TABLE c RENAME TO meant;
CREATE TABLE c (id int);
SELECT problem FROM health('by_table');
SELECT alter_flow('by_table', source => 'meant');
SELECT problem FROM health('by_table');

-- A flow that cannot read its old source goes on, and the changes are kept.
UPDATE meant SET city = 'Lost' WHERE id = 1;
ALTER TABLE meant DROP id;
CREATE TABLE fresh (id int PRIMARY KEY, city text);
INSERT INTO fresh VALUES (1, 'Fresh');
SELECT alter_flow('by_table', source => 'fresh');
:all;
SELECT city FROM c_changes_unapplied WHERE city = 'Lost';

-- So does one whose table was untracked by force.
SELECT untrack('fresh', force => true);
UPDATE fresh SET city = 'Unseen';
SELECT alter_flow('by_table', source => 'fresh');
SELECT city FROM by_table WHERE is_current;
SELECT problem FROM health('by_table');

-- A new source rewrites no stored version, though its rows tie with them or are older.
CREATE TABLE a (id int, city text, seq int UNIQUE);
INSERT INTO a VALUES (1, 'Basel', 100), (1, 'Basel', 150), (1, 'Bern', 200);
SELECT create_flow('tied_' || kind, 'a', 'id', 2, kind, 'seq', except_columns => 'seq', max_lateness => '120')
FROM unnest('{feed,watermark}'::text[]) kind;
CREATE TABLE b (id int, city text, phone text, seq int UNIQUE);
INSERT INTO b VALUES (1, 'Masked', 'p', 1), (2, 'Oslo', 'p', 2);
SELECT alter_flow('tied_feed', source => 'b');
SELECT alter_flow('tied_watermark', source => 'b');
INSERT INTO b VALUES (1, 'Masked', 'p', 100), (1, 'Masked', 'p', 150), (1, 'Chur', 'p', 200);
SELECT alter_flow('tied_feed', source => 'b'), alter_flow('tied_watermark', source => 'b');
SELECT story('tied_feed'), story('tied_watermark'), (SELECT count(*) FROM verify('tied_watermark'));
-- Nor does a view of the same feed reject what was applied.
CREATE VIEW of_b AS TABLE b;
SELECT alter_flow('tied_feed', source => 'of_b');
SELECT count(*) FROM rejects WHERE target = 'tied_feed'::regclass;

-- Columns are matched by today's names. One that cannot be converted says so, and a lost one's name can be taken.
CREATE TABLE p (k int PRIMARY KEY, amount numeric, x text, y text);
INSERT INTO p VALUES (1, 1.5, 'x', 'y');
SELECT create_flow('renamed', 'p', source_kind => 'snapshot', scd_type => 2, snapshot_at => '2020-01-01');
ALTER TABLE p RENAME k TO id;
CREATE TABLE q (id int PRIMARY KEY, amount int, x text);
INSERT INTO q VALUES (1, 2, 'x');
SELECT alter_flow('renamed', source => 'q');
ALTER TABLE q RENAME x TO y;
SELECT events FROM apply('renamed');
SELECT id, amount__1, amount, y__1, y FROM renamed ORDER BY valid_from;

-- A watermark whose new source lies further back still sees its changes.
CREATE TABLE w1 (id int PRIMARY KEY, city text, at timestamptz, n int UNIQUE);
INSERT INTO w1 VALUES (1, 'Bern', '2020-01-01', 900);
SELECT create_flow('by_watermark', 'w1', scd_type => 2, source_kind => 'watermark', order_by => 'n', sequence_by => 'at', columns => 'city');
CREATE TABLE w2 (LIKE w1 INCLUDING ALL);
INSERT INTO w2 VALUES (1, 'Bern', '2020-01-01', 1);
SELECT alter_flow('by_watermark', source => 'w2');
UPDATE w2 SET city = 'Chur', at = '2021-01-01', n = 2;
SELECT events, story('by_watermark') FROM apply('by_watermark');

SET client_min_messages = warning;
DROP SCHEMA alter_source CASCADE;

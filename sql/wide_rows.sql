-- A row that is too wide for its target is a bad row, and one that just fits is not.
CREATE SCHEMA wide;
SET search_path = wide, cdc_scd;
SET client_min_messages = error;
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
-- Text that does not compress.
CREATE FUNCTION noise(length int) RETURNS text LANGUAGE sql AS
$$ SELECT left(string_agg(encode(sha256(n::text::bytea), 'base64'), ''), length) FROM generate_series(1, length) n $$;
CREATE FUNCTION reasons(flow regclass) RETURNS SETOF text LANGUAGE sql AS
$$ SELECT reason FROM rejects WHERE target = flow ORDER BY batch_id, reason $$;

-- A key that the source's index takes, and that of type 2 does not, for every kind and for the first load
CREATE TABLE keyed (k text PRIMARY KEY, at int);
CREATE TABLE kinds AS SELECT unnest('{table,snapshot,feed,watermark}'::text[]) AS kind;
INSERT INTO keyed VALUES (noise(2692), 1), (noise(2684), 1), (repeat('x', 9000), 1);
SELECT count(create_flow('keyed_' || kind, 'keyed', scd_type => 2, source_kind => kind,
                         sequence_by => CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END)) FROM kinds;
SELECT create_flow('keyed_latest', 'keyed');
SELECT target, last_inserted, last_rejected FROM flows WHERE source = 'keyed'::regclass ORDER BY flow_id;
UPDATE keyed SET at = 2;
SELECT kind, a.inserted, a.rejected FROM kinds, apply(('keyed_' || kind)::regclass) a;
SELECT DISTINCT reasons('keyed_table');
DELETE FROM keyed;
SELECT updated, rejected FROM apply('keyed_table');
SELECT * FROM verify('keyed_table');

-- A shorter column or an index of the user's own target. Trailing spaces and deletes do not count.
CREATE TABLE notes (id int, code text, body text, op text, at int);
CREATE TABLE short (id int, code varchar(3), body text, _batch_id bigint);
CREATE INDEX ON short (body);
SELECT create_flow('short', 'notes', 'id', 1, 'feed', 'at', 'code, body', apply_as_deletes => $$op = 'D'$$);
INSERT INTO notes VALUES (1, 'äöü', '', 'U', 1), (2, 'abcd', '', 'U', 1), (3, 'abc  ', '', 'U', 1),
                         (4, '', noise(3000), 'U', 1), (5, '', '', 'U', 1), (5, 'abcd', '', 'D', 2);
SELECT inserted, rejected FROM apply('short');
SELECT reasons('short');

-- Indexes on expressions, on some rows, on one partition, and on a stream
CREATE TABLE mail (id int PRIMARY KEY, a text, b text, c text, d text);
CREATE TABLE mail_history (LIKE mail, valid_from timestamptz, valid_to timestamptz, is_current boolean, _batch_id bigint)
PARTITION BY RANGE (id);
CREATE TABLE mail_low (_batch_id bigint, valid_from timestamptz, valid_to timestamptz, is_current boolean, LIKE mail);
ALTER TABLE mail_history ATTACH PARTITION mail_low FOR VALUES FROM (0) TO (10);
CREATE TABLE mail_high PARTITION OF mail_history DEFAULT;
CREATE INDEX ON mail_history (lower(a));
CREATE INDEX ON mail_history (b) WHERE is_current AND valid_to IS NULL;
CREATE INDEX ON mail_low (c);
CREATE INDEX ON mail_history (d) WHERE length(d) < 100;
CREATE INDEX ON mail_history (md5(d));
SELECT create_flow('mail_history', 'mail', scd_type => 2), create_stream('mail_events', 'mail');
CREATE INDEX ON mail_events (a);
INSERT INTO mail VALUES (1, noise(9000), '', '', ''), (2, '', noise(3000), '', ''), (3, '', '', noise(3000), ''),
                        (13, '', '', noise(3000), ''), (4, '', '', '', noise(3000));
SELECT rejected FROM apply('mail_history');
SELECT id FROM mail_history ORDER BY id;
SELECT events, inserted, rejected FROM apply('mail_events');
SELECT row_data ->> '_operation', row_data -> 'id' FROM rejects WHERE target = 'mail_events'::regclass;

-- A page, around the limit. Each row is accepted exactly if PostgreSQL can store it.
SELECT format('CREATE TABLE broad (id int PRIMARY KEY, %s)', string_agg(format('c%s text', n), ', ')) AS statement
FROM generate_series(1, 420) n \gset
:statement;
CREATE FUNCTION try_row(into_table regclass, id int, filler text, longer int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %s SELECT %s, %s', into_table, id,
                   (SELECT string_agg(quote_literal(CASE WHEN n <= longer THEN noise(23) ELSE filler END), ', ')
                    FROM generate_series(1, 420) n));
    RETURN true;
EXCEPTION WHEN program_limit_exceeded THEN
    RETURN false;
END $$;
SELECT count(*) > 0 FROM unnest(ARRAY[noise(17), noise(40), repeat('x', 60)]) WITH ORDINALITY f (filler, number),
                         generate_series(0, 420) longer
WHERE (longer BETWEEN 80 AND 100 OR longer % 3 = 0 AND number = 3) AND try_row('broad', number::int * 1000 + longer, filler, longer);
SELECT create_flow('broad_latest', 'broad', source_kind => 'snapshot', surrogate_key => 'sk'),
       create_flow('broad_staged', 'broad', source_kind => 'watermark', order_by => 'id', staging => true);
CREATE TABLE control (LIKE broad_latest);
CREATE FUNCTION can_store(row_id int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO control SELECT 1, b.*, 1 FROM broad b WHERE id = row_id;
    RETURN true;
EXCEPTION WHEN program_limit_exceeded THEN
    RETURN false;
END $$;
SELECT DISTINCT can_store(id), id IN (SELECT id FROM broad_latest) FROM broad ORDER BY 1;
SELECT DISTINCT reasons('broad_latest');
SELECT last_rejected > 0, last_inserted = (SELECT count(*) FROM broad_staged_staging WHERE id IN (SELECT id FROM broad_staged))
FROM flows WHERE target = 'broad_staged'::regclass;

-- Rows that each fit, and add up to one that does not
SELECT format('CREATE TABLE numbers (id int PRIMARY KEY, %s)', string_agg(format('c%s bigint DEFAULT 0', n), ', ')) AS statement,
       format('UPDATE numbers SET %s WHERE id = 1', string_agg(format('c%s = 1', n), ', ')) AS change
FROM generate_series(1, 600) n \gset
:statement;
INSERT INTO numbers (id) VALUES (1), (2);
SELECT create_flow('recent', 'numbers', scd_type => 3);
:change;
UPDATE numbers SET c1 = 5 WHERE id = 2;
SELECT updated, rejected FROM apply('recent');
SELECT reason, row_data -> 'id', row_data -> 'c600' FROM rejects WHERE target = 'recent'::regclass;
SELECT id, c1, previous_c1 FROM recent ORDER BY id;

DROP SCHEMA wide CASCADE;

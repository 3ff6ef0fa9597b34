-- Each migration of a column, with changes pending before and after it, under every type and kind of flow.
CREATE SCHEMA migrate_columns;
SET search_path = migrate_columns;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '

CREATE TYPE mood AS ENUM ('calm', 'glad');

-- Rows 1 and 2 are loaded, and a change to row 1 is pending.
CREATE PROCEDURE start_over(v_type text DEFAULT 'int', old text DEFAULT '10', new text DEFAULT '11') AS $$
BEGIN
    DROP TABLE IF EXISTS src, src_changes, type1, type2, type3, stream, feed, watermark, snapshot CASCADE;
    EXECUTE format('CREATE TABLE src (id int PRIMARY KEY, seq int, v %s)', v_type);
    EXECUTE format('INSERT INTO src VALUES (1, 1, %L), (2, 1, %1$L)', old);
    PERFORM cdc_scd.create_flow('type' || n, 'src', scd_type => n, except_columns => 'seq') FROM generate_series(1, 3) n;
    PERFORM cdc_scd.create_stream('stream', 'src');
    PERFORM cdc_scd.create_flow(kind, 'src', 'id', 2, kind, 'seq') FROM unnest('{feed,watermark}'::text[]) kind;
    PERFORM cdc_scd.create_flow('snapshot', 'src', 'id', 2, 'snapshot', except_columns => 'seq');
    EXECUTE format('UPDATE src SET seq = 2, v = %L WHERE id = 1', new);
END $$ LANGUAGE plpgsql;

-- Applies every flow, and gives each target's columns, its rows, and what verify finds.
CREATE FUNCTION outcome() RETURNS SETOF text AS $$
DECLARE
    flow regclass;
    heading text;
    names text;
    ordering text;
    contents text;
BEGIN
    FOREACH flow IN ARRAY '{type1,type2,type3,stream,feed,watermark,snapshot}'::text[] LOOP
        PERFORM cdc_scd.apply(flow);
        SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FILTER (WHERE shown),
               string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE shown OR attname = '_operation'),
               concat_ws(', ', min(attname) FILTER (WHERE attname = '_commit_version'),
                         min(attname) FILTER (WHERE attname = '_ordinal'), min(attname) FILTER (WHERE attname = 'id'),
                         min(attname) FILTER (WHERE attname = 'valid_from'))
        INTO heading, names, ordering
        FROM pg_attribute, LATERAL (SELECT attname !~ '^(_|valid_|is_current|seq)' AS shown) s
        WHERE attrelid = flow AND attnum > 0 AND NOT attisdropped;
        EXECUTE format('SELECT string_agg(ROW(%s)::text, '' '' ORDER BY %s) FROM %s', names, ordering, flow) INTO contents;
        RETURN NEXT format('%-9s  %s: %s', flow, heading, contents);
        RETURN QUERY SELECT format('           verify: %s %s', problem, key) FROM cdc_scd.verify(flow);
    END LOOP;
END $$ LANGUAGE plpgsql;

-- A stored default shows in old rows and makes no versions.
CALL start_over();
ALTER TABLE src ADD plain text, ADD filled text DEFAULT 'old';
SELECT _change_type, id, v, plain, filled FROM src_changes ORDER BY _commit_version, _ordinal;
INSERT INTO src VALUES (3, 3, 30, 'p', 'new');
SELECT outcome();

-- The new column is tracked.
UPDATE src SET seq = 4, plain = 'q' WHERE id = 3;
SELECT outcome();

-- Values from a rewrite arrive as updates.
CALL start_over();
ALTER TABLE src ADD twice int GENERATED ALWAYS AS (v * 2) STORED;
SELECT outcome();

-- Rename.
CALL start_over();
ALTER TABLE src RENAME v TO w;
INSERT INTO src VALUES (3, 3, 30);
SELECT outcome();

-- Drop: row 2 is touched afterwards, and gets no version for the value that it lost.
CALL start_over();
ALTER TABLE src DROP v;
UPDATE src SET seq = 3 WHERE id = 2;
INSERT INTO src VALUES (3, 3);
SELECT outcome();

-- Its name is used again.
ALTER TABLE src ADD v text;
UPDATE src SET seq = 4, v = 'again' WHERE id = 3;
SELECT outcome();

-- Widen a value, the key and the sequence.
CALL start_over();
ALTER TABLE src ALTER v TYPE bigint, ALTER id TYPE bigint, ALTER seq TYPE bigint;
INSERT INTO src VALUES (3000000000, 3000000000, 3000000000);
SELECT outcome();
SELECT id, v FROM feed_as_of(3000000000) ORDER BY id;

CALL start_over('varchar(2)');
ALTER TABLE src ALTER v TYPE varchar(4);
INSERT INTO src VALUES (3, 3, 'long');
SELECT outcome();

-- Any other change of type retires the old values.
CALL start_over();
ALTER TABLE src ALTER v TYPE text USING 'n' || v;
INSERT INTO src VALUES (3, 3, 'new');
SELECT outcome();

-- The history might not fit a narrower type, so it keeps its own.
CALL start_over('bigint', '3000000000');
UPDATE src SET seq = 3, v = 20 WHERE id = 2;
ALTER TABLE src ALTER v TYPE int;
SELECT outcome();

-- Retired values of a user's type become text, so that the type can go.
CALL start_over('mood', 'calm', 'glad');
ALTER TABLE src ALTER v TYPE boolean USING v = 'glad';
SELECT outcome();
DROP TYPE mood;

-- Several migrations between two applies: two columns swap names, and one comes and goes.
CALL start_over();
ALTER TABLE src ADD w text DEFAULT 'w', ADD brief int;
UPDATE src SET seq = 3, brief = 5 WHERE id = 2;
ALTER TABLE src RENAME v TO spare;
ALTER TABLE src RENAME w TO v;
ALTER TABLE src RENAME spare TO w;
ALTER TABLE src DROP brief, ALTER w TYPE bigint;
SELECT outcome();
SELECT DISTINCT description COLLATE "C" FROM cdc_scd.schema_changes WHERE source = 'src'::regclass ORDER BY 1;

-- A list of columns stays as it was given. A list of exceptions lets new columns in.
CREATE TABLE listed (id int PRIMARY KEY, a int, b int);
CREATE TABLE excepted (LIKE listed INCLUDING ALL);
SELECT cdc_scd.track('listed', columns => 'id, a'), cdc_scd.track('excepted', except_columns => 'b');
SELECT cdc_scd.create_flow('narrow', 'excepted', columns => 'a');
ALTER TABLE listed ADD c int;
ALTER TABLE excepted ADD c int;
ALTER TABLE excepted RENAME b TO secret;
INSERT INTO excepted VALUES (1, 2, 3, 4);
SELECT events FROM cdc_scd.apply('narrow');
SELECT attrelid::regclass, string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
WHERE attrelid = ANY ('{listed_changes,excepted_changes,narrow}'::regclass[]) AND attname !~ '^_' AND attnum > 0
GROUP BY attrelid ORDER BY attrelid::regclass::text;

DROP SCHEMA migrate_columns CASCADE;

-- Awkward names and values stay names and values through migrations, and tables may be as wide as the limits allow.
CREATE SCHEMA "migrate; ""names'";
SET search_path = "migrate; ""names'";
SET client_min_messages = warning;
\pset format unaligned

CREATE TABLE "a""b'; --" ("key, ""1""" text PRIMARY KEY, "select" text, "%s $1 $$" text, _ordinal int);
INSERT INTO "a""b'; --" VALUES ('''); --', '\', '$$', 1);
SELECT cdc_scd.create_flow('"t""2; $$"', '"a""b''; --"', '"key, ""1"""', 2, apply_as_deletes => $c$"%s $1 $$" = '$1;'''$c$,
                           meta_columns => '{"valid_from": "\"from''; --\""}', flag_values => $$y',n\$$);
SELECT cdc_scd.create_flow('"t''3"', '"a""b''; --"', scd_type => 3, track_history => '"select"');
SELECT cdc_scd.create_stream('"s.1"', '"a""b''; --"');
ALTER TABLE "a""b'; --" ADD "x"" int; --" text DEFAULT E'\'); \\', ADD _change_type text DEFAULT 'mine';
ALTER TABLE "a""b'; --" RENAME "select" TO "ünï 'code'";
ALTER TABLE "a""b'; --" ALTER "ünï 'code'" TYPE bytea USING 'new';
INSERT INTO "a""b'; --" VALUES ('deleted', NULL, '$1;''');
SELECT events FROM unnest(ARRAY['"t""2; $$"', '"t''3"', '"s.1"']::regclass[]) t, cdc_scd.apply(t);
SELECT v.* FROM unnest(ARRAY['"t""2; $$"', '"t''3"', '"s.1"']::regclass[]) t, cdc_scd.verify(t) v;
SELECT to_jsonb(t) - ARRAY['from''; --', '_batch_id'] AS row FROM "t""2; $$_as_of"(now()) t;
SELECT attname FROM pg_attribute WHERE attrelid = '"a""b''; --_changes"'::regclass AND attnum > 0 ORDER BY attnum;

-- Names of 63 bytes that differ only at the end, cut between characters where they must grow.
SELECT repeat('é', 31) || 'a' AS a, repeat('é', 31) || 'b' AS b, repeat('é', 31) || 'c' AS c \gset
CREATE TABLE :"a" (id int PRIMARY KEY, :"a" int, :"b" int);
INSERT INTO :"a" VALUES (1, 1, 2);
SELECT cdc_scd.create_flow(:'b', :'a', scd_type => 2);
ALTER TABLE :"a" ALTER :"a" TYPE text USING :"a" || '', ALTER :"b" TYPE text USING :"b" || '';
ALTER TABLE :"b" RENAME TO :"c";
SELECT events FROM cdc_scd.apply(:'c');
SELECT key, octet_length(key), value FROM :"c" t, jsonb_each(to_jsonb(t)) WHERE is_current AND key ~ 'é' ORDER BY key COLLATE "C";
SELECT change_table FROM cdc_scd.captures WHERE source = :'a'::regclass;
SELECT * FROM cdc_scd.verify(:'c');

-- A change table has four columns of its own.
SELECT format('CREATE TABLE wide (%s)', string_agg('c' || n || ' boolean', ', ')) AS statement
FROM generate_series(1, 1597) n \gset
:statement;
SELECT cdc_scd.track('wide');
ALTER TABLE wide DROP c1597;
SELECT cdc_scd.track('wide');
INSERT INTO wide (c1596) VALUES (true);
SELECT c1596 FROM wide_changes;

-- A row that fills a page leaves them no room.
SELECT format('CREATE TABLE heavy (%s)', string_agg('c' || n || ' bigint', ', ')) AS statement
FROM generate_series(1, 1015) n \gset
:statement;
SELECT cdc_scd.track('heavy');

-- A migration cannot take a tracked table past the limit.
\set SHOW_CONTEXT never
ALTER TABLE wide ADD one_more boolean;
SELECT cdc_scd.track('wide', columns => 'c1');
ALTER TABLE wide ADD one_more boolean;

DROP SCHEMA "migrate; ""names'" CASCADE;

-- The statements that migration tools send for a changed type, key, enum and table, each with a change pending.
CREATE SCHEMA migrate_tools;
SET search_path = migrate_tools;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on

-- Row 1 has the values in turn. The first two are applied, and the last is pending. Row 2 keeps the last.
CREATE PROCEDURE start_over(v_type text, VARIADIC past text[]) AS $$
BEGIN
    DROP TABLE IF EXISTS src, src_changes, whole, listed, feed, watermark, snapshot CASCADE;
    EXECUTE format('CREATE TABLE src (id serial PRIMARY KEY, seq int, v %s)', v_type);
    EXECUTE format('INSERT INTO src (seq, v) VALUES (1, %L), (1, %L)', past[1], past[3]);
    PERFORM cdc_scd.create_flow('whole', 'src', scd_type => 2, except_columns => 'seq');
    PERFORM cdc_scd.create_flow('listed', 'src', scd_type => 2, columns => 'v', track_history => 'v');
    PERFORM cdc_scd.create_flow(kind, 'src', 'id', 2, kind, 'seq', 'v') FROM unnest('{feed,watermark}'::text[]) kind;
    PERFORM cdc_scd.create_flow('snapshot', 'src', 'id', 2, 'snapshot', columns => 'v');
    FOR n IN 2..3 LOOP
        EXECUTE format('UPDATE src SET seq = %s, v = %L WHERE id = 1', n, past[n]);
        PERFORM cdc_scd.apply(flow) FROM unnest('{whole,listed,feed}'::text[]) flow WHERE n = 2;
        PERFORM cdc_scd.apply(flow) FROM unnest('{watermark,snapshot}'::text[]) flow;
    END LOOP;
END $$ LANGUAGE plpgsql;

-- Applies every flow, and gives each target's columns, its rows, and what verify finds.
CREATE FUNCTION outcome() RETURNS SETOF text AS $$
DECLARE
    flow regclass;
    heading text;
    names text;
    contents text;
BEGIN
    FOREACH flow IN ARRAY '{whole,listed,feed,watermark,snapshot}'::text[] LOOP
        PERFORM cdc_scd.apply(flow);
        SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum),
               string_agg(quote_ident(attname), ', ' ORDER BY attnum)
        INTO heading, names
        FROM pg_attribute WHERE attrelid = flow AND attnum > 0 AND NOT attisdropped AND attname !~ '^(_batch|valid_|is_)';
        EXECUTE format('SELECT string_agg(ROW(%s)::text, '' '' ORDER BY id, valid_from) FROM %s', names, flow) INTO contents;
        RETURN NEXT format('%-9s  %s: %s', flow, heading, contents);
        RETURN QUERY SELECT format('           verify: %s %s', problem, key) FROM cdc_scd.verify(flow);
    END LOOP;
END $$ LANGUAGE plpgsql;

-- Prisma: an enum loses a label.
CREATE TYPE "Role" AS ENUM ('GUEST', 'USER', 'ADMIN');
CALL start_over('"Role" DEFAULT ''USER''', 'GUEST', 'USER', 'ADMIN');
BEGIN;
CREATE TYPE "Role_new" AS ENUM ('USER', 'ADMIN');
ALTER TABLE src ALTER COLUMN v DROP DEFAULT;
ALTER TABLE src ALTER COLUMN v TYPE "Role_new" USING (v::text::"Role_new");
ALTER TYPE "Role" RENAME TO "Role_old";
ALTER TYPE "Role_new" RENAME TO "Role";
DROP TYPE "Role_old";
ALTER TABLE src ALTER COLUMN v SET DEFAULT 'USER';
COMMIT;
SELECT outcome();

-- Prisma: a type that it cannot cast, and a key that becomes a string.
CALL start_over('text', 'a', 'b', 'c');
ALTER TABLE src DROP COLUMN v, ADD COLUMN v integer;
ALTER TABLE src DROP CONSTRAINT src_pkey, ALTER COLUMN id DROP DEFAULT, ALTER COLUMN id SET DATA TYPE text,
    ADD CONSTRAINT src_pkey PRIMARY KEY (id);
DROP SEQUENCE src_id_seq;
INSERT INTO src VALUES ('ck9', 4, 7);
SELECT outcome();

-- Prisma: a time gets a zone.
CALL start_over('timestamp(3)', '2024-01-01 10:00', '2024-01-02 10:00', '2024-01-03 10:00');
BEGIN;
SET LOCAL TimeZone = 'Asia/Tokyo';
ALTER TABLE src ALTER COLUMN v SET DATA TYPE timestamptz(3);
COMMIT;
SELECT outcome();

-- Rails: change_column with a limit, and with cast_as.
CALL start_over('varchar', 'rather long', 'b', 'c');
ALTER TABLE src ALTER COLUMN v TYPE character varying(3);
SELECT outcome();
CALL start_over('varchar', 'none', '2', '3');
ALTER TABLE src ALTER COLUMN v TYPE integer USING CAST(v AS integer);
SELECT outcome();

-- Rails: a key is moved to a bigint column without a rewrite, by swapping their names.
CALL start_over('text', 'a', 'b', 'c');
ALTER TABLE src ADD id_convert_to_bigint bigint DEFAULT 0 NOT NULL;
UPDATE src SET id_convert_to_bigint = id;
CREATE UNIQUE INDEX src_new_key ON src (id_convert_to_bigint);
BEGIN;
ALTER TABLE src RENAME id TO id_tmp;
ALTER TABLE src RENAME id_convert_to_bigint TO id;
ALTER TABLE src RENAME id_tmp TO id_convert_to_bigint;
ALTER TABLE src DROP CONSTRAINT src_pkey, ADD CONSTRAINT src_pkey PRIMARY KEY USING INDEX src_new_key;
COMMIT;
ALTER TABLE src DROP id_convert_to_bigint;
INSERT INTO src (id, seq, v) VALUES (5000000000, 4, 'big');
SELECT outcome();

-- Rails: an enum is made anew under its name.
CREATE TYPE status AS ENUM ('draft', 'live', 'old');
CALL start_over('status', 'draft', 'old', 'live');
BEGIN;
ALTER TYPE status RENAME TO status_old;
CREATE TYPE status AS ENUM ('draft', 'live');
ALTER TABLE src ALTER COLUMN v TYPE status USING v::text::status;
DROP TYPE status_old;
COMMIT;
SELECT outcome();

-- Django: AlterField always casts, and BigAutoField widens the key.
CALL start_over('integer', '1', '2', '3');
BEGIN;
ALTER TABLE src ALTER COLUMN v TYPE varchar(10) USING v::varchar(10);
ALTER TABLE src ALTER COLUMN id TYPE bigint USING id::bigint;
ALTER SEQUENCE IF EXISTS src_id_seq AS bigint;
COMMIT;
SELECT outcome();

-- Django: that cast cuts a text, which is a new value.
CALL start_over('text', 'a', 'b', 'too long');
ALTER TABLE src ALTER COLUMN v TYPE varchar(3) USING v::varchar(3);
SELECT outcome();

-- Django and Alembic: rename, add with a default, copy, drop.
CALL start_over('text', 'a', 'b', 'c');
BEGIN;
ALTER TABLE src RENAME COLUMN v TO v_old;
ALTER TABLE src ADD COLUMN v varchar(9) DEFAULT 'unset' NOT NULL;
UPDATE src SET v = upper(v_old);
ALTER TABLE src DROP COLUMN v_old CASCADE;
COMMIT;
SELECT outcome();

-- Alembic: an enum becomes a string.
CREATE TYPE kind AS ENUM ('x', 'y', 'z');
CALL start_over('kind', 'x', 'y', 'z');
BEGIN;
ALTER TABLE src ALTER COLUMN v TYPE varchar(20);
DROP TYPE kind;
COMMIT;
SELECT outcome();

-- dbt: an incremental model's column gets another type.
CALL start_over('varchar(3)', 'a', 'b', 'c');
BEGIN;
ALTER TABLE src ADD COLUMN v__dbt_alter varchar(30);
UPDATE src SET v__dbt_alter = v;
ALTER TABLE src DROP COLUMN v CASCADE;
ALTER TABLE src RENAME COLUMN v__dbt_alter TO v;
COMMIT;
SELECT outcome();

-- pgroll: twice, with applies while both columns exist. The flow that holds all columns then sees the backfill.
CALL start_over('integer', '1', '2', '3');
CREATE PROCEDURE roll(new_type text) AS $$
BEGIN
    EXECUTE format('ALTER TABLE src ADD _pgroll_new_v %s, ADD _pgroll_needs_backfill boolean DEFAULT true', new_type);
    EXECUTE format('UPDATE src SET _pgroll_new_v = v::%s, _pgroll_needs_backfill = false', new_type);
    PERFORM outcome();
    ALTER TABLE src DROP COLUMN v;
    ALTER TABLE src RENAME COLUMN _pgroll_new_v TO v;
    ALTER TABLE src DROP COLUMN _pgroll_needs_backfill;
END $$ LANGUAGE plpgsql;
CALL roll('bigint');
CALL roll('text');
SELECT outcome();

-- dbt: a table model is built anew, with its columns in another order and one of another type.
CALL start_over('integer', '1', '2', '3');
SELECT cdc_scd.drop_flow(flow, true) FROM unnest('{whole,listed,feed}'::regclass[]) flow;
BEGIN;
CREATE TABLE src__dbt_tmp AS SELECT (v * id)::text AS v, seq + id AS seq, id::bigint FROM src;
ALTER TABLE src RENAME TO src__dbt_backup;
ALTER TABLE src__dbt_tmp RENAME TO src;
COMMIT;
SELECT relation, problem, hint FROM cdc_scd.health('snapshot');
DROP TABLE src__dbt_backup CASCADE;
SELECT count(*) FROM cdc_scd.health('snapshot');
SET client_min_messages = notice;
SELECT inserted FROM unnest('{watermark,snapshot}'::regclass[]) flow, cdc_scd.apply(flow);
SET client_min_messages = warning;
SELECT id, v, pg_typeof(v) FROM snapshot ORDER BY id, valid_from;
SELECT id, v, pg_typeof(v) FROM watermark ORDER BY id, valid_from;

-- dbt: so is a view model. A stranger's relation is not taken.
CREATE VIEW model AS SELECT id, v FROM src;
SELECT cdc_scd.create_flow('of_model', 'model', 'id', 2, 'snapshot');
CREATE ROLE regress_migrate_tools;
DROP VIEW model;
CREATE VIEW model AS SELECT id, v || '!' AS v FROM src;
ALTER VIEW model OWNER TO regress_migrate_tools;
SELECT cdc_scd.apply('of_model');
SELECT problem, detail FROM cdc_scd.health('of_model');
ALTER VIEW model OWNER TO CURRENT_USER;
SELECT inserted FROM cdc_scd.apply('of_model');
DROP ROLE regress_migrate_tools;

DROP SCHEMA migrate_tools CASCADE;

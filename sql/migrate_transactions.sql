-- Migrations among writes and applies in one transaction, rolled back, and inside savepoints.
CREATE SCHEMA migrate_transactions;
SET search_path = migrate_transactions;
SET client_min_messages = warning;

CREATE TABLE src (id int PRIMARY KEY, a int, b text);
INSERT INTO src VALUES (1, 1, 'one');
SELECT cdc_scd.create_flow('history', 'src', scd_type => 2);
CREATE FUNCTION changes() RETURNS SETOF jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(c) - '{_commit_version,_commit_timestamp,_ordinal}'::text[] FROM src_changes c
    ORDER BY _commit_version, _ordinal $$;
CREATE FUNCTION versions() RETURNS SETOF jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(h) - '{valid_from,valid_to,_batch_id}'::text[] FROM history h ORDER BY id, valid_from $$;

-- Rolled back, after the target had followed.
BEGIN;
UPDATE src SET a = 2;
ALTER TABLE src ADD c int DEFAULT 3, DROP b, ALTER a TYPE text USING a + 0;
UPDATE src SET c = 4;
SELECT events FROM cdc_scd.apply('history');
SELECT versions();
ROLLBACK;
SELECT count(*) FROM cdc_scd.schema_changes WHERE source = 'src'::regclass;
UPDATE src SET b = 'uno';
SELECT changes();

-- A write before the savepoint outlives the migration that flushed it, once.
BEGIN;
INSERT INTO src VALUES (2, 2, 'before');
SAVEPOINT attempt;
ALTER TABLE src ADD c int, ALTER a TYPE bigint;
ALTER TABLE src RENAME b TO renamed;
INSERT INTO src VALUES (3, 3, 'undone', 3);
SELECT events FROM cdc_scd.apply('history');
ROLLBACK TO attempt;
INSERT INTO src VALUES (4, 4, 'after');
COMMIT;
SELECT changes();

-- A migration that fails half way through its rewrite.
DO $$
BEGIN
    INSERT INTO src VALUES (5, 5, 'kept');
    BEGIN
        ALTER TABLE src ALTER a TYPE int USING 1 / (a - 4);
    EXCEPTION WHEN division_by_zero THEN
        ALTER TABLE src ADD c int DEFAULT 7;
    END;
END $$;
SELECT events FROM cdc_scd.apply('history');
SELECT versions();

-- Add, fill, drop and rename, as migration tools do it, with a released savepoint and an apply in between.
BEGIN;
DELETE FROM src WHERE id > 2;
SAVEPOINT step;
ALTER TABLE src ADD b_new text;
UPDATE src SET b_new = upper(b);
RELEASE step;
SELECT events FROM cdc_scd.apply('history');
ALTER TABLE src DROP b;
ALTER TABLE src RENAME b_new TO b;
UPDATE src SET b = 'last' WHERE id = 2;
COMMIT;
SELECT events FROM cdc_scd.apply('history');
SELECT versions();
SELECT * FROM cdc_scd.verify('history');
SELECT description FROM cdc_scd.schema_changes WHERE source = 'src'::regclass;

-- Created, tracked, migrated and applied in one transaction, in a replica session.
BEGIN;
SET LOCAL session_replication_role = replica;
CREATE TABLE young (id int PRIMARY KEY);
SELECT cdc_scd.create_flow('young_now', 'young');
INSERT INTO young VALUES (1);
ALTER TABLE young ADD n serial;
INSERT INTO young VALUES (2);
SELECT events FROM cdc_scd.apply('young_now');
COMMIT;
SELECT id, n FROM young_now ORDER BY id;

-- Above READ COMMITTED, as a writer may be.
BEGIN ISOLATION LEVEL SERIALIZABLE;
INSERT INTO young VALUES (3);
ALTER TABLE young ALTER n TYPE bigint USING n * 10;
COMMIT;
SELECT events FROM cdc_scd.apply('young_now');
SELECT id, n__1, n FROM young_now ORDER BY id;

-- A migration that the event triggers did not see: writes go on, and repair catches up.
ALTER EVENT TRIGGER cdc_scd_after_ddl DISABLE;
ALTER TABLE young ADD unseen int DEFAULT 8;
ALTER EVENT TRIGGER cdc_scd_after_ddl ENABLE ALWAYS;
INSERT INTO young VALUES (4, 40, 9);
SELECT * FROM cdc_scd.repair('young_now') \gset
SELECT id, n, unseen FROM young_now ORDER BY id;

DROP SCHEMA migrate_transactions CASCADE;

-- Migrations that a flow cannot follow. The application carries on, the flow names the column, and history stays.
CREATE SCHEMA migrate_stops;
SET search_path = migrate_stops;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

-- Migrates a new source, says what each flow makes of that, and undoes it all.
CREATE FUNCTION after(migration text) RETURNS SETOF text AS $$
DECLARE
    flow regclass;
    kept bigint;
BEGIN
    CREATE TABLE src (id int PRIMARY KEY, at date, op text, v int);
    INSERT INTO src VALUES (1, '2020-01-01', 'U', 1);
    PERFORM cdc_scd.create_flow('by_' || kind, 'src', 'id', 2, kind, 'at', apply_as_deletes => $c$op = 'D'$c$)
    FROM unnest('{table,feed,watermark,snapshot}'::text[]) kind;
    PERFORM cdc_scd.create_stream('stream', 'src');
    EXECUTE 'ALTER TABLE src ' || migration;
    UPDATE src SET v = 2;
    FOREACH flow IN ARRAY '{by_table,by_feed,by_watermark,by_snapshot,stream}'::text[] LOOP
        BEGIN
            PERFORM cdc_scd.apply(flow);
            RETURN NEXT flow || ' follows';
        EXCEPTION WHEN object_not_in_prerequisite_state OR datatype_mismatch THEN
            EXECUTE format('SELECT count(*) FROM %s', flow) INTO kept;
            RETURN NEXT format('%s (rows kept: %s)', SQLERRM, kept);
        END;
    END LOOP;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
END $$ LANGUAGE plpgsql;

SELECT after('DROP id');
SELECT after('ALTER id TYPE text');
SELECT after('DROP at');
SELECT after('ALTER at TYPE text');
SELECT after('DROP op');
SELECT after('ALTER op TYPE int USING 0');
SELECT after('RENAME id TO key');
SELECT after('RENAME at TO day');
SELECT after('RENAME op TO operation');

-- A condition follows a rename. After a drop, a new condition restarts the flow with nothing lost.
CREATE TABLE feed (id int, seq int, op text);
SELECT cdc_scd.create_flow('latest', 'feed', 'id', 1, 'feed', 'seq', apply_as_deletes => $$op = 'D'$$);
ALTER TABLE feed RENAME op TO action;
INSERT INTO feed VALUES (1, 1, 'U'), (2, 1, 'U'), (1, 2, 'D');
SELECT events FROM cdc_scd.apply('latest');
SELECT id FROM latest;
ALTER TABLE feed DROP action, ADD gone boolean;
INSERT INTO feed VALUES (2, 2, true), (3, 1, false);
SELECT events FROM cdc_scd.apply('latest');
SELECT cdc_scd.alter_flow('latest', apply_as_deletes => 'gone');
SELECT events FROM cdc_scd.apply('latest');
SELECT id FROM latest;

-- A view on the target stops the flow, not the migration.
CREATE TABLE src (id int PRIMARY KEY, v int);
SELECT cdc_scd.create_flow('history', 'src', scd_type => 2);
CREATE VIEW report AS SELECT v FROM history;
ALTER TABLE src ALTER v TYPE bigint;
INSERT INTO src VALUES (1, 3000000000);
SELECT events FROM cdc_scd.apply('history');
DROP VIEW report;
SELECT events FROM cdc_scd.apply('history');

-- So does a name that the target uses for itself.
ALTER TABLE src ADD valid_to text;
UPDATE src SET valid_to = 'mine';
SELECT events FROM cdc_scd.apply('history');
ALTER TABLE src RENAME valid_to TO expiry;
SELECT events FROM cdc_scd.apply('history');
SELECT id, v, expiry, is_current FROM history ORDER BY valid_from;

-- A column that the target's owner added first is used, if it fits.
ALTER TABLE history ADD fits int, ADD misfit date;
ALTER TABLE src ADD fits int, ADD misfit int;
UPDATE src SET fits = 1, misfit = 2;
SELECT events FROM cdc_scd.apply('history');
ALTER TABLE history DROP misfit;
SELECT events FROM cdc_scd.apply('history');
SELECT fits, misfit FROM history WHERE is_current;

-- What is left of a dropped column may be dropped from the target too.
ALTER TABLE src DROP misfit;
SELECT events FROM cdc_scd.apply('history');
ALTER TABLE history DROP misfit;
UPDATE src SET fits = 2;
SELECT events FROM cdc_scd.apply('history');

-- A view on the change table does refuse a migration, as one on the source would.
CREATE VIEW audit AS SELECT fits FROM src_changes;
\set VERBOSITY terse
ALTER TABLE src ALTER fits TYPE bigint;
DROP VIEW audit;

-- The change table cannot be migrated by itself.
ALTER TABLE src_changes DROP v;
ALTER TABLE src_changes RENAME v TO w;
ALTER TABLE src_changes ALTER v TYPE text;
DROP TABLE src_changes;
SELECT * FROM cdc_scd.verify('history');

DROP SCHEMA migrate_stops CASCADE;

-- DDL on the triggers of one partition looks at that one, and remembers the others that are off.
CREATE SCHEMA partition_triggers;
SET search_path = partition_triggers, cdc_scd;
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE TABLE sale (id int PRIMARY KEY) PARTITION BY LIST (id);
DO $$ BEGIN
    FOR i IN 1..40 LOOP
        EXECUTE format('CREATE TABLE sale_%s PARTITION OF sale FOR VALUES IN (%1$s)', i);
    END LOOP;
END $$;
SELECT track('sale');
CREATE PROCEDURE switch_on(leaf regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT format('ALTER TABLE %s %s', leaf, string_agg(format('ENABLE ALWAYS TRIGGER %I', tgname), ', '))
             FROM pg_trigger WHERE tgrelid = leaf);
END $$;
CREATE VIEW state AS
SELECT complete_from IS NOT NULL AS complete,
       ARRAY(SELECT relation FROM capture_lapse WHERE capture_id = c.id ORDER BY 1) AS lapses
FROM capture c WHERE source = 'sale'::regclass;

BEGIN;
SELECT pg_stat_get_xact_numscans('pg_trigger_tgrelid_tgname_index'::regclass) AS earlier \gset
ALTER TABLE sale_1 DISABLE TRIGGER USER;
CALL switch_on('sale_1');
SELECT pg_stat_get_xact_numscans('pg_trigger_tgrelid_tgname_index'::regclass) - :earlier < 40 AS looked_at_few;
COMMIT;
TABLE state;

ALTER TABLE sale_1 DISABLE TRIGGER USER;
ALTER TABLE sale_2 DISABLE TRIGGER USER;
ALTER TABLE sale_3 DISABLE TRIGGER USER;
ALTER TABLE sale_4 DISABLE TRIGGER USER;
TABLE state;
CALL switch_on('sale_1');
CALL switch_on('sale_9');
TABLE state;
DROP TABLE sale_3;
ALTER TABLE sale DETACH PARTITION sale_4;
TABLE state;
CALL switch_on('sale_2');
TABLE state;

-- With no record of which are off, as after an upgrade, all are looked at.
ALTER TABLE sale_5 DISABLE TRIGGER USER;
DELETE FROM capture_lapse;
ALTER TABLE sale_6 DISABLE TRIGGER USER;
CALL switch_on('sale_6');
TABLE state;
SELECT track('sale');
TABLE state;

ALTER TABLE sale_7 DISABLE TRIGGER USER;
SELECT untrack('sale');
SELECT count(*) FROM capture_lapse;

SET client_min_messages = error;
DROP SCHEMA partition_triggers CASCADE;

-- An error says where it arose: in which flow, and at which key if there is one.
CREATE SCHEMA error_context;
SET search_path = error_context;
SET client_min_messages = warning;

-- The lines of the context that the extension adds.
CREATE FUNCTION context_of(statement text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    EXECUTE statement;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RETURN QUERY SELECT line FROM unnest(string_to_array(context, E'\n')) line WHERE line LIKE 'cdc_scd %';
END $$;

-- A condition fails on one row. That row's key is known.
CREATE TABLE stock (id int, "Region" text, amount int, PRIMARY KEY (id, "Region"));
SELECT cdc_scd.create_flow('dim', 'stock', scd_type => 2, apply_as_deletes => '10 / amount < 0');
INSERT INTO stock VALUES (1, 'US', 5), (7, 'EU %s', 0), (8, 'EU', 5);
SELECT context_of($$SELECT cdc_scd.scd2_apply('dim')$$);
-- run raises the error again, and keeps the line.
CALL cdc_scd.run('dim');

-- A statement writes many keys at once, so only the flow is known. The last key that was read is not blamed.
SELECT cdc_scd.alter_flow('dim', apply_as_deletes => '');
ALTER TABLE dim ADD CHECK (amount > 0);
SELECT context_of($$SELECT cdc_scd.scd2_apply('dim')$$);
-- Nothing is left behind for an error that has nothing to do with the flow.
SELECT context_of('SELECT 1 / 0');
ALTER TABLE dim DROP CONSTRAINT dim_amount_check;

-- A first load that reads through a query has one line too. A long key is cut between characters, and one that
-- only a catalog could print is left out.
CREATE TYPE tier AS ENUM ('gold');
CREATE TABLE extract (name text, tier tier, amount int);
INSERT INTO extract VALUES ('a' || repeat('é', 150), 'gold', 0);
SELECT replace(line, repeat('é', 99), '<99>') AS line
FROM context_of($$SELECT cdc_scd.create_flow('copy', 'extract', 'name, tier', source_kind => 'snapshot',
                                             apply_as_deletes => '10 / amount < 0')$$) line;

-- A bad row that stops the flow.
CREATE TABLE feed (id bigint, at int);
SELECT cdc_scd.create_flow('latest', 'feed', 'id', source_kind => 'feed', sequence_by => 'at', on_bad_row => 'stop');
INSERT INTO feed VALUES (3, NULL);
SELECT context_of($$SELECT cdc_scd.scd1_apply('latest')$$);

-- A row that only the staging table has no room for is named by its own key, with or without a good row before it.
CREATE TABLE notes (id text PRIMARY KEY, body text, at int);
SELECT cdc_scd.create_flow('staged', 'notes', source_kind => 'watermark', order_by => 'at', staging => true,
                           on_bad_row => 'stop');
CREATE INDEX ON staged_staging (body);
INSERT INTO notes SELECT 'wide', string_agg(md5(n::text), ''), 2 FROM generate_series(1, 300) n;
SELECT context_of($$SELECT cdc_scd.scd1_apply('staged')$$);
INSERT INTO notes VALUES ('narrow', 'fits', 1);
SELECT context_of($$SELECT cdc_scd.scd1_apply('staged')$$);

-- A batch within a batch: each flow has its line, and only its own key.
CREATE FUNCTION apply_latest() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_scd.scd1_apply('error_context.latest');
    RETURN NULL;
END $$;
CREATE TRIGGER chain AFTER INSERT ON dim EXECUTE FUNCTION apply_latest();
SELECT context_of($$SELECT cdc_scd.scd2_apply('dim')$$);

SET client_min_messages = error;
SELECT count(cdc_scd.drop_flow(target)) FROM unnest('{dim,latest,staged}'::regclass[]) target;
DROP SCHEMA error_context CASCADE;

\echo Use "ALTER EXTENSION cdc_scd UPDATE" to load this file. \quit

-- The result must equal a fresh install, which scripts/check-upgrade tests. sql/install explains each object.

GRANT SELECT ON SEQUENCE cdc_scd.version_counter, cdc_scd.batch_counter, cdc_scd.object_counter TO PUBLIC;

CREATE FUNCTION cdc_scd.note_restore() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_note_restore';
COMMENT ON FUNCTION cdc_scd.note_restore IS 'The trigger on the catalog that keeps a restore from being captured.';
CREATE TRIGGER note_restore BEFORE INSERT ON cdc_scd.capture EXECUTE FUNCTION cdc_scd.note_restore();
ALTER TABLE cdc_scd.capture ENABLE ALWAYS TRIGGER note_restore;

ALTER TABLE cdc_scd.capture ADD key_dropped_version bigint NOT NULL DEFAULT 0;
ALTER TABLE cdc_scd.flow_progress ADD key_checked_version bigint NOT NULL DEFAULT 0;
-- A key may be away for a load right now.
UPDATE cdc_scd.capture SET key_dropped_version = created_version
WHERE source IS NOT NULL
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = source::oid AND indisunique AND indisvalid);

-- Last, as in a fresh install.
DROP EVENT TRIGGER cdc_scd_before_ddl;
CREATE EVENT TRIGGER cdc_scd_before_ddl ON ddl_command_start WHEN tag IN (
    'ALTER FOREIGN TABLE', 'ALTER INDEX', 'ALTER MATERIALIZED VIEW', 'ALTER SCHEMA', 'ALTER TABLE', 'ALTER TYPE',
    'ALTER VIEW', 'CREATE INDEX', 'CREATE RULE', 'CREATE TRIGGER', 'DROP EXTENSION', 'DROP OWNED', 'DROP SCHEMA',
    'DROP TABLE')
EXECUTE FUNCTION cdc_scd.follow_ddl();
ALTER EVENT TRIGGER cdc_scd_before_ddl ENABLE ALWAYS;

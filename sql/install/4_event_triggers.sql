-- Last, so that they do not fire for this script. ALWAYS, as the row triggers are: a replica session migrates too.

CREATE EVENT TRIGGER cdc_scd_before_ddl ON ddl_command_start WHEN tag IN (
    'ALTER FOREIGN TABLE', 'ALTER INDEX', 'ALTER MATERIALIZED VIEW', 'ALTER SCHEMA', 'ALTER TABLE', 'ALTER TYPE',
    'ALTER VIEW', 'CREATE INDEX', 'CREATE RULE', 'CREATE TRIGGER', 'DROP EXTENSION', 'DROP OWNED', 'DROP SCHEMA',
    'DROP TABLE')
EXECUTE FUNCTION cdc_scd.follow_ddl();
CREATE EVENT TRIGGER cdc_scd_rewrite ON table_rewrite EXECUTE FUNCTION cdc_scd.follow_ddl();
CREATE EVENT TRIGGER cdc_scd_drop ON sql_drop EXECUTE FUNCTION cdc_scd.follow_ddl();
CREATE EVENT TRIGGER cdc_scd_after_ddl ON ddl_command_end WHEN tag IN (
    'ALTER FOREIGN TABLE', 'ALTER INDEX', 'ALTER MATERIALIZED VIEW', 'ALTER SCHEMA', 'ALTER TABLE', 'ALTER TYPE',
    'ALTER VIEW', 'CREATE FOREIGN TABLE', 'CREATE INDEX', 'CREATE SCHEMA', 'CREATE TABLE', 'CREATE TRIGGER')
EXECUTE FUNCTION cdc_scd.follow_ddl();

ALTER EVENT TRIGGER cdc_scd_before_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER cdc_scd_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER cdc_scd_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER cdc_scd_after_ddl ENABLE ALWAYS;

\echo Use "ALTER EXTENSION cdc_scd UPDATE" to load this file. \quit

-- The result must equal a fresh install, which scripts/check-upgrade tests. sql/install explains each object.

GRANT SELECT ON SEQUENCE cdc_scd.version_counter, cdc_scd.batch_counter, cdc_scd.object_counter TO PUBLIC;

-- Last, as in a fresh install.

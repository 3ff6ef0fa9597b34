-- A tour of cdc_scd. "make demo" runs it on a throw-away cluster; it also runs in any empty database.
\set ON_ERROR_STOP on
\pset pager off
\pset footer off
SET timezone = 'UTC';
CREATE EXTENSION cdc_scd;

\ir demo_feed.sql
\ir demo_table.sql
\ir demo_star.sql

\echo '== 4. Every flow at a glance =='
\echo
SELECT target, source, scd_type, source_kind, checkpoint, lag, last_error FROM cdc_scd.flows ORDER BY target::text;

\echo 'The same as a Mermaid graph:'
\echo
SELECT cdc_scd.lineage() \g (format=unaligned tuples_only)

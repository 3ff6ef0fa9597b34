\echo Use "ALTER EXTENSION cdc_scd UPDATE" to load this file. \quit

-- The result must equal a fresh install, which scripts/check-upgrade tests. sql/install explains each object.

GRANT SELECT ON SEQUENCE cdc_scd.version_counter, cdc_scd.batch_counter, cdc_scd.object_counter TO PUBLIC;

CREATE FUNCTION cdc_scd.note_restore() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_note_restore';
COMMENT ON FUNCTION cdc_scd.note_restore IS 'The trigger on the catalog that keeps a restore from being captured.';
CREATE TRIGGER note_restore BEFORE INSERT ON cdc_scd.capture EXECUTE FUNCTION cdc_scd.note_restore();
ALTER TABLE cdc_scd.capture ENABLE ALWAYS TRIGGER note_restore;

ALTER TABLE cdc_scd.capture ADD key_dropped_version bigint NOT NULL DEFAULT 0,
    ADD context boolean NOT NULL DEFAULT false, ADD context_column text;
ALTER TABLE cdc_scd.flow_progress ADD key_checked_version bigint, ADD last_hint text, ADD definition text,
    ADD known_columns integer, ADD paused boolean NOT NULL DEFAULT false, ADD owed text NOT NULL DEFAULT 'nothing',
    ADD replay_after bigint NOT NULL DEFAULT 0, ADD is_dated boolean NOT NULL DEFAULT false, ADD history_from text,
    ADD mended_version bigint NOT NULL DEFAULT 0;
ALTER TABLE cdc_scd.flow ADD reads_view boolean NOT NULL DEFAULT false, ADD source_owner text,
    ADD replays boolean NOT NULL DEFAULT false, ADD from_version bigint, ADD from_timestamp timestamptz,
    ADD initial_rows boolean NOT NULL DEFAULT true, ADD first_valid_from text,
    ADD has_unknown_member boolean NOT NULL DEFAULT false, ADD unknown_from text, ADD update_list integer,
    ADD expectation_names text[], ADD expectations text[], ADD context boolean NOT NULL DEFAULT false,
    ADD changed_by_column text, ADD closed_by_column text, ADD keep_history text, ADD erased regclass;
CREATE INDEX flow_by_erased ON cdc_scd.flow (erased);
ALTER TABLE cdc_scd.reject ADD column_numbers integer[], ADD column_texts text[], ADD last_of uuid, ADD read_at bigint;
CREATE INDEX reject_by_last_of ON cdc_scd.reject (flow_id, last_of) WHERE last_of IS NOT NULL;
UPDATE cdc_scd.flow SET source_owner = pg_catalog.pg_get_userbyid(relowner) FROM pg_catalog.pg_class c WHERE c.oid = source;

CREATE TABLE cdc_scd.capture_lapse (
    relation regclass,
    capture_id integer,
    PRIMARY KEY (relation, capture_id)
);
CREATE INDEX capture_lapse_by_capture ON cdc_scd.capture_lapse (capture_id);

CREATE TABLE cdc_scd.capture_miss (
    capture_id integer,
    flow_id integer,
    version bigint NOT NULL,
    PRIMARY KEY (capture_id, flow_id)
);

CREATE TABLE cdc_scd.capture_unapplied (
    capture_id integer,
    after_version bigint NOT NULL,
    through_version bigint,
    PRIMARY KEY (capture_id, through_version)
);

CREATE TABLE cdc_scd.source_name (
    seen_by integer,
    step integer,
    schema_name text NOT NULL,
    relation_name text NOT NULL,
    PRIMARY KEY (seen_by, step)
);

CREATE TABLE cdc_scd.flow_capture (
    flow_id integer,
    capture_id integer,
    joined_version bigint NOT NULL,
    mended_version bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (flow_id, capture_id)
);
CREATE INDEX flow_capture_by_capture ON cdc_scd.flow_capture (capture_id);

CREATE TABLE cdc_scd.flow_retyping (
    flow_id integer,
    version bigint,
    number integer,
    type regtype,
    typmod integer NOT NULL,
    settings text[],
    recomputed boolean NOT NULL,
    PRIMARY KEY (flow_id, version)
);
CREATE TABLE cdc_scd.flow_call (
    flow_id integer,
    step integer,
    called_at timestamptz NOT NULL,
    called_by text NOT NULL,
    action text NOT NULL,
    detail text,
    PRIMARY KEY (flow_id, step)
);
CREATE TABLE cdc_scd.erasure (
    id integer PRIMARY KEY,
    erased_at timestamptz NOT NULL,
    erased_by text NOT NULL,
    schema_name text NOT NULL,
    relation_name text NOT NULL,
    replaced boolean NOT NULL,
    rows bigint NOT NULL
);

SELECT pg_catalog.pg_extension_config_dump('cdc_scd.capture_lapse', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.capture_miss', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.capture_unapplied', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.erasure', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.flow_call', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.flow_capture', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.flow_retyping', '');
SELECT pg_catalog.pg_extension_config_dump('cdc_scd.source_name', '');

-- SQL cannot add an argument to a function, and dropping it would lose its grants and fail for whatever depends on it.
-- So each such function takes its arguments from a pattern, and stays the same object. New arguments come last, and
-- have defaults and built-in types.
CREATE FUNCTION cdc_scd.track_pattern(
    source regclass, columns text DEFAULT NULL, except_columns text DEFAULT NULL, change_table text DEFAULT NULL,
    capture_deletes boolean DEFAULT true, retention interval DEFAULT '7 days', context boolean DEFAULT false)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_track';

CREATE FUNCTION cdc_scd.untrack_pattern(
    source regclass, drop_changes boolean DEFAULT false, force boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_untrack';

CREATE FUNCTION cdc_scd.create_flow_pattern(
    target text, source regclass, keys text DEFAULT NULL, scd_type integer DEFAULT 1,
    source_kind text DEFAULT 'table', sequence_by text DEFAULT NULL,
    columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    deletes text DEFAULT 'apply', ignore_null_updates boolean DEFAULT false, max_lateness text DEFAULT NULL,
    order_by text DEFAULT NULL, lookback text DEFAULT NULL, staging boolean DEFAULT false,
    snapshot_at timestamptz DEFAULT NULL, max_delete_fraction double precision DEFAULT NULL,
    surrogate_key text DEFAULT NULL, meta_columns jsonb DEFAULT NULL, flag_values text DEFAULT NULL,
    open_end text DEFAULT NULL, initial_valid_from text DEFAULT NULL,
    on_bad_row text DEFAULT 'reject', load_now boolean DEFAULT true,
    adopt boolean DEFAULT false, or_alter boolean DEFAULT false,
    overwrite_history text DEFAULT NULL, first_valid_from text DEFAULT NULL, unknown_member jsonb DEFAULT NULL,
    ignore_nulls_on text DEFAULT NULL, columns_to_update text DEFAULT NULL, expect jsonb DEFAULT NULL,
    context boolean DEFAULT false, keep_history text DEFAULT NULL)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_create_flow';
CREATE FUNCTION cdc_scd.alter_flow_pattern(
    target regclass, max_delete_fraction text DEFAULT NULL,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    max_lateness text DEFAULT NULL, lookback text DEFAULT NULL, on_bad_row text DEFAULT NULL,
    source regclass DEFAULT NULL, columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    surrogate_key text DEFAULT NULL, overwrite_history text DEFAULT NULL, expect text DEFAULT NULL,
    keep_history text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_alter_flow';
CREATE FUNCTION cdc_scd.alter_flow_pattern(
    target regclass, max_delete_fraction double precision,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    max_lateness text DEFAULT NULL, lookback text DEFAULT NULL, on_bad_row text DEFAULT NULL,
    source regclass DEFAULT NULL, columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    surrogate_key text DEFAULT NULL, overwrite_history text DEFAULT NULL, expect text DEFAULT NULL,
    keep_history text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_alter_flow';
UPDATE pg_catalog.pg_proc released
SET (pronargs, pronargdefaults, proargtypes, proargnames, proargdefaults) =
    (pattern.pronargs, pattern.pronargdefaults, pattern.proargtypes, pattern.proargnames, pattern.proargdefaults)
FROM pg_catalog.pg_proc pattern
WHERE released.pronamespace = 'cdc_scd'::regnamespace AND pattern.pronamespace = released.pronamespace
  AND pattern.proname = released.proname || '_pattern' AND pattern.proargtypes[1] = released.proargtypes[1];

DROP FUNCTION cdc_scd.track_pattern, cdc_scd.untrack_pattern, cdc_scd.create_flow_pattern,
    cdc_scd.alter_flow_pattern(regclass, double precision, text, text, text, text, text, text, text, regclass, text, text,
                               text, text, text, text);
DROP FUNCTION cdc_scd.alter_flow_pattern;
COMMENT ON FUNCTION cdc_scd.alter_flow(regclass, text, text, text, text, text, text, text, text, regclass, text, text,
                                       text, text, text, text) IS
    'Changes a flow''s options, source or columns. NULL keeps an option, and an empty text resets it.';
COMMENT ON FUNCTION cdc_scd.alter_flow(regclass, double precision, text, text, text, text, text, text, text, regclass,
                                       text, text, text, text, text, text) IS
    'Changes a flow''s options, source or columns, with max_delete_fraction as a number.';

CREATE FUNCTION cdc_scd.alter_flow(
    target regclass, expect jsonb, max_delete_fraction double precision DEFAULT NULL,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    max_lateness text DEFAULT NULL, lookback text DEFAULT NULL, on_bad_row text DEFAULT NULL,
    source regclass DEFAULT NULL, columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    surrogate_key text DEFAULT NULL, overwrite_history text DEFAULT NULL, keep_history text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_alter_flow';
COMMENT ON FUNCTION cdc_scd.alter_flow(regclass, jsonb, double precision, text, text, text, text, text, text, text,
                                       regclass, text, text, text, text, text) IS
    'Changes a flow''s options, source or columns, with expect as jsonb.';
-- Whoever may not call the other forms may not call this one. A GRANT here would count as the extension's own, which
-- pg_dump leaves out.
DO $$
DECLARE
    forms CONSTANT text := 'SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = ''cdc_scd''::regnamespace
                            AND proname = ''alter_flow'' AND proargtypes[1] = $1';
    released oid;
    added oid;
BEGIN
    EXECUTE forms INTO STRICT released USING 'text'::regtype;
    EXECUTE forms INTO STRICT added USING 'jsonb'::regtype;
    UPDATE pg_catalog.pg_proc SET (proowner, proacl) = (SELECT proowner, proacl FROM pg_catalog.pg_proc WHERE oid = released)
    WHERE oid = added;
    WITH roles AS (SELECT d.ctid AS place, d.* FROM pg_catalog.pg_shdepend d JOIN pg_catalog.pg_database b ON b.oid = dbid
                   WHERE datname = pg_catalog.current_database() AND classid = 'pg_catalog.pg_proc'::regclass),
         replaced AS (DELETE FROM pg_catalog.pg_shdepend WHERE ctid IN (SELECT place FROM roles WHERE objid = added))
    INSERT INTO pg_catalog.pg_shdepend
    SELECT dbid, classid, added, objsubid, refclassid, refobjid, deptype FROM roles WHERE objid = released;
END $$;
COMMENT ON FUNCTION cdc_scd.untrack IS
    'Removes a table''s triggers. Refused while a flow reads its changes, unless force is true.';

COMMENT ON FUNCTION cdc_scd.drop_flow IS
    'Forgets a flow, with its job, audit and rejects. If flows began tracking the source, the last of them ends it. Changes that a kept target lacks stay in a table.';

CREATE FUNCTION cdc_scd.import_history(
    target regclass, history regclass, format text DEFAULT NULL, valid_from text DEFAULT NULL,
    valid_to text DEFAULT NULL, is_deleted text DEFAULT NULL, end_gap text DEFAULT NULL, open_end text DEFAULT NULL,
    on_overlap text DEFAULT 'stop')
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_import_history';
COMMENT ON FUNCTION cdc_scd.import_history IS
    'Copies older history from a table or view into a type 2 target. Format is dbt, dlt, sqlmesh, fivetran, temporal_tables or periods.';

CREATE FUNCTION cdc_scd.reset_flow(target regclass, from_point text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_reset_flow';
COMMENT ON FUNCTION cdc_scd.reset_flow IS
    'Makes a flow forget all from a point on, or with NULL everything. Returns how many target rows it removed.';

CREATE FUNCTION cdc_scd.retry_rejects(target regclass)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_retry_rejects';
COMMENT ON FUNCTION cdc_scd.retry_rejects IS
    'Applies a feed''s or watermark''s rejects again, under today''s options. Those that pass leave cdc_scd.rejects.';

CREATE FUNCTION cdc_scd.set_context(context jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_set_context';
COMMENT ON FUNCTION cdc_scd.set_context IS
    'Describes the changes that the rest of this transaction makes, for tables that are tracked with context.';

CREATE FUNCTION cdc_scd.version_at(source regclass, instant timestamptz)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_version_at';
COMMENT ON FUNCTION cdc_scd.version_at IS 'The version for which table_at() shows a tracked table as it was at an instant.';

CREATE FUNCTION cdc_scd.timeline(target regclass, key jsonb)
RETURNS TABLE (at text, change text, column_name text, old_value jsonb, new_value jsonb, changed_by jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_timeline';
COMMENT ON FUNCTION cdc_scd.timeline IS 'The inserts, updates and deletes of one key in a type 2 target, oldest first.';

-- Four forms, so that each point can be a literal or a value, whatever the other is.
CREATE FUNCTION cdc_scd.diff(target regclass, from_point text, to_point text)
RETURNS TABLE (key jsonb, change text, column_name text, old_value jsonb, new_value jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_diff';
COMMENT ON FUNCTION cdc_scd.diff(regclass, text, text) IS
    'The net difference between two points of a type 2 target, given as texts.';
CREATE FUNCTION cdc_scd.diff(target regclass, from_point text, to_point anyelement)
RETURNS TABLE (key jsonb, change text, column_name text, old_value jsonb, new_value jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_diff';
COMMENT ON FUNCTION cdc_scd.diff(regclass, text, anyelement) IS
    'The net difference between two points of a type 2 target, given as a text and a value.';
CREATE FUNCTION cdc_scd.diff(target regclass, from_point anyelement, to_point text)
RETURNS TABLE (key jsonb, change text, column_name text, old_value jsonb, new_value jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_diff';
COMMENT ON FUNCTION cdc_scd.diff(regclass, anyelement, text) IS
    'The net difference between two points of a type 2 target, given as a value and a text.';
CREATE FUNCTION cdc_scd.diff(target regclass, from_point anyelement, to_point anycompatible)
RETURNS TABLE (key jsonb, change text, column_name text, old_value jsonb, new_value jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_diff';
COMMENT ON FUNCTION cdc_scd.diff(regclass, anyelement, anycompatible) IS
    'The net difference between two points of a type 2 target, given as values.';

CREATE FUNCTION cdc_scd.erase(relation regclass, match jsonb, replace_with jsonb DEFAULT NULL)
RETURNS TABLE (relation regclass, rows bigint) LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_erase';
COMMENT ON FUNCTION cdc_scd.erase IS
    'Removes the matching keys, or replaces some of their values, in every table that is filled from a source or target.';

CREATE FUNCTION cdc_scd.pause(target regclass) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_pause';
COMMENT ON FUNCTION cdc_scd.pause IS 'Has run() skip a flow. Its schedule stays, its changes wait, and apply() still works.';

CREATE FUNCTION cdc_scd.resume(target regclass) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_resume';
COMMENT ON FUNCTION cdc_scd.resume IS 'Has run() apply a paused flow again.';

CREATE FUNCTION cdc_scd.flow_definition(target regclass)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_flow_definition';
COMMENT ON FUNCTION cdc_scd.flow_definition IS 'The call of create_flow or create_stream that gives a flow as it is today.';

CREATE FUNCTION cdc_scd.health(relation regclass DEFAULT NULL, max_lag interval DEFAULT '1 hour')
RETURNS TABLE (relation regclass, problem text, detail text, hint text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_health';
COMMENT ON FUNCTION cdc_scd.health IS
    'A row for each trouble of your flows and tracked tables, and none if all is well. Members of pg_monitor see those of every role.';

CREATE OR REPLACE VIEW cdc_scd.flows WITH (security_barrier) AS
SELECT f.target, coalesce(c.source, f.source) AS source, f.scd_type, f.source_kind, p.checkpoint,
       cdc_scd.lag_of(f.target) AS lag, p.last_success, p.last_error, cdc_scd.schedule_of(f.target) AS schedule,
       c.change_table, f.id AS flow_id, b.batch_id AS last_batch_id, b.events AS last_events,
       b.inserted AS last_inserted, b.updated AS last_updated, b.deleted AS last_deleted, b.rejected AS last_rejected,
       v.view_tables, v.view_change_tables, p.paused, p.history_from
FROM cdc_scd.flow f
JOIN cdc_scd.flow_progress p ON p.flow_id = f.id
JOIN pg_catalog.pg_class t ON t.oid = f.target
LEFT JOIN cdc_scd.capture c ON c.id = f.capture_id
LEFT JOIN LATERAL (SELECT * FROM cdc_scd.batch WHERE flow_id = f.id AND status = 'succeeded'
                   ORDER BY finished_at DESC LIMIT 1) b ON true
LEFT JOIN LATERAL (SELECT pg_catalog.array_agg(source ORDER BY id) AS view_tables,
                          pg_catalog.array_agg(change_table ORDER BY id) AS view_change_tables
                   FROM cdc_scd.flow_capture JOIN cdc_scd.capture ON id = capture_id WHERE flow_id = f.id) v ON true
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE');

COMMENT ON COLUMN cdc_scd.flows.change_table IS 'The change table of its source, if that is a tracked table.';
COMMENT ON COLUMN cdc_scd.flows.view_tables IS 'For a table or feed flow on a view, the tables whose changes it reads.';
COMMENT ON COLUMN cdc_scd.flows.view_change_tables IS 'Their change tables, in the same order.';
COMMENT ON COLUMN cdc_scd.flows.paused IS 'Whether run() skips it.';
COMMENT ON COLUMN cdc_scd.flows.history_from IS 'The latest cut-off by which run() removed versions, under keep_history.';

CREATE VIEW cdc_scd.flow_log WITH (security_barrier) AS
SELECT f.target, c.called_at, c.called_by, c.action, c.detail
FROM cdc_scd.flow_call c
JOIN cdc_scd.flow f ON f.id = c.flow_id
JOIN pg_catalog.pg_class t ON t.oid = f.target
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE')
ORDER BY c.step;
COMMENT ON VIEW cdc_scd.flow_log IS 'One row per call that changed a flow or its history, oldest first.';
COMMENT ON COLUMN cdc_scd.flow_log.target IS 'The flow.';
COMMENT ON COLUMN cdc_scd.flow_log.called_at IS 'When.';
COMMENT ON COLUMN cdc_scd.flow_log.called_by IS 'The role that made the call.';
COMMENT ON COLUMN cdc_scd.flow_log.action IS 'adopt, import, alter, reset, pause or resume.';
COMMENT ON COLUMN cdc_scd.flow_log.detail IS 'What it did.';

CREATE VIEW cdc_scd.erasures WITH (security_barrier) AS
SELECT e.erased_at, e.erased_by, t.oid::regclass AS relation, e.rows, e.replaced,
       pg_catalog.format('%I.%I', e.schema_name, e.relation_name) AS relation_name
FROM cdc_scd.erasure e
LEFT JOIN pg_catalog.pg_namespace n ON n.nspname = e.schema_name::name
LEFT JOIN pg_catalog.pg_class t ON t.relnamespace = n.oid AND t.relname = e.relation_name::name
LEFT JOIN pg_catalog.pg_roles r ON r.rolname = e.erased_by::name
WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') OR pg_catalog.pg_has_role(t.relowner, 'USAGE')
   OR pg_catalog.pg_has_role('pg_read_all_data', 'USAGE')
ORDER BY e.id;
COMMENT ON VIEW cdc_scd.erasures IS 'One row per call of erase(), oldest first. It has none of the values.';
COMMENT ON COLUMN cdc_scd.erasures.erased_at IS 'When.';
COMMENT ON COLUMN cdc_scd.erasures.erased_by IS 'The role that made the call.';
COMMENT ON COLUMN cdc_scd.erasures.relation IS 'What has relation_name today, if anything does.';
COMMENT ON COLUMN cdc_scd.erasures.rows IS 'How many rows it removed or changed, in all tables.';
COMMENT ON COLUMN cdc_scd.erasures.replaced IS 'Whether it replaced values, and left the rows.';
COMMENT ON COLUMN cdc_scd.erasures.relation_name IS 'The source or target that the call named.';
GRANT SELECT ON cdc_scd.flow_log, cdc_scd.erasures TO PUBLIC;

CREATE OR REPLACE FUNCTION cdc_scd.lineage() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
WITH flow AS MATERIALIZED (
    SELECT target, coalesce(change_table, source) AS input, source,
           concat_ws('<br>', coalesce('type ' || scd_type || ' from ' || source_kind, 'stream'),
                     last_events || CASE last_events WHEN 1 THEN ' event: ' ELSE ' events: ' END
                     || last_inserted || ' inserted, ' || last_updated || ' updated, '
                     || last_deleted || ' deleted, ' || last_rejected || ' rejected',
                     CASE WHEN last_error IS NOT NULL THEN 'FAILED' END) AS label
    FROM cdc_scd.flows
), part AS (
    SELECT source, base, changes FROM cdc_scd.flows, unnest(view_tables, view_change_tables) AS parts (base, changes)
), edge AS (
    SELECT source AS tail, change_table AS head, '-.->' AS arrow FROM cdc_scd.captures
    UNION SELECT source, input, '-.->' FROM flow WHERE source IS DISTINCT FROM input
    UNION SELECT base, changes, '-.->' FROM part
    UNION SELECT changes, source, '-->' FROM part
    UNION SELECT input, target, '-->|"' || label || '"|' FROM flow
), node AS (
    SELECT relation, bool_or(is_changes) AS is_changes, 'n' || row_number() OVER (ORDER BY relation::text COLLATE "C") AS id
    FROM edge, LATERAL (VALUES (tail, false), (head, arrow = '-.->')) AS ends (relation, is_changes)
    WHERE relation IS NOT NULL
    GROUP BY relation
), line AS (
    -- Any punctuation could end a label or start markup, so it is written as an entity.
    SELECT 1 AS part, length(id) AS width,
           format(CASE WHEN is_changes THEN '%s[("%s")]' ELSE '%s["%s"]' END, id,
                  (SELECT string_agg(CASE WHEN octet_length(letter) > 1 THEN letter
                                          WHEN letter ~ '[A-Za-z0-9_. ]' OR ascii(letter) > 127 THEN letter
                                          ELSE '#' || ascii(letter) || ';' END, '' ORDER BY place)
                   FROM unnest(string_to_array(relation::text, NULL)) WITH ORDINALITY AS spelling (letter, place))) AS text
    FROM node
    UNION ALL
    SELECT 2, length(t.id), concat_ws(' ', t.id, arrow, h.id)
    FROM edge JOIN node t ON t.relation = tail JOIN node h ON h.relation = head
)
SELECT concat('flowchart LR', string_agg(E'\n    ' || text, '' ORDER BY part, width, text COLLATE "C")) FROM line
$$;

ALTER TABLE cdc_scd.capture_column ADD filled_from text, ADD former_names text[], ADD successor integer,
    ADD succeeded_at bigint, ADD named_at bigint;
ALTER TABLE cdc_scd.flow_column ADD former_names text[], ADD successor integer,
    ADD has_no_role boolean NOT NULL DEFAULT false, ADD takes_over_at bigint,
    ADD earlier_role text NOT NULL DEFAULT 'tracked', ADD is_misordered boolean NOT NULL DEFAULT false,
    ADD ignores_nulls boolean NOT NULL DEFAULT false, ADD overwrites boolean NOT NULL DEFAULT false, ADD unknown_value text;

-- Last, as in a fresh install.
DROP EVENT TRIGGER cdc_scd_before_ddl;
CREATE EVENT TRIGGER cdc_scd_before_ddl ON ddl_command_start WHEN tag IN (
    'ALTER COLLATION', 'ALTER DOMAIN', 'ALTER EXTENSION', 'ALTER FOREIGN TABLE', 'ALTER FUNCTION', 'ALTER INDEX',
    'ALTER MATERIALIZED VIEW', 'ALTER OPERATOR', 'ALTER ROUTINE', 'ALTER SCHEMA', 'ALTER TABLE', 'ALTER TYPE',
    'ALTER VIEW', 'CREATE INDEX', 'CREATE RULE', 'CREATE TRIGGER', 'DROP COLLATION', 'DROP DOMAIN', 'DROP EXTENSION',
    'DROP OWNED', 'DROP SCHEMA', 'DROP TABLE', 'DROP TYPE')
EXECUTE FUNCTION cdc_scd.follow_ddl();
ALTER EVENT TRIGGER cdc_scd_before_ddl ENABLE ALWAYS;

DROP EVENT TRIGGER cdc_scd_after_ddl;
CREATE EVENT TRIGGER cdc_scd_after_ddl ON ddl_command_end WHEN tag IN (
    'ALTER COLLATION', 'ALTER DOMAIN', 'ALTER EXTENSION', 'ALTER FOREIGN TABLE', 'ALTER FUNCTION', 'ALTER INDEX',
    'ALTER MATERIALIZED VIEW', 'ALTER OPERATOR', 'ALTER ROUTINE', 'ALTER SCHEMA', 'ALTER TABLE', 'ALTER TYPE',
    'ALTER VIEW', 'CREATE FOREIGN TABLE', 'CREATE INDEX', 'CREATE SCHEMA', 'CREATE TABLE', 'CREATE TRIGGER')
EXECUTE FUNCTION cdc_scd.follow_ddl();
ALTER EVENT TRIGGER cdc_scd_after_ddl ENABLE ALWAYS;

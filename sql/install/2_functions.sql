-- The library reads arguments by name, and checks their types.

CREATE FUNCTION cdc_scd.track(
    source regclass, columns text DEFAULT NULL, except_columns text DEFAULT NULL, change_table text DEFAULT NULL,
    capture_deletes boolean DEFAULT true, retention interval DEFAULT '7 days', context boolean DEFAULT false)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_track';
COMMENT ON FUNCTION cdc_scd.track IS
    'Captures a table''s changes in a change table, which it returns. Calling it again restores the triggers and sets the options.';

CREATE FUNCTION cdc_scd.untrack(source regclass, drop_changes boolean DEFAULT false, force boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_untrack';
COMMENT ON FUNCTION cdc_scd.untrack IS
    'Removes a table''s triggers. Refused while a flow reads its changes, unless force is true.';

CREATE FUNCTION cdc_scd.current_version(source regclass)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_current_version';
COMMENT ON FUNCTION cdc_scd.current_version IS 'The version up to which a tracked table''s changes are final.';

CREATE FUNCTION cdc_scd.net_changes(
    change_table anyelement, from_version bigint DEFAULT NULL, to_version bigint DEFAULT NULL)
RETURNS SETOF anyelement LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_net_changes';
COMMENT ON FUNCTION cdc_scd.net_changes IS
    'One insert, update_postimage or delete per primary key for a range of versions, ends included. Pass NULL::<change table>.';

CREATE FUNCTION cdc_scd.table_at(source anyelement, version bigint)
RETURNS SETOF anyelement LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_table_at';
COMMENT ON FUNCTION cdc_scd.table_at IS 'A tracked table as it was after a version. Pass NULL::<table>.';

CREATE FUNCTION cdc_scd.purge(source regclass DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_purge';
COMMENT ON FUNCTION cdc_scd.purge IS
    'Removes changes that are past their retention and applied by every flow, and returns how many rows. NULL means all your tables.';

CREATE FUNCTION cdc_scd.create_flow(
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
COMMENT ON FUNCTION cdc_scd.create_flow IS
    'Creates and loads a dimension of type 1, 2 or 3 that follows a table, a feed, a watermark or snapshots. Returns the target.';

CREATE FUNCTION cdc_scd.create_stream(
    target text, source regclass, mode text DEFAULT 'start', from_version bigint DEFAULT NULL,
    from_timestamp timestamptz DEFAULT NULL, initial_rows boolean DEFAULT true)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_create_stream';
COMMENT ON FUNCTION cdc_scd.create_stream IS
    'Creates a flow that appends a table''s changes, as inserts and deletes, to a table of events. Mode is start or replay.';

-- Three forms, so that max_delete_fraction can be a number and expect a jsonb, or either be '' to reset it.
CREATE FUNCTION cdc_scd.alter_flow(
    target regclass, max_delete_fraction text DEFAULT NULL,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    max_lateness text DEFAULT NULL, lookback text DEFAULT NULL, on_bad_row text DEFAULT NULL,
    source regclass DEFAULT NULL, columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    surrogate_key text DEFAULT NULL, overwrite_history text DEFAULT NULL, expect text DEFAULT NULL,
    keep_history text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_alter_flow';
COMMENT ON FUNCTION cdc_scd.alter_flow IS
    'Changes a flow''s options, source or columns. NULL keeps an option, and an empty text resets it.';

CREATE FUNCTION cdc_scd.alter_flow(
    target regclass, max_delete_fraction double precision,
    track_history text DEFAULT NULL, track_history_except text DEFAULT NULL,
    apply_as_deletes text DEFAULT NULL, apply_as_truncates text DEFAULT NULL,
    max_lateness text DEFAULT NULL, lookback text DEFAULT NULL, on_bad_row text DEFAULT NULL,
    source regclass DEFAULT NULL, columns text DEFAULT NULL, except_columns text DEFAULT NULL,
    surrogate_key text DEFAULT NULL, overwrite_history text DEFAULT NULL, expect text DEFAULT NULL,
    keep_history text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_alter_flow';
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

CREATE FUNCTION cdc_scd.drop_flow(target regclass, drop_target boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_drop_flow';
COMMENT ON FUNCTION cdc_scd.drop_flow IS
    'Forgets a flow, with its job, audit and rejects. If flows began tracking the source, the last of them ends it. Changes that a kept target lacks stay in a table.';

CREATE TYPE cdc_scd.batch_result AS (
    batch_id bigint, events bigint, inserted bigint, updated bigint, deleted bigint, rejected bigint, more boolean);
COMMENT ON TYPE cdc_scd.batch_result IS 'What one batch did.';
COMMENT ON COLUMN cdc_scd.batch_result.batch_id IS 'Its row in cdc_scd.batches. NULL if there was nothing to do.';
COMMENT ON COLUMN cdc_scd.batch_result.events IS 'Events read, rejects included. An update is one.';
COMMENT ON COLUMN cdc_scd.batch_result.inserted IS 'Target rows inserted.';
COMMENT ON COLUMN cdc_scd.batch_result.updated IS 'Target rows updated. Closing a version is an update.';
COMMENT ON COLUMN cdc_scd.batch_result.deleted IS 'Target rows deleted.';
COMMENT ON COLUMN cdc_scd.batch_result.rejected IS 'Bad rows kept in cdc_scd.rejects.';
COMMENT ON COLUMN cdc_scd.batch_result.more IS 'Whether it stopped at batch_size.';

CREATE FUNCTION cdc_scd.apply(target regclass, batch_size bigint DEFAULT NULL, snapshot_at timestamptz DEFAULT NULL)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_apply';
COMMENT ON FUNCTION cdc_scd.apply IS 'Applies one batch of any flow or stream, in the caller''s transaction.';

CREATE FUNCTION cdc_scd.scd1_apply(
    target regclass, batch_size bigint DEFAULT NULL, snapshot_at timestamptz DEFAULT NULL)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_scd1_apply';
COMMENT ON FUNCTION cdc_scd.scd1_apply IS 'Applies one batch to a type 1 dimension, which holds the latest values.';

CREATE FUNCTION cdc_scd.scd2_apply(
    target regclass, batch_size bigint DEFAULT NULL, snapshot_at timestamptz DEFAULT NULL)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_scd2_apply';
COMMENT ON FUNCTION cdc_scd.scd2_apply IS 'Applies one batch to a type 2 dimension, which holds a row per version.';

CREATE FUNCTION cdc_scd.scd3_apply(
    target regclass, batch_size bigint DEFAULT NULL, snapshot_at timestamptz DEFAULT NULL)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_scd3_apply';
COMMENT ON FUNCTION cdc_scd.scd3_apply IS
    'Applies one batch to a type 3 dimension, which holds the latest and the previous values.';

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

CREATE PROCEDURE cdc_scd.run(target regclass DEFAULT NULL, batch_size bigint DEFAULT 100000)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_run';
COMMENT ON PROCEDURE cdc_scd.run IS
    'Applies what is pending, committing each batch, and then purges. NULL runs all your flows, upstream first. Failures are recorded, then raised.';

CREATE FUNCTION cdc_scd.schedule(target regclass, schedule text DEFAULT '* * * * *')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_schedule';
COMMENT ON FUNCTION cdc_scd.schedule IS 'Creates or changes the pg_cron job that runs a flow, and returns its id.';

CREATE FUNCTION cdc_scd.unschedule(target regclass)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_unschedule';
COMMENT ON FUNCTION cdc_scd.unschedule IS 'Removes a flow''s pg_cron job, and returns whether it had one.';

CREATE FUNCTION cdc_scd.flow_target(flow_id integer)
RETURNS regclass LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_flow_target';
COMMENT ON FUNCTION cdc_scd.flow_target IS 'The target of the flow with this id. Jobs use it, so as to survive a rename.';

CREATE FUNCTION cdc_scd.health(relation regclass DEFAULT NULL, max_lag interval DEFAULT '1 hour')
RETURNS TABLE (relation regclass, problem text, detail text, hint text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_health';
COMMENT ON FUNCTION cdc_scd.health IS
    'A row for each trouble of your flows and tracked tables, and none if all is well. Members of pg_monitor see those of every role.';

CREATE FUNCTION cdc_scd.verify(target regclass) RETURNS TABLE (problem text, key jsonb, detail text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_verify';
COMMENT ON FUNCTION cdc_scd.verify IS
    'Lists damaged history, disabled triggers, and differences from the source that the next apply would not mend.';

CREATE FUNCTION cdc_scd.repair(target regclass)
RETURNS cdc_scd.batch_result LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_repair';
COMMENT ON FUNCTION cdc_scd.repair IS
    'Restores the triggers, and makes a flow''s current rows match its source again, keeping history.';

CREATE FUNCTION cdc_scd.purge_audit(target regclass DEFAULT NULL, older_than interval DEFAULT '1 year')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_purge_audit';
COMMENT ON FUNCTION cdc_scd.purge_audit IS
    'Removes old rows of cdc_scd.batches with their rejects, and returns how many batches. NULL means all your flows.';

CREATE FUNCTION cdc_scd.lag_of(target regclass)
RETURNS interval LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_lag_of';
COMMENT ON FUNCTION cdc_scd.lag_of IS 'The lag column of cdc_scd.flows.';

CREATE FUNCTION cdc_scd.size_of(change_table regclass)
RETURNS bigint LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_size_of';
COMMENT ON FUNCTION cdc_scd.size_of IS 'The size column of cdc_scd.captures.';

CREATE FUNCTION cdc_scd.schedule_of(target regclass)
RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_scd_schedule_of';
COMMENT ON FUNCTION cdc_scd.schedule_of IS 'The schedule column of cdc_scd.flows.';

CREATE FUNCTION cdc_scd.capture_change() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_capture_change';
COMMENT ON FUNCTION cdc_scd.capture_change IS 'The trigger that track() installs. Anywhere else, it captures nothing.';

CREATE FUNCTION cdc_scd.follow_ddl() RETURNS event_trigger LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_follow_ddl';
COMMENT ON FUNCTION cdc_scd.follow_ddl IS 'The event trigger through which captures and flows follow migrations.';


CREATE FUNCTION cdc_scd.note_restore() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scd_note_restore';
COMMENT ON FUNCTION cdc_scd.note_restore IS 'The trigger on the catalog that keeps a restore from being captured.';
CREATE TRIGGER note_restore BEFORE INSERT ON cdc_scd.capture EXECUTE FUNCTION cdc_scd.note_restore();
ALTER TABLE cdc_scd.capture ENABLE ALWAYS TRIGGER note_restore;

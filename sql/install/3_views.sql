-- A view shows a role only what it owns. The barrier keeps a query's own functions from seeing the rest.

CREATE VIEW cdc_scd.captures WITH (security_barrier) AS
SELECT c.source, c.change_table, c.retention,
       CASE WHEN c.complete_from IS NOT NULL THEN greatest(c.complete_from, p.purged_through) + 1 END AS oldest_version,
       cdc_scd.size_of(c.change_table) AS size,
       c.capture_deletes, c.complete_from IS NOT NULL AS complete
FROM cdc_scd.capture c
JOIN cdc_scd.capture_purge p ON p.capture_id = c.id
JOIN pg_catalog.pg_class t ON t.oid = c.change_table
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE');

COMMENT ON VIEW cdc_scd.captures IS 'One row per tracked table.';
COMMENT ON COLUMN cdc_scd.captures.source IS 'The tracked table. NULL if it was dropped while flows still read its changes.';
COMMENT ON COLUMN cdc_scd.captures.change_table IS 'Where its changes go.';
COMMENT ON COLUMN cdc_scd.captures.retention IS 'How long purge keeps changes that every flow has applied.';
COMMENT ON COLUMN cdc_scd.captures.oldest_version IS 'Every change from this version on is in the change table.';
COMMENT ON COLUMN cdc_scd.captures.size IS 'Bytes in the change table, with its indexes. NULL while a migration has it locked.';
COMMENT ON COLUMN cdc_scd.captures.capture_deletes IS 'Whether deletes are recorded.';
COMMENT ON COLUMN cdc_scd.captures.complete IS 'False while changes may go unseen, as when a trigger is disabled.';

CREATE VIEW cdc_scd.flows WITH (security_barrier) AS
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

COMMENT ON VIEW cdc_scd.flows IS 'One row per flow or stream.';
COMMENT ON COLUMN cdc_scd.flows.target IS 'The table that the flow keeps, and is named by.';
COMMENT ON COLUMN cdc_scd.flows.source IS 'What it reads. NULL if that was dropped.';
COMMENT ON COLUMN cdc_scd.flows.scd_type IS '1, 2 or 3. NULL for a stream.';
COMMENT ON COLUMN cdc_scd.flows.source_kind IS 'table, feed, watermark or snapshot.';
COMMENT ON COLUMN cdc_scd.flows.checkpoint IS 'How far it has read: a version, order_by values, or a snapshot''s time.';
COMMENT ON COLUMN cdc_scd.flows.lag IS 'The age of the oldest pending change. NULL with none, or with no capture.';
COMMENT ON COLUMN cdc_scd.flows.last_success IS 'When a batch or the checkpoint was last stored.';
COMMENT ON COLUMN cdc_scd.flows.last_error IS 'Why run() last failed. NULL once the flow has succeeded again.';
COMMENT ON COLUMN cdc_scd.flows.schedule IS 'The schedule of its pg_cron job, if it has an active one.';
COMMENT ON COLUMN cdc_scd.flows.change_table IS 'The change table of its source, if that is a tracked table.';
COMMENT ON COLUMN cdc_scd.flows.flow_id IS 'A number that stays through renames and restores, for flow_target().';
COMMENT ON COLUMN cdc_scd.flows.last_batch_id IS 'Its last batch that succeeded.';
COMMENT ON COLUMN cdc_scd.flows.last_events IS 'Events that batch read.';
COMMENT ON COLUMN cdc_scd.flows.last_inserted IS 'Target rows it inserted.';
COMMENT ON COLUMN cdc_scd.flows.last_updated IS 'Target rows it updated.';
COMMENT ON COLUMN cdc_scd.flows.last_deleted IS 'Target rows it deleted.';
COMMENT ON COLUMN cdc_scd.flows.last_rejected IS 'Bad rows it rejected.';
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

CREATE VIEW cdc_scd.batches WITH (security_barrier) AS
SELECT b.batch_id, f.target, b.status, b.started_at, b.finished_at, b.checkpoint_from, b.checkpoint_to,
       b.events, b.inserted, b.updated, b.deleted, b.rejected, b.error
FROM cdc_scd.batch b
JOIN cdc_scd.flow f ON f.id = b.flow_id
JOIN pg_catalog.pg_class t ON t.oid = f.target
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE');

COMMENT ON VIEW cdc_scd.batches IS 'One row per batch. A target row''s _batch_id leads here.';
COMMENT ON COLUMN cdc_scd.batches.batch_id IS 'Unique in the database, and growing.';
COMMENT ON COLUMN cdc_scd.batches.target IS 'The flow.';
COMMENT ON COLUMN cdc_scd.batches.status IS 'succeeded, or failed. Only run() records failures.';
COMMENT ON COLUMN cdc_scd.batches.started_at IS 'When it began.';
COMMENT ON COLUMN cdc_scd.batches.finished_at IS 'When it had done its work, just before its commit.';
COMMENT ON COLUMN cdc_scd.batches.checkpoint_from IS 'The checkpoint before it. NULL for a first load.';
COMMENT ON COLUMN cdc_scd.batches.checkpoint_to IS 'The checkpoint after it.';
COMMENT ON COLUMN cdc_scd.batches.events IS 'Events read, rejects included. An update is one.';
COMMENT ON COLUMN cdc_scd.batches.inserted IS 'Target rows inserted.';
COMMENT ON COLUMN cdc_scd.batches.updated IS 'Target rows updated. Closing a version is an update.';
COMMENT ON COLUMN cdc_scd.batches.deleted IS 'Target rows deleted.';
COMMENT ON COLUMN cdc_scd.batches.rejected IS 'Bad rows kept in cdc_scd.rejects.';
COMMENT ON COLUMN cdc_scd.batches.error IS 'Why it failed.';

CREATE VIEW cdc_scd.rejects WITH (security_barrier) AS
SELECT f.target, r.batch_id, r.reason, r.row_data
FROM cdc_scd.reject r
JOIN cdc_scd.flow f ON f.id = r.flow_id
JOIN pg_catalog.pg_class t ON t.oid = f.target
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE');

COMMENT ON VIEW cdc_scd.rejects IS 'One row per bad row that a flow could not apply.';
COMMENT ON COLUMN cdc_scd.rejects.target IS 'The flow.';
COMMENT ON COLUMN cdc_scd.rejects.batch_id IS 'The batch that read the row.';
COMMENT ON COLUMN cdc_scd.rejects.reason IS 'What is wrong with it.';
COMMENT ON COLUMN cdc_scd.rejects.row_data IS 'The row, as the flow read it.';

CREATE VIEW cdc_scd.schema_changes WITH (security_barrier) AS
SELECT w.source, s.changed_at, s.description
FROM cdc_scd.schema_change s
JOIN (SELECT id, source, change_table AS owned FROM cdc_scd.capture
      UNION ALL
      SELECT id, source, target FROM cdc_scd.flow) w ON w.id = s.seen_by
JOIN pg_catalog.pg_class t ON t.oid = w.owned
WHERE pg_catalog.pg_has_role(t.relowner, 'USAGE')
ORDER BY s.step;

COMMENT ON VIEW cdc_scd.schema_changes IS 'One row per migration step seen on a source, oldest first.';
COMMENT ON COLUMN cdc_scd.schema_changes.source IS 'The table or view. NULL if it was dropped.';
COMMENT ON COLUMN cdc_scd.schema_changes.changed_at IS 'When the step ran, or when a watermark or snapshot flow noticed it.';
COMMENT ON COLUMN cdc_scd.schema_changes.description IS 'What changed.';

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

GRANT SELECT ON cdc_scd.captures, cdc_scd.flows, cdc_scd.flow_log, cdc_scd.batches, cdc_scd.rejects,
    cdc_scd.schema_changes, cdc_scd.erasures TO PUBLIC;

CREATE FUNCTION cdc_scd.lineage() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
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
COMMENT ON FUNCTION cdc_scd.lineage IS
    'Your sources, change tables and targets as a Mermaid graph, with the counts of each flow''s last batch.';


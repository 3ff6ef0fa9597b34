\echo Use "CREATE EXTENSION cdc_scd" to load this file. \quit

-- The catalog. Only the library reads and writes it, through the structs in src/catalog/records.h.
-- It holds regclass values and names, never OIDs or column numbers, because a restore changes those. It has no
-- foreign keys, because a parallel restore loads tables in any order.

-- A schema's owner can replace what is in it, and the library trusts what it finds here.
DO $$
BEGIN
    IF NOT (SELECT rolsuper FROM pg_catalog.pg_roles r JOIN pg_catalog.pg_namespace n ON n.nspowner = r.oid
            WHERE nspname = 'cdc_scd') THEN
        RAISE insufficient_privilege USING MESSAGE = 'schema cdc_scd exists, and its owner is no superuser',
                                           HINT = 'Drop the schema. CREATE EXTENSION makes its own.';
    END IF;
END $$;

GRANT USAGE ON SCHEMA cdc_scd TO PUBLIC;

CREATE SEQUENCE cdc_scd.version_counter;
CREATE SEQUENCE cdc_scd.batch_counter MINVALUE 0 START 0;
CREATE SEQUENCE cdc_scd.object_counter AS integer MINVALUE 0 START 0;
SELECT pg_catalog.setval('cdc_scd.version_counter', 1), pg_catalog.setval('cdc_scd.batch_counter', 0),
       pg_catalog.setval('cdc_scd.object_counter', 0);
-- pg_dump reads them even for --schema-only.
GRANT SELECT ON SEQUENCE cdc_scd.version_counter, cdc_scd.batch_counter, cdc_scd.object_counter TO PUBLIC;

CREATE TABLE cdc_scd.capture (
    id integer PRIMARY KEY,
    source regclass,                 -- NULL once it is dropped
    change_table regclass NOT NULL,
    all_columns boolean NOT NULL,    -- columns added later are captured too
    capture_deletes boolean NOT NULL,
    retention interval NOT NULL,
    implicit boolean NOT NULL,       -- caused by flows, and goes with the last of them
    created_version bigint NOT NULL,
    complete_from bigint,            -- no change after this version went unseen; NULL while triggers are off
    complete_since timestamptz,      -- the time of that version
    exact_from bigint NOT NULL,      -- no column got new values from a migration after this version
    gap_version bigint,              -- flows stop until they are repaired past this
    gap_reason text,
    key_dropped_version bigint NOT NULL DEFAULT 0,  -- when the source last ceased to be unique on a flow's keys
    context boolean NOT NULL DEFAULT false,  -- each change says who made it
    context_column text              -- where, in the change table
);
CREATE INDEX capture_by_source ON cdc_scd.capture (source);
CREATE INDEX capture_by_change_table ON cdc_scd.capture (change_table);

CREATE TABLE cdc_scd.capture_column (
    capture_id integer,
    number integer,
    state text NOT NULL,             -- live, excluded, dropped or retired
    source_name text NOT NULL,
    stored_name text,                -- in the change table
    predecessor integer,             -- the retired column whose name it took
    initial_value text,              -- what rows older than the column show
    lost_after bigint,               -- changes up to this version have its values, and later ones NULL
    filled_from text,                -- the source's column that still supplies them, while that is a target catching up
    former_names text[],             -- in the source, oldest first
    successor integer,               -- the column that has its roles, once it was dropped
    succeeded_at bigint,             -- since this version
    named_at bigint,                 -- when it got a name that another column had before
    PRIMARY KEY (capture_id, number)
);

-- The tables that hold a source's rows: itself, or its leaf partitions.
CREATE TABLE cdc_scd.capture_leaf (
    leaf regclass,
    capture_id integer,
    PRIMARY KEY (leaf, capture_id)
);
CREATE INDEX capture_leaf_by_capture ON cdc_scd.capture_leaf (capture_id);

-- Those of a source's tables whose triggers were off when last looked at.
CREATE TABLE cdc_scd.capture_lapse (
    relation regclass,
    capture_id integer,
    PRIMARY KEY (relation, capture_id)
);
CREATE INDEX capture_lapse_by_capture ON cdc_scd.capture_lapse (capture_id);

-- The flows that read a capture when its triggers were last off. Only DDL on the source writes it, so that it need not
-- wait for a flow, and a dropped flow's row stays until then.
CREATE TABLE cdc_scd.capture_miss (
    capture_id integer,
    flow_id integer,
    version bigint NOT NULL,         -- health reports the flow until its mended_version has reached this
    PRIMARY KEY (capture_id, flow_id)
);

CREATE TABLE cdc_scd.capture_purge (
    capture_id integer PRIMARY KEY,
    purged_through bigint NOT NULL,
    purged_until timestamptz         -- the commit time of that version
);

CREATE TABLE cdc_scd.flow (
    id integer PRIMARY KEY,
    target regclass NOT NULL,
    source regclass,                 -- a view, or what it polls; other flows have theirs through their capture
    capture_id integer,
    source_kind text NOT NULL,
    scd_type integer,                -- NULL for a stream
    ledger regclass,
    seen regclass,
    staging regclass,
    as_of_function text,
    all_columns boolean NOT NULL,
    track_new_columns boolean NOT NULL,
    delete_condition text,           -- $n stands for flow_column n
    truncate_condition text,
    deletes text NOT NULL,
    ignore_null_updates boolean NOT NULL,
    on_bad_row text NOT NULL,
    max_lateness text,
    lookback text,
    max_delete_fraction double precision,
    surrogate_key text,
    valid_from_column text,
    valid_to_column text,
    is_current_column text,
    is_deleted_column text,
    batch_id_column text,
    flag_true text,
    flag_false text,
    open_end text,
    initial_valid_from text,
    time_zone text NOT NULL,
    reads_view boolean NOT NULL DEFAULT false,  -- through the captures in flow_capture
    source_owner text,               -- of source, for when that is dropped
    replays boolean NOT NULL DEFAULT false,  -- this and the next three are how a stream was started
    from_version bigint,
    from_timestamp timestamptz,
    initial_rows boolean NOT NULL DEFAULT true,
    first_valid_from text,
    has_unknown_member boolean NOT NULL DEFAULT false,  -- its values are in flow_column
    unknown_from text,               -- its valid_from, if that was given
    update_list integer,             -- the flow_column that columns_to_update names
    expectation_names text[],
    expectations text[],             -- a condition for each name
    context boolean NOT NULL DEFAULT false,
    changed_by_column text,
    closed_by_column text,
    keep_history text,
    erased regclass                  -- the table of its erased keys, once it has any
);
CREATE INDEX flow_by_target ON cdc_scd.flow (target);
CREATE INDEX flow_by_source ON cdc_scd.flow (source);
CREATE INDEX flow_by_capture ON cdc_scd.flow (capture_id);
CREATE INDEX flow_by_ledger ON cdc_scd.flow (ledger);
CREATE INDEX flow_by_seen ON cdc_scd.flow (seen);
CREATE INDEX flow_by_staging ON cdc_scd.flow (staging);
CREATE INDEX flow_by_erased ON cdc_scd.flow (erased);

-- The source's columns as the flow last saw them. The difference from the source is what it has yet to follow.
CREATE TABLE cdc_scd.flow_column (
    flow_id integer,
    number integer,                  -- the same as in capture_column, if the flow has a capture_id; negative for old
                                     -- values of which the source knows nothing
    state text NOT NULL,             -- live, dropped or retired
    source_name text NOT NULL,
    followed_name text NOT NULL,     -- source_name, when the flow's tables last followed it
    type regtype,
    typmod integer NOT NULL,
    collation_name text,
    target_name text,
    previous_name text,
    staging_name text,
    key_position integer,
    sequence_position integer,
    order_position integer,
    tracked boolean NOT NULL,
    former_names text[],             -- in a polled source, oldest first
    successor integer,               -- the column to which it has passed its roles
    has_no_role boolean NOT NULL DEFAULT false,  -- it is not held, but was not left out either
    takes_over_at bigint,            -- when the flow reaches this version, current rows get the column's values
    earlier_role text NOT NULL DEFAULT 'tracked',  -- until then: unheld, new, untracked or tracked
    is_misordered boolean NOT NULL DEFAULT false,  -- a sequence that became text, and lost its order, when its type went
    ignores_nulls boolean NOT NULL DEFAULT false,  -- by ignore_nulls_on
    overwrites boolean NOT NULL DEFAULT false,     -- by overwrite_history
    unknown_value text,              -- in the unknown member
    PRIMARY KEY (flow_id, number)
);

CREATE TABLE cdc_scd.flow_progress (
    flow_id integer PRIMARY KEY,
    loaded boolean NOT NULL,
    version bigint,
    watermark text[],
    clock timestamptz,               -- the latest commit or snapshot time used
    checkpoint text,                 -- one of the above, for display
    newest text,                     -- the greatest first sequence value seen
    pruned_before text,
    has_truncates boolean NOT NULL,
    last_surrogate bigint NOT NULL,
    repaired_version bigint NOT NULL,
    last_success timestamptz,
    last_error text,
    key_checked_version bigint,      -- the capture's key_dropped_version that it has dealt with; NULL if not known
    last_hint text,                  -- of last_error
    definition text,                 -- a digest of the view that the target last caught up with
    known_columns integer,           -- how many columns the flow had then
    paused boolean NOT NULL DEFAULT false,
    owed text NOT NULL DEFAULT 'nothing',  -- by the next batch: nothing, comparison, rereading or matching
    replay_after bigint NOT NULL DEFAULT 0,  -- a feed's changes up to this version are never read again
    is_dated boolean NOT NULL DEFAULT false,  -- the last snapshot was given its time
    history_from text,               -- versions that ended before this are gone
    mended_version bigint NOT NULL DEFAULT 0  -- the version in capture_miss that a repair has followed
);

CREATE TABLE cdc_scd.batch (
    batch_id bigint PRIMARY KEY,
    flow_id integer NOT NULL,
    status text NOT NULL,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL,
    checkpoint_from text,
    checkpoint_to text,
    events bigint NOT NULL,
    inserted bigint NOT NULL,
    updated bigint NOT NULL,
    deleted bigint NOT NULL,
    rejected bigint NOT NULL,
    error text
);
CREATE INDEX batch_by_flow ON cdc_scd.batch (flow_id, status, finished_at);

CREATE TABLE cdc_scd.reject (
    flow_id integer,
    batch_id bigint,
    ordinal bigint,
    reason text NOT NULL,
    row_data jsonb NOT NULL,
    column_numbers integer[],        -- for a retry, as JSON loses some values. NULL if only the names in row_data tell
    column_texts text[],             -- the columns, and empty if a view could not compute the row
    last_of uuid,                    -- a digest of its key and sequence, until another row arrives with the same
    read_at bigint,                  -- if a view could not compute it, the last version then: it dates the column names
    PRIMARY KEY (flow_id, batch_id, ordinal)
);
CREATE INDEX reject_by_last_of ON cdc_scd.reject (flow_id, last_of) WHERE last_of IS NOT NULL;

CREATE TABLE cdc_scd.schema_change (
    seen_by integer,                 -- a capture or a flow: they draw their ids from one counter
    step integer,
    changed_at timestamptz NOT NULL,
    description text NOT NULL,
    PRIMARY KEY (seen_by, step)
);

-- For a flow that was dropped while its target lacked the changes in this range. They keep the change table from going.
CREATE TABLE cdc_scd.capture_unapplied (
    capture_id integer,
    after_version bigint NOT NULL,
    through_version bigint,
    PRIMARY KEY (capture_id, through_version)
);

-- The names that a source has had, oldest first.
CREATE TABLE cdc_scd.source_name (
    seen_by integer,                 -- a capture or a flow
    step integer,
    schema_name text NOT NULL,
    relation_name text NOT NULL,
    PRIMARY KEY (seen_by, step)
);

-- The captures of the tables in a flow's view.
CREATE TABLE cdc_scd.flow_capture (
    flow_id integer,
    capture_id integer,
    joined_version bigint NOT NULL,  -- when the flow began to read it
    mended_version bigint NOT NULL DEFAULT 0,  -- as in flow_progress, for this capture
    PRIMARY KEY (flow_id, capture_id)
);
CREATE INDEX flow_capture_by_capture ON cdc_scd.flow_capture (capture_id);

-- The changes of type that a flow has yet to follow.
CREATE TABLE cdc_scd.flow_retyping (
    flow_id integer,
    version bigint,                  -- when it was made
    number integer,                  -- in flow_column; 0 for a column of a table in its view
    type regtype,                    -- NULL if it is user-defined
    typmod integer NOT NULL,
    settings text[],                 -- of the migrating session, in the order of src/pg/cast.cpp
    recomputed boolean NOT NULL,     -- by USING, or rounded
    PRIMARY KEY (flow_id, version)
);

-- The calls that changed a flow or its history.
CREATE TABLE cdc_scd.flow_call (
    flow_id integer,
    step integer,
    called_at timestamptz NOT NULL,
    called_by text NOT NULL,
    action text NOT NULL,
    detail text,
    PRIMARY KEY (flow_id, step)
);

-- The calls of erase. They name their relation, as they outlast it.
CREATE TABLE cdc_scd.erasure (
    id integer PRIMARY KEY,
    erased_at timestamptz NOT NULL,
    erased_by text NOT NULL,
    schema_name text NOT NULL,
    relation_name text NOT NULL,
    replaced boolean NOT NULL,
    rows bigint NOT NULL
);

DO $$
DECLARE
    member oid;
BEGIN
    FOR member IN SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_class c ON c.oid = objid
                  WHERE classid = 'pg_catalog.pg_class'::regclass AND deptype = 'e'
                    AND relnamespace = 'cdc_scd'::regnamespace AND relkind IN ('r', 'S') ORDER BY relname
    LOOP
        PERFORM pg_catalog.pg_extension_config_dump(member, '');
    END LOOP;
END $$;


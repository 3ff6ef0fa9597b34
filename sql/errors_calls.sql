-- A wrong call gets a coded error with a hint, and changes nothing.
CREATE SCHEMA errors_calls;
SET search_path = errors_calls;
CREATE FUNCTION try(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE 'SELECT cdc_scd.' || call;
    RETURN 'NO ERROR';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN regexp_replace(format(E'%s %s\n      %s', SQLSTATE, SQLERRM, coalesce(nullif(hint, ''), 'NO HINT')),
                          'pg_temp_\d+', 'pg_temp');
END $$;
CREATE TABLE t (id int PRIMARY KEY, v text, seq int, j json);
CREATE TABLE keyless (id int, nullable int UNIQUE, valid_from int);
CREATE TABLE occupied AS SELECT 1 AS id;
CREATE TABLE misshapen (id int);
CREATE VIEW a_view AS TABLE t;
CREATE TEMP TABLE fleeting (id int PRIMARY KEY);
CREATE UNLOGGED TABLE unlogged (id int);
CREATE TABLE parent (id int);
CREATE TABLE heir () INHERITS (parent);
CREATE TABLE used (id int PRIMARY KEY, v text);
SELECT cdc_scd.create_flow('used_now', 'used'), cdc_scd.create_flow('used_history', 'used', scd_type => 2);
INSERT INTO used VALUES (1, 'pending');
\pset format unaligned
\pset tuples_only on

-- track, untrack, current_version
SELECT try($$track(NULL)$$);
SELECT try($$track('a_view')$$);
SELECT try($$track('fleeting')$$);
SELECT try($$track('unlogged')$$);
SELECT try($$track('parent')$$);
SELECT try($$track('used_changes')$$);
SELECT try($$track('t', columns => 'id, nope')$$);
SELECT try($$track('t', columns => 'id,,v')$$);
SELECT try($$track('t', columns => 'id, id')$$);
SELECT try($$track('t', columns => '')$$);
SELECT try($$track('t', columns => 'id', except_columns => 'v')$$);
SELECT try($$track('t', except_columns => 'id, v, seq, j')$$);
SELECT try($$track('t', change_table => 'occupied')$$);
SELECT try($$track('t', change_table => 'nowhere.log')$$);
SELECT try($$track('t', change_table => 'two words')$$);
SELECT try($$track('t', change_table => 'pg_temp.log')$$);
SELECT try($$track('t', retention => '-1 day')$$);
SELECT try($$track('t', capture_deletes => NULL)$$);
SELECT try($$track('used', change_table => 'another')$$);
SELECT try($$track('used', except_columns => 'v')$$);
SELECT try($$track('used', capture_deletes => false)$$);
SELECT try($$untrack('t')$$);
SELECT try($$untrack('used')$$);
SELECT try($$current_version('t')$$);
SELECT try($$current_version(NULL)$$);

-- create_flow
SELECT try($$create_flow(NULL, 't')$$);
SELECT try($$create_flow('d', NULL)$$);
SELECT try($$create_flow('', 't')$$);
SELECT try($$create_flow('nowhere.d', 't')$$);
SELECT try($$create_flow('t', 't')$$);
SELECT try($$create_flow('a_view', 't')$$);
SELECT try($$create_flow('occupied', 't')$$);
SELECT try($$create_flow('misshapen', 't')$$);
SELECT try($$create_flow('used_now', 't')$$);
SELECT try($$create_flow('d', 'a_view')$$);
SELECT try($$create_stream('d', 'a_view')$$);
SELECT try($$create_flow('d', 't', scd_type => 4)$$);
SELECT try($$create_flow('d', 't', source_kind => 'log')$$);
SELECT try($$create_flow('d', 'keyless')$$);
SELECT try($$create_flow('d', 'keyless', keys => 'id')$$);
SELECT try($$create_flow('d', 'keyless', keys => 'nullable')$$);
SELECT try($$create_flow('d', 't', keys => 'nope')$$);
SELECT try($$create_flow('d', 't', columns => 'nope')$$);
SELECT try($$create_flow('d', 't', except_columns => '"V"')$$);
SELECT try($$create_flow('d', 't', sequence_by => 'seq')$$);
SELECT try($$create_flow('d', 't', source_kind => 'feed')$$);
SELECT try($$create_flow('d', 't', source_kind => 'feed', sequence_by => 'j')$$);
SELECT try($$create_flow('d', 't', source_kind => 'feed', sequence_by => 'seq', keys => 'j')$$);
SELECT try($$create_flow('d', 'keyless', 'id', 2, 'feed', sequence_by => 'nullable')$$);
SELECT try($$create_flow('d', 't', apply_as_deletes => 'nope')$$);
SELECT try($$create_flow('d', 't', apply_as_deletes => 'seq')$$);
SELECT try($$create_flow('d', 't', apply_as_deletes => 'v =')$$);

-- apply and drop_flow
SELECT try($$apply(NULL)$$);
SELECT try($$apply('t')$$);
SELECT try($$apply('used')$$);
SELECT try($$scd1_apply('used_history')$$);
SELECT try($$scd2_apply('used_now')$$);
SELECT try($$apply('used_now', batch_size => 0)$$);
SELECT try($$apply('used_now', snapshot_at => now())$$);
SELECT try($$drop_flow('t')$$);
BEGIN READ ONLY;
SELECT try($$apply('used_now')$$);
SELECT try($$create_flow('d', 'used')$$);
SELECT try($$track('t')$$);
SELECT try($$untrack('used')$$);
SELECT try($$drop_flow('used_now')$$);
COMMIT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT try($$apply('used_now')$$);
SELECT try($$create_flow('d', 't')$$);
COMMIT;

-- Nothing was made, and nothing was consumed.
SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
WHERE relnamespace = 'errors_calls'::regnamespace AND relkind = 'r';
SELECT DISTINCT tgrelid::regclass FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
WHERE relnamespace = 'errors_calls'::regnamespace;
SELECT events FROM cdc_scd.apply('used_now');

SET client_min_messages = warning;
DROP SCHEMA errors_calls CASCADE;

-- set_context, and context in track and create_flow.
CREATE SCHEMA context;
SET search_path = context, cdc_scd;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

CREATE ROLE regress_clerk;
CREATE ROLE regress_engineer;
GRANT USAGE, CREATE ON SCHEMA context TO regress_clerk, regress_engineer;
CREATE TABLE c (id int PRIMARY KEY, city text, visits int, at int NOT NULL DEFAULT 0);
GRANT ALL ON c TO regress_clerk, regress_engineer;
INSERT INTO c VALUES (1, 'Oslo', 0), (2, 'Rome', 0);
SELECT track('c', context => true);
SET application_name = shop;
\set last 'SELECT _change_type, _context - ''session_user'' - ''role'', nullif(_context->>''role'', session_user), _context->>''session_user'' = session_user FROM c_changes WHERE _commit_version = (SELECT max(_commit_version) FROM c_changes) AND _change_type <> ''update_preimage'' ORDER BY _ordinal'

-- The server's keys win. Each change has the context of its moment, and a savepoint takes one back.
CREATE FUNCTION move(id int) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = context
AS $$ UPDATE c SET visits = visits + 1 WHERE c.id = move.id $$;
BEGIN;
SELECT set_context('{"user": "u1", "role": "forged", "session_user": "forged", "application_name": "forged", "tags": [1, {"a": null}]}');
UPDATE c SET visits = 1 WHERE id = 1;
SAVEPOINT s;
SELECT set_context('{"user": "undone"}');
UPDATE c SET visits = 2 WHERE id = 1;
ROLLBACK TO s;
SET LOCAL ROLE regress_clerk;
SELECT move(1);
SET LOCAL cdc_scd.context = '{"user": "u2"}';
DELETE FROM c WHERE id = 2;
SELECT set_context(NULL);
INSERT INTO c VALUES (2, 'Rome', 0);
COMMIT;
:last;
-- Nothing lasts into the next transaction, but it outlasts a function with settings of its own.
SELECT set_context('{"user": "gone"}');
UPDATE c SET visits = 3 WHERE id = 1;
:last;
CREATE FUNCTION log_in(name text) RETURNS void LANGUAGE sql SET work_mem = '1MB' AS $$ SELECT set_context(jsonb_build_object('user', name)) $$;
BEGIN;
SELECT log_in('u3');
TRUNCATE c;
COMMIT;
:last;
INSERT INTO c VALUES (1, 'Oslo', 0), (2, 'Rome', 0);

-- No setting refuses a write.
CREATE FUNCTION said(setting text) RETURNS void LANGUAGE sql AS $$
    SELECT set_config('cdc_scd.context', setting, true); UPDATE c SET visits = visits + 1 WHERE id = 1 $$;
SELECT current_version('c') AS before \gset
SELECT count(said(setting))
FROM (VALUES ('not json'), ('[1]'), ('"text"'), ('{"a": "\u0000"}'), ('{"a": 1e999999999}'), (' '), (''), (' {} '), (repeat('[', 8000)),
             (format('{"a": "%s"}', repeat('x', 8183))), (format('{"a": "%s"}', repeat('x', 8184))), ('x' || repeat('é', 9000))) s (setting);
SELECT left(_context->>'note', 20), octet_length(_context->>'note'), length(_context->>'a') FROM c_changes
WHERE _commit_version > :before AND _change_type = 'update_postimage' ORDER BY _ordinal;

-- Each type, applied after every transaction and only once: the same rows.
SELECT count(create_flow(concat('t', type, '_', deletes, '_', pace), 'c', scd_type => type, deletes => deletes, columns => 'city, visits',
                         track_history => CASE WHEN type > 1 THEN 'city' END, context => true))
FROM (VALUES (1, 'apply'), (1, 'mark'), (2, 'apply'), (2, 'mark'), (2, 'ignore'), (3, 'mark')) f (type, deletes),
     (VALUES ('each'), ('once')) p (pace);
CREATE PROCEDURE step(name text, statement text) LANGUAGE plpgsql AS $$ BEGIN
    PERFORM set_context(jsonb_build_object('user', name));
    EXECUTE statement;
    COMMIT;
    PERFORM apply(target) FROM flows WHERE target::text ~ '^t._.*_each$';
END $$;
CALL step('moves', $$UPDATE c SET city = 'Bern' WHERE id = 1$$);
CALL step('visits', $$UPDATE c SET visits = 50 WHERE id = 1$$);
CALL step('unheld', $$UPDATE c SET at = 1 WHERE id = 1$$);
CALL step('deletes', $$DELETE FROM c WHERE id = 2$$);
CALL step('returns', $$INSERT INTO c VALUES (2, 'Rome', 0), (3, 'Lima', 0), (4, 'Graz', 0)$$);
CALL step('rekeys', $$UPDATE c SET id = 5 WHERE id = 3$$);
CALL step('first', $$UPDATE c SET city = 'Linz' WHERE id = 4; SET LOCAL cdc_scd.context = '{"user": "idle"}'; UPDATE c SET at = 2 WHERE id = 4$$);
CALL step('early', $$UPDATE c SET city = 'Pisa' WHERE id = 5; SET LOCAL cdc_scd.context = '{"user": "last"}'; DELETE FROM c WHERE id = 5$$);
SELECT count(apply(target)) FROM flows WHERE target::text ~ '^t._.*_once$';
CREATE FUNCTION authors(target regclass, OUT story text) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format($q$SELECT string_agg(format('%%s:%%s(%%s/%%s)', id, city, _changed_by->>'user', to_jsonb(t)#>>'{_closed_by,user}'), ' '
                                        ORDER BY id, (to_jsonb(t)->>'valid_from')::timestamptz) FROM %s t$q$, target) INTO story;
END $$;
SELECT left(target::text, -5), count(*), authors(target) FROM flows WHERE target::text ~ '^t._' GROUP BY 1, 3 ORDER BY 1;

-- No captured change is the cause of a first load, a repair or a reopened version.
SELECT count(*) FILTER (WHERE _changed_by IS NULL), count(*) FILTER (WHERE is_current AND _closed_by IS NOT NULL) FROM t2_apply_once;
UPDATE t2_apply_once SET city = 'wrong' WHERE id = 4 AND is_current;
UPDATE t1_apply_once SET city = 'wrong' WHERE id = 4;
SELECT count(repair(target)) FROM flows WHERE target::text ~ '_apply_once$';
SELECT authors('t2_apply_once'), authors('t1_apply_once');
SELECT reset_flow('t2_apply_each', (SELECT max(valid_from)::text FROM t2_apply_each WHERE id = 4));
SELECT authors('t2_apply_each');
SELECT count(*) FROM t2_apply_each WHERE is_current AND _closed_by IS NOT NULL;

-- With a sequence of its own, changes that share an instant.
CREATE TABLE s (id int PRIMARY KEY, city text, at int NOT NULL);
SELECT create_flow('by_at', 's', scd_type => 2, sequence_by => 'at', deletes => 'ignore', columns => 'city', context => true,
                   meta_columns => '{"_changed_by": "author"}');
CALL step('a', $$INSERT INTO s VALUES (1, 'Oslo', 1)$$);
CALL step('b', $$UPDATE s SET city = 'Rome', at = 2$$);
SELECT events FROM apply('by_at');
CALL step('c', $$UPDATE s SET city = 'Lima'$$);
SELECT events FROM apply('by_at');
SELECT city, valid_from, author->>'user', _closed_by->>'user' FROM by_at ORDER BY 2;
SELECT flow_definition('by_at');
CALL step('d', $$UPDATE s SET city = 'Oslo'$$);
SELECT events FROM apply('by_at');
SELECT city, valid_from, author->>'user', _closed_by->>'user' FROM by_at ORDER BY 2;

-- A soft delete is the cause, whatever its transaction does before or after it.
CREATE TABLE soft (id int PRIMARY KEY, city text, gone boolean);
INSERT INTO soft VALUES (1, 'Oslo'), (2, 'Rome');
SELECT create_flow('soft_dim', 'soft', scd_type => 2, columns => 'city', apply_as_deletes => 'gone', context => true);
CALL step('edits', $$UPDATE soft SET city = 'Bern' WHERE id = 1; SET LOCAL cdc_scd.context = '{"user": "deletes"}'; UPDATE soft SET gone = true;
                     SET LOCAL cdc_scd.context = '{"user": "edits"}'; UPDATE soft SET city = 'Bern' WHERE id = 2$$);
SELECT events FROM apply('soft_dim');
SELECT authors('soft_dim');

-- Turning it on and off. Pending changes from before have none, and a source's own column keeps its name.
CREATE TABLE o (id int PRIMARY KEY, _context text);
GRANT SELECT ON o TO regress_engineer;
SELECT track('o');
GRANT SELECT ON o_changes TO regress_engineer;
SET ROLE regress_engineer;
\set VERBOSITY terse
SELECT create_flow('o_dim', 'o', context => true);
\set VERBOSITY default
RESET ROLE;
BEGIN;
INSERT INTO o VALUES (1, 'before');
SELECT track('o', context => true);
INSERT INTO o VALUES (2, 'after');
COMMIT;
SET ROLE regress_engineer;
SELECT create_flow('o_dim', 'o', context => true);
RESET ROLE;
SELECT track('o');
ALTER TABLE o_changes DROP COLUMN _context__1;
SELECT drop_flow('o_dim', true), track('o');
INSERT INTO o VALUES (3, 'off');
SELECT track('o', context => true);
ALTER TABLE o ADD later int DEFAULT 1;
INSERT INTO o VALUES (4, 'on again');
SELECT _context, _context__1->>'application_name', later FROM o_changes ORDER BY id;
SELECT count(*) FROM table_at(NULL::o, current_version('o'));

-- An existing history gets the columns when it is adopted.
SELECT create_flow('old', 'o', scd_type => 2);
SELECT create_flow('old', 'o', scd_type => 2, context => true, or_alter => true);
SELECT drop_flow('old'), create_flow('old', 'o', scd_type => 2, context => true, adopt => true);
CALL step('d', $$UPDATE o SET later = 2 WHERE id = 1$$);
SELECT events FROM apply('old');
SELECT later, _changed_by->>'user', _closed_by->>'user' FROM old WHERE id = 1 ORDER BY valid_from;
-- An author's name may be removed by hand.
BEGIN;
UPDATE old SET _changed_by = _changed_by - 'user', _closed_by = _closed_by - 'user';
UPDATE o_changes SET _context__1 = _context__1 - 'user';
SELECT count(*) FROM verify('old');
SELECT count(*) FROM old WHERE _changed_by ? 'user' OR _closed_by ? 'user';
ROLLBACK;

-- A new source is tracked with context too. No other kind has one.
CREATE TABLE o2 (LIKE o INCLUDING ALL);
CREATE VIEW v AS TABLE o;
SELECT alter_flow('old', source => 'v');
SELECT alter_flow('old', source => 'o2');
CALL step('e', $$INSERT INTO o2 VALUES (9)$$);
SELECT events FROM apply('old');
SELECT _changed_by->>'user' FROM old WHERE id = 9;
SELECT create_flow('x', 'v', 'id', context => true);
SELECT create_flow('x', 's', 'id', source_kind => 'feed', sequence_by => 'at', context => true);
SELECT create_flow('x', 's', meta_columns => '{"_changed_by": "author"}');
SELECT create_flow('x', 's', meta_columns => '{"_closed_by": "author"}', context => true);

SET client_min_messages = error;
DROP SCHEMA context CASCADE;
DROP ROLE regress_clerk, regress_engineer;

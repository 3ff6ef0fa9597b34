-- What is added to a change table or to the catalog either works or is refused.
CREATE SCHEMA additions;
SET search_path = additions;
\set VERBOSITY terse
CREATE TABLE t (id int PRIMARY KEY, v text);
CREATE TABLE other (id int PRIMARY KEY);
SELECT cdc_scd.track('t', retention => '0'), cdc_scd.track('other');
CREATE TABLE log (what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO additions.log VALUES (TG_OP || ' ' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

-- Constraints, defaults and columns
ALTER TABLE t_changes ALTER v SET NOT NULL;
ALTER TABLE t_changes ADD CHECK (v <> '') NOT VALID;
ALTER TABLE t_changes ADD FOREIGN KEY (id) REFERENCES t;
ALTER TABLE t_changes ADD UNIQUE (id);
CREATE UNIQUE INDEX CONCURRENTLY ON t_changes (id);
ALTER TABLE t_changes ALTER v SET DEFAULT 'x';
ALTER TABLE t_changes ADD done boolean NOT NULL DEFAULT false;
ALTER TABLE t_changes ALTER v TYPE text USING upper(v);
ALTER TABLE t_changes SET UNLOGGED;

-- Parents and children
CREATE TABLE parent (v text);
CREATE TABLE partitioned (LIKE t_changes) PARTITION BY LIST (id);
CREATE TABLE child (LIKE t_changes);
ALTER TABLE t_changes INHERIT parent;
ALTER TABLE partitioned ATTACH PARTITION t_changes DEFAULT;
ALTER TABLE child INHERIT t_changes;
CREATE TABLE born () INHERITS (t_changes);

-- Rules, and triggers other than AFTER for each row
CREATE RULE swallow AS ON INSERT TO t_changes DO INSTEAD NOTHING;
CREATE TRIGGER a BEFORE INSERT ON t_changes FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER a AFTER INSERT ON t_changes EXECUTE FUNCTION note();
CREATE TRIGGER a AFTER INSERT ON t_changes REFERENCING NEW TABLE n FOR EACH ROW EXECUTE FUNCTION note();
CREATE CONSTRAINT TRIGGER a AFTER INSERT ON t_changes FOR EACH ROW EXECUTE FUNCTION note();

-- An AFTER trigger sees captures and purges, even of a transaction that has turned read-only.
CREATE TRIGGER a AFTER INSERT OR DELETE ON t_changes FOR EACH ROW EXECUTE FUNCTION note();
BEGIN;
INSERT INTO t VALUES (1, 'a');
SET TRANSACTION READ ONLY;
COMMIT;
SELECT cdc_scd.purge('t');
DELETE FROM log RETURNING *;

-- What it writes to a tracked table is captured too, and does not split the transaction that fired it.
SELECT cdc_scd.track('log');
BEGIN;
INSERT INTO t VALUES (2, 'b'), (20, 'b');
INSERT INTO other VALUES (2);
COMMIT;
SELECT o._commit_version = t._commit_version AS together, l.what, l._commit_version > t._commit_version AS later
FROM t_changes t, other_changes o, log_changes l WHERE t.id = 2;
SELECT count(DISTINCT _commit_version) FROM log_changes;

-- A cursor that it leaves open is closed, and a trigger that feeds itself is stopped.
CREATE FUNCTION misbehave() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    rows_left refcursor;
BEGIN
    OPEN rows_left FOR SELECT id FROM additions.other;
    MOVE rows_left;
    INSERT INTO additions.other SELECT NEW.id + 1 WHERE NEW.id >= 100;
    RETURN NULL;
END $$;
CREATE TRIGGER b AFTER INSERT ON other_changes FOR EACH ROW EXECUTE FUNCTION misbehave();
INSERT INTO other VALUES (3);
DELETE FROM other WHERE id = 3;
INSERT INTO other VALUES (100);
DROP TRIGGER b ON other_changes;

-- The deferred checks that it causes are made.
CREATE TABLE allowed (what text PRIMARY KEY);
ALTER TABLE log ADD FOREIGN KEY (what) REFERENCES allowed DEFERRABLE INITIALLY DEFERRED NOT VALID;
INSERT INTO t VALUES (3, 'c');
ALTER TABLE log DROP CONSTRAINT log_what_fkey;
DROP TRIGGER a ON t_changes;

-- The catalog keeps expression and partial indexes, and fires the same triggers.
CREATE INDEX took ON cdc_scd.batch ((finished_at - started_at)) WHERE events = 1;
CREATE TRIGGER a AFTER INSERT OR UPDATE OR DELETE ON cdc_scd.flow_progress FOR EACH ROW EXECUTE FUNCTION note();
TRUNCATE log;
SELECT cdc_scd.create_flow('copy', 'other');
SET enable_seqscan = off;
SELECT count(*) FROM cdc_scd.batch
WHERE finished_at - started_at >= '0' AND events = 1 AND batch_id = (SELECT _batch_id FROM copy);
RESET enable_seqscan;
SELECT cdc_scd.drop_flow('copy');
TABLE log;
DROP INDEX cdc_scd.took;
DROP TRIGGER a ON cdc_scd.flow_progress;
ALTER TABLE cdc_scd.batch ADD note text;
ALTER TABLE cdc_scd.flow ALTER time_zone DROP NOT NULL;
ALTER TABLE cdc_scd.flow ALTER scd_type TYPE text;
CREATE UNIQUE INDEX ON cdc_scd.batch (flow_id);

-- An old dump may bring any of these. It restores, writers go on, and verify names them.
SELECT cdc_scd.create_flow('history', 't', scd_type => 2);
BEGIN;
SELECT set_config('search_path', '', true);
SET LOCAL check_function_bodies = off;
SET LOCAL row_security = off;
ALTER TABLE additions.t_changes ADD CONSTRAINT known FOREIGN KEY (v) REFERENCES additions.allowed NOT VALID;
ALTER TABLE additions.t_changes INHERIT additions.parent;
CREATE TRIGGER swallow BEFORE INSERT OR DELETE ON additions.t_changes FOR EACH ROW EXECUTE FUNCTION additions.note();
COMMIT;
INSERT INTO t VALUES (4, 'd');
SELECT events FROM cdc_scd.apply('history');
SELECT problem, detail FROM cdc_scd.verify('history');
-- A parent is no way around the rules.
ALTER TABLE parent ALTER v TYPE int USING 0;
ALTER TABLE parent RENAME v TO w;

-- A constraint that an event trigger gives a new target holds for its first load.
CREATE FUNCTION tighten() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    ALTER TABLE additions.strict ALTER v SET NOT NULL;
END $$;
CREATE EVENT TRIGGER tighten ON ddl_command_end WHEN tag IN ('CREATE TABLE') EXECUTE FUNCTION tighten();
INSERT INTO t VALUES (5, NULL);
SELECT cdc_scd.create_flow('strict', 't');
DROP EVENT TRIGGER tighten;

SET client_min_messages = error;
DROP SCHEMA additions CASCADE;

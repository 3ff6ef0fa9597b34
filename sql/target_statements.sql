-- Writing a target leaf by leaf has the effect of one statement on all of it.
CREATE SCHEMA target_statements;
SET search_path = target_statements, cdc_scd;
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE TABLE person (id int PRIMARY KEY, boss int, email text);
INSERT INTO person SELECT i, NULLIF(i - 1, 0), 'e' || i FROM generate_series(1, 600) i;
CREATE PROCEDURE split(name text, scheme text DEFAULT 'id') LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (LIKE person, _batch_id bigint, zone int NOT NULL DEFAULT 0) PARTITION BY RANGE (%s);
                    CREATE TABLE %1$s_a PARTITION OF %1$I FOR VALUES FROM (0) TO (300);
                    CREATE TABLE %1$s_b PARTITION OF %1$I DEFAULT', name, scheme);
    PERFORM create_flow(name, 'person', scd_type => 1);
END $$;
CREATE TABLE heard (what text);
CREATE FUNCTION hear() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO target_statements.heard VALUES (TG_OP || ' on ' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

-- Statement triggers and rules: those of the target fire once, and those of a partition never.
SELECT create_flow('whole', 'person', scd_type => 1);
CALL split('above');
CALL split('below');
CALL split('ruled');
CREATE TRIGGER hear AFTER UPDATE OR DELETE ON whole EXECUTE FUNCTION hear();
CREATE TRIGGER hear AFTER UPDATE OR DELETE ON above EXECUTE FUNCTION hear();
CREATE TRIGGER hear BEFORE UPDATE OR DELETE ON below_a EXECUTE FUNCTION hear();
CREATE RULE keep AS ON UPDATE TO ruled_b DO INSTEAD NOTHING;

-- A trigger moves rows to another partition.
CALL split('zoned', 'zone');
CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.zone := 1000; RETURN NEW; END';
CREATE TRIGGER move BEFORE UPDATE ON zoned FOR EACH ROW EXECUTE FUNCTION move();

-- Rows refer to others, in another partition.
CALL split('chained');
ALTER TABLE chained ADD PRIMARY KEY (id), ADD FOREIGN KEY (boss) REFERENCES chained;
CALL split('linked');
ALTER TABLE linked_a ADD PRIMARY KEY (id);
ALTER TABLE linked_b ADD FOREIGN KEY (boss) REFERENCES linked_a NOT VALID;

-- A row trigger sees all rows written.
CALL split('watched');
CREATE FUNCTION count_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO target_statements.heard SELECT count(*) || ' rows are left' FROM target_statements.watched;
    RETURN NULL;
END $$;
CREATE TRIGGER count_rows AFTER DELETE ON watched FOR EACH ROW WHEN (OLD.id = 295) EXECUTE FUNCTION count_rows();

DELETE FROM person WHERE id > 290;
UPDATE person SET email = 'f' || id;
INSERT INTO person VALUES (0, NULL, 'new'), (1000, NULL, 'new');
SELECT target, inserted, updated, deleted, (SELECT count(*) FROM verify(target)) AS wrong
FROM unnest('{whole,above,below,ruled,zoned,chained,linked,watched}'::regclass[]) target,
     apply(target);
UPDATE person SET email = 'newer' WHERE id = 1000;
SELECT updated FROM apply('ruled');
TABLE heard ORDER BY 1;
SELECT tableoid::regclass, count(*) FROM zoned GROUP BY 1 ORDER BY 1;

-- A row takes the unique value of one that moves away, before or after it. A key that is NULL tells no partition.
CREATE TABLE desk (id int PRIMARY KEY, floor int, code int);
INSERT INTO desk VALUES (1, 1, 10), (2, 1, 20), (3, 1, 30), (4, 1, 40), (5, 1, 50), (6, NULL, 60);
CREATE TABLE desks (LIKE desk, _batch_id bigint, UNIQUE (floor, code) DEFERRABLE) PARTITION BY LIST (floor);
CREATE TABLE desks_1 PARTITION OF desks FOR VALUES IN (1);
CREATE TABLE desks_2 PARTITION OF desks DEFAULT;
SELECT create_flow('desks', 'desk');
UPDATE desk SET floor = 2 WHERE id IN (1, 4);
UPDATE desk SET code = 10 WHERE id = 2;
UPDATE desk SET code = 40 WHERE id = 3;
SELECT updated FROM apply('desks');
UPDATE desk SET floor = 1 WHERE id = 6;
SELECT updated FROM apply('desks');
SELECT tableoid::regclass, id, floor, code FROM desks ORDER BY id;

-- A partition brings an index that sorts the other way.
CREATE TABLE desks_3 (LIKE desks);
CREATE INDEX ON desks_3 (id DESC);
ALTER TABLE desks ATTACH PARTITION desks_3 FOR VALUES IN (0);
INSERT INTO desk VALUES (7, 0, 70);
SELECT inserted FROM apply('desks');

-- A partition key cannot follow a change of type.
ALTER TABLE desk ALTER floor TYPE bigint;
UPDATE desk SET code = 71 WHERE id = 7;
SELECT updated FROM apply('desks');

-- The target's owner needs no rights on a partition, and its row security does not count.
CREATE ROLE regress_target_owner;
GRANT USAGE ON SCHEMA target_statements TO regress_target_owner;
GRANT SELECT ON person, person_changes TO regress_target_owner;
CALL split('borrowed');
ALTER TABLE borrowed OWNER TO regress_target_owner;
ALTER TABLE borrowed_b OWNER TO regress_target_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
UPDATE person SET email = 'g' || id;
SELECT updated FROM apply('borrowed');

-- A plan that was made for a table of one row does not scan it once it has grown, and follows a change of type.
CREATE TABLE item (id int PRIMARY KEY, price int);
INSERT INTO item VALUES (1, 0);
SELECT create_flow('prices', 'item', scd_type => 1);
ALTER TABLE prices SET (autovacuum_enabled = off);
VACUUM ANALYZE prices;
UPDATE item SET price = 1;
INSERT INTO item SELECT i, 0 FROM generate_series(2, 2000) i;
SELECT inserted, updated FROM apply('prices');
UPDATE item SET price = 2;
BEGIN;
SELECT pg_stat_get_xact_numscans('prices'::regclass) AS earlier \gset
SELECT updated FROM apply('prices');
SELECT pg_stat_get_xact_numscans('prices'::regclass) - :earlier AS scans;
COMMIT;
ALTER TABLE item ALTER price TYPE bigint;
UPDATE item SET price = 5000000000;
SELECT updated FROM apply('prices');
SELECT DISTINCT price FROM prices;

-- A target's trigger applies another flow, and sees the session's planner settings.
CREATE FUNCTION apply_whole() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING '% updated, enable_seqscan is %', (cdc_scd.apply('target_statements.whole')).updated,
                  current_setting('enable_seqscan');
    RETURN NULL;
END $$;
CREATE TRIGGER apply_whole AFTER UPDATE ON prices FOR EACH ROW EXECUTE FUNCTION apply_whole();
UPDATE item SET price = 3 WHERE id = 1;
SELECT updated FROM apply('prices');

SET client_min_messages = error;
DROP SCHEMA target_statements CASCADE;
DROP ROLE regress_target_owner;

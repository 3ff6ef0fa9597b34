-- Writing a target leaf by leaf, or some keys at a time, has the effect of one statement on all of it.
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

-- Rows refer to others, in another partition or part.
CALL split('chained');
ALTER TABLE chained ADD PRIMARY KEY (id), ADD FOREIGN KEY (boss) REFERENCES chained;
SELECT create_flow('chained_whole', 'person', scd_type => 1);
ALTER TABLE chained_whole ADD FOREIGN KEY (boss) REFERENCES chained_whole;

-- A first key takes the email that a last one gives up.
SELECT create_flow('unique_email', 'person', scd_type => 1);
CREATE UNIQUE INDEX ON unique_email (email);
SELECT create_flow('numbered', 'person', scd_type => 2, surrogate_key => 'sk');

DELETE FROM person WHERE id > 290;
UPDATE person SET email = 'f' || id;
INSERT INTO person VALUES (0, NULL, 'e600'), (1000, NULL, 'new');
SELECT target, inserted, updated, deleted, (SELECT count(*) FROM verify(target)) AS wrong
FROM unnest('{whole,above,below,ruled,zoned,chained,chained_whole,unique_email,numbered}'::regclass[]) target,
     apply(target);
UPDATE person SET email = 'newer' WHERE id = 1000;
SELECT updated FROM apply('ruled');
TABLE heard ORDER BY 1;
SELECT tableoid::regclass, count(*) FROM zoned GROUP BY 1 ORDER BY 1;
SELECT count(*), count(DISTINCT sk), max(sk) FROM numbered;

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

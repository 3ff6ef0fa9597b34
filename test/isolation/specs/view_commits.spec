# A transaction that writes to two tables of a view shows whole or not at all, whenever a batch starts.
# An index on a change table holds its commit at a gate, after it has drawn its version.

setup
{
    CREATE TABLE city (id int PRIMARY KEY, name text);
    CREATE TABLE person (id int PRIMARY KEY, name text, city_id int);
    CREATE INDEX ON person (city_id);
    INSERT INTO city VALUES (1, 'old');
    INSERT INTO person VALUES (1, 'old', 1), (2, 'old', 1);
    CREATE VIEW v AS SELECT p.id, p.name, c.name AS city FROM person p JOIN city c ON c.id = city_id;
    DO $$ BEGIN PERFORM cdc_scd.create_flow('h', 'v', keys => 'id', scd_type => 2); END $$;
    CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(id); RETURN id; END $$;
    CREATE INDEX ON city_changes (gate(id));
}
teardown { DROP TABLE IF EXISTS h, h2 CASCADE; DROP VIEW v; DROP TABLE city, person; DROP FUNCTION gate; }

session keeper
step close_gate { DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open_gate  { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }

session slow
step write_both { BEGIN; UPDATE person SET name = 'new' WHERE id = 1; UPDATE city SET name = 'new'; }
step write_city { BEGIN; UPDATE city SET name = 'new'; }
step commit     { COMMIT; }
step prepare    { PREPARE TRANSACTION 'view_commits'; }
step commit_2pc { COMMIT PREPARED 'view_commits'; }

session quick
step overtake { UPDATE person SET name = 'later' WHERE id = 2; }

# The warning that a flow is held back names a version.
session flow
setup           { SET client_min_messages = error; }
step apply      { SELECT events FROM cdc_scd.apply('h'); }
step history    { SELECT id, string_agg(name || ' in ' || city, ', ' ORDER BY valid_from) FROM h GROUP BY id ORDER BY id; }
step load       { SELECT cdc_scd.create_flow('h2', 'v', keys => 'id', scd_type => 2); }
step apply_new  { SELECT events FROM cdc_scd.apply('h2'); }
step loaded     { SELECT id, string_agg(name || ' in ' || city, ', ' ORDER BY valid_from) FROM h2 GROUP BY id ORDER BY id; }

# Not yet committing.
permutation write_both overtake apply commit apply history
# Committing: the batch waits, also if only one table of the view is concerned.
permutation close_gate write_both commit overtake apply(commit) open_gate history
permutation close_gate write_city commit overtake apply(commit) open_gate history
# Prepared: one table holds back the changes of the other.
permutation write_both prepare overtake apply commit_2pc apply history
permutation write_city prepare overtake apply commit_2pc apply history
# A first load takes back what overtook it.
permutation write_city prepare overtake load loaded commit_2pc apply_new loaded
permutation close_gate write_both commit overtake load(commit) open_gate apply_new loaded

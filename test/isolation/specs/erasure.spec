# erase beside an apply, a writer, a purge and a new flow. None of them keeps or brings back the row, and no other change is lost.

setup
{
    CREATE TABLE c (id int PRIMARY KEY, email text);
    INSERT INTO c VALUES (1, 'secret'), (2, 'other');
    DO $$ BEGIN
        PERFORM cdc_scd.track('c', retention => '0');
        PERFORM cdc_scd.create_flow('d', 'c', scd_type => 2);
    END $$;
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$;
    CREATE TRIGGER gate AFTER DELETE ON d EXECUTE FUNCTION gate();
    CREATE FUNCTION erase_row() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
        DELETE FROM c WHERE id = 1;
        RETURN (SELECT string_agg(relation::text, ' ') FROM cdc_scd.erase('c', jsonb_build_object('id', 1)));
    END $$;
    CREATE VIEW holders AS
        SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
        AND query_to_xml(format('SELECT 1 FROM %s r WHERE r::text ~ %L', oid::regclass, 'secret'), false, true, '')::text <> '' ORDER BY 1;
}
setup { UPDATE c SET email = email || ' 2'; }
teardown
{
    SET client_min_messages = warning;
    DROP VIEW holders;
    DROP TABLE IF EXISTS e, d, c CASCADE;
    DROP TABLE IF EXISTS c_changes, d_changes;
    DROP FUNCTION gate, erase_row;
}

session eraser
step erase         { BEGIN; SELECT erase_row(); }
step commit_erase  { COMMIT; }
step holders       { TABLE holders; }
step history       { SELECT id, email, is_current FROM d ORDER BY id, valid_from; }

session other
step apply         { BEGIN; SELECT events FROM cdc_scd.apply('d'); }
step purge         { BEGIN; SELECT cdc_scd.purge('c'); }
step poll_source   { BEGIN; SELECT cdc_scd.create_flow('e', 'c', 'id', 2, 'snapshot'); }
step poll_target   { BEGIN; SELECT cdc_scd.create_flow('e', 'd', 'id, valid_from', 1, 'snapshot', except_columns => 'valid_to'); }
step replay        { BEGIN; SELECT cdc_scd.create_stream('e', 'c', mode => 'replay'); }
step write_other   { UPDATE c SET email = 'other 3' WHERE id = 2; }
step commit        { COMMIT; }

session writer
step close_gate    { SELECT pg_advisory_lock(1); }
step open_gate     { SELECT pg_advisory_unlock(1); }
step delete_first  { DELETE FROM c WHERE id = 1; }
step return        { INSERT INTO c VALUES (1, 'returned'); }

permutation apply erase commit commit_erase holders history
permutation erase apply commit_erase commit holders history

# The application does not wait. A row that it writes meanwhile is never taken out of the change table unapplied.
permutation close_gate erase write_other open_gate commit_erase apply commit holders history
permutation delete_first close_gate erase return open_gate commit_erase apply commit history

permutation apply commit purge erase commit commit_erase holders
permutation apply commit erase purge commit_erase commit holders

permutation poll_source erase commit commit_erase holders
permutation erase poll_source commit_erase commit holders
permutation poll_target erase commit commit_erase holders
permutation erase poll_target commit_erase commit holders
permutation replay erase commit commit_erase holders
permutation erase replay commit_erase commit holders

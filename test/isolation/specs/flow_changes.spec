# Adopting, importing, altering, resetting and pausing, beside writers and other batches.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, v text, w text);
    INSERT INTO t VALUES (1, 'a', 'p');
    CREATE TABLE n (LIKE t INCLUDING ALL);
    INSERT INTO n VALUES (1, 'n', 'p');
    CREATE TABLE old (id int, v text, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from));
    INSERT INTO old VALUES (1, 'old', '2020-01-01', NULL);
    DO $$ BEGIN
        PERFORM cdc_scd.track('t'), cdc_scd.track('n'), cdc_scd.create_flow('h', 't', scd_type => 2, columns => 'v');
    END $$;
}
teardown { SET client_min_messages = warning; DROP TABLE h, old, t, n CASCADE; DROP TABLE IF EXISTS t_changes, n_changes; }

session operator
setup        { SET client_min_messages = warning; }
step adopt   { BEGIN; SELECT cdc_scd.create_flow('old', 't', scd_type => 2, columns => 'v', adopt => true); }
step import  { BEGIN; SELECT inserted FROM cdc_scd.import_history('h', 'old'); }
step widen   { BEGIN; SELECT cdc_scd.alter_flow('h', columns => 'v, w'); }
step repoint { BEGIN; SELECT cdc_scd.alter_flow('h', source => 'n'); }
step reset   { BEGIN; SELECT cdc_scd.reset_flow('h', '2000-01-01'); }
step pause   { BEGIN; SELECT cdc_scd.pause('h'); }
step commit  { COMMIT; }

session writer
step begin     { BEGIN; }
step write     { UPDATE t SET v = v || 'b', w = w || 'q'; }
step write_new { UPDATE n SET v = v || 'b'; }
step write_old { INSERT INTO old VALUES (1, 'second', '2021-01-01', NULL); }
step lock      { LOCK h; }
step end       { COMMIT; }

session job
setup         { SET client_min_messages = warning; }
step run      { CALL cdc_scd.run(); }
step look     { SELECT v, to_jsonb(h)->>'w' AS w, is_current, (SELECT count(*) FROM cdc_scd.verify('h')) AS problems
                FROM h ORDER BY valid_from; }
step look_old { SELECT v, is_current FROM old ORDER BY valid_from; }

# The application waits for none of them. A run does, and then goes by the new records.
permutation import write run commit look
permutation widen write run commit look
permutation repoint write_new run commit look
permutation reset write run commit look
permutation adopt write commit run look_old

# A change that is still open comes afterwards.
permutation begin write widen commit end run look
permutation begin write_new repoint commit end run look

# The old job's last write is checked too.
permutation begin write_old adopt end commit

# A run that waited for a pause skips the flow, and a later one does not wait for its target.
permutation write pause run commit look
permutation write begin lock pause commit run end look

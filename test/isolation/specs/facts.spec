# A fact table with a foreign key takes turns with its dimension. Otherwise it would use a version that is just going.

setup
{
    CREATE TABLE moves (id int, city text, seq int);
    INSERT INTO moves VALUES (1, 'Oslo', 10), (1, 'Rome', 20);
    CREATE TABLE sale (id int PRIMARY KEY, customer_id int, at int);
    CREATE INDEX ON sale (customer_id);
    DO $$ BEGIN
        PERFORM cdc_scd.create_flow('dim', 'moves', 'id', 2, 'feed', 'seq', columns => 'city', surrogate_key => 'sk',
                                    unknown_member => jsonb_build_object('id', -1));
    END $$;
}
setup
{
    CREATE VIEW keyed AS
        SELECT s.id, coalesce(d.sk, -1) AS sk FROM sale s LEFT JOIN LATERAL dim_as_of(s.at) d ON d.id = s.customer_id;
    CREATE TABLE fact (id int PRIMARY KEY, sk bigint DEFAULT -1 REFERENCES dim (sk) ON DELETE SET DEFAULT, _batch_id bigint);
    DO $$ BEGIN PERFORM cdc_scd.create_flow('fact', 'keyed', 'id'); END $$;
}
teardown { SET client_min_messages = warning; DROP TABLE fact, dim, sale, moves CASCADE; }

session application
step write { INSERT INTO sale VALUES (1, 1, 25); INSERT INTO moves VALUES (1, 'Oslo', 20); }
step look  { SELECT fact.id, city FROM fact JOIN dim USING (sk); }

session dimension
step remove_version { BEGIN; SELECT deleted FROM cdc_scd.apply('dim'); }
step commit_dim     { COMMIT; }

session facts
step apply_facts  { BEGIN; SELECT inserted, updated FROM cdc_scd.apply('fact'); }
step commit_facts { COMMIT; }

permutation write remove_version apply_facts commit_dim commit_facts look
permutation write apply_facts remove_version commit_facts commit_dim look apply_facts commit_facts look

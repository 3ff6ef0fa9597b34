"""A context needs no preloading, and stays within its transaction, as a pooling proxy needs."""

from harness import ClusterTest

USERS = "SELECT id, _context->>'user' FROM c_changes ORDER BY id"


class Context(ClusterTest):
    def setUp(self):
        super().setUp()
        self.db.sql("CREATE TABLE c (id int PRIMARY KEY); SELECT cdc_scd.track('c', context => true)")

    def test_is_set_before_the_library_is_loaded(self):
        # The first write loads it, here within a savepoint that is rolled back.
        self.db.sql("""BEGIN; SET LOCAL cdc_scd.context = '{"user": "outer"}';
                       SAVEPOINT s; SET LOCAL cdc_scd.context = '{"user": "inner"}'; INSERT INTO c VALUES (0);
                       ROLLBACK TO s; INSERT INTO c VALUES (1); COMMIT;
                       INSERT INTO c VALUES (2)""")
        self.assertEqual(self.db.sql(USERS), [("1", "outer"), ("2", None)])

    def test_clients_that_share_a_connection_do_not_share_it(self):
        session = self.db.session()
        for number, end in enumerate(["COMMIT", "ROLLBACK", "PREPARE TRANSACTION 'p'", "COMMIT AND CHAIN"]):
            session.sql(f"""BEGIN; SELECT cdc_scd.set_context('{{"user": "u{number}"}}');
                            INSERT INTO c VALUES ({number}); {end}; INSERT INTO c VALUES ({number + 10})""")
        session.sql("COMMIT")
        self.cluster.restart()
        self.db.sql("""BEGIN; SELECT cdc_scd.set_context('{"user": "other"}'); COMMIT; COMMIT PREPARED 'p'""")
        self.assertEqual(self.db.sql(USERS), [("0", "u0"), ("2", "u2"), ("3", "u3"),
                                              ("10", None), ("11", None), ("12", None), ("13", None)])

    def test_a_context_for_each_row_takes_no_memory(self):
        session = self.db.session()
        session.sql("""DO $$ BEGIN FOR i IN 1..20000 LOOP
                           PERFORM cdc_scd.set_context(jsonb_build_object('user', i)); INSERT INTO c VALUES (i);
                       END LOOP; END $$""")
        self.assertEqual(session.value("""SELECT sum(total_bytes) < 20000 FROM pg_backend_memory_contexts
                                          WHERE name = 'cdc_scd context'"""), "t")
        self.assertEqual(session.value("SELECT count(*) FROM c_changes WHERE _context->>'user' = id::text"), "20000")

    def test_goes_on_after_a_restore(self):
        self.db.sql("""SELECT cdc_scd.create_flow('d', 'c', scd_type => 2, context => true);
                       BEGIN; SELECT cdc_scd.set_context('{"user": "before"}'); INSERT INTO c VALUES (1); COMMIT""")
        copy = self.cluster.create_database("context_copy", extension=False)
        copy.run("psql", "-X", "--set=ON_ERROR_STOP=1", input=self.db.run("pg_dump").stdout)
        copy.sql("""BEGIN; SELECT cdc_scd.set_context('{"user": "after"}'); DELETE FROM c; COMMIT;
                    CALL cdc_scd.run()""")
        self.assertEqual(copy.sql("SELECT _changed_by->>'user', _closed_by->>'user' FROM d"), [("before", "after")])

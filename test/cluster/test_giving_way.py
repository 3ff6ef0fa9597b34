"""Whatever a call waits for, the application's reads, writes and migrations of the source go on."""

from harness import ClusterTest

# Long enough for a busy machine. Without giving way, these statements would wait for ever.
PATIENCE = "SET lock_timeout = '5s';"


class GivingWay(ClusterTest):
    def setUp(self):
        super().setUp()
        self.db.sql("""CREATE TABLE t (id int PRIMARY KEY, n int, at int);
                       INSERT INTO t VALUES (1, 0, 0);
                       CREATE VIEW shown AS SELECT id, n, at FROM t;
                       CREATE TABLE parted (id int, n int, _batch_id bigint) PARTITION BY LIST (id);
                       CREATE TABLE part PARTITION OF parted DEFAULT;
                       SELECT cdc_scd.create_flow('history', 't', scd_type => 2, columns => 'n'),
                              cdc_scd.create_flow('parted', 't', columns => 'n'),
                              cdc_scd.create_flow('fed', 't', 'id', 1, 'feed', 'at', columns => 'n'),
                              cdc_scd.create_flow('polled', 'shown', 'id', 1, 'watermark', 'at', staging => true)""")
        self.holder, self.caller = self.db.session(), self.db.session()

    def start_waiting(self, hold, call):
        self.db.sql("UPDATE t SET n = n + 1, at = at + 1")
        self.holder.sql(f"BEGIN; {hold}")
        self.caller.send(call)
        self.caller.wait_until_blocked()

    def migrate(self):
        self.db.sql(f"{PATIENCE} ALTER TABLE t ADD extra int; ALTER TABLE t DROP extra")

    def finish(self):
        self.holder.sql("ROLLBACK")
        return self.caller.wait()

    def test_a_batch_lets_a_migration_through_and_then_does_its_work_once(self):
        for target, hold in [("history", "SELECT FROM history FOR UPDATE"), ("parted", "LOCK part"),
                             ("parted", "LOCK part IN SHARE MODE"), ("fed", "LOCK fed_ledger"),
                             ("polled", "LOCK polled_seen IN SHARE MODE"), ("polled", "LOCK polled_staging"),
                             ("polled", "SELECT FROM polled FOR SHARE")]:
            for call in (f"SELECT cdc_scd.apply('{target}')", f"CALL cdc_scd.run('{target}')"):
                with self.subTest(hold=hold, call=call):
                    self.db.sql("CALL cdc_scd.run()")
                    self.start_waiting(hold, call)
                    try:
                        self.migrate()
                    finally:
                        self.finish()
                    self.assertEqual(self.db.sql(f"""SELECT max(n) = (SELECT n FROM t) FROM {target};
                        SELECT last_events, last_error FROM cdc_scd.flows WHERE target = '{target}'::regclass"""),
                                     [("t",), ("1", None)])

    def test_a_deferred_check_under_run(self):
        self.db.sql("""CREATE TABLE numbers AS SELECT generate_series(0, 9) AS n; ALTER TABLE numbers ADD UNIQUE (n);
                       ALTER TABLE history ADD FOREIGN KEY (n) REFERENCES numbers (n) INITIALLY DEFERRED""")
        self.start_waiting("SELECT FROM numbers FOR UPDATE", "CALL cdc_scd.run('history')")
        self.migrate()
        self.finish()
        self.assertEqual(self.db.value("SELECT count(*) FROM history"), "2")

    def test_whatever_else_of_the_source_the_batch_has_locked(self):
        self.db.sql("""CREATE FUNCTION peek() RETURNS trigger LANGUAGE plpgsql
                           AS 'BEGIN PERFORM FROM public.t; RETURN NULL; END';
                       CREATE TRIGGER peek BEFORE UPDATE ON history EXECUTE FUNCTION peek()""")
        for target, statement in [("history", "ALTER TABLE t ADD extra int"), ("polled", "REINDEX TABLE t")]:
            with self.subTest(target):
                self.start_waiting(f"SELECT FROM {target} FOR UPDATE", f"CALL cdc_scd.run('{target}')")
                try:
                    self.db.sql(PATIENCE + statement)
                finally:
                    self.finish()

    def test_verify_reports_each_problem_once(self):
        self.db.sql("ALTER TABLE t ENABLE TRIGGER ALL")
        self.start_waiting("LOCK part", "SELECT problem FROM cdc_scd.verify('parted')")
        self.migrate()
        self.assertEqual(self.finish(), [("trigger",)] * 2)

    def test_repair_does_not_keep_writers_out_while_it_waits(self):
        self.db.sql("ALTER TABLE t ENABLE TRIGGER ALL")
        self.start_waiting("SELECT FROM history FOR UPDATE", "SELECT cdc_scd.repair('history')")
        self.db.sql(f"{PATIENCE} INSERT INTO t VALUES (2, 0, 0)")
        self.finish()
        self.assertEqual(self.db.sql("SELECT * FROM cdc_scd.verify('history')"), [])

    def test_an_earlier_batch_of_the_transaction_ends_too(self):
        self.start_waiting("LOCK parted", "SELECT cdc_scd.apply('history'), cdc_scd.apply('parted')")
        self.migrate()
        with self.assertSqlError("55P03", "gave way to a migration"):
            self.finish()
        self.assertEqual(self.db.value("SELECT count(*) FROM history"), "1")

    def test_a_transaction_that_has_used_the_source_itself_is_not_failed(self):
        self.db.sql("INSERT INTO t VALUES (2, 0, 9)")
        self.start_waiting("LOCK polled_staging", "BEGIN; TABLE t; SELECT cdc_scd.apply('polled'); COMMIT")
        with self.assertSqlError("55P03", "lock timeout"):
            self.db.sql("SET lock_timeout = '1s'; ALTER TABLE t ADD extra int")
        self.finish()
        self.assertEqual(self.db.value("SELECT count(*) FROM polled"), "2")

    def test_cancels_and_timeouts_still_end_the_wait(self):
        self.start_waiting("SELECT FROM history FOR UPDATE", "SELECT cdc_scd.apply('history')")
        self.migrate()
        self.db.sql(f"SELECT pg_cancel_backend({self.caller.pid})")
        with self.assertSqlError("57014", "user request"):
            self.caller.wait()
        with self.assertSqlError("55P03", "lock timeout"):
            self.caller.sql("SET lock_timeout = '700ms'; SELECT cdc_scd.apply('history')")

    def test_a_wait_for_the_flow_that_times_out_names_the_flow(self):
        self.holder.sql("BEGIN; LOCK history")
        with self.assertSqlError("55P03", "cdc_scd flow public.history"):
            self.caller.sql("SET lock_timeout = '100ms'; SELECT cdc_scd.apply('history')")

    def test_writers_pass_a_call_that_waits_for_a_new_flow(self):
        self.db.sql("CREATE TABLE u (id int PRIMARY KEY); SELECT cdc_scd.create_flow('only_flow', 'u')")
        for key, call in enumerate(["drop_flow('only_flow')", "track('u')", "untrack('u')"]):
            with self.subTest(call):
                if key == 1:
                    self.db.sql("SELECT cdc_scd.track('u')")
                self.start_waiting("SELECT cdc_scd.create_flow('theirs', 'u')", f"SELECT cdc_scd.{call}")
                try:
                    self.db.sql(f"SET lock_timeout = '50ms'; INSERT INTO u VALUES ({key})")
                finally:
                    self.finish()

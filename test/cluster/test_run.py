"""CALL run, where it takes a second session or its notices to tell."""

import re

from harness import ClusterTest, SqlError

FIVE_PENDING = """
    CREATE TABLE t (id serial PRIMARY KEY, seq serial);
    CREATE INDEX ON t (seq);
    SELECT cdc_scd.create_flow('copy', 't', {options});
""" + "INSERT INTO t DEFAULT VALUES;" * 5

# The batch that brings row 3 waits for whoever holds the lock.
GATE = """
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
    CREATE TRIGGER gate BEFORE INSERT ON copy FOR EACH ROW WHEN (NEW.id = 3) EXECUTE FUNCTION gate();
"""
KINDS = {
    "table": "source_kind => 'table'",
    "feed": "source_kind => 'feed', sequence_by => 'seq'",
    "watermark": "source_kind => 'watermark', order_by => 'seq'",
}


class Run(ClusterTest):
    settings = {"autovacuum": "off"}

    def create(self, kind="table"):
        self.db.sql("DROP TABLE IF EXISTS copy, t;" + FIVE_PENDING.format(options=KINDS[kind]))

    def start_gated_run(self):
        """Returns the run, which has committed two batches and is inside its third, and the gate's keeper."""
        runner, keeper = self.db.session(), self.db.session()
        keeper.sql(GATE + "SELECT pg_advisory_lock(1)")
        runner.send("CALL cdc_scd.run(batch_size => 1)")
        runner.wait_until_blocked()
        return runner, keeper

    def copied(self, target="copy"):
        return int(self.db.value(f"SELECT count(*) FROM {target}"))

    def test_progress_notices(self):
        for kind in KINDS:
            with self.subTest(kind), self.db.session() as session:
                self.create(kind)
                session.sql("CALL cdc_scd.run('copy', 2)")
                notices = re.findall(r"NOTICE: .*public.copy: batch (\d+), (\d+) events? at \d+ per second, (\d+) left",
                                     session.messages)
                self.assertEqual([notice[1:] for notice in notices], [("2", "3"), ("2", "1"), ("1", "0")])
                self.assertEqual([notice[:1] for notice in notices],
                                 session.sql("SELECT batch_id FROM cdc_scd.batches ORDER BY 1"))
                session.sql("CALL cdc_scd.run('copy', 2)")
                self.assertEqual(session.messages, "")

    def test_ends_although_every_batch_brings_more_changes(self):
        self.db.sql("""CREATE FUNCTION refill() RETURNS trigger LANGUAGE plpgsql AS
                           'BEGIN INSERT INTO public.t DEFAULT VALUES; RETURN NULL; END'""")
        for kind in KINDS:
            with self.subTest(kind):
                self.create(kind)
                self.db.sql("""
                    CREATE TRIGGER refill AFTER INSERT ON copy FOR EACH ROW WHEN (NEW.id < 100)
                        EXECUTE FUNCTION refill();
                    CALL cdc_scd.run('copy', 1)""")
                self.assertIn(self.copied(), (5, 6))
                self.assertGreater(self.copied("t"), self.copied())

    def test_leaves_later_writes_to_the_next_run(self):
        self.create()
        runner, keeper = self.start_gated_run()
        keeper.sql("INSERT INTO t DEFAULT VALUES;" * 5 + "SELECT pg_advisory_unlock(1)")
        runner.wait()
        self.assertEqual(self.copied(), 5)

    def test_cancel_keeps_committed_batches(self):
        self.create()
        self.db.sql("SELECT cdc_scd.create_stream('later', 't', 'replay')")
        runner, keeper = self.start_gated_run()
        keeper.sql(f"SELECT pg_cancel_backend({runner.pid})")
        with self.assertSqlError("57014"):
            runner.wait()
        self.assertEqual((self.copied(), self.copied("later")), (2, 0))
        keeper.close()
        runner.sql("CALL cdc_scd.run()")
        self.assertEqual((self.copied(), self.copied("later")), (5, 5))

    def test_statement_timeout_ends_the_run(self):
        self.create()
        keeper = self.db.session()
        keeper.sql("SELECT cdc_scd.create_stream('later', 't', 'replay'); BEGIN; LOCK copy")
        with self.assertSqlError("57014"):
            self.db.sql("SET statement_timeout = '200ms'; CALL cdc_scd.run()")
        self.assertEqual(self.db.sql("SELECT target FROM cdc_scd.batches"), [])

    def test_terminated_run_resumes(self):
        self.create()
        runner, keeper = self.start_gated_run()
        keeper.sql(f"SELECT pg_terminate_backend({runner.pid})")
        self.assertRaises(SqlError, runner.wait)
        keeper.close()
        self.db.sql("CALL cdc_scd.run()")
        self.assertEqual(self.db.sql("SELECT events FROM cdc_scd.batches ORDER BY batch_id"), [("1",), ("1",), ("3",)])

    def test_two_runs_share_the_work(self):
        self.create()
        first, keeper = self.start_gated_run()
        second = self.db.session()
        second.send("CALL cdc_scd.run(batch_size => 1)")
        second.wait_until_blocked()
        keeper.close()
        first.wait()
        second.wait()
        self.assertEqual(self.db.sql("SELECT status, sum(events) FROM cdc_scd.batches GROUP BY 1"),
                         [("succeeded", "5")])

    def test_flow_dropped_meanwhile_is_no_failure(self):
        self.create()
        self.db.sql("SELECT cdc_scd.create_flow('doomed', 't'), cdc_scd.create_stream('later', 't', 'replay')")
        runner, keeper = self.start_gated_run()
        keeper.sql("DROP TABLE doomed; SELECT pg_advisory_unlock(1)")
        runner.wait()
        self.assertEqual((self.copied(), self.copied("later")), (5, 5))

    def test_any_default_isolation_level(self):
        for level in ("repeatable read", "serializable"):
            with self.subTest(level), self.db.session() as session:
                self.create()
                session.sql(f"SET default_transaction_isolation = '{level}'; CALL cdc_scd.run(batch_size => 2)")
                self.assertEqual(self.copied(), 5)
                self.assertEqual(session.value("SHOW transaction_isolation"), level)

    def test_every_failure_is_recorded_and_raised(self):
        self.create()
        locker = self.db.session()
        locker.sql("""
            SELECT cdc_scd.create_stream('checked', 't', 'replay'), cdc_scd.create_stream('healthy', 't', 'replay');
            ALTER TABLE checked ADD CONSTRAINT small CHECK (id < 3);
            BEGIN; LOCK copy""")
        with self.assertRaises(SqlError) as caught:
            self.db.sql("SET lock_timeout = '200ms'; CALL cdc_scd.run()")
        self.assertEqual(caught.exception.sqlstate, "55P03")
        self.assertIn("flow public.copy failed", caught.exception.message)
        self.assertRegex(caught.exception.detail, 'flow public.checked failed: .*"small"')
        self.assertEqual(self.db.sql("SELECT target FROM cdc_scd.batches WHERE status = 'failed' ORDER BY batch_id"),
                         [("copy",), ("checked",)])
        self.assertEqual(self.copied("healthy"), 5)

    def test_large_purge_takes_several_transactions(self):
        self.db.sql("CREATE TABLE t (id int); SELECT cdc_scd.track('t', retention => '0')")

        def transaction_ids_used(rows):
            (before,), (after,) = self.db.sql(f"""
                INSERT INTO t SELECT generate_series(1, {rows});
                INSERT INTO t VALUES (0);
                SELECT pg_current_xact_id();
                CALL cdc_scd.run();
                SELECT pg_current_xact_id()""")
            self.assertEqual(self.copied("t_changes"), 0)
            return int(after) - int(before)

        self.assertGreater(transaction_ids_used(100_001), transaction_ids_used(1))

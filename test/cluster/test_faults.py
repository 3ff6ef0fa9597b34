"""After any fault, applying goes on and the result is exact."""

import itertools

from harness import ClusterTest, SqlError, seeded_random, wait_until
from stress_driver import SECONDS, SETTINGS, Driver, kill_a_backend, own_crashes, shut_down_immediately


class UnderLoad(ClusterTest):
    settings = SETTINGS

    def finish(self, driver, *clusters):
        counts = driver.finish()
        for cluster in clusters:
            self.assertEqual(own_crashes(cluster), [])
        self.assertGreater(counts["lost_connections"], 0)
        return counts

    def test_immediate_shutdowns(self):
        with Driver(self.db, seeded_random("shutdown"), outages=1) as driver:
            driver.work_for(SECONDS, lambda: shut_down_immediately(self.db))
            self.finish(driver, self.cluster)

    def test_killed_backends(self):
        rng = seeded_random("kill")
        with Driver(self.db, rng, outages=1) as driver:
            driver.work_for(SECONDS, lambda: kill_a_backend(self.db, rng))
            self.finish(driver, self.cluster)

    def test_cancelled_and_terminated_backends(self):
        with Driver(self.db, seeded_random("interrupt"), interrupts=1) as driver:
            driver.work_for(SECONDS, commits=1000)
            self.assertGreater(self.finish(driver, self.cluster)["cancels"], 0)

    def test_failover_to_a_synchronous_standby(self):
        primary = self.new_cluster(SETTINGS)
        db = primary.create_database()
        standby = self.new_cluster(standby_of=primary)
        primary.configure({"synchronous_standby_names": "*"})
        primary.restart()
        wait_until(lambda: db.sql("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"), "the standby")

        either = f"{db.conninfo} host={primary.directory},{standby.directory} target_session_attrs=read-write"
        with Driver(db, seeded_random("failover"), conninfo=either, outages=1) as driver:
            driver.work_for(SECONDS / 3)
            primary.crash()
            self.assertEqual(standby.database().value("SELECT pg_promote(wait_seconds => 120)"), "t")
            driver.work_for(SECONDS / 3)
            self.finish(driver, primary, standby)


class AtChosenPoints(ClusterTest):
    def setUp(self):
        super().setUp()
        self.session = self.db.session()
        self.session.sql("""
            CREATE TABLE a (id int PRIMARY KEY, n int NOT NULL, pad text);
            CREATE TABLE b (LIKE a INCLUDING ALL);
            SELECT cdc_scd.create_flow('a_history', 'a', scd_type => 2), cdc_scd.create_stream('b_stream', 'b')""")

    def applied(self):
        """The ids in both targets, once they have caught up."""
        self.session.sql("CALL cdc_scd.run()")
        return [self.session.value(f"SELECT string_agg(id::text, ' ' ORDER BY id) FROM {target}")
                for target in ("a_history", "b_stream")]

    def test_timeout_at_any_point_of_an_apply(self):
        flows = {"by_table": "scd_type => 2",
                 "by_feed": "scd_type => 2, source_kind => 'feed', sequence_by => 'n'",
                 "by_watermark": "scd_type => 2, source_kind => 'watermark', order_by => 'n', staging => true",
                 "by_snapshot": "scd_type => 2, source_kind => 'snapshot'"}
        self.session.sql("INSERT INTO a SELECT id, 1, 'old' FROM generate_series(1, 3000) id")
        for target, options in flows.items():
            self.session.sql(f"SELECT cdc_scd.create_flow('{target}', 'a', {options})")
        self.session.sql("UPDATE a SET n = 2, pad = 'new'; SET work_mem = '64kB'")

        for target in flows:
            with self.subTest(target):
                state = f"""SELECT count(*), count(*) FILTER (WHERE is_current AND pad = 'new'),
                                   (SELECT count(*) FROM cdc_scd.batches WHERE target = '{target}'::regclass)
                            FROM {target}"""
                for attempt in itertools.count():
                    if self.apply_within(target, attempt + int(1.1 ** attempt)):
                        break
                    self.assertEqual(self.session.sql(state), [("3000", "0", "1")])
                self.assertGreater(attempt, 0)
                self.assertEqual(self.session.sql(state), [("6000", "3000", "2")])
                self.assertEqual(self.session.sql(f"SELECT * FROM cdc_scd.verify('{target}')"), [])

    def apply_within(self, target, milliseconds):
        try:
            # The setting is read as a statement starts, so this one is the only statement under it.
            self.session.sql([f"""BEGIN; SET LOCAL statement_timeout = {milliseconds};
                                  SELECT cdc_scd.apply('{target}'), set_config('statement_timeout', '0', true)"""])
            self.session.sql("COMMIT")
            return True
        except SqlError as error:
            self.assertEqual(error.sqlstate, "57014", error)
            self.session.sql("ROLLBACK")
            return False

    def test_error_while_the_commit_writes_its_changes(self):
        self.session.sql("CREATE INDEX ON b_changes ((1 / n))")
        for ending in ("COMMIT", "PREPARE TRANSACTION 'doomed'", "SELECT cdc_scd.apply('a_history'); COMMIT"):
            with self.subTest(ending), self.assertSqlError("22012"):
                self.session.sql(f"""BEGIN; INSERT INTO a VALUES (1, 1);
                                     INSERT INTO b SELECT id, 1000 - id FROM generate_series(1, 1000) id; {ending}""")
        # The failed transactions hold nothing back, and left nothing in this connection's buffer.
        self.session.sql("BEGIN; INSERT INTO a VALUES (2, 1); INSERT INTO b VALUES (3, 1); COMMIT")
        self.assertEqual(self.applied(), ["2", "3"])

    def test_cancel_and_termination_while_the_commit_writes_its_changes(self):
        self.session.sql("""
            CREATE FUNCTION gate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN $1; END';
            CREATE INDEX ON b_changes (gate(n));
            SELECT pg_advisory_lock(1)""")
        for function, sqlstate in (("pg_cancel_backend", "57014"), ("pg_terminate_backend", "57P01")):
            writer = self.db.session()
            writer.send("BEGIN; INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1); COMMIT")
            writer.wait_until_blocked()
            self.session.sql(f"SELECT {function}({writer.pid})")
            with self.assertSqlError(sqlstate):
                writer.wait()
        self.session.sql("INSERT INTO a VALUES (2, 1); INSERT INTO b VALUES (3, 1)")
        self.assertEqual(self.applied(), ["2", "3"])

    def test_temp_file_limit_while_capturing(self):
        self.session.sql("SET work_mem = '64kB'; SET temp_file_limit = '256kB'")
        too_much = "INSERT INTO a SELECT id, 1, repeat('x', 1000) FROM generate_series(10, 1000) id"
        with self.assertSqlError("53400", "temp_file_limit"):
            self.session.sql(too_much)
        self.session.sql("BEGIN; INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1); SAVEPOINT before")
        with self.assertSqlError("53400", "temp_file_limit"):
            self.session.sql(too_much)
        self.session.sql("ROLLBACK TO before; INSERT INTO a VALUES (2, 1); COMMIT")
        self.assertEqual(self.applied(), ["1 2", "1"])
        self.assertEqual(self.session.sql("SELECT * FROM pg_ls_tmpdir()"), [])

    def test_temp_file_limit_while_applying(self):
        self.session.sql("""INSERT INTO a SELECT id, 1, repeat('x', 1000) FROM generate_series(1, 2000) id;
                            SET work_mem = '64kB'; SET maintenance_work_mem = '1MB'; SET temp_file_limit = '64kB'""")
        with self.assertSqlError("53400", "temp_file_limit"):
            self.session.sql("CALL cdc_scd.run('a_history')")
        self.assertEqual(self.session.sql("SELECT count(*) FROM a_history; SELECT * FROM pg_ls_tmpdir()"), [("0",)])
        self.assertEqual(self.session.value("SELECT count(*) FROM cdc_scd.batches WHERE status = 'failed'"), "1")
        self.session.sql("RESET temp_file_limit; CALL cdc_scd.run('a_history')")
        self.assertEqual(self.session.sql("SELECT count(*), count(DISTINCT id) FROM a_history"), [("2000", "2000")])

    def test_a_final_version_is_not_drawn_again_after_a_crash(self):
        # With the WAL writer this slow, an asynchronous commit stays in memory.
        cluster = self.new_cluster({"wal_writer_delay": "10s", "synchronous_commit": "off", "autovacuum": "off"})
        db = cluster.create_database()
        db.sql("CREATE TABLE t (id int); SELECT cdc_scd.track('t'); CHECKPOINT")
        final = db.value("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); SELECT cdc_scd.current_version('t')")
        shut_down_immediately(db)
        self.assertEqual(db.value(f"""INSERT INTO t VALUES (3);
                                      SELECT _commit_version > {final} FROM t_changes WHERE id = 3"""), "t")

    def test_versions_grow_across_a_crash_at_any_distance_from_a_checkpoint(self):
        db = self.new_cluster({}).create_database()
        db.sql("CREATE TABLE t (id serial); SELECT cdc_scd.track('t')")
        insert = "INSERT INTO t DEFAULT VALUES;"
        # One WAL record stands for a draw and the 32 after it.
        for commits in (1, 33, 34):
            db.sql(insert * 3 + "CHECKPOINT;" + insert * commits)
            shut_down_immediately(db)
        db.sql(insert)
        versions = [int(version) for version, in db.sql("SELECT _commit_version FROM t_changes ORDER BY id")]
        self.assertEqual(len(versions), 78)
        self.assertEqual(versions, sorted(set(versions)))

    def test_a_prepared_transaction_holds_its_place_through_a_crash(self):
        self.session.sql("BEGIN; INSERT INTO b VALUES (1, 1); PREPARE TRANSACTION 'early'")
        shut_down_immediately(self.db)
        self.session = self.db.session()
        self.session.sql("INSERT INTO b VALUES (2, 1)")
        self.assertEqual(self.applied(), [None, None])
        self.session.sql("COMMIT PREPARED 'early'")
        self.assertEqual(self.applied(), [None, "1 2"])

    def test_reading_the_source_does_not_deadlock_with_a_migration(self):
        self.session.sql("SELECT cdc_scd.create_flow('later', 'a', load_now => false)")
        reader = self.db.session()
        for function in ("apply", "verify", "repair"):
            self.session.sql("BEGIN; LOCK a")
            reader.send(f"SELECT * FROM cdc_scd.{function}('later')")
            reader.wait_until_blocked()
            self.session.sql(f"ALTER TABLE a ADD during_{function} int; COMMIT")
            reader.wait()
        self.assertEqual(self.session.sql("SELECT during_apply, during_verify, during_repair FROM later"), [])

"""The views and verify, while other sessions write and apply."""

from harness import ClusterTest, seeded_random

READS = [f"SELECT count(v.*) FROM cdc_scd.{view} v"
         for view in ("flows", "captures", "batches", "rejects", "schema_changes")] + [
    "SELECT cdc_scd.lineage()", "SELECT cdc_scd.health()"]


class Views(ClusterTest):
    def setUp(self):
        super().setUp()
        self.db.sql("""
            CREATE TABLE t (id int PRIMARY KEY, v int);
            SELECT cdc_scd.track('t', retention => '0');
            SELECT cdc_scd.create_flow('copy', 't');
            SELECT cdc_scd.create_flow('history', 'copy', scd_type => 2);
            INSERT INTO t VALUES (1, 1)""")
        self.worker = self.db.session()

    def assert_nothing_waits(self):
        for query in READS:
            with self.subTest(query):
                self.db.sql(f"SET lock_timeout = '2s'; {query}")

    def test_open_apply_and_purge(self):
        self.worker.sql("BEGIN; SELECT cdc_scd.apply('copy'), cdc_scd.apply('history'), cdc_scd.purge()")
        self.assert_nothing_waits()
        self.assertEqual(self.db.value("SELECT count(*) FROM cdc_scd.batches"), "0")
        self.assertEqual(self.db.sql("SELECT target FROM cdc_scd.flows WHERE lag > '0'"), [("copy",)])
        self.assertEqual(self.db.sql("SET lock_timeout = '2s'; SELECT * FROM cdc_scd.verify('copy')"), [])

    def test_open_apply_that_alters_a_tracked_target(self):
        self.worker.sql("ALTER TABLE t ADD w int; BEGIN; SELECT cdc_scd.apply('copy')")
        self.assert_nothing_waits()

    def test_health_waits_for_no_lock(self):
        self.db.sql("""SELECT cdc_scd.create_flow('polled', 't', 'id', 1, 'watermark', 'v');
                       ALTER TABLE t ADD w int DEFAULT 1""")
        for work in ("LOCK t, t_changes, copy, copy_changes, history, polled, polled_seen, polled_ledger",
                     "REINDEX TABLE t_changes", "ALTER TABLE t ADD x int", "SELECT cdc_scd.drop_flow('history')"):
            with self.subTest(work):
                self.worker.sql(f"BEGIN; {work}")
                self.assertEqual(self.db.sql("SET lock_timeout = '2s'; SELECT * FROM cdc_scd.health()"), [])
                self.worker.sql("ROLLBACK")

    def test_health_says_that_a_transaction_holds_a_flow_back(self):
        behind = "SELECT detail ~ 'holds it back' FROM cdc_scd.health('copy', '0') WHERE problem = 'behind'"
        self.assertEqual(self.db.value(behind), "f")
        self.db.sql("""CALL cdc_scd.run(); BEGIN; INSERT INTO t VALUES (2, 2); PREPARE TRANSACTION 'slow';
                       INSERT INTO t VALUES (3, 3)""")
        self.addCleanup(self.db.sql, "COMMIT PREPARED 'slow'")
        self.assertEqual(self.db.value(behind), "t")

    def test_health_on_a_standby(self):
        standby = self.new_cluster(standby_of=self.cluster).database(self.db.name)
        self.assertEqual(standby.sql("SELECT relation, problem FROM cdc_scd.health(max_lag => '0')"),
                         [("copy", "behind")])

    def test_lineage_in_a_multibyte_encoding_other_than_utf8(self):
        self.cluster.run("createdb", "--encoding=EUC_JP", "--template=template0", "japanese")
        graph = self.cluster.database("japanese").sql("""
            CREATE EXTENSION cdc_scd; CREATE TABLE 顧客 AS SELECT 1 AS id;
            SELECT cdc_scd.create_flow('copy', '顧客', 'id', source_kind => 'snapshot'); SELECT cdc_scd.lineage()""")
        self.assertRegex(graph[-1][0], "(?s)顧客.*1 event: ")


class Verify(ClusterTest):
    def test_batch_that_commits_after_verify_began(self):
        worker, checker = self.db.session(), self.db.session()
        worker.sql("""
            CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY LIST (id);
            CREATE TABLE part PARTITION OF t DEFAULT;
            INSERT INTO t VALUES (1, 0), (2, 0);
            SELECT cdc_scd.create_flow('copy', 't');
            UPDATE t SET v = 1;
            BEGIN; LOCK part""")
        checker.send("SELECT problem, key FROM cdc_scd.verify('copy')")
        checker.wait_until_blocked()
        worker.sql("SELECT cdc_scd.apply('copy'); UPDATE copy SET v = 0 WHERE id = 2; COMMIT")
        self.assertEqual(checker.wait(), [("different values", '{"id": 2}')])

    def test_silent_under_load(self):
        self.db.sql("""
            CREATE TABLE t (id int PRIMARY KEY, v int);
            INSERT INTO t SELECT generate_series(1, 200), 0;
            CREATE TABLE stop ();
            SELECT cdc_scd.track('t', retention => '0');
            SELECT cdc_scd.create_flow('latest', 't'), cdc_scd.create_flow('history', 't', scd_type => 2),
                   cdc_scd.create_flow('marked', 't', scd_type => 3, deletes => 'mark'),
                   cdc_scd.create_flow('snapshots', 't', scd_type => 2, source_kind => 'snapshot')""")
        random = seeded_random("verify")
        write = """
            key := 1 + floor(random() * 100) * 2 + {parity};
            IF random() < 0.2 THEN
                DELETE FROM t WHERE id = key;
            ELSE
                INSERT INTO t VALUES (key, 0) ON CONFLICT (id) DO UPDATE SET v = t.v + 1;
            END IF"""
        workers = []
        for step in (write.format(parity=0), write.format(parity=1), "CALL cdc_scd.run(batch_size => 20)"):
            workers.append(self.db.session())
            workers[-1].send(f"""
                SET client_min_messages = warning;
                DO $$ DECLARE key int; BEGIN
                    PERFORM setseed({random.random()});
                    WHILE NOT EXISTS (TABLE stop) LOOP {step}; COMMIT; PERFORM pg_sleep(0.001); END LOOP;
                END $$""")

        checker = self.db.session()
        verify = "SELECT target, v.* FROM cdc_scd.flows, cdc_scd.verify(target) v"
        batches_seen = set()
        for _ in range(20_000):
            self.assertEqual(checker.sql(verify), [])
            batches_seen.add(checker.value("SELECT max(batch_id) FROM cdc_scd.batches"))
            if len(batches_seen) == 50:
                break
        checker.sql("INSERT INTO stop DEFAULT VALUES")
        for worker in workers:
            worker.wait()
        self.assertEqual(len(batches_seen), 50)

        checker.sql("CALL cdc_scd.run(); INSERT INTO latest VALUES (0, 0, 0)")
        self.assertEqual([row[:3] for row in checker.sql(verify)], [("latest", "extra row", '{"id": 0}')])

"""The real pg_repack, which copies a table while a trigger logs the writes to it, and then swaps the copy in."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import ClusterTest, has_extension, wait_until


class Repack(ClusterTest):
    def setUp(self):
        if not has_extension("pg_repack"):
            raise unittest.SkipTest("pg_repack is not packaged for this server")
        super().setUp()
        self.db.sql("""CREATE EXTENSION pg_repack;
                       CREATE TABLE t (id int PRIMARY KEY, n int);
                       INSERT INTO t SELECT generate_series(1, 5000), 0;
                       SELECT cdc_scd.track('t', retention => '0');
                       SELECT cdc_scd.create_flow('history', 't', scd_type => 2),
                              cdc_scd.create_stream('events', 't', initial_rows => false)""")

    def repack(self, *options):
        result = self.db.run("pg_repack", "--no-kill-backend", *options)
        self.assertNotIn("ERROR", result.stderr)

    def assert_exact(self):
        self.db.sql("CALL cdc_scd.run()")
        updates = self.db.value("SELECT sum(n) FROM t")
        self.assertEqual(self.db.sql("""SELECT count(*) FROM history WHERE n > 0;
                                        SELECT count(*) FROM events WHERE _operation = 'insert';
                                        SELECT sum(events) - 5000 FROM cdc_scd.batches
                                        WHERE target = 'history'::regclass"""), [(updates,)] * 3)
        self.assertEqual(self.db.sql("SELECT * FROM cdc_scd.verify('history'); TABLE t_changes"), [])

    def test_writes_between_the_copy_and_the_swap(self):
        for table in ("t_changes", "cdc_scd.flow_progress", "cdc_scd.batch", "history"):
            self.db.sql("UPDATE t SET n = n + 1 WHERE id = 1")
            with self.subTest(table), ThreadPoolExecutor() as pool, self.db.session() as old:
                # pg_repack swaps only when the transactions that are older than its copy have ended.
                old.sql("BEGIN; SELECT 1")
                repack = pool.submit(self.repack, "--table", table)
                copy = f"SELECT 1 FROM pg_class WHERE relname = 'table_' || '{table}'::regclass::oid"
                wait_until(lambda: repack.done() or self.db.sql(copy), "the copy")
                self.db.sql("CALL cdc_scd.run(); UPDATE t SET n = n + 1 WHERE id = 2")
                old.sql("COMMIT")
                repack.result()
                self.assert_exact()

    def test_the_whole_database_beside_a_writer_and_applies(self):
        self.db.sql("CREATE TABLE stop ()")
        files = "SELECT pg_relation_filenode(name) FROM unnest('{t,t_changes,history,cdc_scd.flow}'::regclass[]) name"
        before = self.db.sql(files)
        workers = []
        for step in ("UPDATE t SET n = n + 1 WHERE id = 1 + i % 5000", "CALL cdc_scd.run()"):
            workers.append(self.db.session())
            workers[-1].send(f"""SET client_min_messages = warning;
                DO $$ BEGIN FOR i IN 1..1000000 LOOP
                    {step}; COMMIT; PERFORM pg_sleep(0.002); EXIT WHEN EXISTS (TABLE stop);
                END LOOP; END $$""")
        try:
            self.repack()
        finally:
            self.db.sql("INSERT INTO stop DEFAULT VALUES")
        for worker in workers:
            worker.wait()
        self.assertFalse(set(before) & set(self.db.sql(files)))
        self.assert_exact()

    def test_only_indexes(self):
        self.repack("--only-indexes", "--table=t_changes", "--table=cdc_scd.flow_progress")
        self.db.sql("UPDATE t SET n = 1 WHERE id = 1")
        self.assert_exact()

"""health remembers that a table's triggers were off, beside other sessions and through a restore."""

from harness import ClusterTest

TROUBLED = "SELECT relation::text, problem FROM cdc_scd.health() ORDER BY 1"


class Misses(ClusterTest):
    def setUp(self):
        super().setUp()
        self.db.sql("""
            CREATE TABLE a (id int PRIMARY KEY, v text);
            CREATE TABLE b (id int PRIMARY KEY, w text) PARTITION BY RANGE (id);
            CREATE TABLE b_low PARTITION OF b FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
            CREATE TABLE b_1 PARTITION OF b_low DEFAULT;
            INSERT INTO a VALUES (1, 'old');
            INSERT INTO b VALUES (1, 'old');
            CREATE VIEW both_tables AS SELECT id, v, w FROM a JOIN b USING (id);
            SELECT cdc_scd.create_flow('dim', 'both_tables', keys => 'id');
            SELECT cdc_scd.create_flow('dim_b', 'b')""")

    def unseen(self, table, write="SELECT"):
        enable = self.db.value(f"""SELECT string_agg(format('ENABLE ALWAYS TRIGGER %I', tgname), ', ')
                                   FROM pg_trigger WHERE tgrelid = '{table}'::regclass""")
        return f"ALTER TABLE {table} DISABLE TRIGGER ALL; {write}; ALTER TABLE {table} {enable}"

    def test_a_miss_that_commits_after_the_repair_of_a_later_one(self):
        with self.db.session() as loader:
            loader.sql("BEGIN; " + self.unseen("a", "UPDATE a SET v = 'new'"))
            self.db.sql(self.unseen("b_1"))
            self.db.sql("SELECT cdc_scd.repair('dim'), cdc_scd.repair('dim_b')")
            loader.sql("COMMIT")
        self.assertEqual(self.db.sql(TROUBLED), [("dim", "trigger")])
        self.db.sql("SELECT cdc_scd.repair('dim')")
        self.assertEqual(self.db.sql(TROUBLED), [])
        self.assertEqual(self.db.value("SELECT v FROM dim"), "new")

    def test_a_restore_keeps_misses_and_adds_none(self):
        self.db.sql(self.unseen("b_1"))
        self.db.sql("SELECT cdc_scd.repair('dim')")
        archive = self.cluster.directory / "misses.dump"
        self.db.run("pg_dump", "--format=custom", "--file", archive)
        for steps in ([[]], [["--schema-only"], ["--data-only", "--disable-triggers"]]):
            with self.subTest(steps):
                copy = self.cluster.create_database(extension=False)
                for options in steps:
                    copy.run("pg_restore", "--exit-on-error", "--dbname", copy.name, *options, archive)
                self.assertEqual(copy.sql(TROUBLED), [("dim_b", "trigger")])
                copy.sql("SELECT cdc_scd.repair('dim_b')")
                self.assertEqual(copy.sql(TROUBLED), [])

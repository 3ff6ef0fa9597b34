"""schedule and unschedule, with the real pg_cron."""

from harness import ClusterTest, SqlError, wait_until

FLOW = """
    CREATE TABLE t (id int PRIMARY KEY);
    SELECT cdc_scd.create_flow('copy', 't');
    INSERT INTO t VALUES (1);
"""
NEVER = "0 0 30 2 *"


def create_owner(db, name):
    db.sql(f"CREATE ROLE {name} LOGIN; CREATE SCHEMA AUTHORIZATION {name}; GRANT USAGE ON SCHEMA cron TO {name}")


class Jobs(ClusterTest):
    """What becomes of a job. None of these fires."""

    cron = True

    def setUp(self):
        self.db = self.cluster.database()
        self.addCleanup(self.db.sql, """
            DROP OWNED BY ann, bob CASCADE;
            DROP EXTENSION cdc_scd, pg_cron CASCADE;
            DROP ROLE ann, bob""")
        self.db.sql("CREATE EXTENSION cdc_scd; CREATE EXTENSION pg_cron")
        create_owner(self.db, "ann")
        create_owner(self.db, "bob")
        self.db.sql(FLOW, "ann")
        self.job = self.schedule()

    def schedule(self, schedule=NEVER, user="postgres"):
        return self.db.value(f"SELECT cdc_scd.schedule('ann.copy', '{schedule}')", user)

    def jobs(self):
        return self.db.sql("SELECT jobid, username, schedule FROM cron.job")

    def shown(self):
        return self.db.value("SELECT schedule FROM cdc_scd.flows")

    def test_one_job_as_the_owner(self):
        self.assertEqual(self.jobs(), [(self.job, "ann", NEVER)])
        self.assertEqual(self.schedule("1 1 31 4 *", "ann"), self.job)
        self.assertEqual(self.jobs(), [(self.job, "ann", "1 1 31 4 *")])
        self.assertEqual(self.shown(), "1 1 31 4 *")

    def test_paused_job_shows_no_schedule(self):
        self.db.sql("UPDATE cron.job SET active = false")
        self.assertIsNone(self.shown())

    def test_scheduling_again_revives_the_job(self):
        self.db.sql("UPDATE cron.job SET active = false, database = 'old_name', nodeport = 1")
        self.assertEqual(self.schedule(), self.job)
        self.assertEqual(self.db.sql("SELECT active, database, nodeport FROM cron.job"), [("t", "postgres", "5432")])

    def test_job_of_a_renamed_database_goes_with_its_flow(self):
        self.db.sql("UPDATE cron.job SET database = 'old_name'")
        self.assertIsNone(self.shown())
        self.db.sql("SELECT cdc_scd.drop_flow('ann.copy')")
        self.assertEqual(self.jobs(), [])

    def test_job_of_that_name_for_another_database_is_left_alone(self):
        self.db.sql("""INSERT INTO cron.job SELECT 0, schedule, 'SELECT 1', nodename, nodeport, 'template1', 'postgres',
                                                   active, jobname FROM cron.job;
                       ALTER TABLE ann.copy OWNER TO bob""")
        self.assertEqual(sorted(self.jobs()), [("0", "postgres", NEVER), (self.job, "bob", NEVER)])
        self.db.sql("SELECT cdc_scd.drop_flow('ann.copy')")
        self.assertEqual(self.db.sql("SELECT jobid, command FROM cron.job"), [("0", "SELECT 1")])

    def test_an_owner_that_cannot_log_in(self):
        with self.db.session() as session:
            session.sql("ALTER ROLE bob NOLOGIN; ALTER TABLE ann.copy OWNER TO bob")
            self.assertIn("cannot log in", session.messages)
        with self.assertSqlError("55000", "ALTER ROLE bob LOGIN"):
            self.schedule()

    def test_unschedule(self):
        self.assertEqual(self.db.sql("SELECT cdc_scd.unschedule('copy');" * 2, "ann"), [("t",), ("f",)])
        self.assertEqual((self.jobs(), self.shown()), ([], None))

    def test_refusals_leave_the_job(self):
        with self.assertSqlError("22023", "schedule"):
            self.schedule("often")
        self.db.sql("GRANT USAGE ON SCHEMA ann TO bob; REVOKE USAGE ON SCHEMA cron FROM ann")
        with self.assertSqlError("42501", "GRANT USAGE ON SCHEMA cron TO ann"):
            self.schedule()
        for call in ("schedule", "unschedule"):
            with self.assertSqlError("42501", "must be owner"):
                self.db.sql(f"SELECT cdc_scd.{call}('ann.copy')", "bob")
        self.assertEqual(self.jobs(), [(self.job, "ann", NEVER)])

    def test_job_goes_with_its_flow(self):
        for removal in ("SELECT cdc_scd.drop_flow('ann.copy')", "DROP TABLE ann.copy", "DROP SCHEMA ann CASCADE",
                        "DROP OWNED BY ann"):
            with self.subTest(removal):
                counts = self.db.sql(f"BEGIN; {removal}; SELECT count(*) FROM cron.job; ROLLBACK")
                self.assertEqual((counts[-1], len(self.jobs())), (("0",), 1))

    def test_job_follows_a_new_owner(self):
        self.db.sql("ALTER TABLE ann.copy OWNER TO bob")
        self.assertEqual(self.jobs(), [(self.job, "bob", NEVER)])
        self.assertEqual(self.schedule(), self.job)

    def test_scheduling_again_follows_reassign_owned(self):
        self.db.sql("REASSIGN OWNED BY ann TO bob")
        self.schedule()
        self.assertEqual(self.jobs(), [(self.job, "bob", NEVER)])


class Firing(ClusterTest):
    """pg_cron fires once a minute, so one test sets up every case, in both of its modes, and then waits."""

    cron = True

    def test_jobs_fire(self):
        clusters = {"connections": self.cluster,
                    "workers": self.new_cluster({"cron.use_background_workers": "on", "max_worker_processes": 16},
                                                cron=True)}
        elsewhere = {mode: self.schedule_cases(cluster) for mode, cluster in clusters.items()}
        for mode, cluster in clusters.items():
            with self.subTest(mode):
                self.check_cases(cluster.database(), elsewhere[mode])

    def schedule_cases(self, cluster):
        home = cluster.database()
        home.sql("CREATE EXTENSION cdc_scd; CREATE EXTENSION pg_cron")
        for owner in ("renamer", "failer", "giver", "taker"):
            create_owner(home, owner)
        for owner in ("renamer", "failer", "giver"):
            home.sql(FLOW, owner)
        home.sql("""
            ALTER ROLE renamer SET default_transaction_isolation = serializable;
            BEGIN;
            SELECT cdc_scd.schedule(target) FROM cdc_scd.flows;
            ALTER TABLE renamer.copy RENAME TO "it's renamed";
            ALTER TABLE renamer."it's renamed" SET SCHEMA public;
            ALTER TABLE failer.copy ADD CONSTRAINT impossible CHECK (id < 0);
            ALTER TABLE giver.copy OWNER TO taker;
            GRANT USAGE ON SCHEMA giver TO taker;
            GRANT SELECT ON giver.t, giver.t_changes TO taker;
            COMMIT""")

        other = cluster.create_database()
        with self.assertRaises(SqlError) as caught:
            other.sql(FLOW + "SELECT cdc_scd.schedule('copy')")
        self.assertEqual(caught.exception.sqlstate, "55000")
        home.sql(caught.exception.hint.partition("run: ")[2])
        return other

    def check_cases(self, home, other):
        finished = """SELECT DISTINCT ON (username) username, status, return_message FROM cron.job_run_details
                      WHERE status IN ('succeeded', 'failed') ORDER BY username, runid"""
        with home.session() as session:
            wait_until(lambda: len(session.sql(finished)) == 4, "four jobs to end", timeout=200)
            runs = session.sql(finished)
        self.assertEqual([run[:2] for run in runs], [("failer", "failed"), ("postgres", "succeeded"),
                                                     ("renamer", "succeeded"), ("taker", "succeeded")], runs)
        self.assertIn("impossible", runs[0][2])
        self.assertEqual(home.sql("SELECT target FROM cdc_scd.flows WHERE last_error ~ 'impossible'"),
                         [("failer.copy",)])
        self.assertEqual(home.sql("""SELECT id FROM "it's renamed"; SELECT id FROM giver.copy"""), [("1",), ("1",)])
        self.assertEqual(other.value("SELECT id FROM copy"), "1")


class SwitchedOff(ClusterTest):
    cron = True

    def restart(self, settings):
        self.cluster.configure(settings)
        self.cluster.restart()

    def test_flows_are_handed_over_and_dropped_but_not_scheduled(self):
        self.db = self.cluster.database()
        self.db.sql(f"""CREATE EXTENSION cdc_scd; CREATE EXTENSION pg_cron; CREATE ROLE heir LOGIN; {FLOW}
                        SELECT cdc_scd.create_flow('second', 't');
                        SELECT cdc_scd.schedule(target, '{NEVER}') FROM cdc_scd.flows""")
        self.restart({"cron.database_name": "template1"})
        with self.assertSqlError("55000", "another database"):
            self.db.sql("SELECT cdc_scd.schedule('copy')")
        self.restart({"shared_preload_libraries": ""})
        with self.assertSqlError("55000", "not loaded"):
            self.db.sql("SELECT cdc_scd.schedule('copy')")

        self.db.sql("ALTER TABLE copy OWNER TO heir; SELECT cdc_scd.drop_flow('second')")
        self.assertEqual(self.db.sql("SELECT username FROM cron.job"), [("heir",)])
        self.assertEqual(self.db.sql("DROP TABLE copy; SHOW session_replication_role", "heir"), [("origin",)])
        self.assertEqual(self.db.sql("TABLE cron.job"), [])


class WithoutCron(ClusterTest):
    def test_hint_gives_a_call_that_works(self):
        with self.assertRaises(SqlError) as caught:
            self.db.sql(FLOW + """ALTER TABLE copy RENAME TO "it's"; SELECT cdc_scd.schedule('"it''s"')""")
        self.assertEqual(caught.exception.sqlstate, "55000")
        self.assertIn("shared_preload_libraries", caught.exception.hint)
        self.db.sql(caught.exception.hint.partition("run: ")[2])
        self.assertEqual(self.db.value("""SELECT id FROM "it's" """), "1")

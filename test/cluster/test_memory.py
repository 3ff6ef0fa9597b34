"""A connection's memory stays flat, its caches can be invalidated at any moment, and its loops can be cancelled.

MEMORY_SCALE multiplies the counts. The soak sets it to 50: a million transactions and 10,000 applies of each kind.
"""

import os
import re
import threading
from pathlib import Path

from harness import ClusterTest, SqlError, literal, wait_until

SCALE = int(os.environ.get("MEMORY_SCALE") or 1)
FLOWS = {"by_table": "scd_type => 2",
         "by_feed": "scd_type => 2, source_kind => 'feed', sequence_by => 'n'",
         "by_watermark": "scd_type => 3, source_kind => 'watermark', order_by => 'n'",
         "by_snapshot": "source_kind => 'snapshot'"}
TARGETS = [*FLOWS, "by_stream", "by_join"]
SOURCE = "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, pad text);"


def create_flows(more_options=""):
    return "".join(f"SELECT cdc_scd.create_flow('{target}', 't', {options}{more_options});"
                   for target, options in FLOWS.items()) + f"""
        SELECT cdc_scd.create_stream('by_stream', 't');
        CREATE VIEW pairs AS SELECT t.id, t.n + 0 AS n, u.pad FROM t LEFT JOIN t u ON u.id = t.id;
        SELECT cdc_scd.create_flow('by_join', 'pairs', 'id', scd_type => 2{more_options});"""


def processor_seconds(session):
    """What its backend has spent in user mode, which does not grow with the load on the machine."""
    fields = Path(f"/proc/{session.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) / os.sysconf("SC_CLK_TCK")


def private_peak_kb(session):
    status = Path(f"/proc/{session.pid}/status").read_text()
    peak, shared, mapped = (int(re.search(rf"{name}:\s*(\d+) kB", status)[1])
                            for name in ("VmHWM", "RssShmem", "RssFile"))
    return peak - shared - mapped


class FlatMemory(ClusterTest):
    # Autovacuum's invalidations would empty parts of the server's own caches at random.
    settings = {"autovacuum": "off", "synchronous_commit": "off", "jit": "off", "log_min_messages": "fatal"}

    def setUp(self):
        super().setUp()
        self.session = self.db.session()
        self.session.sql(SOURCE + "INSERT INTO t VALUES (1, 0, '')")

    def assert_flat(self, repeat, count):
        """The total moves by some 20 kB either way. At full scale, a leak of one allocation a turn is far more."""
        def used():
            return int(self.session.value("SELECT sum(used_bytes) FROM pg_backend_memory_contexts"))

        used()
        repeat(50)
        before = used()
        repeat(count)
        growth = used() - before
        print(f"{growth:+} bytes after {count}", end=" ", flush=True)
        self.assertLess(growth, 64 * 1024)

    def loop(self, body):
        def repeat(count):
            self.session.sql(f"DO $$ BEGIN FOR i IN 1..{count} LOOP {body} END LOOP; END $$", timeout=3600)
        return repeat

    def test_transactions(self):
        self.session.sql("SELECT cdc_scd.track('t')")
        self.assert_flat(self.loop("""
            UPDATE t SET n = n + 1;
            IF i % 10 = 0 THEN
                BEGIN UPDATE t SET pad = 'undone'; RAISE division_by_zero;
                EXCEPTION WHEN division_by_zero THEN NULL; END;
            END IF;
            IF i % 7 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;"""), 20000 * SCALE)

    def test_within_one_procedure(self):
        self.session.sql(create_flows() + "INSERT INTO t SELECT generate_series(2, 100), 0, ''")
        applies = "".join(f"PERFORM cdc_scd.apply('{target}'); COMMIT;" for target in TARGETS)
        self.session.sql(f"""
            CREATE PROCEDURE work(INOUT growth bigint) LANGUAGE plpgsql AS $$
            DECLARE before bigint;
            BEGIN
                FOR i IN 1..100 LOOP
                    UPDATE t SET n = n + 1; COMMIT; {applies}
                    SELECT sum(used_bytes) - coalesce(before, 0) INTO growth FROM pg_backend_memory_contexts;
                    IF i = 20 THEN before := growth; END IF;
                END LOOP;
            END $$""")
        self.assertLess(int(self.session.value("CALL work(NULL)")), 64 * 1024)

    def test_applies(self):
        self.session.sql(create_flows(", apply_as_deletes => 'pad = ''gone'''"))
        applies = "".join(f"PERFORM cdc_scd.apply('{target}'); COMMIT;" for target in TARGETS)
        self.assert_flat(self.loop(f"UPDATE t SET n = n + 1, pad = n; COMMIT; {applies}"), 200 * SCALE)

    def test_failed_applies(self):
        self.session.sql(create_flows() + "UPDATE t SET n = 1, pad = 'refused';" + "".join(
            f"ALTER TABLE {target} ADD CHECK (pad <> 'refused');" for target in TARGETS))
        script = "".join(f"SELECT cdc_scd.apply('{target}');" for target in TARGETS) + "CALL cdc_scd.run('by_table');"

        def repeat(count):
            for _ in range(count):
                with self.assertSqlError("23514"):
                    self.session.sql(script)

        self.assert_flat(repeat, 200 * SCALE)


class PeakMemory(ClusterTest):
    def test_verify_of_a_long_run_of_extra_rows(self):
        self.db.sql(f"""{SOURCE} INSERT INTO t SELECT i, i FROM generate_series(1, 50000) i;
                        SELECT cdc_scd.create_flow('copy', 't', source_kind => 'watermark', order_by => 'n');
                        DELETE FROM t WHERE id < 50000""")
        session = self.db.session()
        self.assertEqual(session.value("SELECT count(*) FROM cdc_scd.verify('copy')"), "49999")
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{session.pid}/status").read_text())
        self.assertLess(int(peak[1]), 100 * 1024)

    def test_importing_adopting_and_resetting_one_long_history(self):
        self.db.sql("""CREATE TABLE f (id int, pad text, n numeric, tie int);
            CREATE VIEW old AS SELECT 1 AS id, repeat(i::text, 40) AS pad, i::numeric AS valid_from, i + 0.5 AS valid_to
                               FROM generate_series(1, 100000) i""")
        session = self.db.session()
        create = "SELECT cdc_scd.create_flow('h', 'f', 'id', 2, 'feed', 'n, tie', adopt => true);"
        session.sql(f"""SET work_mem = '1MB'; {create} SELECT cdc_scd.import_history('h', 'old', end_gap => '0.5');
                        SELECT cdc_scd.drop_flow('h'); {create}""")
        self.assertEqual(session.value("SELECT cdc_scd.reset_flow('h', '2')"), "99999")
        self.assertLess(private_peak_kb(session), 25 * 1024)

    def test_overwriting_and_retrying_one_long_history(self):
        self.db.sql("""CREATE TABLE f (id int, pad text, email text, n int);
            INSERT INTO f SELECT 1, repeat(i::text, 40), i, i FROM generate_series(1, 60000) i""")
        session = self.db.session()
        session.sql("""SET work_mem = '1MB';
            SELECT cdc_scd.create_flow('h', 'f', 'id', 2, 'feed', 'n', overwrite_history => 'email',
                                       first_valid_from => '0', expect => '{"even": "n % 2 = 0"}');
            SELECT cdc_scd.alter_flow('h', expect => '')""")
        self.assertEqual(session.value("SELECT inserted FROM cdc_scd.retry_rejects('h')"), "30000")
        self.assertLess(private_peak_kb(session), 25 * 1024)

    def test_partial_updates_of_one_key(self):
        self.db.sql("""CREATE TABLE f (id int, a int, b int, n int, changed text[]);
            INSERT INTO f SELECT 1, NULL, NULL, i, '{a}' FROM generate_series(1, 150000) i""")
        session = self.db.session()
        session.sql("""SET work_mem = '1MB';
            SELECT cdc_scd.create_flow('h', 'f', 'id', 1, 'feed', 'n', columns_to_update => 'changed')""")
        self.assertLess(private_peak_kb(session), 25 * 1024)

    def test_rows_that_alternate_between_partitions(self):
        session = self.db.session()
        session.sql("""CREATE TABLE t (id int) PARTITION BY HASH (id);
                       CREATE TABLE even PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                       CREATE TABLE odd PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                       SELECT cdc_scd.track('t');
                       SET work_mem = '64kB';
                       BEGIN; INSERT INTO t SELECT generate_series(1, 100000)""")
        held = session.value("SELECT total_bytes FROM pg_backend_memory_contexts WHERE name = 'TopTransactionContext'")
        self.assertLess(int(held), 512 * 1024)

    def test_probes_by_a_range_key(self):
        session = self.db.session()
        session.sql("""CREATE TABLE t (id int4range PRIMARY KEY, n int);
                       INSERT INTO t SELECT int4range(i, i + 1), 0 FROM generate_series(1, 40000) i;
                       SELECT cdc_scd.create_flow('copy', 't');
                       CREATE TABLE held (bytes bigint);
                       CREATE FUNCTION measure() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                           INSERT INTO public.held SELECT sum(total_bytes)
                           FROM pg_backend_memory_contexts WHERE name = 'cdc_scd';
                           RETURN NULL;
                       END $$;
                       CREATE TRIGGER measure BEFORE UPDATE ON copy EXECUTE FUNCTION measure();
                       UPDATE t SET n = 1;
                       SET work_mem = '64kB';
                       SELECT cdc_scd.apply('copy')""")
        self.assertLess(int(session.value("TABLE held")), 2 * 1024 * 1024)


class Invalidation(ClusterTest):
    def check_flows(self, session):
        """Rows 1 to 3 were inserted, and then updated once."""
        for target, rows in zip(TARGETS, (6, 6, 3, 3, 9)):
            self.assertEqual(session.sql(f"SELECT count(*), count(*) FILTER (WHERE pad = 'new') FROM {target}"),
                             [(str(rows), "3")], target)
            self.assertEqual(session.sql(f"SELECT * FROM cdc_scd.verify('{target}')"), [])

    def disturbed_session(self, disturbance):
        """It runs wherever a user's code can: around the trigger, in the commit, in a condition and on a target."""
        session = self.db.session()
        session.sql(f"""
            CREATE FUNCTION disturb() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN {disturbance}; RETURN false; END $$;
            {SOURCE}
            CREATE FUNCTION in_index(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
                AS 'BEGIN RETURN public.disturb(); END';
            CREATE FUNCTION in_trigger() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM public.disturb(); RETURN NEW; END';
            {create_flows(", apply_as_deletes => 'disturb()'")}
            CREATE INDEX ON t_changes (in_index(n));
            CREATE TRIGGER "A" AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION in_trigger();
            CREATE TRIGGER z AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION in_trigger();""" + "".join(
            f"CREATE TRIGGER z BEFORE INSERT OR UPDATE ON {target} FOR EACH ROW EXECUTE FUNCTION in_trigger();"
            for target in TARGETS))
        return session

    WORK = """INSERT INTO t SELECT id, 1, 'old' FROM generate_series(1, 3) id; CALL cdc_scd.run();
              UPDATE t SET n = 2, pad = 'new'; CALL cdc_scd.run()"""

    def test_every_table_is_invalidated_in_the_middle_of_everything(self):
        session = self.disturbed_session("""GRANT TRIGGER ON ALL TABLES IN SCHEMA public, cdc_scd TO pg_monitor;
                                            REVOKE TRIGGER ON ALL TABLES IN SCHEMA public, cdc_scd FROM pg_monitor""")
        session.sql(self.WORK)
        self.check_flows(session)

    def test_all_caches_are_reset_in_the_middle_of_everything(self):
        # A backend that falls 4,096 messages behind discards all that it has cached, when it next takes a lock.
        columns = ", ".join(f"c{number} int" for number in range(1500))
        self.db.sql(f"CREATE TABLE gate (); CREATE TABLE noise ({columns})")
        session = self.disturbed_session("""
            BEGIN LOCK public.gate IN ACCESS SHARE MODE; RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN NULL; END""")
        done = threading.Event()

        def flood(other):
            while not done.is_set():
                other.sql("""BEGIN; LOCK gate;
                             UPDATE pg_attribute SET attndims = 0 WHERE attrelid = 'noise'::regclass;
                             UPDATE pg_attribute SET attndims = 0 WHERE attrelid = 'noise'::regclass; COMMIT""")

        flooder = threading.Thread(target=flood, args=(self.db.session(),))
        flooder.start()
        try:
            session.sql(self.WORK)
        finally:
            done.set()
            flooder.join()
        self.check_flows(session)


class Cancelling(ClusterTest):
    """A backend logs its memory on request at the very points where it would notice a cancel.

    So one run shows the longest stretch without such a point.
    """

    settings = {"work_mem": "256MB", "maintenance_work_mem": "256MB", "jit": "off", "max_wal_size": "4GB"}

    def longest_stretch(self, script):
        worker, observer = self.db.session(), self.db.session()
        longest = 0.0
        busy = f"SELECT 1 FROM pg_stat_activity WHERE pid = {worker.pid} AND application_name <> 'done'"
        worker.send(f"{script}; SET application_name = 'done'")
        with open(self.cluster.log_file, "rb") as log:
            while observer.sql(busy):
                log.seek(0, os.SEEK_END)
                observer.sql(f"SELECT pg_log_backend_memory_contexts({worker.pid})")
                asked = processor_seconds(worker)
                wait_until(lambda: b"Grand total" in log.read(), "the backend to answer")
                longest = max(longest, processor_seconds(worker) - asked)
        worker.wait()
        worker.close()
        return longest

    def test_no_loop_runs_for_a_second_unchecked(self):
        rows = 20000 * SCALE
        self.db.sql(SOURCE + "SELECT cdc_scd.track('t')")
        steps = {
            "capture": f"INSERT INTO t SELECT id, 1, md5(id::text) FROM generate_series(1, {rows}) id",
            "first loads": create_flows(),
            "update": "UPDATE t SET n = 2, pad = 'new'",
            "applies": "CALL cdc_scd.run(batch_size => 100000000)",
            "reading": """SELECT count(*) FROM cdc_scd.net_changes(NULL::t_changes);
                          SELECT count(*) FROM cdc_scd.table_at(NULL::t, (SELECT min(_commit_version) FROM t_changes));
                          SELECT count(*) FROM cdc_scd.verify('by_table')""",
            "one key's events": f"""
                CREATE TABLE events (id int, n int, v int);
                INSERT INTO events SELECT 1, 2 * n, n FROM generate_series(1, {rows}) n;
                SELECT cdc_scd.create_flow('deep', 'events', 'id', 2, 'feed', sequence_by => 'n');
                INSERT INTO events SELECT 1, 2 * n - 1, -n FROM generate_series(1, {rows}) n;
                SELECT cdc_scd.apply('deep')""",
            "truncate and purge": """SELECT cdc_scd.track('t', retention => '0'); SELECT cdc_scd.purge();
                                     TRUNCATE t""",
        }
        for name, script in steps.items():
            with self.subTest(name):
                longest = self.longest_stretch(script)
                print(f"{name}: {longest:.2f} s;", end=" ", flush=True)
                self.assertLess(longest, 1)


class Oversized(ClusterTest):
    def test_huge_and_deep_arguments_are_refused(self):
        session = self.db.session()
        session.sql(SOURCE)
        feed = "source_kind => 'feed', sequence_by => 'n', "
        conditions = {"long": "n = 1 OR " * 100000 + "true", "parentheses": "(" * 30000 + "true" + ")" * 30000,
                      "negations": "NOT " * 16000 + "true", "sums": "n" + "+n" * 32000 + " = 0",
                      "casts": "n" + "::int8::int" * 5900 + " = 0",
                      # The parser copies the left side of BETWEEN, so each level doubles the tree.
                      "doubling": "(" * 18 + "true" + " BETWEEN false AND true)" * 18}
        arguments = {name: f"apply_as_deletes => {literal(text)}" for name, text in conditions.items()}
        arguments.update({
            "keys": "keys => repeat('id,', 1000000) || 'id'",
            "columns": "columns => (SELECT string_agg('c' || n, ',') FROM generate_series(1, 300000) n)",
            "one name": "except_columns => repeat('x', 300000)",
            "flag_values": "scd_type => 2, flag_values => repeat('Y,', 1000000)",
            "meta_columns": "meta_columns => (SELECT jsonb_object_agg(n, n) FROM generate_series(1, 100000) n)",
            "nested json": "meta_columns => (repeat('{\"_batch_id\":', 1000) || '1' || repeat('}', 1000))::jsonb",
            "max_lateness": feed + "max_lateness => repeat('9', 300000)",
            "open_end": "scd_type => 2, open_end => repeat('(', 300000)",
            "source_kind": "source_kind => repeat('feed', 1000000)",
        })
        for name, argument in arguments.items():
            with self.subTest(name):
                started = processor_seconds(session)
                with self.assertRaises(SqlError) as caught:
                    session.sql(f"SELECT cdc_scd.create_flow('target', 't', {argument})")
                # Bad data, bad syntax or a limit: not a crash or a lack of memory.
                self.assertIn(caught.exception.sqlstate[:2], ("22", "42", "54"), caught.exception.message[:200])
                self.assertLess(processor_seconds(session) - started, 2)
            session.sql("DROP TABLE IF EXISTS target")

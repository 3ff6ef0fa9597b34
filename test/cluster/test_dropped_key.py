"""A source whose key is dropped for a load, repeats keys for a while, and gets its key back."""

from harness import ClusterTest, seeded_random, wait_until

DROPS = ["ALTER TABLE t DROP CONSTRAINT t_pkey",
         "CREATE UNIQUE INDEX spare ON t (id); ALTER TABLE t DROP CONSTRAINT t_pkey; DROP INDEX CONCURRENTLY spare",
         "ALTER TABLE t RENAME id TO old; ALTER TABLE t DROP CONSTRAINT t_pkey; ALTER TABLE t RENAME old TO id"]
KEYS = range(1, 6)


class DroppedKey(ClusterTest):
    def create(self):
        self.session = self.db.session()
        self.session.sql("""
            CREATE TABLE t (id int PRIMARY KEY, v int);
            INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);
            SELECT cdc_scd.create_flow('latest', 't'), cdc_scd.create_flow('history', 't', scd_type => 2),
                   cdc_scd.create_flow('kept', 't', deletes => 'ignore')""")

    def random_write(self, random, rows):
        """Changes `rows`, and returns the statement that does the same."""
        new = (random.choice(KEYS), random.randrange(3))
        if not rows or random.random() < 0.45:
            rows.append(new)
            return f"INSERT INTO t VALUES {new}"
        old = rows.pop(random.randrange(len(rows)))
        where = f"WHERE ctid = (SELECT min(ctid) FROM t WHERE (id, v) = {old})"
        if random.random() < 0.5:
            return f"DELETE FROM t {where}"
        rows.append(new)
        return f"UPDATE t SET (id, v) = {new} {where}"

    def play(self, random):
        """Returns each key's states in turn, with None for a gap. A key with several rows keeps its state."""
        rows = [(1, 0), (2, 0), (3, 0)]
        states = {key: [dict(rows).get(key)] for key in KEYS}

        def commit(script):
            self.session.sql(f"BEGIN; {script}; COMMIT")
            for key in KEYS:
                values = [v for id, v in rows if id == key] or [None]
                if len(values) == 1 and values[0] != states[key][-1]:
                    states[key].append(values[0])

        self.session.sql(random.choice(DROPS))
        for _ in range(12):
            commit(";".join(self.random_write(random, rows) for _ in range(random.randint(1, 2))))
        while repeated := [row for row in rows if sum(id == row[0] for id, _ in rows) > 1]:
            rows.remove(row := random.choice(repeated))
            commit(f"DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE (id, v) = {row})")
        self.session.sql("ALTER TABLE t ADD PRIMARY KEY (id)")
        return states

    def stored_states(self, key):
        states, end = [], None
        for v, start, next_end in self.session.sql(f"""SELECT v, valid_from, valid_to FROM history WHERE id = {key}
                                                       ORDER BY valid_from"""):
            states += [None] * (end not in (None, start)) + [int(v)]
            end = next_end
        return states + [None] * (end is not None)

    def test_history_has_each_state_that_a_key_had_alone(self):
        for round in range(25):
            with self.subTest(round):
                self.create()
                states = self.play(seeded_random("dropped key", round))
                self.session.sql("CALL cdc_scd.run(batch_size => 1)")
                self.assertEqual({key: self.stored_states(key) for key in KEYS},
                                 {key: had[had[0] is None:] for key, had in states.items()})
                self.assertEqual(self.session.sql("SELECT v.* FROM cdc_scd.flows, cdc_scd.verify(target) v"), [])
            self.session.sql("DROP TABLE t, latest, history, kept CASCADE")

    def test_applies_wait_for_the_key_and_then_take_batches_again(self):
        self.create()
        self.session.sql(f"{DROPS[0]}; INSERT INTO t VALUES (1, 1)")
        with self.assertSqlError("42P16", "no unique constraint"):
            self.session.sql("SELECT cdc_scd.apply('latest')")
        self.session.sql("""DELETE FROM t WHERE v = 1; ALTER TABLE t ADD PRIMARY KEY (id);
                            SELECT cdc_scd.apply('latest'); UPDATE t SET v = 2; UPDATE t SET v = 3""")
        self.assertEqual(self.session.sql("SELECT events, more FROM cdc_scd.apply('latest', 1)"), [("3", "t")])

    def test_a_column_lost_while_a_key_repeats(self):
        self.create()
        self.session.sql(f"""ALTER TABLE t ADD note text; {DROPS[0]}; INSERT INTO t VALUES (1, 1, 'x'), (2, 1, 'x');
                             ALTER TABLE t DROP note; DELETE FROM t WHERE (id, v) IN ((1, 0), (2, 1));
                             ALTER TABLE t ADD PRIMARY KEY (id); CALL cdc_scd.run()""")
        self.assertEqual([self.stored_states(key) for key in (1, 2)], [[0, 1], [0]])

    def repeat_a_key(self):
        self.session.sql("INSERT INTO t VALUES (1, 1); DELETE FROM t WHERE v = 1; ALTER TABLE t ADD PRIMARY KEY (id)")

    def test_batch_size_holds_if_no_key_was_repeated(self):
        self.create()
        self.session.sql(f"""{DROPS[0]};
                             BEGIN; INSERT INTO t VALUES (1, 1); DELETE FROM t WHERE (id, v) = (1, 0); COMMIT;
                             UPDATE t SET v = 2; ALTER TABLE t ADD PRIMARY KEY (id)""")
        self.assertEqual(self.session.sql("SELECT events, more FROM cdc_scd.apply('latest', 1)"), [("2", "t")])

    def test_a_drop_that_an_earlier_release_did_not_record(self):
        self.create()
        self.session.sql(f"""{DROPS[0]}; UPDATE cdc_scd.capture SET key_dropped_version = DEFAULT;
                             UPDATE cdc_scd.flow_progress SET key_checked_version = DEFAULT""")
        self.repeat_a_key()
        self.session.sql("CALL cdc_scd.run()")
        self.assertEqual(self.stored_states(1), [0])

    def test_a_concurrent_drop_that_was_cancelled(self):
        self.create()
        self.session.sql("CREATE UNIQUE INDEX spare ON t (id); ALTER TABLE t DROP CONSTRAINT t_pkey")
        with self.db.session() as first, self.db.session() as second:
            first.sql("BEGIN; LOCK t IN ACCESS SHARE MODE")
            self.session.send("DROP INDEX CONCURRENTLY spare")
            self.session.wait_until_blocked()
            second.sql("BEGIN; LOCK t IN ACCESS SHARE MODE")
            first.sql("COMMIT")
            wait_until(lambda: self.db.sql("SELECT 1 FROM pg_index WHERE NOT indisready"), "the second wait")
            self.db.sql(f"SELECT pg_cancel_backend({self.session.pid})")
            with self.assertSqlError("57014"):
                self.session.wait()
        self.repeat_a_key()
        self.session.sql("CALL cdc_scd.run()")
        self.assertEqual(self.stored_states(1), [0])

    def test_the_source_goes_before_the_apply(self):
        self.create()
        self.session.sql(DROPS[0])
        self.repeat_a_key()
        self.session.sql("DROP TABLE t; CALL cdc_scd.run()")
        self.assertEqual(self.stored_states(1), [0])

    def test_without_captured_deletes(self):
        session = self.db.session()
        session.sql("""CREATE TABLE t (id int PRIMARY KEY, v int);
                       SELECT cdc_scd.track('t', capture_deletes => false),
                              cdc_scd.create_flow('kept', 't', deletes => 'ignore')""")
        self.assertEqual(session.sql(f"""
            {DROPS[0]}; INSERT INTO t VALUES (1, 1); INSERT INTO t VALUES (1, 2); DELETE FROM t WHERE v = 1;
            ALTER TABLE t ADD PRIMARY KEY (id); CALL cdc_scd.run(); SELECT id, v FROM kept"""), [("1", "2")])

    def test_a_first_load_waits_for_the_key(self):
        with self.assertSqlError("42P16", "no unique constraint"):
            self.db.sql(f"""CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE latest (id int, _batch_id bigint);
                            SELECT cdc_scd.create_flow('latest', 't', load_now => false);
                            {DROPS[0]}; INSERT INTO t VALUES (1), (1); SELECT cdc_scd.apply('latest')""")

"""Random views under random transactions. The reference is a copy of each view, taken in each transaction."""

import collections

from harness import ClusterTest, seeded_random

IDS = 5
VIEWS = 14
TRANSACTIONS = 70

TABLES = """
CREATE TABLE a (id int PRIMARY KEY, x int, ref int, unread int);
CREATE TABLE b (unread int, id bigint PRIMARY KEY DEFERRABLE, ref int, x int);
CREATE TABLE c (id int PRIMARY KEY, x int, ref int, unread int) PARTITION BY HASH (id);
CREATE TABLE c0 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE c1 (ref int, x int, unread int, id int NOT NULL);
ALTER TABLE c ATTACH PARTITION c1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE moments (n serial, at timestamptz);
CREATE TABLE copies (n int, view int, k1 bigint, k2 bigint, p bigint, q bigint);
"""

INDEXES = ["(ref)", "(x, ref)", "USING hash (ref)", "((ref + 1))", "(ref) WHERE x > 0", "(x DESC)"]


class Views:
    """Makes queries. Whatever stands in a FROM clause has the columns id, x and ref."""

    def __init__(self, random):
        self.random = random
        self.aliases = 0
        self.definitions = []

    def alias(self):
        self.aliases += 1
        return f"t{self.aliases}"

    def value(self, aliases):
        one, other = self.random.choice(aliases), self.random.choice(aliases)
        return self.random.choice([f"{one}.x"] * 4 + [f"{one}.ref", f"{one}.id", f"coalesce({one}.x, 7)", "1",
                                                      f"{one}.x + {other}.ref", f"({one} IS NULL)::int"])

    def filter(self, aliases):
        one, other = self.random.choice(aliases), self.random.choice(aliases)
        return self.random.choice([f"{one}.x > 0", f"{one}.x IS DISTINCT FROM 1", f"{one}.id IS NULL OR {other}.x < 2",
                                   f"coalesce({one}.x, 0) <= coalesce({other}.ref, 3)"])

    def condition(self, left, right):
        one, other = self.random.sample([self.random.choice(left), self.random.choice(right)], 2)
        link = self.random.choice([f"{one}.id = {other}.ref"] * 6 + [
            f"{one}.id = {other}.id", f"{one}.id = {other}.ref + 1", f"{one}.x = {other}.x AND {one}.ref = {other}.id",
            f"{one}.id = coalesce({other}.ref, 0)", f"{one}.x < {other}.x", f"{one}.id = {other}.ref OR {one}.x = 2",
            f"{one}.ref IS NOT DISTINCT FROM {other}.id", f"{one}.id = 1"])
        return f"({link}) AND ({self.filter(left + right)})" if self.random.random() < 0.3 else link

    def select(self, size, outer):
        text, aliases = self.source(size, outer)
        conditions = [self.filter(aliases)] if self.random.random() < 0.4 else []
        conditions += [self.condition(outer, aliases)] if outer else []
        where = f" WHERE ({') AND ('.join(conditions)})" if conditions else ""
        return (f"SELECT {self.random.choice(aliases)}.id, {self.value(aliases + outer)} AS x, "
                f"{self.random.choice(aliases)}.ref FROM {text}{where}")

    def source(self, size, outer):
        """A FROM item of so many tables, and the aliases that it shows."""
        roll, alias = self.random.random(), self.alias()
        if roll < 0.12:
            return f"({self.select(size, [])}) {alias}", [alias]
        if roll < 0.2:
            query = self.select(size, [])
            self.definitions.append(f"CREATE VIEW of_{alias} AS {query}")
            return f"of_{alias} {alias}", [alias]
        if size == 1:
            return f"{self.random.choice('abc')} {alias}", [alias]

        split = self.random.randint(1, size - 1)
        left, left_aliases = self.source(split, outer)
        if self.random.random() < 0.12:
            join, right = self.random.choice(["", "LEFT"]), self.select(size - split, left_aliases)
            return f"({left} {join} JOIN LATERAL ({right}) {alias} ON true)", left_aliases + [alias]
        right, right_aliases = self.source(size - split, outer)
        join = self.random.choice(["", "", "LEFT", "LEFT", "RIGHT"])
        return (f"({left} {join} JOIN {right} ON {self.condition(left_aliases, right_aliases)})",
                left_aliases + right_aliases)

    def view(self, name):
        text, aliases = self.source(self.random.choice([1, 2, 2, 3, 3, 4]), [])
        one, other = aliases[0], self.random.choice(aliases)
        k1, k2 = self.random.choice([(f"{one}.id", "0")] * 3 + [
            (f"{one}.id", f"coalesce({other}.id, -1)"), (f"{one}.id", f"{other}.id"), (f"{other}.id", f"{other}.id"),
            (f"{one}.ref", "0"), (f"{one}.id * 2", "0"), (f"{one}.id * 10 + coalesce({other}.id, 9)", "0")])
        where = f" WHERE {self.filter(aliases)}" if self.random.random() < 0.3 else ""
        self.definitions.append(f"CREATE VIEW {name} AS SELECT {k1} AS k1, {k2} AS k2, {self.value(aliases)} AS p, "
                                f"{self.value(aliases)} AS q FROM {text}{where}")
        return "k1" if k2 == "0" else "k1, k2"


def write(random):
    table, key, other = random.choice("abc"), random.randrange(IDS), random.randrange(IDS)
    x, ref = random.choice([0, 1, 2, "NULL"]), random.choice([*range(IDS), "NULL"])
    if random.random() < 0.02:
        return f"TRUNCATE {table}"
    return random.choice([
        *[f"INSERT INTO {table} (id, x, ref) SELECT {key}, {x}, {ref} "
          f"WHERE NOT EXISTS (SELECT FROM {table} WHERE id = {key})"] * 5,
        f"UPDATE {table} SET x = {x} WHERE id >= {key}",
        f"UPDATE {table} SET ref = {ref} WHERE id = {key}",
        f"UPDATE {table} SET ref = {ref}, x = {x} WHERE id = {key}",
        f"UPDATE {table} SET unread = {key}",
        f"UPDATE {table} SET id = {other} WHERE id = {key} AND NOT EXISTS (SELECT FROM {table} WHERE id = {other})",
        f"UPDATE b SET id = (id + {key}) % {IDS}",
        f"DELETE FROM {table} WHERE id = {key}",
        f"SAVEPOINT s; DELETE FROM {table}; ROLLBACK TO s"])


def states_by_moment(copies, moments):
    """What a target must show: a row with a NULL key is left out, and a key with several rows keeps its state."""
    state, states = {}, []
    for moment in moments:
        rows = collections.defaultdict(list)
        for k1, k2, *values in copies[moment]:
            if k1 is not None and k2 is not None:
                rows[k1, k2].append(tuple(values))
        state = {key: found[0] if len(found) == 1 else state[key]
                 for key, found in rows.items() if len(found) == 1 or key in state}
        states.append(state)
    return states


class ViewProperty(ClusterTest):
    def check(self, label):
        random = seeded_random("views", label)
        session = self.db.session()
        session.sql(f"SET client_min_messages = error; SET jit = off; {TABLES}")
        session.sql(";".join(f"CREATE INDEX ON {table} {index}" for table in ("a", "b", "c", "c0")
                             for index in random.sample(INDEXES, 2)))
        session.sql(";".join(write(random) for _ in range(40)).join(["BEGIN;", "; COMMIT"]))

        views = Views(random)
        keys = [views.view(f"v{n}") for n in range(VIEWS)]
        session.sql(";".join(views.definitions))
        session.sql(";".join(f"SELECT cdc_scd.create_flow('h{n}', 'v{n}', keys => '{keys[n]}', scd_type => 2), "
                             f"cdc_scd.create_flow('l{n}', 'v{n}', keys => '{keys[n]}')" for n in range(VIEWS)))
        every = " UNION ALL ".join(f"SELECT {n}, * FROM v{n}" for n in range(VIEWS))
        session.sql(f"CREATE VIEW every AS {every}")
        note = ("WITH m AS (INSERT INTO moments (at) VALUES (clock_timestamp()) RETURNING n) "
                "INSERT INTO copies SELECT * FROM m, every")

        script = [note]
        for _ in range(TRANSACTIONS):
            end = random.choice(["COMMIT"] * 6 + ["ROLLBACK", "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'"])
            script += ["BEGIN", *(write(random) for _ in range(random.randint(1, 4))), end, note]
            script += [f"SELECT cdc_scd.apply('{random.choice('hhl')}{random.randrange(VIEWS)}', "
                       f"{random.choice(['NULL', 1, 6])})" for _ in range(random.randrange(3))]
        session.sql(";\n".join(script))
        self.assertEqual(session.sql("SELECT target, v.* FROM cdc_scd.flows, cdc_scd.verify(target) v"), [])
        session.sql("CALL cdc_scd.run()")

        moments = [row[0] for row in session.sql("SELECT n FROM moments ORDER BY n")]
        for n in range(VIEWS):
            with self.subTest(view=session.value(f"SELECT pg_get_viewdef('v{n}')"), keys=keys[n]):
                self.compare(session, n, moments)

    def compare(self, session, n, moments):
        copies, history = collections.defaultdict(list), collections.defaultdict(dict)
        for moment, *row in session.sql(f"SELECT n, k1, k2, p, q FROM copies WHERE view = {n}"):
            copies[moment].append(row)
        for moment, k1, k2, *values in session.sql(f"SELECT n, k1, k2, p, q FROM moments, h{n}_as_of(at)"):
            history[moment][k1, k2] = tuple(values)

        states = states_by_moment(copies, moments)
        for moment, state in zip(moments, states):
            self.assertEqual(history[moment], state, f"at moment {moment}")
        versions = sum(len(after.items() - before.items()) for before, after in zip([{}, *states], states))
        self.assertEqual(session.value(f"SELECT count(*) FROM h{n}"), str(versions))
        self.assertEqual({row[:2]: row[2:] for row in session.sql(f"SELECT k1, k2, p, q FROM l{n}")}, states[-1])

    def test_first(self):
        self.check(1)

    def test_second(self):
        self.check(2)

    def test_third(self):
        self.check(3)

"""A flow's life is cut at a random point, and carried on by adopting, importing, a new source or a reset.

It must end as if it had not been cut, wherever what is left shows what later events need.
"""

import json
from dataclasses import replace

from event_flow import Flow
from events import KEYS, UNKNOWN, Event, Options, canonical, day, is_bad, random_event, snapshot_steps
from harness import ClusterTest, literal, seeded_random


def steps_of(events):
    return [(event.at, event.tie, event) for event in events]


def position(event, options):
    return event.key, event.at, event.tie if "tie" in options.sequence else 0


def numbers(rows):
    return {(row["k1"], row["k2"], row.get("valid_from")): row.get("sk") for row in rows}


def events_shown_by(rows, options):
    """Each version is an event at its start and each gap a delete. One with no tie of its own comes first."""
    starts = {(row["k1"], row["k2"], row["valid_from"]) for row in rows}
    for row in (row for row in rows if (row["k1"], row["k2"]) != UNKNOWN):
        key, start, end = (row["k1"], row["k2"]), row["valid_from"], row["valid_to"]
        is_whole = {"at", "tie"} <= set(row) and row["at"] == start and not row.get("is_deleted")
        event = Event(key, row["x"], row["y"], "D" if row.get("is_deleted") else "U", row.get("at"), row.get("tie"))
        yield start, row["tie"] if is_whole else -1, event
        if end != options.open_end and (*key, end) not in starts:
            yield end, -1, event._replace(op="D")


def shows_its_events(options):
    """Not so with inherited values or a backdated start, nor where one instant's upsert and delete make one version."""
    return options.scd_type == 2 and not options.inherits() and not options.first_valid_from and (
        options.deletes, options.sequence) != ("mark", ("at", "tie"))


class Cuts(ClusterTest):
    def setUp(self):
        super().setUp()
        self.session = self.db.session()

    def trials(self, count, kinds=("feed", "feed", "watermark"), fits=lambda options: True):
        for number in range(count):
            rng = seeded_random(self.id(), number)
            options = Options.draw(rng, rng.choice(kinds))
            while not fits(options):
                options = Options.draw(rng, options.kind)
            yield rng, replace(options, lateness=None)

    def feed(self, flow, rng, earlier, around, spread, batches=3, keep=lambda event: True):
        """Applies some batches of events that tie with no earlier one, and returns those."""
        taken, added = {position(event, flow.options) for _, _, event in earlier}, []
        for _ in range(batches):
            drawn = (random_event(rng, around, spread) for _ in range(rng.randint(1, 7)))
            batch = [event for event in drawn
                     if position(event, flow.options) not in taken and keep(event) and not is_bad(event, flow.options)]
            flow.insert(batch)
            flow.apply()
            added += batch
        return steps_of(added)

    def adopt(self, flow):
        before = flow.look()
        flow.sql(f"""SELECT cdc_scd.drop_flow('target');
                     SELECT cdc_scd.create_flow('target', 'source', {flow.options.arguments()}, adopt => true)""")
        self.assertEqual(sorted(map(json.dumps, flow.look())), sorted(map(json.dumps, before)), flow.story())

    def start_again(self, flow):
        flow.sql(f"""CREATE TABLE old AS SELECT * FROM target ORDER BY random();
                     SELECT cdc_scd.drop_flow('target'); TRUNCATE target;
                     SELECT cdc_scd.create_flow('target', 'source', {flow.options.arguments()})""")

    def import_old(self, flow):
        flow.sql("SELECT cdc_scd.import_history('target', 'old')")
        again = flow.sql("SELECT batch_id FROM cdc_scd.import_history('target', 'old')")
        self.assertEqual(again, [(None,)], flow.story())
        flow.look()

    def carry_over(self, flow, rng):
        before = flow.look()
        if flow.options.scd_type != 2 or rng.random() < 0.5:
            self.adopt(flow)
        else:
            self.start_again(flow)
            self.import_old(flow)
        self.assertEqual(numbers(flow.rows), numbers(before), flow.story())

    def assert_sound(self, flow):
        problems = flow.sql("SELECT problem, key FROM cdc_scd.verify('target')")
        # A watermark whose source was emptied cannot know.
        self.assertEqual([row for row in problems if row[0] != "extra row"], [], flow.story())

    def test_with_the_old_events_still_in_the_source_any_may_follow(self):
        # No row tells which of its values were inherited, nor when a backdated version really began.
        for rng, options in self.trials(30, fits=lambda drawn: not drawn.inherits() and not drawn.first_valid_from):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                steps = self.feed(flow, rng, [], 8, 8)
                self.carry_over(flow, rng)
                flow.apply()
                flow.check(steps)
                steps += self.feed(flow, rng, steps, 10, 10)
                flow.check(steps)

    def test_without_them_later_events_follow(self):
        for rng, options in self.trials(30):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                steps = self.feed(flow, rng, [], 4, 4)
                flow.sql("DELETE FROM source")
                self.carry_over(flow, rng)
                steps += self.feed(flow, rng, steps, 14, 5)
                flow.check(steps)
                self.assert_sound(flow)

    def test_without_them_late_events_meet_the_events_that_the_versions_show(self):
        for rng, options in self.trials(25, ("feed",), shows_its_events):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                self.feed(flow, rng, [], 8, 8)
                flow.sql("DELETE FROM source")
                self.carry_over(flow, rng)
                steps = list(events_shown_by(flow.rows, options))
                starts = {at for at, _, _ in steps}
                steps += self.feed(flow, rng, [], 10, 10, keep=lambda event: event.op != "T" or event.at not in starts)
                flow.check(steps)

    def test_an_import_goes_before_what_a_new_flow_has_applied(self):
        for rng, options in self.trials(25, ("feed",), lambda drawn: shows_its_events(drawn) and not drawn.surrogate):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                self.feed(flow, rng, [], 4, 4)
                steps = list(events_shown_by(flow.rows, options))
                flow.sql("DELETE FROM source")
                self.start_again(flow)
                flow.look()
                steps += self.feed(flow, rng, [], 14, 5, batches=2)
                self.import_old(flow)
                flow.check(steps)
                steps += self.feed(flow, rng, [], 10, 10, keep=lambda event: event.op != "T" or event.at > day(8))
                flow.check(steps)

    def test_a_reset_undoes_the_events_from_its_point_on(self):
        for rng, options in self.trials(35):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                steps = self.feed(flow, rng, [], 8, 8, batches=4)
                point = rng.choice([None, *map(day, range(3, 15))])
                steps = [step for step in steps if point is None or step[0] < point]
                flow.sql(f"DELETE FROM source WHERE at >= {literal(point)}")
                before = len(flow.rows)
                (removed,), = flow.sql(f"SELECT cdc_scd.reset_flow('target', {literal(point)})")
                if options.scd_type == 2 and point:
                    self.assertEqual(len(flow.look()), before - int(removed), flow.story())
                    flow.check(steps)
                flow.look()
                flow.apply()
                flow.check(steps)
                flow.sql("SELECT cdc_scd.repair('target')" if options.kind == "feed" else "SELECT")
                flow.look()
                steps += self.feed(flow, rng, steps, 10, 10)
                flow.check(steps)

    def test_a_new_source_with_its_columns_in_another_order(self):
        for rng, options in self.trials(15, ("feed",)):
            with self.subTest(options):
                flow = Flow(self, self.session, options)
                steps = self.feed(flow, rng, [], 8, 8)
                pending = [event for event in (random_event(rng, 8, 8) for _ in range(3)) if not is_bad(event, options)]
                flow.insert(pending)
                columns = ["k1", "k2", "x", "y", "op", "at", "tie", "changed", "line"]
                rng.shuffle(columns)
                flow.sql(f"""ALTER TABLE source RENAME TO earlier;
                    CREATE TABLE shuffled AS SELECT {", ".join(columns)} FROM earlier LIMIT 0;
                    CREATE VIEW source AS SELECT k1, k2, x, y, op, at, tie, changed FROM shuffled;
                    SELECT cdc_scd.alter_flow('target', source => '{rng.choice(["shuffled", "source"])}')""")
                flow.look()
                steps += steps_of(pending) + self.feed(flow, rng, [], 10, 10)
                flow.check(steps)

    def test_snapshots(self):
        for rng, options in self.trials(25, ("snapshot",)):
            with self.subTest(options):
                flow, rows, steps = Flow(self, self.session, options), {}, []
                cut = rng.choice(range(8, 28, 4))
                for taken in range(4, 32, 4):
                    if taken == cut:
                        self.carry_over(flow, rng)
                    for event in (random_event(rng, around=taken - 2, spread=1) for _ in range(rng.randint(0, 3))):
                        rows[event.key] = event
                    rows.pop((None, None), None)
                    if rng.random() < 0.3:
                        rows.pop(rng.choice(KEYS), None)
                    steps += list(snapshot_steps(list(rows.values()), day(taken), steps, options))
                    flow.sql("DELETE FROM source")
                    flow.insert(list(rows.values()))
                    flow.apply(snapshot_at=day(taken))
                    flow.check(steps)


class Twins(ClusterTest):
    """Two flows read one live table, or a view of it. One of them is cut."""

    def check(self, session, rng, number):
        scd_type, sequenced = rng.choice([1, 2, 2, 2, 3]), rng.random() < 0.4
        ignore_nulls = rng.random() < 0.2
        options = ", ".join(filter(None, [
            f"keys => 'id', scd_type => {scd_type}, deletes => '{rng.choice(['apply', 'mark', 'ignore'])}'",
            sequenced and "sequence_by => 'at'", ignore_nulls and "ignore_null_updates => true",
            scd_type > 1 and rng.choice(["track_history => 'x'", "track_history => 'x, y'",
                                         scd_type == 2 and "overwrite_history => 'y'"]),
            scd_type == 2 and not sequenced and rng.choice([None, "initial_valid_from => '2000-01-01'"]),
            scd_type == 2 and rng.choice([None, None, "first_valid_from => '1990-01-01'"]),
            scd_type == 2 and rng.choice([None, "open_end => 'infinity'"])]))

        def create(target, more=""):
            return f"SELECT cdc_scd.create_flow('{target}', '{rng.choice('tv')}', {options}{more});"

        def writes():
            for _ in range(rng.randint(2, 10)):
                key, (x, y) = rng.randrange(4), rng.choices([1, 2, "NULL"], k=2)
                yield (f"DELETE FROM t WHERE id = {key};" if rng.random() < 0.25 else
                       f"""INSERT INTO t VALUES ({key}, {x}, {y}, clock_timestamp())
                           ON CONFLICT (id) DO UPDATE SET (x, y, at) = (excluded.x, excluded.y, excluded.at);""")

        apply = "SELECT cdc_scd.apply('cut'), cdc_scd.apply('whole');"
        drop = f"{apply} SELECT cdc_scd.drop_flow('cut');"
        copy = f"{drop} CREATE TABLE old AS TABLE cut; TRUNCATE cut;"
        bring = "SELECT cdc_scd.import_history('cut', 'old');"
        cuts = [drop + create("cut", ", adopt => true"),
                f"SELECT cdc_scd.alter_flow('cut', source => '{rng.choice('tv')}');"]
        if scd_type == 2:
            cuts.append(copy + create("cut", ", load_now => false") + bring + apply)
        # A fresh load knows nothing of the values that a key has inherited, and takes a backdated start for its past.
        if scd_type == 2 and not ignore_nulls and "_valid_from" not in options:
            cuts.append(copy + create("cut") + bring)

        script = f"""CREATE SCHEMA twins_{number}; SET search_path = twins_{number};
            CREATE TABLE t (id int PRIMARY KEY, x int, y int, at timestamptz);
            CREATE VIEW v AS SELECT y, x, at, id FROM t;
            {create("whole")} {create("cut")} {"".join(writes())} {rng.choice(cuts)} {"".join(writes())} {apply}"""
        session.sql(script)
        cut, whole = (canonical(json.loads(row) for row, in session.sql(f"SELECT to_json(r) FROM {target} r"))
                      for target in ("cut", "whole"))
        self.assertEqual(cut, whole, script)
        self.assertEqual(session.sql("SELECT * FROM cdc_scd.verify('cut')"), [], script)

    def test_the_cut_one_ends_as_the_other(self):
        session = self.db.session()
        for number in range(50):
            with self.subTest(number):
                self.check(session, seeded_random(self.id(), number), number)

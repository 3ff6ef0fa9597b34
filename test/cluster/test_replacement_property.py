"""Migrations in several steps, with writes and applies between any two. Every kind of flow must keep the past that a
model of it has, under the names that the application uses."""

import itertools
import json
import re
from collections import Counter

from harness import PORT, ClusterTest, SqlError, seeded_random
from replacing import TYPES, Application

MIGRATIONS = 14
LISTED = "columns => 'a, b, note', track_history => 'a, b'"
UNLISTED = "except_columns => 'secret, op, seq', track_history_except => 'note'"
TRACKED = ("a", "b")


class Flow:
    """A flow, and the history that it should have: for each key its states, with None for a gap."""

    def __init__(self, source, kind, options=LISTED, scd_type=2):
        self.source, self.kind, self.options, self.scd_type = source, kind, options, scd_type
        self.is_polled = kind in ("watermark", "snapshot")
        self.histories = {}
        # Names whose columns were succeeded since it last polled.
        self.succeeded = set()
        self.is_behind = False

    def creation(self, target):
        sequence = "sequence_by => 'seq'" if self.kind in ("feed", "watermark") else "sequence_by => NULL"
        options = self.options.partition(", track")[0] if self.scd_type == 1 else self.options
        return (f"SELECT cdc_scd.create_flow('{target}', '{self.source}', 'id', {self.scd_type}, '{self.kind}', "
                f"{sequence}, {options}, apply_as_deletes => $$op IN ('D', '3')$$"
                f"{', max_delete_fraction => 1' if self.kind == 'snapshot' else ''})")

    def see(self, row):
        history = self.histories.setdefault(row["id"], [])
        last = history[-1] if history else None
        state = {name: row[name] for name in TRACKED} if row["op"] == "U" else None
        if state and last and all(state[name] == last[name] for name in set(TRACKED) - self.succeeded):
            history[-1] = state
        elif state or last:
            history.append(state)


def without_repeats(history):
    return [state for state, _ in itertools.groupby(history)]


def value_of(row, name):
    """In the column of that name, or else in the one that was retired last."""
    retired = sorted((column for column in row if re.fullmatch(rf"{name}__\d+", column)),
                     key=lambda column: -int(column.rpartition("__")[2]))
    values = [row[column] for column in (name, *retired) if row[column] is not None]
    return str(values[0]) if values else None


class Replacements:
    def __init__(self, test, seed, may_recompute, captures_all):
        self.test = test
        self.captures_all = captures_all
        self.random = seeded_random("replacements", seed, may_recompute, captures_all)
        session = test.db.session()
        session.sql(f"""
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '{session.value('SHOW unix_socket_directories')}', port '{PORT}', dbname '{test.db.name}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER loopback""")
        self.application = Application(session, self.random, may_recompute, self)
        self.run = self.application.run
        self.flows = {
            "by_table": Flow("src", "table"),
            "by_feed": Flow("src", "feed"),
            "by_watermark": Flow("src", "watermark"),
            "by_snapshot": Flow("src", "snapshot"),
            "of_remote": Flow("remote", "snapshot"),
            "of_remote_watermark": Flow("remote", "watermark"),
            "of_model": Flow("model", "snapshot"),
            "all_by_table": Flow("src", "table", UNLISTED),
            "all_by_feed": Flow("src", "feed", UNLISTED),
            "latest": Flow("src", "feed", scd_type=1),
            "previous": Flow("src", "table", UNLISTED, scd_type=3),
        }
        if captures_all:
            self.flows |= {"of_view": Flow("shown", "table"), "of_view_feed": Flow("shown", "feed")}
        else:
            self.run(f"SELECT cdc_scd.track('src', columns => '{', '.join(TYPES)}')")
        self.may_recompute = may_recompute
        self.application.rebuild_model()
        for target, flow in self.flows.items():
            self.run(flow.creation(target))
        self.run("SELECT cdc_scd.create_stream('events', 'src')")
        self.eagerness = {target: self.random.choice((0, 0.1, 0.6)) for target in (*self.flows, "events")}

    def on_write(self, row):
        for flow in self.flows.values():
            if not flow.is_polled:
                flow.see(row)
            flow.is_behind = flow.is_behind or not self.application.lost

    def on_succession(self, name):
        for flow in self.flows.values():
            if flow.is_polled and flow.source != "model":
                flow.succeeded.add(name)

    def on_pause(self):
        for target, eagerness in self.eagerness.items():
            # The model does not know which version a successor fills, once USING has made some.
            must_poll = self.may_recompute and target in self.flows and self.flows[target].is_polled
            if must_poll or self.random.random() < eagerness:
                self.apply(target, self.random.choice(("NULL", "2")))

    def can_apply(self, flow):
        lost = self.application.lost
        # Another connection does not see this transaction, and a flow stops while it lacks a column that it needs.
        if (flow.source == "remote" and self.application.in_transaction) or lost & {"id", "seq", "op"}:
            return False
        # Neither polling nor a changed view shows a dropped column's last values.
        if lost and flow.is_behind and (flow.is_polled or flow.source == "shown"):
            return False
        # To polling, half of a second migration looks like the end of the first.
        return self.application.migrating not in flow.succeeded

    def apply(self, target, batch_size="NULL"):
        flow = self.flows.get(target)
        if flow and not self.can_apply(flow):
            return
        if flow and flow.source == "model":
            self.application.rebuild_model()
        self.run(f"SELECT cdc_scd.apply('{target}', {'NULL' if flow and flow.is_polled else batch_size})")
        if flow and flow.is_polled:
            for row in self.application.rows.values():
                flow.see(row)
            flow.succeeded.clear()
            flow.is_behind = False

    def stored_rows(self, target, order):
        return [json.loads(row) for row, in self.run(f"SELECT to_jsonb(t) FROM {target} t ORDER BY {order}")]

    def check_history(self, target, flow):
        histories = {}
        for key, versions in itertools.groupby(self.stored_rows(target, "id, valid_from"), lambda row: str(row["id"])):
            history = histories[key] = []
            for version, following in itertools.zip_longest(versions := list(versions), versions[1:]):
                history.append({name: value_of(version, name) for name in TRACKED})
                if version["valid_to"] != (following and following["valid_from"]):
                    history.append(None)
        expected = {key: history for key, history in flow.histories.items() if history}
        # USING makes a version of each row, and so does a backfill of a column that the flow tracks.
        if self.may_recompute or flow.options == UNLISTED or flow.source in ("model", "shown"):
            histories = {key: without_repeats(history) for key, history in histories.items()}
            expected = {key: without_repeats(history) for key, history in expected.items()}
        self.test.assertEqual(histories, expected, target)

    def check_names(self, target, flow):
        names = {name for name, in self.run(
            f"SELECT column_name FROM information_schema.columns WHERE table_name = '{target}'")}
        own = {name for name in names if not re.fullmatch(r"_batch_id|valid_.*|is_current|previous_.*|.*__\d+", name)}
        self.test.assertEqual(own, {"id", "a", "b", "note"}, target)
        if flow.options == LISTED:
            strays = [name for name in names if re.match("secret|op|seq|id_|.*_(new|old)", name)]
            self.test.assertEqual(strays, [], target)

    def check(self):
        columns = "id::text, a::text, b::text, note::text"
        for target, flow in self.flows.items():
            self.apply(target)
            self.test.assertEqual(self.run(f"SELECT * FROM cdc_scd.verify('{target}')"), [], target)
            self.test.assertCountEqual(
                self.run(f"SELECT {columns} FROM {target} {'WHERE is_current' if flow.scd_type == 2 else ''}"),
                self.run(f"SELECT {columns} FROM src WHERE op = 'U'"), target)
            self.check_names(target, flow)
            if flow.scd_type == 2:
                self.check_history(target, flow)

        self.apply("events")
        total = Counter()
        for operation, *row in self.run(f"SELECT _operation, {columns} FROM events"):
            total[tuple(row)] += 1 if operation == "insert" else -1
        self.test.assertEqual({row: count for row, count in total.items() if count and None not in row},
                              dict.fromkeys(self.run(f"SELECT {columns} FROM src"), 1))
        self.test.assertEqual(self.run("SELECT * FROM cdc_scd.health()"), [])

    def play(self):
        try:
            for _ in range(6):
                self.application.write()
            for number in range(1, MIGRATIONS + 1):
                self.application.migrate()
                if number == MIGRATIONS or self.random.random() < 0.25:
                    self.check()
        except (AssertionError, SqlError) as error:
            raise AssertionError(";\n".join([*self.application.script, f"-- {error}"])) from error


class ReplacementProperty(ClusterTest):
    def test_no_migration_makes_a_version(self):
        Replacements(self, 1, may_recompute=False, captures_all=True).play()

    def test_with_using(self):
        Replacements(self, 2, may_recompute=True, captures_all=True).play()

    def test_capture_of_listed_columns(self):
        Replacements(self, 3, may_recompute=False, captures_all=False).play()

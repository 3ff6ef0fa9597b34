"""Random events and random options, against a slow reference that recomputes every target row from all events."""

from __future__ import annotations

import random
from dataclasses import replace
from typing import Iterable

from event_flow import Flow
from events import KEYS, UNKNOWN, Event, Options, Step, accepted, day, is_bad, random_event, snapshot_steps
from harness import ClusterTest, seeded_random

COUNT_REJECTS = "SELECT count(*) FROM cdc_scd.rejects WHERE target = 'target'::regclass"


def events_without_ties(rng: random.Random, options: Options) -> list[Event]:
    """Ties depend on the order of arrival."""
    drawn = (random_event(rng, around=8, spread=8) for _ in range(24))
    return list({(e.key, e.at, e.tie if "tie" in options.sequence else 0): e for e in drawn}.values())


class FeedProperties(ClusterTest):
    def setUp(self) -> None:
        super().setUp()
        self.session = self.db.session()

    def trials(self, kind: str, count: int) -> Iterable[tuple[random.Random, Options]]:
        for number in range(count):
            rng = seeded_random(self.id(), number)
            yield rng, Options.draw(rng, kind)

    def check_late_events(self, rng: random.Random, options: Options) -> None:
        flow, rejects = Flow(self, self.session, options), 0
        steps: list[Step] = []
        for number in range(8):
            batch = [random_event(rng, around=2 * number, spread=6) for _ in range(rng.randint(1, 9))]
            if rng.random() < 0.2:
                batch[0] = rng.choice([batch[0]._replace(at=None), batch[0]._replace(key=("a", None))])
            if options.unknown_member and batch[-1].op != "T" and rng.random() < 0.3:
                batch[-1] = batch[-1]._replace(key=UNKNOWN)
            good = accepted(batch, steps, options)
            steps += [(str(event.at), event.tie, event) for event in good]
            rejects += len(batch) - len(good)

            flow.insert(batch)
            result = flow.apply()
            self.assertEqual((result["events"], result["rejected"]), (len(batch), len(batch) - len(good)), flow.story())
            flow.check(steps)
        self.assertIsNone(flow.apply()["batch_id"], flow.story())
        self.assertEqual(flow.sql(COUNT_REJECTS), [(str(rejects),)], flow.story())

    def test_feed_matches_the_reference_after_every_batch(self) -> None:
        for rng, options in self.trials("feed", 70):
            with self.subTest(options):
                self.check_late_events(rng, options)

    def test_watermark_matches_the_reference_after_every_batch(self) -> None:
        for rng, options in self.trials("watermark", 25):
            with self.subTest(options):
                self.check_late_events(rng, options)

    def check_batching(self, rng: random.Random, options: Options) -> None:
        events = events_without_ties(rng, options)
        for largest in (1, 5, 100):
            flow, waiting = Flow(self, self.session, options), events + rng.sample(events, 5)
            rng.shuffle(waiting)
            while waiting:
                size = rng.randint(1, largest)
                flow.insert(waiting[:size])
                del waiting[:size]
                if not waiting or rng.random() < 0.4:
                    while flow.apply(batch_size=rng.randint(1, largest))["more"]:
                        pass
            flow.check([(str(event.at), event.tie, event) for event in accepted(events, [], options)])

    def test_order_repeats_and_batching_do_not_matter(self) -> None:
        for kind, count in (("feed", 10), ("watermark", 5)):
            for rng, options in self.trials(kind, count):
                with self.subTest(options):
                    self.check_batching(rng, replace(options, lateness=None))

    def test_a_retry_ends_as_if_nothing_had_been_expected(self) -> None:
        for kind, count in (("feed", 15), ("watermark", 5)):
            for rng, options in self.trials(kind, count):
                with self.subTest(options):
                    flow = Flow(self, self.session, replace(options, lateness=None, expects=True))
                    events = events_without_ties(rng, options)
                    for start in range(0, len(events), 5):
                        flow.insert(events[start:start + 5])
                        flow.apply()
                    flow.options = replace(flow.options, expects=False)
                    flow.sql("""DELETE FROM source; SELECT cdc_scd.alter_flow('target', expect => '');
                                SELECT cdc_scd.retry_rejects('target')""")
                    flow.look()
                    good = accepted(events, [], flow.options)
                    flow.check([(str(event.at), event.tie, event) for event in good])
                    self.assertEqual(flow.sql(COUNT_REJECTS), [(str(len(events) - len(good)),)], flow.story())

    def check_snapshots(self, rng: random.Random, options: Options) -> None:
        flow, rows = Flow(self, self.session, options), {}
        steps: list[Step] = []
        for taken in range(4, 36, 4):
            for _ in range(rng.randint(0, 3)):
                event = random_event(rng, around=taken - 4, spread=4)
                if event.op != "T":
                    rows[event.key] = event
            if rng.random() < 0.3:
                rows.pop(rng.choice(KEYS), None)
            differences = list(snapshot_steps(list(rows.values()), day(taken), steps, options))
            steps += differences

            flow.sql("DELETE FROM source")
            flow.insert(list(rows.values()))
            result = flow.apply(snapshot_at=day(taken))
            flow.check(steps)
            bad = sum(is_bad(event, options) for event in rows.values())
            self.assertEqual((result["events"], result["rejected"]), (len(differences) + bad, bad), flow.story())
        self.assertEqual(flow.sql("SELECT * FROM cdc_scd.verify('target')"), [], flow.story())

    def test_snapshot_matches_the_reference_after_every_batch(self) -> None:
        for rng, options in self.trials("snapshot", 30):
            with self.subTest(options):
                self.check_snapshots(rng, options)

"""Random events and random options, and a slow reference that recomputes every target row from all events."""

from __future__ import annotations

import itertools
import json
import random
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Iterable, NamedTuple, Optional

from harness import literal

Record = dict[str, Any]
Key = tuple[Optional[str], Optional[str]]

# The first two would collide if their parts were joined as text.
KEYS: list[Key] = [("a", "bc"), ("ab", "c"), ("a", "")]
SOURCE_COLUMNS = "k1 text, k2 text, x text, y text, op text, at date, tie int, changed text[]"
HIGH_DATE = "9999-12-31"
UNKNOWN: Key = ("?", "?")
EXPECTATIONS = {"x_is_known": "x IS NOT NULL OR tie = 0", "not_both_q": "(x = y AND y = 'q') IS NOT TRUE"}
RENAMES = {"valid_from": "since", "valid_to": "until", "is_current": "active", "is_deleted": "gone",
           "_batch_id": "load_id"}


def day(number: int) -> str:
    return str(date(2020, 1, 1) + timedelta(number))


class Event(NamedTuple):
    key: Key
    x: Optional[str]
    y: Optional[str]
    op: str  # U upserts, D deletes and T truncates.
    at: Optional[str]
    tie: int
    changed: Optional[tuple[str, ...]] = None

    def as_sql(self) -> str:
        changed = None if self.changed is None else "{" + ",".join(self.changed) + "}"
        return "(" + ", ".join(map(literal, (*self.key, *self[1:-1], changed))) + ")"


@dataclass(frozen=True)
class Options:
    kind: str
    scd_type: int
    sequence: tuple[str, ...]
    held: tuple[str, ...]
    tracked: tuple[str, ...]
    deletes: str
    ignore_nulls: bool
    lateness: Optional[int]
    lookback: Optional[str]
    surrogate: bool
    open_end: Optional[str]
    flags: Optional[tuple[str, str]]
    renamed: bool
    partitioned: bool
    ignore_nulls_on: tuple[str, ...]
    lists_updates: bool
    overwritten: tuple[str, ...]
    first_valid_from: Optional[str]
    unknown_member: bool
    expects: bool

    @staticmethod
    def draw(rng: random.Random, kind: str) -> Options:
        def sometimes(value: Any) -> Any:
            return value if rng.random() < 0.35 else None

        scd_type = rng.choice([1, 2, 2, 2, 3])
        if kind == "snapshot":
            sequence = rng.choice([(), ("at",)])
            held = ("x", "y", *sequence)
        else:
            sequence = rng.choice([("at",), ("at", "tie")])
            held = ("x", "y", *rng.choice([(), sequence, sequence, sequence[:1], sequence[1:]]))
        tracked = () if scd_type == 1 else rng.choice([("x", "y"), ("x", "y"), ("x",), ("y",), held])
        overwritten = (sometimes(rng.choice([("x",), ("y",)])) or ()) if scd_type == 2 else ()
        if overwritten:
            tracked = tuple(column for column in rng.choice([("x", "y"), held]) if column not in overwritten)
        ignore_nulls, surrogate = rng.random() < 0.2, bool(sometimes(True))
        return Options(
            kind, scd_type, sequence, held,
            tracked=tracked,
            deletes=rng.choice(["apply", "apply", "mark", "ignore"]),
            ignore_nulls=ignore_nulls,
            lateness=sometimes(rng.choice([0, 2, 5])) if kind != "snapshot" else None,
            lookback=rng.choice([None, "strict", "2"]) if kind == "watermark" else None,
            surrogate=surrogate,
            open_end=sometimes(HIGH_DATE) if scd_type == 2 else None,
            flags=sometimes(("Y", "N")) if scd_type == 2 else None,
            renamed=bool(sometimes(True)),
            partitioned=bool(sometimes(True)),
            ignore_nulls_on=() if ignore_nulls else rng.choice([(), (), (), ("x",), ("y",)]),
            lists_updates=kind == "feed" and bool(sometimes(True)),
            overwritten=overwritten,
            first_valid_from=sometimes(rng.choice([day(-30), day(2), day(6)])) if scd_type == 2 else None,
            unknown_member=surrogate and rng.random() < 0.5,
            expects=rng.random() < 0.25)

    def inherits(self) -> bool:
        return self.ignore_nulls or bool(self.ignore_nulls_on) or self.lists_updates

    def added_columns(self) -> list[str]:
        return [*(["valid_from", "valid_to", "is_current"] if self.scd_type == 2 else []),
                *(["is_deleted"] if self.deletes == "mark" else []), "_batch_id"]

    def arguments(self) -> str:
        given = {
            "keys": "k1, k2", "source_kind": self.kind, "scd_type": self.scd_type, "columns": ", ".join(self.held),
            "sequence_by": ", ".join(self.sequence) or None, "deletes": self.deletes,
            "track_history": ", ".join(self.tracked) if self.tracked not in ((), ("x", "y")) else None,
            "apply_as_deletes": "op = 'D'", "apply_as_truncates": "op = 'T'" if self.kind != "snapshot" else None,
            "ignore_null_updates": self.ignore_nulls, "lookback": self.lookback,
            "max_lateness": None if self.lateness is None else f"{self.lateness} days",
            "order_by": "page, line" if self.kind == "watermark" else None,
            "max_delete_fraction": 1 if self.kind == "snapshot" and self.deletes != "ignore" else None,
            "surrogate_key": "sk" if self.surrogate else None, "open_end": self.open_end,
            "flag_values": self.flags and ",".join(self.flags),
            "meta_columns": json.dumps({c: RENAMES[c] for c in self.added_columns()}) if self.renamed else None,
            "ignore_nulls_on": ", ".join(self.ignore_nulls_on) or None,
            "columns_to_update": "changed" if self.lists_updates else None,
            "overwrite_history": ", ".join(self.overwritten) or None, "first_valid_from": self.first_valid_from,
            "unknown_member": json.dumps({"k1": "?", "k2": "?", "x": "none"}) if self.unknown_member else None,
            "expect": json.dumps(EXPECTATIONS) if self.expects else None, "load_now": False}
        return ", ".join(f"{name} => {literal(value)}" for name, value in given.items() if value is not None)


# The reference. A step is an event with the sequence at which it takes effect.

Step = tuple[str, int, Event]


def sets(event: Event, column: str, options: Options) -> bool:
    if options.lists_updates and event.changed is not None and column not in (*event.changed, *options.sequence):
        return False
    return getattr(event, column) is not None or not (options.ignore_nulls or column in options.ignore_nulls_on)


def is_bad(event: Event, options: Options) -> bool:
    if event.op == "T":
        return False
    if None in event.key or options.unknown_member and event.key == UNKNOWN:
        return True
    is_unexpected = event.x is None and event.tie != 0 or event.x == event.y == "q"
    is_misspelt = "z" in (event.changed or ())
    return event.op == "U" and (options.expects and is_unexpected or options.lists_updates and is_misspelt)


def after_event(state: Optional[Record], event: Event, options: Options) -> Optional[Record]:
    if event.op == "U":
        earlier = state if state and not state["is_deleted"] else {}
        values = {c: getattr(event, c) if sets(event, c, options) else earlier.get(c) for c in options.held}
        return dict(values, is_deleted=False)
    if options.deletes == "ignore" or state is None:
        return state
    return dict(state, is_deleted=True) if options.deletes == "mark" else None


def timeline(key: Key, steps: list[Step], options: Options) -> dict[str, Optional[Record]]:
    """The key's state from each day on which something happened to it."""
    winners = {(at, tie if "tie" in options.sequence else 0, event.op != "T"): event
               for at, tie, event in steps if event.key == key or event.op == "T"}
    state, states = None, {}
    for position in sorted(winners):
        state = states[position[0]] = after_event(state, winners[position], options)
    return states


def versions(states: dict[str, Optional[Record]], options: Options) -> Iterable[Record]:
    def identity(at: str) -> Optional[list[Any]]:
        state = states[at]
        return [state[c] for c in (*options.tracked, "is_deleted")] if state else None

    runs = [list(days) for _, days in itertools.groupby(states, identity)]
    for run, following in itertools.zip_longest(runs, runs[1:]):
        if state := states[run[-1]]:
            yield dict(state, valid_from=run[0], valid_to=following[0] if following else options.open_end,
                       is_current=(options.flags or (True, False))[following is not None])


def across_versions(rows: list[Record], options: Options) -> list[Record]:
    if rows and options.first_valid_from:
        rows[0]["valid_from"] = min(rows[0]["valid_from"], options.first_valid_from)
    return [row | {column: rows[-1][column] for column in options.overwritten} for row in rows]


def unknown_member(options: Options) -> Record:
    row: Record = dict.fromkeys((*options.held, *(f"previous_{c}" for c in options.tracked if options.scd_type == 3)))
    row.update(k1=UNKNOWN[0], k2=UNKNOWN[1], x="none", is_deleted=False)
    if options.scd_type == 2:
        row.update(valid_from=options.first_valid_from or "-infinity", valid_to=options.open_end,
                   is_current=(options.flags or (True,))[0])
    return row


def previous_values(states: list[Optional[Record]], options: Options) -> Record:
    def appears(index: int) -> bool:
        before, state = states[index - 1] if index else None, states[index]
        return bool(state and (not before or before["is_deleted"] and not state["is_deleted"]))

    life = states[max(filter(appears, range(len(states)))):]
    previous = {}
    for column in options.tracked:
        values = [value for value, _ in itertools.groupby(state[column] for state in life if state)]
        previous[f"previous_{column}"] = values[-2] if len(values) > 1 else None
    return previous


def expected_rows(steps: list[Step], options: Options) -> list[Record]:
    rows = [unknown_member(options)] if options.unknown_member else []
    for key in KEYS:
        states = timeline(key, steps, options)
        history = list(states.values())
        if options.scd_type == 2:
            found = across_versions(list(versions(states, options)), options)
        else:
            found = [history[-1] | previous_values(history, options)] if history and history[-1] else []
        rows += [dict(row, k1=key[0], k2=key[1]) for row in found]
    return [without(row, *(() if options.deletes == "mark" else ("is_deleted",))) for row in rows]


def without(row: Record, *columns: str) -> Record:
    return {column: value for column, value in row.items() if column not in columns}


def canonical(rows: Iterable[Record]) -> list[str]:
    return sorted(json.dumps(without(row, "sk", "_batch_id"), sort_keys=True) for row in rows)


def accepted(batch: list[Event], earlier: list[Step], options: Options) -> list[Event]:
    oldest = ""
    if earlier and options.lateness is not None:
        oldest = str(date.fromisoformat(max(at for at, _, _ in earlier)) - timedelta(options.lateness))
    return [event for event in batch if event.at and event.at >= oldest and not is_bad(event, options)]


def snapshot_steps(rows: list[Event], taken: str, earlier: list[Step], options: Options) -> Iterable[Step]:
    for key in KEYS:
        states = timeline(key, earlier, options)
        latest = max(states, default="")
        event = next((row for row in rows if row.key == key), Event(key, None, None, "D", None, 0))
        if not is_bad(event, options) and after_event(states.get(latest), event, options) != states.get(latest):
            yield (event.at if options.sequence and event.at and event.at > latest else taken), 0, event


def random_event(rng: random.Random, around: int, spread: int) -> Event:
    op = rng.choices("UDT", [80, 17, 3])[0]
    x, y = rng.choices(["p", "q", None], [3, 2, 1], k=2)
    key = (None, None) if op == "T" else rng.choice(KEYS)
    changed = rng.choices([None, (), ("x",), ("y", "op"), ("x", "y", "tie"), ("x", "z")], [6, 1, 4, 4, 2, 1])[0]
    return Event(key, x, y, op, day(around + rng.randint(-spread, spread)), rng.randrange(2), changed)

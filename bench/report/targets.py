"""The ratios that the project holds itself to. Races and contenders are named as in bench/."""

from dataclasses import dataclass
from typing import Optional

from .results import Results, Spread

MEMORY_LIMIT_MB = 150


@dataclass(frozen=True)
class Target:
    label: str
    race: str
    baseline: str
    must: float
    aim: Optional[float] = None
    contender: str = "cdc_scd"

    def ratio(self, results: Results) -> Optional[Spread]:
        return results.ratio(self.race, self.contender, self.baseline)

    def verdict(self, ratio: float) -> str:
        if ratio > self.must:
            return "missed"
        return "aim met" if self.aim is not None and ratio <= self.aim else "met"


CAPTURE = [
    Target("Bulk INSERT, against a statement trigger", "bulk INSERT", "statement trigger", 0.9, 0.65),
    Target("Bulk UPDATE, against a statement trigger", "bulk UPDATE", "statement trigger", 0.9, 0.65),
    Target("One-row transactions, against a statement trigger", "one-row transactions", "statement trigger",
           0.75, 0.55),
    Target("TPC-B-like, against untracked tables", "TPC-B-like", "untracked", 1.2, 1.1),
]

APPLY = [
    Target("100,000 changes, against the bare writes", "type 2, 100,000 changes", "bare writes", 1.5, 1.0),
    Target("1,000 changes, against the bare writes", "type 2, 1,000 changes", "bare writes", 2.0, 1.3),
    Target("100,000 changes, against window SQL", "type 2, 100,000 changes", "window SQL", 0.67, 0.4),
    Target("1,000 changes, against window SQL", "type 2, 1,000 changes", "window SQL", 0.67, 0.4),
    Target("1,000 changes, against a full comparison", "type 2, 1,000 changes, beside a full scan", "full comparison",
           0.01, 0.004),
    Target("First load, against CREATE TABLE AS and an index", "first load", "CREATE TABLE AS", 1.3, 1.0),
    Target("Type 1, 100,000 changes, against ON CONFLICT", "type 1, 100,000 changes", "ON CONFLICT", 1.0, 0.8),
    Target("Type 1, 1,000 changes, against ON CONFLICT", "type 1, 1,000 changes", "ON CONFLICT", 1.0, 0.8),
    Target("Snapshot, 1% changed, against a full comparison", "snapshot, 1% changed", "full comparison", 0.5, 0.25),
    Target("Feed with 10% late events, against the same in order", "late events", "in order", 1.5, 1.2, "10% late"),
]

GROWTH = [
    *(Target(f"{contender.capitalize()}, {age} statistics", f"{race}, {age} statistics", "base", 1.3, None, contender)
      for race, contender in [("size", "ten times the keys"), ("depth", "100 versions per key"),
                              ("size", "ten million applied rows")]
      for age in ("fresh", "stale")),
    Target("Ten times the keys, both targets in shared buffers", "size, cached", "base", 1.3, None,
           "ten times the keys"),
    Target("A batch of 10,000, against 1,000", "batch size", "1,000", 12, None, "10,000"),
    Target("A batch of 100,000, against 10,000", "batch size", "10,000", 12, None, "100,000"),
    Target("A million changes to one key, against different keys", "a million changes", "different keys", 1.0, None,
           "one key"),
    Target("An idle apply, against a one-row UPDATE", "idle", "one-row UPDATE", 3, None, "apply"),
]

VIEW_CASES = [f"{rows} rows, {age} statistics, {commits} transactions"
              for rows in ("50,000", "500,000") for age in ("fresh", "stale") for commits in ("3", "1,000")]

VIEWS = [
    *(Target(f"Three tables, {case}", f"view, {case}", "table", 8, 3, "join") for case in VIEW_CASES),
    *(Target(f"One table, {case}", f"view, {case}", "table", 1.3, None, "one-table view") for case in VIEW_CASES),
    *(Target(f"A backlog ten times as long, with a batch_size of {size:,}", f"view backlog, batches of {size}", "base",
             15, None, "ten times as long") for size in (1000, 100000)),
]

FACTS = [Target("Re-keying after 100 late events, against a full UPDATE … FROM", "re-keying", "UPDATE FROM", 0.05)]

EXISTING = [
    *(Target(f"Import, rows in order of {order}, against INSERT … SELECT", f"import, rows in order of {order}",
             "INSERT SELECT", 3) for order in ("key", "time")),
    *(Target(f"Adopt as a {kind} flow, against a snapshot batch", "adopt", "snapshot batch", 2, None, f"{kind} flow")
      for kind in ("table", "snapshot")),
]

CONTEXT = [
    Target("Recording it, when the application sets none", "context", "neither", 1.15, None, "recorded"),
    Target("Recording it, when the application sets one", "context", "set", 1.15, None, "set and recorded"),
    Target("Building, setting and recording it, against none of that", "context", "neither", 1.15, None,
           "set and recorded"),
]

GROUPS = {"capture": CAPTURE, "apply": APPLY, "growth": GROWTH, "views": VIEWS, "facts": FACTS, "existing": EXISTING,
          "context": CONTEXT}

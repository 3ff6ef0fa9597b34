"""The ratios that the project holds itself to. Races and contenders are named as in bench/."""

from dataclasses import dataclass
from typing import Optional

from .results import Results, Spread, quotient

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


@dataclass(frozen=True)
class GrowthTarget(Target):
    """Each flow's time counts as a multiple of plain SQL's on the same table, which the caches slow as much."""

    def ratio(self, results: Results) -> Optional[Spread]:
        grown, grown_sql, plain, plain_sql = (results.values(self.race, name + by, "seconds")
                                              for name in (self.contender, self.baseline) for by in ("", ", by key"))
        return quotient([grown, plain_sql], [grown_sql, plain])


CAPTURE = [
    Target("Bulk INSERT, against a statement trigger", "bulk INSERT", "statement trigger", 0.8, 0.66),
    Target("Bulk UPDATE, against a statement trigger", "bulk UPDATE", "statement trigger", 0.8, 0.66),
    Target("One-row transactions, against a statement trigger", "one-row transactions", "statement trigger",
           0.75, 0.55),
    *(Target(f"{clients} clients, against a row trigger", f"{clients} clients", "serial row trigger", 1.0, 0.8)
      for clients in (16, 64)),
    Target("TPC-B-like, against untracked tables", "TPC-B-like", "untracked", 1.2, 1.1),
]

APPLY = [
    Target("100,000 changes, against the bare writes", "type 2, 100,000 changes", "bare writes", 1.5, 1.2),
    Target("1,000 changes, against the bare writes", "type 2, 1,000 changes", "bare writes", 1.8, 1.2),
    Target("100,000 changes, against window SQL", "type 2, 100,000 changes", "window SQL", 0.67, 0.4),
    Target("1,000 changes, against window SQL", "type 2, 1,000 changes", "window SQL", 0.67, 0.4),
    Target("1,000 changes, against a full comparison", "type 2, 1,000 changes, beside a full scan", "full comparison",
           0.01, 0.004),
    Target("1,000 changes in no cache, against writes by key", "no cache", "by key", 0.7, 0.4),
    Target("First load, against CREATE TABLE AS and an index", "first load", "CREATE TABLE AS", 1.3, 1.0),
    Target("Type 1, 100,000 changes, against ON CONFLICT", "type 1, 100,000 changes", "ON CONFLICT", 1.0, 0.8),
    Target("Type 1, 1,000 changes, against ON CONFLICT", "type 1, 1,000 changes", "ON CONFLICT", 1.0, 0.8),
    Target("Snapshot, 1% changed, against a full comparison", "snapshot, 1% changed", "full comparison", 0.5, 0.25),
    Target("Feed with 10% late events, against the same in order", "late events", "in order", 1.5, 1.2, "10% late"),
]

PARTITIONS = [
    Target("First load, against INSERT … SELECT", "first load, 300 partitions", "INSERT SELECT", 2.0, 1.0),
    *(Target(f"Type 1, {count} changes, against ON CONFLICT", f"type 1, {count} changes, 300 partitions", "ON CONFLICT",
             2.0, 1.0) for count in ("1,000", "100,000")),
    Target("The same 1,000, each on a new connection", "type 1, 1,000 changes, 300 partitions, new connection",
           "ON CONFLICT", 2.0, 1.0),
    Target("The same 1,000, with a row trigger on the target", "type 1, 1,000 changes, 300 partitions, row trigger",
           "ON CONFLICT", 2.0, 1.0),
    Target("Type 2 by month, 1,000 changes, against no partitions", "type 2, 1,000 changes, by month", "unpartitioned",
           3, None, "monthly"),
    Target("Switching triggers among 1,000 partitions, against 100", "switching triggers", "100 partitions", 1.3, None,
           "1,000 partitions"),
]

GROWTH = [
    *(kind(f"{contender.capitalize()}, {age} statistics", f"{race}, {age} statistics", "base", 1.3, None, contender)
      for kind, race, contender in [(GrowthTarget, "size", "ten times the keys"),
                                    (GrowthTarget, "depth", "100 versions per key"),
                                    (Target, "size", "ten million applied rows")]
      for age in ("fresh", "stale")),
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

GROUPS = {"capture": CAPTURE, "apply": APPLY, "partitions": PARTITIONS, "growth": GROWTH, "views": VIEWS,
          "facts": FACTS, "existing": EXISTING, "context": CONTEXT}

# For the README: the work, what it is compared with, and the race, contender and baseline.
HEADLINES = [
    ("Capturing a bulk UPDATE", "a PL/pgSQL statement trigger", "bulk UPDATE", "cdc_scd", "statement trigger"),
    ("Capturing one-row transactions of 64 clients", "a PL/pgSQL row trigger", "64 clients", "cdc_scd",
     "serial row trigger"),
    ("TPC-B-like, three tables tracked", "untracked tables", "TPC-B-like", "cdc_scd", "untracked"),
    ("Type 2 apply of 1,000 changes to a million rows", "a dbt-style full comparison",
     "type 2, 1,000 changes, beside a full scan", "cdc_scd", "full comparison"),
    ("The same", "window-function SQL", "type 2, 1,000 changes", "cdc_scd", "window SQL"),
    ("The same", "the bare writes, worked out beforehand", "type 2, 1,000 changes", "cdc_scd", "bare writes"),
    ("Type 2 apply of 1,000 changes through a view of three tables", "the same changes to one table",
     "view, 500,000 rows, fresh statistics, 1,000 transactions", "join", "table"),
    ("Type 1 apply of 1,000 changes", "`INSERT … ON CONFLICT`", "type 1, 1,000 changes", "cdc_scd", "ON CONFLICT"),
    ("The same into 300 partitions", "`INSERT … ON CONFLICT`", "type 1, 1,000 changes, 300 partitions", "cdc_scd",
     "ON CONFLICT"),
    ("The same on a new connection", "`INSERT … ON CONFLICT`", "type 1, 1,000 changes, 300 partitions, new connection",
     "cdc_scd", "ON CONFLICT"),
]

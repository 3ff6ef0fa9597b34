"""The pairs of times that the report compares, with their labels. Races and contenders are named as in bench/*.cpp."""

from dataclasses import dataclass
from typing import Optional

from .results import Results, Spread


@dataclass(frozen=True)
class Comparison:
    work: str
    against: str
    race: str
    baseline: str
    contender: str = "cdc_scd"
    per_call: bool = False  # show the time of one call, not of the whole run

    def ratio(self, results: Results) -> Optional[Spread]:
        return results.ratio(self.race, self.contender, self.baseline)


# The label of each race of capture methods.
WORKLOADS = {"TPC-B-like": "TPC-B-like", "one-row transactions": "One-row UPDATEs, 1 client",
             "16 clients": "One-row UPDATEs, 16 clients", "64 clients": "One-row UPDATEs, 64 clients",
             "bulk INSERT": "Bulk INSERT", "bulk UPDATE": "Bulk UPDATE"}

# The contenders that stand for each other way to capture. A race has at most one of them.
METHODS = {"Statement trigger": ["statement trigger"], "Row trigger": ["row trigger", "serial row trigger"],
           "PgQ": ["PgQ"], "periods": ["periods"], "table_log": ["table_log"]}

CONTEXT = [
    Comparison("Recording on, no context set", "recording off, no context set", "context", "neither", "recorded",
               per_call=True),
    Comparison("Recording on, context set", "recording off, context set", "context", "set", "set and recorded",
               per_call=True),
    Comparison("Recording on, context set", "recording off, no context set", "context", "neither", "set and recorded",
               per_call=True),
]

APPLY = [
    Comparison("Type 2, 1,000 changes", "full comparison", "type 2, 1,000 changes, beside a full scan",
               "full comparison"),
    *(Comparison(f"Type 2, {count} changes", baseline, f"type 2, {count} changes", baseline)
      for baseline in ("window SQL", "bare writes") for count in ("1,000", "100,000")),
    Comparison("Type 2, 1,000 changes, nothing cached", "writes by key", "no cache", "by key"),
    *(Comparison(f"Type 1, {count} changes", "upsert", f"type 1, {count} changes", "ON CONFLICT")
      for count in ("1,000", "100,000")),
    Comparison("Type 2, first load", "`CREATE TABLE AS`, then a unique index", "first load", "CREATE TABLE AS"),
    Comparison("Type 2 from a snapshot, 1% of rows changed", "full comparison", "snapshot, 1% changed",
               "full comparison"),
    Comparison("Type 2 from a feed, 10% of events late", "cdc_scd, with no event late", "late events", "in order",
               "10% late"),
]

HOT_KEY = [Comparison("A million changes to one key", "one change to each of a million keys", "a million changes",
                      "different keys", "one key")]

BACKLOGS = [Comparison(f"{10 * changes:,} changes, `batch_size` {size:,}", f"{changes:,} changes",
                       f"view backlog, batches of {size}", "base", "ten times as long")
            for size, changes in ((1000, 3000), (100000, 100000))]

PARTITIONS = [
    Comparison("Type 1, first load", "`INSERT … SELECT`", "first load, 300 partitions", "INSERT SELECT"),
    *(Comparison(f"Type 1, {count} changes{label}", "upsert", f"type 1, {count} changes, 300 partitions{race}",
                 "ON CONFLICT")
      for count, label, race in [("1,000", "", ""), ("100,000", "", ""),
                                 ("1,000", ", on a new connection", ", new connection"),
                                 ("1,000", ", with a row trigger on the target", ", row trigger")]),
    Comparison("Type 2, 1,000 changes", "cdc_scd, with no partitions", "type 2, 1,000 changes, by month",
               "unpartitioned", "monthly"),
]

PARTITION_DDL = [Comparison("Tracked table, 1,000 partitions", against, "switching triggers", baseline,
                            "1,000 partitions")
                 for against, baseline in [("tracked table, 100 partitions", "100 partitions"),
                                           ("untracked table, 1,000 partitions", "untracked")]]

FACTS = [Comparison("Correcting the facts after 100 late events", "`UPDATE … FROM`", "re-keying", "UPDATE FROM")]

EXISTING = [
    *(Comparison(f"Import, rows stored in order of {order}", "`INSERT … SELECT`", f"import, rows in order of {order}",
                 "INSERT SELECT") for order in ("key", "time")),
    *(Comparison(f"Adopt, as a `{kind}` flow", "one snapshot apply", "adopt", "snapshot batch", f"{kind} flow")
      for kind in ("table", "snapshot")),
]

IDLE = [
    Comparison("`apply`", "a one-row UPDATE", "idle", "one-row UPDATE", "apply", per_call=True),
    Comparison("`purge`, 200,000 rows in the change table", "a one-row UPDATE", "idle", "one-row UPDATE", "purge",
               per_call=True),
    Comparison("`purge`, ten million rows in the change table", "`purge` of a small change table", "idle purge by size",
               "base", "ten million applied rows", per_call=True),
]

GROUPS = {"context": CONTEXT, "apply": APPLY, "hotkey": HOT_KEY, "backlogs": BACKLOGS, "partitions": PARTITIONS,
          "ddl": PARTITION_DDL, "facts": FACTS, "existing": EXISTING, "idle": IDLE}

# For the README and the chart, where each row must be clear by itself.
HEADLINES = [
    Comparison("pgbench's TPC-B-like transactions, with changes captured", "no capture", "TPC-B-like", "untracked"),
    Comparison("One INSERT of 200,000 rows, with changes captured", "no capture", "bulk INSERT", "untracked"),
    Comparison("One INSERT of 200,000 rows, with changes captured", "capture by a PL/pgSQL statement trigger",
               "bulk INSERT", "statement trigger"),
    Comparison("Applying 1,000 changes to a type 2 table of a million rows",
               "comparing every row, in SQL modelled on a dbt snapshot", "type 2, 1,000 changes, beside a full scan",
               "full comparison"),
    Comparison("Applying 1,000 changes to a type 2 table of a million rows",
               "hand-written window SQL that reads only the changes", "type 2, 1,000 changes", "window SQL"),
    Comparison("Applying 1,000 changes to a type 1 table of a million rows", "`INSERT … ON CONFLICT`",
               "type 1, 1,000 changes", "ON CONFLICT"),
    Comparison("Applying 1,000 changes through a view that joins three tables", "the same changes to a single table",
               "view, 500,000 rows, fresh statistics, 1,000 transactions", "table", "join"),
]

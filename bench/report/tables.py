"""The Markdown tables of docs/performance.md."""

import re
import statistics

from .comparisons import GROUPS, HEADLINES, METHODS, WORKLOADS, Comparison
from .results import Results, Spread

MEGABYTE = 2**20


def figure(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def with_range(spread: Spread) -> str:
    return f"{figure(spread.median)} ({figure(spread.low)}–{figure(spread.high)})"


def table(heading: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    return "".join("| " + " | ".join(cells) + " |\n" for cells in [heading, ["---"] * len(heading), *rows])


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{figure(seconds)} s"
    return f"{figure(1e3 * seconds)} ms" if seconds >= 1e-3 else f"{figure(1e6 * seconds)} µs"


def time_cell(results: Results, race: str, contender: str, per_call: bool = False) -> str:
    read = results.per_unit if per_call else results.values
    return duration(statistics.median(read(race, contender, "seconds")))


def ratio_cell(results: Results, race: str, contender: str, baseline: str, per_unit: bool = False) -> str:
    ratio = results.ratio(race, contender, baseline, per_unit)
    return with_range(ratio) if ratio else ""


def wal_cell(results: Results, race: str, contender: str) -> str:
    sizes = results.per_unit(race, contender, "wal_bytes")
    return f"{statistics.median(sizes):,.0f}" if sizes else ""


def rounds_cell(results: Results, race: str, *contenders: str) -> str:
    counts = [count for name in contenders if (count := len(results.values(race, name, "seconds")))]
    return str(counts[0]) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def comparisons(results: Results, group: list[Comparison]) -> str:
    rows = [[one.work, time_cell(results, one.race, one.contender, one.per_call),
             one.against, time_cell(results, one.race, one.baseline, one.per_call),
             with_range(ratio), rounds_cell(results, one.race, one.contender, one.baseline)]
            for one in group if (ratio := one.ratio(results))]
    return table(["Work", "Time", "Compared with", "Its time", "Ratio", "Rounds"], rows)


def headlines(results: Results) -> str:
    rows = [[one.work, one.against, with_range(ratio)] for one in HEADLINES if (ratio := one.ratio(results))]
    return table(["Work done with cdc_scd", "Compared with", "Time ratio (range)"], rows)


def capture_cost(results: Results) -> str:
    rows = [[label, time_cell(results, race, "cdc_scd"), time_cell(results, race, "untracked"), ratio,
             rounds_cell(results, race, "cdc_scd")]
            for race, label in WORKLOADS.items() if (ratio := ratio_cell(results, race, "cdc_scd", "untracked"))]
    return table(["Workload", "Tracked", "Untracked", "Ratio", "Rounds"], rows)


def method_contenders(results: Results, race: str) -> list[str]:
    """The contender that stands for each of METHODS in a race, or an empty name where none ran."""
    return [next((name for name in names if name in results.races.get(race, {})), "") for names in METHODS.values()]


def capture_methods(results: Results) -> str:
    rows = [[label, *(ratio_cell(results, race, "cdc_scd", name, per_unit=True) for name in names),
             rounds_cell(results, race, *names)]
            for race, label in WORKLOADS.items() if any(names := method_contenders(results, race))]
    return table(["Workload", *METHODS, "Rounds"], rows)


def capture_wal(results: Results) -> str:
    rows = [[label, *(wal_cell(results, race, name)
                      for name in ["untracked", "cdc_scd", *method_contenders(results, race)])]
            for race, label in WORKLOADS.items() if race in results.races]
    return table(["Workload", "Untracked", "cdc_scd", *METHODS], rows)


def large_value(results: Results) -> str:
    race = "a large unchanged value"
    labels = {"untracked": "Untracked", "tracked": "Tracked", "except_columns": "Tracked, without the large column"}
    rows = [[label, time_cell(results, race, name),
             "" if name == "untracked" else ratio_cell(results, race, name, "untracked"),
             wal_cell(results, race, name), rounds_cell(results, race, name)]
            for name, label in labels.items() if name in results.races.get(race, {})]
    return table(["Table", "Time", "Ratio to untracked", "WAL bytes per row", "Rounds"], rows)


def growth(results: Results) -> str:
    cases = [("Ten million keys, against one million", "size", "ten times the keys"),
             ("100 versions of each of 20,000 keys, against one", "depth", "100 versions per key"),
             ("A million keys, with ten million applied rows in the change table, against few", "size",
              "ten million applied rows")]
    rows = [[label, age, time_cell(results, race, grown), time_cell(results, race, "base"), ratio,
             ratio_cell(results, race, f"{grown}, by key", "base, by key"), rounds_cell(results, race, grown)]
            for label, kind, grown in cases for age in ("fresh", "stale") for race in [f"{kind}, {age} statistics"]
            if (ratio := ratio_cell(results, race, grown, "base"))]
    return table(["Large flow, against small", "Statistics", "Large", "Small", "Ratio", "Ratio for writes by key",
                  "Rounds"], rows)


def views(results: Results) -> str:
    rows = [[size, age, commits, time_cell(results, race, "table"),
             *(ratio_cell(results, race, view, "table") for view in ("one-table view", "join")),
             rounds_cell(results, race, "table")]
            for size in ("50,000", "500,000") for age in ("fresh", "stale") for commits in ("3", "1,000")
            if results.values(race := f"view, {size} rows, {age} statistics, {commits} transactions",
                              "table", "seconds")]
    return table(["Rows", "Statistics", "Transactions", "Time for a table", "Ratio for the simple view",
                  "Ratio for the join", "Rounds"], rows)


def milliseconds(seconds: list[float]) -> str:
    return with_range(Spread.of([1000 * one for one in seconds]))


def timings(results: Results, race: str, heading: str, labels: dict[str, str]) -> str:
    rows = [[label, milliseconds(seconds), str(len(seconds))]
            for name, label in labels.items() if (seconds := results.values(race, name, "seconds"))]
    return table([heading, "Milliseconds", "Rounds"], rows)


def memory(results: Results) -> str:
    # The last two have their times, over many rounds, in the table of existing history.
    cases = [("One INSERT of ten million rows into a tracked table", "memory", "transaction", True),
             ("Applying those rows to a type 2 target in one batch", "memory", "apply", True),
             ("Applying one change that alters a million rows of a joined view", "fan-out", "apply", True),
             ("Adopting a table of a million rows", "existing history", "adoption", False),
             ("Importing a million versions", "existing history", "import", False)]
    rows = [[label, f"{figure(peaks[0] / MEGABYTE)} MB", time_cell(results, race, name) if timed else ""]
            for label, race, name, timed in cases if (peaks := results.values(race, name, "peak_bytes"))]
    return table(["Work", "Peak memory", "Time"], rows)


def sizes_by_part(written: list[float], sizes: list[list[float]], parts: int = 5) -> list[list[str]]:
    """For each part of a run, how much was written by its end, and the largest of each size."""
    bounds = [(len(written) * part // parts, len(written) * (part + 1) // parts) for part in range(parts)]
    return [[f"{written[end - 1]:,.0f}", *(f"{figure(max(one[start:end]) / MEGABYTE)} MB" for one in sizes)]
            for start, end in bounds if written]


def steady_size(results: Results) -> str:
    rows = sizes_by_part(results.values("steady load", "change table", "rows_written"),
                         [results.values("steady load", "change table", "bytes")])
    return table(["Rows written to the change table", "Its size"], rows)


def expiry_size(results: Results) -> str:
    names = ["expiring", "expiring_ledger", "keeping", "keeping_ledger"]
    rows = sizes_by_part(results.values("expiry", "events", "written"),
                         [results.values("expiry", name, "bytes") for name in names])
    return table(["Events so far", "Target with `keep_history`", "Its ledger", "Target without", "Its ledger"], rows)


def times(results: Results) -> str:
    """Every timed contender of every race, for the terminal."""
    rows = [[race, name, f"{metrics['units'][0]:,.0f}", rounds_cell(results, race, name),
             milliseconds(metrics["seconds"]), wal_cell(results, race, name)]
            for race, contenders in results.races.items() for name, metrics in contenders.items()
            if "units" in metrics]
    return table(["Race", "Contender", "Rows or calls", "Rounds", "Milliseconds (range)", "WAL bytes each"], rows)


def runs(results: Results) -> str:
    sections: dict[tuple[str, ...], list[str]] = {}
    for section, run in results.runs.items():
        sections.setdefault((f"`{run['command']}`", run["date"], run["server"], run["hardware"]), []).append(section)
    rows = [[", ".join(names), *run] for run, names in sections.items()]
    return table(["Sections", "Command", "Date", "Server", "Hardware"], rows)


def all_tables(results: Results) -> dict[str, str]:
    return {"capture": capture_cost(results), "methods": capture_methods(results), "wal": capture_wal(results),
            **{name: comparisons(results, group) for name, group in GROUPS.items()},
            "large": large_value(results), "growth": growth(results), "views": views(results),
            "batch": timings(results, "batch size", "Changes in the batch",
                             {count: count for count in ("1,000", "10,000", "100,000")}),
            "health": timings(results, "monitoring", "Query",
                              {"health()": "`SELECT * FROM cdc_scd.health()`",
                               "the flows view": "`SELECT * FROM cdc_scd.flows`"}),
            "memory": memory(results), "steady": steady_size(results), "expiry": expiry_size(results),
            "runs": runs(results), "headlines": headlines(results)}


def fill_page(page: str, tables: dict[str, str]) -> str:
    """Replaces what is between <!-- bench:NAME --> and <!-- /bench -->."""
    def block(found: re.Match[str]) -> str:
        content = tables[found[1]] or "Not measured yet.\n"
        return f"<!-- bench:{found[1]} -->\n{content}\n<!-- /bench -->"

    return re.sub(r"<!-- bench:(\w+) -->.*?<!-- /bench -->", block, page, flags=re.S)

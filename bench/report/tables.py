"""The Markdown tables of docs/performance.md."""

import re
import statistics

from .results import Results, Spread
from .targets import GROUPS, HEADLINES, MEMORY_LIMIT_MB, Target

MEGABYTE = 2**20
CAPTURE_RACES = ["bulk INSERT", "bulk UPDATE", "one-row transactions", "TPC-B-like"]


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


def ratios(results: Results, targets: list[Target]) -> str:
    rows = [[target.label, with_range(ratio), f"{target.must:g}", f"{target.aim:g}" if target.aim else "",
             target.verdict(ratio.median)]
            for target in targets if (ratio := target.ratio(results))]
    return table(["Time", "Ratio (range)", "Must", "Aim", "Result"], rows)


def headlines(results: Results) -> str:
    rows = [[work, against, with_range(ratio)] for work, against, race, contender, baseline in HEADLINES
            if (ratio := results.ratio(race, contender, baseline))]
    return table(["Work", "Against", "Ratio (range)"], rows)


def capture_cell(results: Results, race: str, contender: str) -> str:
    ratio = results.ratio(race, contender, "untracked", per_unit=True)
    if not ratio:
        return ""
    return f"{figure(ratio.median)}×, {statistics.median(results.per_unit(race, contender, 'wal_bytes')):,.0f} B"


def capture_methods(results: Results) -> str:
    contenders = dict.fromkeys(name for race in CAPTURE_RACES for name in results.races.get(race, {}))
    rows = [[name, *(capture_cell(results, race, name) for race in CAPTURE_RACES)] for name in contenders]
    return table(["Capture by", *CAPTURE_RACES], rows)


def memory(results: Results, race: str, heading: str) -> str:
    rows = []
    for name, metrics in results.races.get(race, {}).items():
        peak = metrics["peak_bytes"][0] / MEGABYTE
        rows.append([f"The {name}", f"{figure(peak)} MB", f"{MEMORY_LIMIT_MB} MB",
                     "met" if peak < MEMORY_LIMIT_MB else "missed", f"{figure(metrics['seconds'][0])} s"])
    return table([heading, "Peak private memory", "Must", "Result", "Time"], rows)


def sizes_by_part(written: list[float], sizes: list[list[float]], parts: int = 5) -> list[list[str]]:
    """For each part of a run, how much was written by its end, and the largest of each size."""
    bounds = [(len(written) * part // parts, len(written) * (part + 1) // parts) for part in range(parts)]
    return [[f"{part + 1} of {parts}", f"{written[end - 1]:,.0f}",
             *(f"{figure(max(one[start:end]) / MEGABYTE)} MB" for one in sizes)]
            for part, (start, end) in enumerate(bounds) if written]


def steady_size(results: Results) -> str:
    rows = sizes_by_part(results.values("steady load", "change table", "rows_written"),
                         [results.values("steady load", "change table", "bytes")])
    return table(["Part of the run", "Change rows written so far", "Largest size, with index"], rows)


def expiry_size(results: Results) -> str:
    names = ["expiring", "expiring_ledger", "keeping", "keeping_ledger"]
    rows = sizes_by_part(results.values("expiry", "events", "written"),
                         [results.values("expiry", name, "bytes") for name in names])
    return table(["Part of the run", "Events so far", "Target", "Ledger", "Target, keeping all", "Its ledger"], rows)


def idle_purge(results: Results) -> str:
    cases = [("A one-row UPDATE, for comparison", "idle", "one-row UPDATE"),
             ("An idle purge, 200,000 rows retained", "idle", "purge"),
             ("An idle purge, ten million rows retained", "idle purge by size", "ten million applied rows")]
    rows = [[label, with_range(Spread.of([1e6 * seconds for seconds in times]))]
            for label, race, contender in cases if (times := results.per_unit(race, contender, "seconds"))]
    return table(["Call", "Microseconds (range)"], rows)


def large_value(results: Results) -> str:
    race = "a large unchanged value"
    rows = [[name, with_range(ratio), f"{statistics.median(results.per_unit(race, name, 'wal_bytes')):,.0f}"]
            for name in results.races.get(race, {}) if (ratio := results.ratio(race, name, "untracked"))]
    return table(["Table", "Time against untracked (range)", "WAL bytes per row"], sorted(rows, reverse=True))


def monitoring(results: Results) -> str:
    rows = [[name, f"{metrics['units'][0]:,.0f}",
             with_range(Spread.of([1000 * seconds for seconds in metrics["seconds"]]))]
            for name, metrics in results.races.get("monitoring", {}).items()]
    return table(["Query", "Flows", "Milliseconds (range)"], rows)


def times(results: Results) -> str:
    rows = [[race, name, f"{metrics['units'][0]:,.0f}", str(len(metrics["seconds"])),
             with_range(Spread.of([1000 * seconds for seconds in metrics["seconds"]])),
             f"{statistics.median(results.per_unit(race, name, 'wal_bytes')):,.0f}"]
            for race, contenders in results.races.items() for name, metrics in contenders.items()
            if "units" in metrics and race != "monitoring"]
    return table(["Race", "Contender", "Rows or calls", "Rounds", "Milliseconds (range)", "WAL bytes each"], rows)


def runs(results: Results) -> str:
    sections: dict[tuple[str, ...], list[str]] = {}
    for section, run in results.runs.items():
        sections.setdefault((f"`{run['command']}`", run["date"], run["server"], run["hardware"]), []).append(section)
    rows = [[", ".join(names), *run] for run, names in sections.items()]
    return table(["Sections", "Command", "Date", "Server", "Hardware"], rows)


def all_tables(results: Results) -> dict[str, str]:
    return {"times": times(results), "methods": capture_methods(results),
            **{group: ratios(results, targets) for group, targets in GROUPS.items()},
            "memory": memory(results, "memory", "Ten million rows"),
            "fanout": memory(results, "fan-out", "One change that reaches a million rows"),
            "bringing": memory(results, "existing history", "A million rows"),
            "steady": steady_size(results), "expiry": expiry_size(results), "purge": idle_purge(results),
            "large": large_value(results), "health": monitoring(results), "runs": runs(results),
            "headlines": headlines(results)}


def fill_page(page: str, tables: dict[str, str]) -> str:
    """Replaces what is between <!-- bench:NAME --> and <!-- /bench -->."""
    def block(found: re.Match[str]) -> str:
        content = tables[found[1]] or "Not measured yet.\n"
        return f"<!-- bench:{found[1]} -->\n{content}\n<!-- /bench -->"

    return re.sub(r"<!-- bench:(\w+) -->.*?<!-- /bench -->", block, page, flags=re.S)

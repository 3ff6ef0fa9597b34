"""Measures capture, apply and growth on a throw-away cluster. See bench/README.md.

A run at full scale keeps its samples in bench/results and rewrites the tables and chart of docs/performance.md,
and the README's table; sections that it leaves out keep their earlier figures.
Any other run writes its page under the build directory.
"""

import argparse
import datetime
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

from report import chart, results, tables

ROOT = Path(__file__).resolve().parents[1]
# scripts/bench sets both.
BUILD_DIR, PG_CONFIG = Path(os.environ["BUILD_DIR"]), os.environ["PG_CONFIG"]

SECTIONS = ["capture", "tpcb", "clients", "type2", "type1", "load", "snapshot", "late", "hashed", "monthly", "ddl",
            "cold", "depth", "batch", "hotkey", "idle", "steady", "growth", "health", "large", "views", "facts",
            "existing", "context", "expiry"]
DEFAULT_ROUNDS = 5
MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

# Neither a checkpoint nor autovacuum may start in one contender's turn.
SETTINGS = {"fsync": "on", "shared_buffers": f"{min(4096, MEMORY // 4 // 2**20)}MB", "autovacuum": "off",
            "max_wal_size": "64GB", "checkpoint_timeout": "1h", "max_prepared_transactions": 0}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of rows (default: 1)")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS,
                        help=f"short races run three times as many, long ones half (default: {DEFAULT_ROUNDS})")
    parser.add_argument("--server", action="store_true",
                        help="use the server that the PG* variables name, as a superuser: it gets databases named "
                             "cdc_scd_bench_SECTION, and the sections steady and expiry set and reset autovacuum by "
                             "ALTER SYSTEM")
    parser.add_argument("--only", default="", metavar="CONTENDER", help="run one contender, and only print its times")
    parser.add_argument("--keep", action="store_true", help="with --server, leave the databases behind")
    parser.add_argument("--report", action="store_true", help="measure nothing: rewrite the page from kept samples")
    parser.add_argument("--times", action="store_true", help="measure nothing: print every time in the kept samples")
    parser.add_argument("--cluster-is-up", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if options.scale <= 0 or options.rounds < 1:
        parser.error("the scale and the rounds must be positive")
    return options


def pg_config(item: str) -> str:
    return subprocess.check_output([PG_CONFIG, f"--{item}"], text=True).strip()


def start_again_on_a_cluster() -> NoReturn:
    with_server = str(ROOT / "scripts" / "with-server")
    settings = [word for name, value in SETTINGS.items() for word in ("-c", f"{name}={value}")]
    os.execv(with_server, [with_server, *settings, sys.executable, __file__, "--cluster-is-up", *sys.argv[1:]])


def describe_run(options: argparse.Namespace) -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    cores = f"{count} cores" if (count := len(os.sched_getaffinity(0))) > 1 else "1 core"
    return {"command": f"scripts/bench --scale {options.scale:g} --rounds {options.rounds}",
            "date": datetime.date.today().isoformat(),
            "server": "not the benchmark's own" if options.server else " ".join(pg_config("version").split()[:2]),
            "hardware": f"{processor}, {cores}, {MEMORY / 2**30:.0f} GB, {platform.system()}"}


def measure(options: argparse.Namespace, samples: Path) -> list[str]:
    """Returns the sections that failed. One that does keeps its earlier samples, and does not stop the rest."""
    subprocess.run([ROOT / "scripts" / "build", "bench/measure"], check=True)
    arguments = [str(options.scale), str(options.rounds), options.only, "keep" if options.keep else "drop"]
    environment = dict(os.environ, PATH=f"{pg_config('bindir')}{os.pathsep}{os.environ['PATH']}")
    failed = []
    for section in options.sections or SECTIONS:
        print(f"== {section} ==", flush=True)
        started = time.monotonic()
        run = subprocess.run([BUILD_DIR / "bench" / "measure", section, *arguments], env=environment,
                             stdout=subprocess.PIPE, text=True)
        if run.returncode != 0:
            failed.append(section)
            continue
        results.save(samples, section, describe_run(options), run.stdout)
        measured = results.Results(samples, [section])
        shown = [table for name, table in tables.all_tables(measured).items() if name not in ("runs", "headlines")]
        print("", *filter(None, [tables.times(measured), *shown]), sep="\n")
        print(f"{section} took {time.monotonic() - started:.0f} s\n", flush=True)
    return failed


def write_page(samples: Path, directory: Path) -> None:
    kept = results.Results(samples, SECTIONS)
    page = tables.fill_page((ROOT / "docs" / "performance.md").read_text(), tables.all_tables(kept))
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "performance.md").write_text(page)
    (directory / "performance.svg").write_text(chart.draw(kept))
    if directory == ROOT / "docs":
        readme = ROOT / "README.md"
        readme.write_text(tables.fill_page(readme.read_text(), tables.all_tables(kept)))
    print(f"Wrote {os.path.relpath(directory / 'performance.md')} and its chart.")


def main() -> int:
    options = parse_options()
    if not (options.report or options.times or options.server or options.cluster_is_up):
        start_again_on_a_cluster()
    if options.scale == 1 and not (options.server or options.only):
        samples, pages = ROOT / "bench" / "results", ROOT / "docs"
    else:
        samples = pages = BUILD_DIR / "bench" / ("one-contender" if options.only else f"scale-{options.scale:g}")

    if options.times:
        print(tables.times(results.Results(samples, options.sections or SECTIONS)), end="")
        return 0

    failed = [] if options.report else measure(options, samples)
    if not options.only:
        write_page(samples, pages)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

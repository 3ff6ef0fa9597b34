"""The long test: the stress driver under crashes, and then the memory tests at full size. See docs/guarantees.md."""

import argparse
import collections
import math
import os
import sys
import time

from harness import SEED, Cluster, seeded_random
from run import passes
from stress_driver import SETTINGS, Driver, kill_a_backend, own_crashes, shut_down_immediately

# Each round has a cluster and an audit of its own, which keeps the tables small and reports a failure early.
TRANSACTIONS_PER_ROUND = 50000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("part", nargs="?", choices=["crashes", "memory"], help="default: both")
    parser.add_argument("--transactions", type=int, default=1000000, help="commits to reach (default: %(default)s)")
    parser.add_argument("--crashes", type=int, default=200, help="crashes to reach (default: %(default)s)")
    return parser.parse_args()


def run_round(number: int, transactions: int, crashes: int) -> collections.Counter[str]:
    rng = seeded_random("soak", number)
    faults: collections.Counter[str] = collections.Counter()
    with Cluster({**SETTINGS, "work_mem": rng.choice(["64kB", "4MB"])}) as cluster:
        db = cluster.create_database()
        with Driver(db, rng, outages=1, pauses=500) as driver:
            for moment in sorted(rng.randrange(transactions) for _ in range(crashes)):
                driver.wait_for_commits(max(1, moment - driver.committed()))
                if rng.random() < 0.5:
                    shut_down_immediately(db)
                    faults["immediate_shutdowns"] += 1
                else:
                    kill_a_backend(db, rng)
                    faults["killed_backends"] += 1
            driver.wait_for_commits(max(1, transactions - driver.committed()))
            counts = driver.finish()
        if lines := own_crashes(cluster):
            raise AssertionError("the server crashed by itself:\n" + "\n".join(lines))
    return counts + faults


def soak(transactions: int, crashes: int) -> None:
    print(f"SEED={SEED}", flush=True)
    rounds = math.ceil(transactions / TRANSACTIONS_PER_ROUND)
    started = time.monotonic()
    total: collections.Counter[str] = collections.Counter()
    for number in range(1, rounds + 1):
        total += run_round(number, math.ceil(transactions / rounds), math.ceil(crashes / rounds))
        print(f"round {number} of {rounds} is exact: {total['committed']} commits and "
              f"{total['immediate_shutdowns'] + total['killed_backends']} crashes "
              f"after {time.monotonic() - started:.0f} s", flush=True)
    for name, count in sorted(total.items()):
        print(f"{count:>10} {name.replace('_', ' ')}")


def main() -> None:
    arguments = parse_arguments()
    if arguments.part != "memory":
        soak(arguments.transactions, arguments.crashes)
    if arguments.part != "crashes":
        os.environ.setdefault("MEMORY_SCALE", "50")
        sys.exit(0 if passes(["test_memory"]) else 1)


if __name__ == "__main__":
    main()

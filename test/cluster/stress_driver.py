"""Builds and steers the program in test/stress, and the faults that strike its server."""

from __future__ import annotations

import collections
import functools
import os
import random
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Callable

from harness import ROOT, TIMEOUT, Cluster, Database, wait_until

SECONDS = float(os.environ.get("STRESS_SECONDS") or 15)
SETTINGS = {"work_mem": "64kB", "deadlock_timeout": "200ms", "autovacuum_naptime": "2s", "jit": "off"}


@functools.cache
def program() -> Path:
    subprocess.run([ROOT / "scripts" / "build", "test/stress/driver"], check=True)
    return Path(os.environ["BUILD_DIR"], "test/stress/driver")


class Driver:
    """A run of the program, whose options are in test/stress/main.cpp. Use it in a with block."""

    def __init__(self, db: Database, rng: random.Random, **options: object) -> None:
        options = {"conninfo": db.conninfo, "seed": rng.randrange(10**6), "seconds": 3600, **options}
        self._failures = tempfile.TemporaryFile("w+")
        self._process = subprocess.Popen(
            [str(program()), *(f"{name}={value}" for name, value in options.items())], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._failures, env=db.cluster.environment())
        self._cluster = db.cluster

    def __enter__(self) -> Driver:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.__exit__(None, None, None)
        self._failures.close()

    def committed(self) -> int:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")
        answer = self._process.stdout.readline().strip()
        if not answer.isdigit():
            self.finish()
            raise AssertionError("the driver ran out of time")
        return int(answer)

    def wait_for_commits(self, count: int) -> None:
        """Returns after that many more. It times out only if they stop coming."""
        reached = self.committed()
        goal = reached + count
        while reached < goal:
            wait_until(lambda: self.committed() > reached, "a writer to commit")
            time.sleep(0.02)
            reached = self.committed()

    def work_for(self, seconds: float, fault: Callable[[], None] = lambda: None, commits: int = 300) -> None:
        """Lets the writers commit and strikes with the fault, in turns: three times, and then until time is up."""
        self.committed()
        deadline = time.monotonic() + seconds
        turns = 0
        while turns < 3 or time.monotonic() < deadline:
            self.wait_for_commits(commits)
            fault()
            turns += 1
        self.wait_for_commits(commits)

    def finish(self) -> collections.Counter[str]:
        """Stops the run, and returns its counts if the audit passes."""
        output, _ = self._process.communicate(timeout=5 * TIMEOUT)
        if self._process.returncode != 0:
            self._failures.seek(0)
            raise AssertionError(f"the stress driver failed:\n{self._failures.read()}\n"
                                 f"The server's log ends:\n{self._cluster.log()[-2000:]}")
        return collections.Counter({name: int(count) for name, count in map(str.split, output.splitlines())})


def shut_down_immediately(db: Database) -> None:
    db.cluster.crash()
    db.cluster.start()


def kill_a_backend(db: Database, rng: random.Random) -> None:
    """SIGKILL to one of the driver's backends, upon which the server ends the others and recovers."""
    def recoveries() -> int:
        return db.cluster.log().count("all server processes terminated; reinitializing")

    before = recoveries()
    query = "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'stress %' AND datname = current_database()"
    (pid,) = rng.choice(wait_until(lambda: db.sql(query), "the driver to connect"))
    os.kill(int(str(pid)), signal.SIGKILL)
    wait_until(lambda: recoveries() > before and db.cluster.is_ready(), "the server to recover")


def own_crashes(cluster: Cluster) -> list[str]:
    """The log's lines about crashes that no test asked for. A driver that expects outages would not notice them."""
    signs = ("terminated by signal", "exited with exit code", "PANIC:", "TRAP:")
    asked = ("signal 9", "exit code 1", "exit code 2")
    return [line for line in cluster.log().splitlines()
            if any(sign in line for sign in signs) and not any(sign in line for sign in asked)]

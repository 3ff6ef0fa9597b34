"""The settings of a run, facts about the server that PG_CONFIG names, and small helpers."""

import functools
import os
import random
import re
import subprocess
import time
from pathlib import Path
from typing import Callable, TypeVar

ROOT = Path(__file__).resolve().parents[2]
SEED = random.randrange(10**9) if os.environ.get("SEED") == "random" else int(os.environ.get("SEED") or 1)
TIMEOUT = float(os.environ.get("TEST_TIMEOUT") or 120)

T = TypeVar("T")


@functools.cache
def pg_config(item: str) -> str:
    return subprocess.check_output([os.environ.get("PG_CONFIG") or "pg_config", f"--{item}"], text=True).strip()


def server_major() -> int:
    return int(re.findall(r"\d+", pg_config("version"))[0])


def has_extension(name: str) -> bool:
    return Path(pg_config("sharedir"), "extension", f"{name}.control").exists()


def seeded_random(*labels: object) -> random.Random:
    """A generator that depends on SEED and the labels, and not on which other tests ran."""
    return random.Random(repr((SEED, labels)))


def literal(value: object) -> str:
    """The value as an SQL string constant, or NULL."""
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def wait_until(condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.02)
    return result

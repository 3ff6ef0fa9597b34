"""Runs the named cluster tests, or all of them. scripts/test calls it on a server that has the extension."""

import sys
import unittest
from pathlib import Path

from harness import SEED

HERE = Path(__file__).parent


def load(name: str) -> unittest.TestSuite:
    """A module, class or method by its dotted name; otherwise the tests whose name contains this one."""
    loader = unittest.TestLoader()
    if (HERE / f"{name.partition('.')[0]}.py").exists():
        return loader.loadTestsFromName(name.removesuffix(".py"))
    loader.testNamePatterns = [f"*{name}*"]
    return loader.discover(str(HERE), "test_*.py")


def passes(names: list[str]) -> bool:
    tests = unittest.TestSuite(load(name) for name in names or [""])
    if not tests.countTestCases():
        sys.exit("No test was found.")
    print(f"SEED={SEED}", flush=True)
    return unittest.TextTestRunner(sys.stdout, verbosity=2).run(tests).wasSuccessful()


if __name__ == "__main__":
    sys.exit(0 if passes(sys.argv[1:]) else 1)

"""The scale-out layouts in examples/, each on clusters of its own, for scripts/run-layout and for the tests."""

import argparse
import sys
import unittest
from contextlib import ExitStack
from typing import ClassVar, Iterable

from harness import ROOT, Cluster, Database, server_major

EXAMPLES = ROOT / "examples"
NODES = {
    "offload": ["primary", "history"],
    "shard": ["primary", "shard_1", "shard_2", "shard_3", "reader"],
    "fan_in": ["east", "west", "warehouse"],
}
SETTINGS = {
    "wal_level": "logical",
    # The rest only makes small transactions stream, and waits short.
    "logical_decoding_work_mem": "64kB",
    "wal_retrieve_retry_interval": "50ms",
    "wal_writer_delay": "10ms",
}


def obstacle(layout: str) -> str:
    """Why this server cannot run the layout, if it cannot."""
    return "publication row filters need PostgreSQL 15" if layout == "shard" and server_major() < 15 else ""


class Layout(ExitStack):
    """A cluster per node. A script finds a node's connection string in :NODE, and its host in :NODE_host."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.nodes = {node: self.enter_context(Cluster(SETTINGS)).database() for node in NODES[name]}

    def run(self, *scripts: str) -> str:
        """Runs files of the example, and returns what they print."""
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=on", "--pset=footer=off"]
        for name, node in self.nodes.items():
            options += [f"--set={name}={node.conninfo}", f"--set={name}_host={node.cluster.directory}"]
        options += [f"--file={EXAMPLES / self.name / script}" for script in scripts]
        return next(iter(self.nodes.values())).run("psql", *options).stdout


def catch_up(publishers: Iterable[Database], subscribers: Iterable[Database]) -> None:
    for subscriber in subscribers:
        subscriber.sql((EXAMPLES / "wait_for_copy.sql").read_text())
    for publisher in publishers:
        publisher.sql((EXAMPLES / "wait_for_subscribers.sql").read_text())


class LayoutTest(unittest.TestCase):
    """Sets up the example and takes its tour, once. Tests share the nodes, so each keeps to its own keys."""

    example: ClassVar[str]
    nodes: ClassVar[dict[str, Database]]
    tour: ClassVar[str]
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        if reason := obstacle(cls.example):
            raise unittest.SkipTest(reason)
        layout = Layout(cls.example)
        cls.addClassCleanup(layout.close)
        cls.nodes = layout.nodes
        cls.tour = layout.run("setup.sql", "tour.sql")

    def assertTourIsAsRecorded(self) -> None:
        printed = "".join(f"{line.rstrip()}\n" for line in self.tour.rstrip().splitlines())
        self.assertEqual(printed, (EXAMPLES / self.example / "tour.out").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/run-layout")
    parser.add_argument("layout", choices=NODES)
    name = parser.parse_args().layout
    if reason := obstacle(name):
        sys.exit(reason)
    with Layout(name) as layout:
        print(layout.run("setup.sql", "tour.sql"), end="")


if __name__ == "__main__":
    main()

"""The base class of the cluster tests, and the one place that they import from."""

import unittest
from contextlib import contextmanager
from typing import Any, ClassVar, Iterator, Optional

from cluster import PORT, SUPERUSER, Cluster, Database, Settings, ToolError
from common import ROOT, SEED, TIMEOUT, has_extension, literal, pg_config, seeded_random, server_major, wait_until
from session import Session, SqlError

__all__ = ["PORT", "ROOT", "SEED", "SUPERUSER", "TIMEOUT", "Cluster", "ClusterTest", "Database", "Session", "SqlError",
           "ToolError", "has_extension", "literal", "pg_config", "seeded_random", "server_major", "wait_until"]


class ClusterTest(unittest.TestCase):
    """Gives the class a cluster, and each test a new database with the extension, self.db."""

    settings: ClassVar[Settings] = {}
    cron: ClassVar[bool] = False
    cluster: ClassVar[Cluster]
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        if cls.cron and not has_extension("pg_cron"):
            raise unittest.SkipTest(f"pg_cron is not packaged for {pg_config('version')}")
        cls.cluster = Cluster(cls.settings, cls.cron)
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self) -> None:
        # An earlier test may have left it down.
        if not self.cluster.is_running():
            self.cluster.start()
        self.addCleanup(self.cluster.close_sessions)
        self.db = self.cluster.create_database()

    def new_cluster(self, settings: Optional[Settings] = None, **options: Any) -> Cluster:
        """Another cluster, for this test only."""
        cluster = Cluster(settings, **options)
        self.addCleanup(cluster.close)
        return cluster

    @contextmanager
    def assertSqlError(self, sqlstate: str, containing: str = "") -> Iterator[None]:
        with self.assertRaises(SqlError) as caught:
            yield
        self.assertEqual(caught.exception.sqlstate, sqlstate, caught.exception)
        self.assertIn(containing, str(caught.exception))

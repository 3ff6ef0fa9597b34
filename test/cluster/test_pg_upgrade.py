"""pg_upgrade from the older server that OLD_PG_CONFIG names, with changes and a migration pending."""

import os
import subprocess
import sys
import unittest
from contextlib import contextmanager
from pathlib import Path

import shop
from harness import ROOT, SUPERUSER, TIMEOUT, Cluster, server_major

# Runs under scripts/with-server, which gives the older server the extension for as long as this lasts.
OLD_SIDE = """
import sys, shop
from harness import Cluster, pg_config
with Cluster() as cluster:
    shop.create_owner(cluster)
    shop.build(cluster.create_database("shop"))
    cluster.stop()
    print("ready", pg_config("bindir"), cluster.data, sep="\\t", flush=True)
    sys.stdin.read()
"""


def as_owner_of(directory):
    status = directory.stat()
    return {"user": status.st_uid, "group": status.st_gid, "extra_groups": []} if os.geteuid() == 0 else {}


class Upgrade(unittest.TestCase):
    def setUp(self):
        self.old_config = os.environ.get("OLD_PG_CONFIG")
        if not self.old_config:
            self.skipTest("OLD_PG_CONFIG does not name an older server to upgrade from")
        version = subprocess.check_output([self.old_config, "--version"], text=True)
        self.old_major = int(version.split()[1].partition(".")[0])
        if self.old_major >= server_major():
            self.skipTest(f"OLD_PG_CONFIG names version {self.old_major}, which is not older than {server_major()}")

    @contextmanager
    def old_cluster(self):
        """Yields the directories of the programs and the data of a stopped cluster that holds the shop."""
        environment = dict(os.environ, PG_CONFIG=self.old_config, PYTHONPATH=str(Path(__file__).parent))
        # The older server has a default directory of its own. One that was chosen must not be shared.
        chosen = Path(environment.pop("BUILD_DIR"))
        if chosen != (ROOT / "build" / f"pg{server_major()}").resolve():
            environment["BUILD_DIR"] = str(chosen / f"upgrade-from-{self.old_major}")
        with subprocess.Popen([ROOT / "scripts" / "with-server", sys.executable, "-B", "-c", OLD_SIDE], text=True,
                              env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as side:
            ready = next((line for line in side.stdout if line.startswith("ready\t")), None)
            self.assertIsNotNone(ready, "the older cluster could not be built")
            yield ready.rstrip("\n").split("\t")[1:]
            side.communicate(timeout=TIMEOUT)

    def test_flows_carry_on(self):
        with Cluster() as new:
            new.stop()
            with self.old_cluster() as (programs, data):
                # Version 18 makes clusters with checksums, and pg_upgrade wants both alike.
                if self.old_major < 18 <= server_major():
                    new.run("pg_checksums", "--disable", "--no-sync", new.data, **as_owner_of(new.data))
                result = new.run(
                    "pg_upgrade", "--old-bindir", programs, "--old-datadir", data, "--new-datadir", new.data,
                    "--username", SUPERUSER, "--socketdir", new.directory, timeout=5 * TIMEOUT,
                    cwd=new.directory, check=False, **as_owner_of(new.data))
                logs = [log.read_text()[-1500:] for log in new.directory.rglob("pg_upgrade_dump_*.log")]
                self.assertEqual(result.returncode, 0, "\n".join([result.stdout, result.stderr, *logs]))
            new.start()
            shop.assert_carries_on(self, new.database("shop"))

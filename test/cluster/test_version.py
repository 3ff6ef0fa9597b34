"""The version is written once, and a library of another version says so."""

import re
import unittest

from harness import ROOT, ClusterTest, SqlError

VERSION = re.findall(r"^default_version = '(.*)'", (ROOT / "cdc_scd.control").read_text(), re.M)[0]


class OnePlace(unittest.TestCase):
    def test_only_the_control_file_has_the_version(self):
        patterns = ("Makefile", "README.md", "*.json", "docs/*.md", "scripts/**/*", "sql/install/*", "src/**/*",
                    "bench/**/*.py", "debian/control*", "debian/rules")
        files = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
        version = re.compile(rb"(?<![\d.])%b(?!\.?\d)" % re.escape(VERSION).encode())
        self.assertEqual([path for path in files if version.search(path.read_bytes())], [])

    def test_the_debian_changelog_repeats_it(self):
        self.assertEqual((ROOT / "debian" / "changelog").read_text().split()[1], f"({VERSION})")


class Mismatch(ClusterTest):
    def setUp(self):
        super().setUp()
        self.db.sql("""CREATE TABLE t (id int PRIMARY KEY, city text);
                       SELECT cdc_scd.create_flow('history', 't', scd_type => 2)""")
        # How the database looks to a newer library, until ALTER EXTENSION.
        self.set_version("0.0.0")

    def set_version(self, version):
        self.db.sql(f"UPDATE pg_extension SET extversion = '{version}' WHERE extname = 'cdc_scd'")

    def test_calls_name_both_versions_and_the_way_out(self):
        for call in ("SELECT cdc_scd.apply('history')", "CALL cdc_scd.run()", "SELECT cdc_scd.track('t')",
                     "SELECT cdc_scd.create_flow('other', 't')", "SELECT cdc_scd.verify('history')",
                     "SELECT cdc_scd.table_at(NULL::t, 1)", "SELECT cdc_scd.purge()", "TABLE cdc_scd.flows"):
            with self.subTest(call):
                with self.assertRaises(SqlError) as caught:
                    self.db.sql(call)
                self.assertEqual(caught.exception.sqlstate, "55000")
                self.assertRegex(caught.exception.message, f"library is version {VERSION}, .* version 0.0.0")
                self.assertIn("ALTER EXTENSION cdc_scd UPDATE", caught.exception.hint)

    def test_writes_and_migrations_are_still_captured(self):
        self.db.sql("INSERT INTO t VALUES (1, 'Oslo'); ALTER TABLE t RENAME city TO town; UPDATE t SET town = 'Bern'")
        self.set_version(VERSION)
        self.assertEqual(self.db.sql("CALL cdc_scd.run(); SELECT town FROM history ORDER BY valid_from"),
                         [("Oslo",), ("Bern",)])

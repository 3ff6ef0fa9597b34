"""What the other tests take for granted in a session."""

import unittest

from harness import ClusterTest
from session import statements


class Cutting(unittest.TestCase):
    def test_only_a_bare_semicolon_cuts(self):
        script = ["SELECT 'a;''b', \"c;\"", r"SELECT E'\';', E'''\';', '\'", "DO $x$ $$;$$; $x$", "SELECT $$;$$",
                  "SELECT 1 -- it's; so\n, 2 /* ; */", "SELECT a$b$, $1", "SELECT date'\\', a$b$"]
        self.assertEqual(statements(";\n".join(script) + ";;"), script)


class Scripts(ClusterTest):
    def test_values_are_text(self):
        self.assertEqual(self.db.sql("SELECT true, '', NULL, 'é%'; SELECT 1.50"), [("t", "", None, "é%"), ("1.50",)])

    def test_each_statement_is_a_transaction_unless_they_come_in_one_item(self):
        twice = "SELECT pg_current_xact_id(); SELECT pg_current_xact_id()"
        self.assertEqual((len(set(self.db.sql(twice))), len(set(self.db.sql([twice])))), (2, 1))

    def test_only_a_session_goes_on_after_an_error(self):
        self.db.sql("CREATE TABLE t (id int)")
        for runner, rows in ((self.db, "0"), (self.db.session(), "1")):
            with self.assertSqlError("22012"):
                runner.sql("SELECT 1 / 0; INSERT INTO t VALUES (1); TABLE missing")
            self.assertEqual(self.db.value("SELECT count(*) FROM t"), rows)

    def test_a_script_that_waits_times_out_and_can_be_closed(self):
        holder, waiter = self.db.session(), self.db.session()
        holder.sql("SELECT pg_advisory_lock(1)")
        waiter.send("SELECT pg_advisory_lock(1)")
        waiter.wait_until_blocked()
        self.assertRaises(TimeoutError, waiter.wait, 0.01)
        waiter.close()

    def test_a_lost_connection_is_an_error(self):
        session = self.db.session()
        self.cluster.crash()
        for call in (session.sql, session.sql, self.db.sql):
            with self.assertSqlError("08006"):
                call("SELECT 1")

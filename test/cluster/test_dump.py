"""Dumps, restores and copies of a database with changes pending, and what is left without the extension."""

from concurrent.futures import ThreadPoolExecutor

import shop
from harness import Cluster, ClusterTest, wait_until


class ShopTest(ClusterTest):
    """Builds the shop once. Each test's self.db is a copy of it."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        shop.create_owner(cls.cluster)
        cls.original = cls.cluster.create_database("original")
        shop.build(cls.original)

    def setUp(self):
        self.addCleanup(self.cluster.close_sessions)
        self.cluster.run("createdb", "--template=original", self._testMethodName)
        self.db = self.cluster.database(self._testMethodName)

    def assert_whole(self, database):
        self.assertEqual(shop.bookkeeping(database), shop.bookkeeping(self.original))
        self.assertEqual(database.sql("SELECT * FROM cdc_scd.health() WHERE problem = 'trigger'"), [])
        shop.assert_carries_on(self, database)


class Restore(ShopTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.archive = cls.cluster.directory / "shop.dump"
        cls.original.run("pg_dump", "--format=custom", "--file", cls.archive)
        cls.elsewhere = Cluster()
        cls.addClassCleanup(cls.elsewhere.close)
        shop.create_owner(cls.elsewhere)

    def setUp(self):
        self.db = self.elsewhere.create_database(extension=False)

    def restore(self, *options, archive=None):
        result = self.db.run("pg_restore", "--exit-on-error", "--dbname", self.db.name, *options,
                             archive or self.archive)
        self.assertEqual(result.stderr, "")

    def restore_script(self, *options):
        script = self.original.run("pg_dump", *options).stdout
        self.assertEqual(self.db.run("psql", "-X", "--set=ON_ERROR_STOP=on", input=script).stderr, "")

    def test_plain_script(self):
        self.restore_script()
        self.assert_whole(self.db)

    def test_script_of_inserts(self):
        self.restore_script("--column-inserts")
        self.assert_whole(self.db)

    def test_single_transaction(self):
        self.restore("--single-transaction")
        self.assert_whole(self.db)

    def test_parallel(self):
        self.restore("--jobs=4")
        self.assert_whole(self.db)

    def data_list(self, arrange):
        entries = self.db.run("pg_restore", "--list", "--section=data", self.archive).stdout.splitlines()
        order = self.cluster.directory / "order.list"
        order.write_text("\n".join(arrange(entries)) + "\n")
        return order

    def catalog_first(self):
        return self.data_list(lambda entries: sorted(entries, key=lambda entry: " cdc_scd " not in entry))

    def test_data_in_reverse_order(self):
        """What a parallel restore may do by chance."""
        self.restore("--section=pre-data")
        self.restore("--use-list", self.data_list(reversed))
        self.restore("--section=post-data")
        self.assert_whole(self.db)

    def test_data_after_the_whole_catalog(self):
        for options in ([], ["--disable-triggers"], ["--jobs=3"]):
            with self.subTest(options):
                self.setUp()
                self.restore("--schema-only")
                self.db.run("pg_restore", "--exit-on-error", "--data-only", "--use-list", self.catalog_first(),
                            *options, "--dbname", self.db.name, self.archive)
                self.assert_whole(self.db)

    def test_workers_of_another_name_with_a_copy_that_ends_last(self):
        self.restore("--schema-only")
        with self.db.session() as gate, ThreadPoolExecutor() as pool:
            gate.sql("BEGIN; LOCK customers")
            restore = pool.submit(self.db.run, "pg_restore", "--exit-on-error", "--data-only", "--jobs=2", "--dbname",
                                  f"dbname={self.db.name} application_name=nightly", self.archive)
            wait_until(lambda: self.db.value("SELECT last_value > 1 FROM cdc_scd.version_counter") == "t", "setval")
            gate.sql("COMMIT")
            restore.result()
        self.assert_whole(self.db)

    def test_a_script_of_data_over_an_emptied_database(self):
        self.restore()
        for schema in ("cdc_scd", "public"):
            tables = self.db.value(f"""SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                                       WHERE relkind = 'r' AND relnamespace = '{schema}'::regnamespace""")
            self.db.sql(f"TRUNCATE {tables}")
        self.db.run("psql", "-X", "--set=ON_ERROR_STOP=on", input=self.original.run("pg_dump", "--data-only").stdout)
        self.assert_whole(self.db)

    def test_rows_that_a_dump_adds_to_a_live_database_are_captured(self):
        self.restore()
        count = "SELECT count(*) FROM prices_changes"
        before = int(self.db.value(count))
        self.restore("--data-only", "--table=prices")
        self.assertEqual(int(self.db.value(count)), before + 4)

    def test_a_script_that_goes_on_after_the_dump_is_captured(self):
        script = self.original.run("pg_dump").stdout + "INSERT INTO public.prices VALUES (77, 1, 1, 'U');"
        for program in ("psql", "deploy"):
            self.setUp()
            self.db.run("psql", "-X", "--set=ON_ERROR_STOP=on", f"dbname={self.db.name} application_name={program}",
                        input=script)
            self.assertEqual(self.db.value("SELECT count(*) FROM prices_changes WHERE item = 77"), "1")

    def test_clean_over_a_database_that_has_moved_on(self):
        self.restore()
        self.db.sql("UPDATE customers SET city = 'Lost'; DELETE FROM orders; CALL cdc_scd.run()", user=shop.OWNER)
        self.restore("--clean", "--if-exists")
        self.assert_whole(self.db)

    def test_clean_in_a_single_transaction(self):
        self.restore()
        self.restore("--clean", "--if-exists", "--single-transaction")
        self.assert_whole(self.db)

    def test_section_by_section(self):
        for section in ("pre-data", "data", "post-data"):
            self.restore(f"--section={section}")
        self.assert_whole(self.db)

    def test_schema_then_data(self):
        self.restore("--schema-only")
        self.db.run("pg_restore", "--exit-on-error", "--data-only", "--dbname", self.db.name, self.archive)
        self.assert_whole(self.db)

    def test_schema_then_data_with_triggers_disabled(self):
        self.restore("--schema-only")
        self.restore("--data-only", "--disable-triggers")
        self.assert_whole(self.db)

    def test_dump_of_a_restored_database(self):
        self.restore()
        second = self.cluster.directory / "second.dump"
        self.db.run("pg_dump", "--format=directory", "--jobs=2", "--file", second)
        self.db = self.elsewhere.create_database(extension=False)
        self.restore(archive=second)
        self.assert_whole(self.db)

    def test_flows_are_made_again_on_a_schema_only_copy(self):
        tables = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY 1"
        self.restore()
        self.db.sql("CALL cdc_scd.run()")
        script = self.db.run("pg_dump", "--schema-only").stdout
        self.setUp()
        self.db.run("psql", "-X", "--set=ON_ERROR_STOP=on", input=script)
        before = self.db.sql(tables)
        self.db.sql("\n".join(line for line in shop.SCHEMA.splitlines() if line.startswith("SELECT cdc_scd.")) + """
            INSERT INTO customers (id, city) VALUES (1, 'Bern'); INSERT INTO orders VALUES (101, 1);
            CALL cdc_scd.run()""", user=shop.OWNER)
        self.assertEqual(self.db.sql(tables), before)
        self.assertEqual(self.db.sql("""SELECT city FROM cities; SELECT count(*) FROM customer_events;
                                        SELECT amount FROM order_history_as_of(now())"""), [("Bern",), ("1",), ("1",)])
        self.assertEqual(self.db.sql("""SELECT * FROM cdc_scd.health();
                                        SELECT v.* FROM cdc_scd.flows, cdc_scd.verify(target) v"""), [])

    def test_one_table_restored_over_a_source_is_noticed(self):
        self.restore()
        self.restore_script("--clean", "--table=prices")
        self.assertEqual(self.db.sql("SELECT relation FROM cdc_scd.health() WHERE problem = 'source gone'"),
                         [("price_history",)])

    def test_one_table_captures_nothing_until_it_is_tracked(self):
        self.db.sql(f"CREATE EXTENSION cdc_scd; GRANT CREATE ON SCHEMA public TO {shop.OWNER}")
        self.restore_script("--table=prices")
        self.assertEqual(self.db.sql("TABLE cdc_scd.captures"), [])
        with self.db.session(shop.OWNER) as session:
            session.sql("UPDATE prices SET price = 1")
            self.assertEqual(session.messages.count("WARNING"), 1, session.messages)
            session.sql("SELECT cdc_scd.track('prices'); INSERT INTO prices VALUES (2, 1, 1, 'U')")
            self.assertEqual(session.messages, "")
            self.assertEqual(session.sql("SELECT _change_type, item FROM prices_changes"), [("insert", "2")])

    def test_one_table_without_the_extension_lacks_only_its_triggers(self):
        script = self.original.run("pg_dump", "--table=prices").stdout
        errors = [line for line in self.db.run("psql", "-X", input=script).stderr.splitlines() if "ERROR" in line]
        self.assertTrue(errors)
        self.assertEqual([line for line in errors if "cdc_scd" not in line], [])
        self.assertEqual(self.db.sql("UPDATE prices SET price = 1 RETURNING price"), [("1",)] * 4)

    def test_one_target_is_an_ordinary_table(self):
        self.restore_script("--table=order_history")
        self.assertEqual(self.db.sql("TABLE order_history"), self.original.sql("TABLE order_history"))


class SameCluster(ShopTest):
    def test_template(self):
        self.assert_whole(self.db)
        self.assertEqual(self.original.value("SELECT city FROM customers_now WHERE id = 1"), "Bern")

    def test_the_owner_dumps_the_schema_and_needs_a_role_for_the_data(self):
        self.assertIn("CREATE TABLE public.customers_history ",
                      self.db.run("pg_dump", "--username", shop.OWNER, "--schema-only").stdout)
        self.assertIn("permission denied", self.db.run("pg_dump", "--username", shop.OWNER, check=False).stderr)
        self.db.sql(f"GRANT pg_read_all_data TO {shop.OWNER}")
        self.addCleanup(self.db.sql, f"REVOKE pg_read_all_data FROM {shop.OWNER}")
        self.assertIn("COPY cdc_scd.flow ", self.db.run("pg_dump", "--username", shop.OWNER).stdout)

    def test_drop_extension_needs_cascade(self):
        with self.assertSqlError("2BP01", "trigger"):
            self.db.sql("DROP EXTENSION cdc_scd")
        self.assert_whole(self.db)

    def test_drop_extension_leaves_data_readable_and_tables_writable(self):
        everything = "".join(f"TABLE {table};" for table in (*shop.TARGETS, "customers_changes", "orders_changes"))
        writer = self.db.session(shop.OWNER)
        writer.sql("UPDATE customers SET city = 'Thun'; UPDATE orders SET amount = 5")
        before = writer.sql(everything)

        self.db.sql("DROP EXTENSION cdc_scd CASCADE")
        writer.sql("""UPDATE customers SET city = 'Biel'; ALTER TABLE customers ADD note text; TRUNCATE orders_low;
                      DROP TABLE orders_high; INSERT INTO orders VALUES (1, 1)""")
        self.assertEqual(writer.messages, "")
        self.assertEqual(writer.sql(everything), before)
        self.assertEqual(writer.value("SELECT count(*) FROM customers_history_as_of(now())"), "9")
        self.assertEqual(writer.sql("SELECT tgname FROM pg_trigger"), [])

    def test_drop_extension_after_writes_in_the_same_transaction(self):
        self.db.sql("BEGIN; INSERT INTO orders VALUES (2, 2); DROP EXTENSION cdc_scd CASCADE; "
                    "INSERT INTO orders VALUES (3, 3); COMMIT")
        self.assertEqual(self.db.sql("SELECT id FROM orders_changes WHERE _change_type = 'insert'"), [("2",)])

    def test_drop_schema_after_writes_in_the_same_transaction(self):
        self.db.sql("BEGIN; INSERT INTO orders VALUES (2, 2); DROP SCHEMA cdc_scd CASCADE; COMMIT")
        self.assertEqual(self.db.sql("SELECT id FROM orders_changes WHERE _change_type = 'insert'"), [("2",)])

    def test_drop_owned_after_writes_in_the_same_transaction(self):
        self.db = self.cluster.create_database(extension=False)
        self.db.sql("""CREATE ROLE installer SUPERUSER; SET ROLE installer; CREATE EXTENSION cdc_scd; RESET ROLE;
                       CREATE TABLE t (id int); SELECT cdc_scd.track('t');
                       BEGIN; INSERT INTO t VALUES (2); DROP OWNED BY installer CASCADE; COMMIT""")
        self.assertEqual(self.db.sql("SELECT id FROM t_changes"), [("2",)])

    def test_created_again_under_a_connection_that_knew_the_old_one(self):
        writer = self.db.session(shop.OWNER)
        writer.sql("UPDATE orders SET amount = 5")
        self.db.sql("DROP EXTENSION cdc_scd CASCADE; CREATE EXTENSION cdc_scd")
        writer.sql("""DROP TABLE orders_changes; SELECT cdc_scd.create_flow('again', 'orders', 'id');
                      UPDATE orders SET amount = 6; SELECT cdc_scd.apply('again')""")
        self.assertEqual(writer.sql("SELECT amount FROM again"), [("6",), ("6",)])

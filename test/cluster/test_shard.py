"""History nodes that each hold a range of keys, against one node that holds them all."""

from layouts import EXAMPLES, LayoutTest, catch_up

VERSIONS = "SELECT id, city, valid_from, valid_to, is_current FROM {} ORDER BY id, valid_from"


class Shard(LayoutTest):
    example = "shard"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.primary, cls.reader = cls.nodes["primary"], cls.nodes["reader"]
        cls.shards = {name: node for name, node in cls.nodes.items() if name.startswith("shard")}

        # The single node is given the same rows and statements directly, with no replication.
        cls.single = cls.reader.cluster.create_database("single", extension=False)
        node = (EXAMPLES / "shard" / "history_node.sql").read_text().partition("CREATE SUBSCRIPTION")[0]
        cls.single.run("psql", "-X", "--set=ON_ERROR_STOP=on", input=f"""{node}
            INSERT INTO customers SELECT n, 'Oslo', false, '2025-01-01' FROM generate_series(1, 9000) n;
            {(EXAMPLES / "shard" / "workload.sql").read_text()}
            CALL cdc_scd.run()""")

    def run_everywhere(self, script):
        self.primary.sql(script)
        catch_up([self.primary], self.shards.values())
        self.single.sql(script)
        for node in (self.single, *self.shards.values()):
            node.sql("CALL cdc_scd.run()")

    def assertSameRows(self, query):
        expected, found = self.single.sql(query), self.reader.sql(query)
        self.assertTrue(expected)
        # assertEqual takes minutes to describe how two long lists differ.
        self.assertTrue(found == expected, f"{len(found)} rows for {len(expected)}: {[*{*found} ^ {*expected}][:10]}")

    def test_tour(self):
        self.assertTourIsAsRecorded()

    def test_union_equals_a_single_nodes_history(self):
        self.assertSameRows(VERSIONS.format("customers_history"))

    def test_as_of(self):
        for point in ("2025-01-01", "2025-01-04 23:59", "2025-01-05", "infinity"):
            self.assertSameRows(f"SELECT id, city FROM customers_history_as_of('{point}') ORDER BY id")

    def test_as_of_one_key_is_answered_by_one_node(self):
        plan = self.reader.sql("EXPLAIN VERBOSE SELECT * FROM customers_history_as_of('2025-01-05') WHERE id = 4242")
        remote = [line for line, in plan if "Remote SQL" in line]
        self.assertEqual(len(remote), 1, plan)
        self.assertRegex(remote[0], "WHERE .*valid_from <=")

    def test_shares_add_up_to_a_single_nodes_work(self):
        tour = "SELECT events FROM cdc_scd.batches WHERE target::text = 'customers_history' ORDER BY 1 DESC LIMIT 1"
        self.assertEqual(sum(int(node.value(tour)) for node in self.shards.values()), int(self.single.value(tour)))

    def test_key_that_moves_to_another_node(self):
        self.run_everywhere("""INSERT INTO customers VALUES (-1, 'Riga', false, '2025-02-01');
                               UPDATE customers SET id = 9001, updated_at = '2025-02-02' WHERE id = -1""")
        moved = "SELECT id, city, valid_from, is_current FROM customers_history WHERE id IN (-1, 9001) ORDER BY id"
        self.assertEqual([(key, current) for key, _, _, current in self.reader.sql(moved)],
                         [("-1", "f"), ("9001", "t")])
        self.assertSameRows(moved)
        # The old key ends at each node's own commit time, which no other test may meet.
        for node in (self.single, self.shards["shard_1"]):
            node.sql("DELETE FROM customers_history WHERE id = -1")

    def test_sharded_change_table_keeps_the_primarys_commit_times(self):
        self.primary.sql("""CREATE EXTENSION cdc_scd;
                            CREATE TABLE stores (id int PRIMARY KEY, city text);
                            SELECT cdc_scd.create_flow('stores_history', 'stores', scd_type => 2)""")
        for remainder, (name, node) in enumerate(self.shards.items()):
            self.primary.sql(f"""CREATE PUBLICATION stores_{name} FOR TABLE stores_changes
                                 WHERE (id % 3 = {remainder}) WITH (publish = 'insert')""")
            node.sql(f"""
                CREATE TABLE stores_changes (_commit_version bigint, _commit_timestamp timestamptz, _ordinal bigint,
                                             _change_type text, id int, city text);
                SELECT cdc_scd.create_flow('stores_history', 'stores_changes', keys => 'id', scd_type => 2,
                    source_kind => 'feed', columns => 'city',
                    sequence_by => '_commit_timestamp, _commit_version, _ordinal',
                    apply_as_deletes => $$_change_type IN ('delete', 'update_preimage')$$);
                ALTER SUBSCRIPTION {name} ADD PUBLICATION stores_{name}""")
        self.primary.sql("""INSERT INTO stores SELECT n, 'Oslo' FROM generate_series(1, 30) n;
                            UPDATE stores SET city = 'Lima' WHERE id % 2 = 0;
                            UPDATE stores SET id = id + 100 WHERE id % 5 = 0;
                            DELETE FROM stores WHERE id % 7 = 0;
                            BEGIN; TRUNCATE stores; INSERT INTO stores VALUES (1, 'Oslo'), (2, 'Bern'); COMMIT;
                            CALL cdc_scd.run()""")
        catch_up([self.primary], self.shards.values())
        query = VERSIONS.format("stores_history")
        union = [row for node in self.shards.values() for row in node.sql(f"CALL cdc_scd.run(); {query}")]
        self.assertEqual(len(union), 30 + 15 + 6 + 1)
        self.assertCountEqual(union, self.primary.sql(query))

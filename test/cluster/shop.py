"""A small database with a flow of every kind, for tests that carry it elsewhere and expect it to go on working."""

import unittest

from harness import Cluster, Database
from session import Row

OWNER = "shopkeeper"
TARGETS = ("customers_now", "customers_history", "customers_previous", "customer_events", "order_history",
           "price_history", "stock_history", "customer_snapshots", "cities", "holder_history", "offers")

SCHEMA = """
CREATE TYPE tier AS ENUM ('basic', 'gold');
CREATE TABLE customers (scrap int, id int PRIMARY KEY, name text, city text, tier tier, code int, fax text);
ALTER TABLE customers DROP scrap;  -- A restore renumbers the columns after it.
INSERT INTO customers SELECT n, 'name ' || n, 'Bern', 'basic', n, 'fax' FROM generate_series(1, 9) n;
CREATE TABLE orders (id int NOT NULL, amount int) PARTITION BY RANGE (id);
CREATE UNIQUE INDEX ON orders (id);  -- pg_restore --clean cannot drop a partition's primary key.
CREATE TABLE orders_low PARTITION OF orders FOR VALUES FROM (0) TO (100);
CREATE TABLE orders_high (amount int, id int NOT NULL);
ALTER TABLE orders ATTACH PARTITION orders_high FOR VALUES FROM (100) TO (200);
INSERT INTO orders VALUES (1, 1), (101, 1);
CREATE TABLE prices (item int, at int, price int, op text);
INSERT INTO prices VALUES (1, 10, 5, 'U'), (1, 50, 5, 'U'), (NULL, 1, 1, 'U');
CREATE TABLE stock (item int PRIMARY KEY, at int UNIQUE, quantity int);
INSERT INTO stock VALUES (1, 1, 0);

SELECT cdc_scd.create_flow('customers_now', 'customers');
SELECT cdc_scd.create_flow('customers_history', 'customers', scd_type => 2, surrogate_key => 'sk');
SELECT cdc_scd.create_flow('customers_previous', 'customers', scd_type => 3);
SELECT cdc_scd.create_stream('customer_events', 'customers');
SELECT cdc_scd.create_flow('order_history', 'orders', 'id', scd_type => 2);
SELECT cdc_scd.create_flow('price_history', 'prices', 'item', 2, 'feed', 'at', apply_as_deletes => $$op = 'D'$$);
SELECT cdc_scd.create_flow('stock_history', 'stock', 'item', 2, 'watermark', 'at', staging => true);
SELECT cdc_scd.create_flow('customer_snapshots', 'customers', scd_type => 2, source_kind => 'snapshot');
SELECT cdc_scd.create_flow('cities', 'customers_now', columns => 'city');

CREATE VIEW holders AS SELECT id, upper(city) AS city, tier, quantity FROM customers LEFT JOIN stock ON item = id;
SELECT cdc_scd.create_flow('holder_history', 'holders', 'id', scd_type => 2);
CREATE VIEW offered AS SELECT item, at FROM stock UNION ALL SELECT id, 0 FROM customers WHERE id > 8;
SELECT cdc_scd.create_flow('offers', 'offered', 'item', 1, 'feed', 'at');
ALTER TABLE customers DROP fax, ALTER code TYPE text USING code || '';
CALL cdc_scd.run();

-- Left pending, a migration included.
UPDATE customers SET city = 'Chur' WHERE id = 1;
ALTER TABLE customers ADD country text DEFAULT 'CH';
ALTER TABLE customers RENAME name TO full_name;
DELETE FROM customers WHERE id = 2;
UPDATE orders SET amount = 2;
INSERT INTO prices VALUES (1, 90, NULL, 'D');
UPDATE stock SET at = 2, quantity = 7;
"""

_MORE_WRITES = """
UPDATE customers SET city = 'Sion' WHERE id = 1;
ALTER TABLE customers ADD fax int;
INSERT INTO customers (id, city) VALUES (10, 'Zug');
TRUNCATE orders_high;
CREATE TABLE orders_new PARTITION OF orders DEFAULT;
INSERT INTO orders VALUES (201, 3);
INSERT INTO prices VALUES (1, 30, 6, 'U');
UPDATE stock SET at = 3, quantity = 8;
CALL cdc_scd.run();
"""

_EXPECTED = {
    "SELECT city FROM customers_history WHERE id = 1 ORDER BY valid_from": "Bern Bern Chur Sion",
    "SELECT count(*) = count(DISTINCT sk) FROM customers_history": "t",
    "SELECT id FROM customers_history_as_of(now()) WHERE country = 'CH' ORDER BY id": "1 3 4 5 6 7 8 9 10",
    "SELECT full_name, code, code__1, fax__1 FROM customers_now WHERE id = 3": "name 3,3,3,fax",
    "SELECT previous_city, city FROM customers_previous WHERE id = 1": "Chur,Sion",
    "SELECT sum(CASE _operation WHEN 'insert' THEN 1 ELSE -1 END) FROM customer_events": "9",
    "SELECT city FROM cities WHERE id IN (1, 2, 10) ORDER BY id": "Sion Zug",
    "SELECT city FROM customer_snapshots WHERE id IN (1, 2) AND is_current": "Sion",
    "SELECT id, amount, is_current FROM order_history ORDER BY id, valid_from": "1,1,f 1,2,t 101,1,f 101,2,f 201,3,t",
    # The event at 50 changed nothing when it came, so only the flow's ledger knows of it.
    "SELECT price, valid_from, valid_to FROM price_history ORDER BY valid_from": "5,10,30 6,30,50 5,50,90",
    "SELECT city, quantity FROM holder_history WHERE id = 1 ORDER BY valid_from": "BERN,0 CHUR,0 CHUR,7 SION,7 SION,8",
    "SELECT item, at FROM offers ORDER BY item": "1,3 9,0 10,0",
    "SELECT quantity FROM stock_history ORDER BY valid_from": "0 8",
    "SELECT count(*) FROM stock_history_staging": "2",
    "SELECT target FROM cdc_scd.rejects": "price_history",
    "SELECT source FROM cdc_scd.captures WHERE complete ORDER BY source::text":
        "customers customers_now orders prices stock",
    "SELECT count(*) FROM cdc_scd.flows": str(len(TARGETS)),
    "SELECT v.* FROM cdc_scd.flows, cdc_scd.verify(target) v": "",
}

_BOOKKEEPING = """
SELECT source, change_table, retention, oldest_version, complete FROM cdc_scd.captures ORDER BY source::text;
SELECT target, source, checkpoint, last_success FROM cdc_scd.flows ORDER BY target::text;
SELECT * FROM cdc_scd.batches ORDER BY batch_id;
SELECT * FROM cdc_scd.schema_changes ORDER BY changed_at, description;
"""


def create_owner(cluster: Cluster) -> None:
    cluster.database().sql(f"CREATE ROLE {OWNER} LOGIN")


def build(database: Database) -> None:
    """The database must have the extension, and its cluster the owner."""
    database.sql(f"GRANT CREATE ON SCHEMA public TO {OWNER}")
    database.sql(SCHEMA, user=OWNER)


def bookkeeping(database: Database) -> list[Row]:
    return database.sql(_BOOKKEEPING, user=OWNER)


def assert_carries_on(test: unittest.TestCase, database: Database) -> None:
    """Writes and migrates some more, applies everything, and checks each target."""
    with database.session(OWNER) as session:
        version = session.value("SELECT max(_commit_version) FROM customers_changes")
        before = session.sql("SELECT id, city FROM customers ORDER BY id")
        session.sql(_MORE_WRITES)
        test.assertNotIn("WARNING", session.messages)
        for query, expected in _EXPECTED.items():
            test.assertEqual(" ".join(",".join(map(str, row)) for row in session.sql(query)), expected, query)
        test.assertEqual(session.sql(f"SELECT id, city FROM cdc_scd.table_at(NULL::customers, {version}) ORDER BY id"),
                         before)

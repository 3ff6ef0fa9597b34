"""Facts follow their dimensions: after any order of facts and late events, each has the keys that a full join gives."""

from harness import ClusterTest, seeded_random

# A fact with two dimensions: one from a feed, and one that is itself a join.
SETUP = """
CREATE TABLE moves (id int, city text, phone text, op text, at timestamptz);
CREATE TABLE category (id int PRIMARY KEY, name text);
CREATE TABLE product (id int PRIMARY KEY, category_id int, price int);
CREATE TABLE sale (id int PRIMARY KEY, customer_id int, product_id int, at timestamptz);
CREATE INDEX ON product (category_id);
CREATE INDEX ON sale (customer_id, at);
CREATE INDEX ON sale (product_id, at);
CREATE VIEW product_wide AS SELECT p.id, p.price, c.name FROM product p JOIN category c ON c.id = p.category_id;

SELECT cdc_scd.create_flow('dim_customer', 'moves', 'id', 2, 'feed', 'at', columns => 'city, phone',
                           apply_as_deletes => $$op = 'D'$$, surrogate_key => 'sk', unknown_member => '{{"id": -1}}'
                           {customer_options}),
       cdc_scd.create_flow('dim_product', 'product_wide', 'id', 2, surrogate_key => 'sk',
                           unknown_member => '{{"id": -1}}', first_valid_from => '-infinity');

CREATE VIEW keyed AS
    SELECT s.id, coalesce(c.sk, -1) AS customer_sk, coalesce(p.sk, -1) AS product_sk
    FROM sale s LEFT JOIN LATERAL dim_customer_as_of(s.at) c ON c.id = s.customer_id
                LEFT JOIN LATERAL dim_product_as_of(s.at) p ON p.id = s.product_id;
CREATE TABLE fact (id int PRIMARY KEY, _batch_id bigint, customer_sk bigint NOT NULL DEFAULT -1 {customer_key},
                   product_sk bigint NOT NULL DEFAULT -1 {product_key});
SELECT cdc_scd.create_flow('fact', 'keyed', 'id');
"""

FULL_JOIN = """
SELECT s.id, coalesce(c.sk, -1), coalesce(p.sk, -1) FROM sale s
LEFT JOIN dim_customer c ON c.id = s.customer_id AND s.at >= c.valid_from AND (s.at >= c.valid_to) IS NOT TRUE
                            AND (to_jsonb(c)->>'is_deleted')::boolean IS NOT TRUE
LEFT JOIN dim_product p ON p.id = s.product_id AND s.at >= p.valid_from AND (s.at >= p.valid_to) IS NOT TRUE
ORDER BY s.id"""
FACTS = "SELECT id, customer_sk, product_sk FROM fact ORDER BY id"


def write(rng):
    day, key = f"'2020-01-{rng.randint(1, 12):02}'", rng.randrange(3)
    sale = f"{rng.randrange(25)}, {rng.choice([0, 1, 2, 'NULL'])}, {key}, {rng.choice([day, day, 'clock_timestamp()'])}"
    return rng.choices([
        f"INSERT INTO moves VALUES ({key}, '{rng.choice('ab')}', '{rng.choice('12')}', '{rng.choice('UUUD')}', {day})",
        f"""INSERT INTO sale VALUES ({sale}) ON CONFLICT (id)
            DO UPDATE SET (customer_id, product_id, at) = (excluded.customer_id, excluded.product_id, excluded.at)""",
        f"DELETE FROM sale WHERE id = {rng.randrange(25)}",
        f"""INSERT INTO product VALUES ({key}, {rng.randrange(2)}, {rng.randrange(2)})
            ON CONFLICT (id) DO UPDATE SET (category_id, price) = (excluded.category_id, excluded.price)""",
        f"""INSERT INTO category VALUES ({key}, '{rng.choice('ab')}')
            ON CONFLICT (id) DO UPDATE SET name = excluded.name""",
        f"DELETE FROM category WHERE id = {key}",
        f"SELECT cdc_scd.apply('{rng.choice(['dim_customer', 'dim_customer', 'dim_product', 'fact'])}', {key + 1})"],
        [8, 6, 1, 2, 2, 0.5, 8])[0]


class Star(ClusterTest):
    def check(self, label, has_foreign_keys):
        session = self.db.session()
        for number in range(6):
            rng = seeded_random(label, number)
            options = ["", ", first_valid_from => '2020-01-03'", ", deletes => 'mark'",
                       ", overwrite_history => 'phone'"]
            keys = {f"{name}_key": f"REFERENCES dim_{name} (sk) ON DELETE SET DEFAULT" * has_foreign_keys
                    for name in ("customer", "product")}
            log = [f"CREATE SCHEMA star_{number}; SET search_path = star_{number}",
                   SETUP.format(customer_options="".join(rng.sample(options, 2)), **keys)]
            session.sql(";".join(log))
            for _ in range(8):
                log.append(";\n".join(write(rng) for _ in range(rng.randint(1, 25))))
                session.sql(log[-1])
                before = {row[0]: row for row in session.sql(FACTS)}
                (last_batch,), = session.sql("SELECT coalesce(max(batch_id), 0) FROM cdc_scd.batches")
                size = rng.choice([1, 3, 100000])
                session.sql(f"CALL cdc_scd.run(batch_size => {size})")

                facts = session.sql(FACTS)
                self.assertEqual(facts, session.sql(FULL_JOIN), ";\n".join(log))
                if size == 100000:
                    written = session.sql(f"SELECT id FROM fact WHERE _batch_id > {last_batch} ORDER BY id")
                    changed = [row[:1] for row in facts if before.get(row[0]) != row]
                    # A foreign key sets -1 by itself.
                    self.assertEqual(written, [row for row in changed if row in written or not has_foreign_keys])
            self.assertEqual(session.sql("SELECT v.* FROM cdc_scd.flows, cdc_scd.verify(target) v"), [])
            session.sql(f"DROP SCHEMA star_{number} CASCADE")

    def test_without_foreign_keys(self):
        self.check("plain", False)

    def test_with_foreign_keys_that_set_the_default(self):
        self.check("foreign keys", True)

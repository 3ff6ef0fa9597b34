"""Joins whose past does not fit in memory. The reference is the join of the tables' own histories."""

from harness import ClusterTest

SETUP = """
SET client_min_messages = warning;
CREATE TABLE region (tenant int, id int, name text, PRIMARY KEY (tenant, id));
CREATE TABLE shop (tenant int, id int, region int, turn int, pad text, PRIMARY KEY (tenant, id));
{indexes}
INSERT INTO region SELECT 1, n, 'first' FROM generate_series(0, 599) n;
INSERT INTO shop SELECT 1, n, n % 600, 0, CASE WHEN n % 500 = 0 THEN
    (SELECT string_agg(md5(m::text), '') FROM generate_series(1, 400) m) ELSE repeat('x', 50) END
FROM generate_series(0, 2999) n;
CREATE VIEW v AS SELECT s.tenant, s.id, turn, name, pad
                 FROM shop s LEFT JOIN region r ON (r.tenant, r.id) = (s.tenant, region);
SELECT cdc_scd.create_flow(target, source, 'tenant, id', 2, initial_valid_from => '-infinity')
FROM (VALUES ('joined', 'v'::regclass), ('regions', 'region'), ('shops', 'shop')) AS flows (target, source);
"""

# Shop 0 changes in every transaction, and so gets thousands of states.
WRITES = """
DO $$ BEGIN
    FOR i IN 1..5000 LOOP
        UPDATE shop SET turn = i, region = i % 3 WHERE tenant = 1 AND id = 0;
        IF i % 10 = 0 THEN UPDATE region SET name = 'name ' || i WHERE tenant = 1 AND id = i / 10 * 7 % 600; END IF;
        IF i % 2000 = 0 THEN UPDATE shop SET turn = i, region = (region + 1) % 600; END IF;
        COMMIT;
    END LOOP;
END $$
"""

DIFFERENCES = """
WITH expected AS (
    SELECT s.id, turn, name, md5(pad), greatest(s.valid_from, r.valid_from), least(s.valid_to, r.valid_to)
    FROM shops s JOIN regions r ON r.id = region
         AND tstzrange(s.valid_from, s.valid_to) && tstzrange(r.valid_from, r.valid_to)
), found AS (SELECT id, turn, name, md5(pad), valid_from, valid_to FROM joined)
(TABLE expected EXCEPT ALL TABLE found) UNION ALL (TABLE found EXCEPT ALL TABLE expected) LIMIT 5
"""


class Volume(ClusterTest):
    settings = {"work_mem": "64kB", "synchronous_commit": "off", "jit": "off"}

    def check(self, indexes, apply):
        session = self.db.session()
        session.sql(SETUP.format(indexes=indexes))
        session.sql(WRITES)
        session.sql(f"{apply}; CALL cdc_scd.run()")
        self.assertEqual(session.sql(DIFFERENCES), [])
        self.assertGreater(int(session.value("SELECT count(*) FROM joined")), 15000)
        return [row[0] for row in session.sql("SELECT events FROM cdc_scd.batches WHERE target = 'joined'::regclass")]

    def test_with_an_index(self):
        self.check("CREATE INDEX ON shop (region);", "SELECT cdc_scd.apply('joined', 100)")

    def test_with_only_the_tenant_indexed(self):
        self.check("", "SELECT cdc_scd.apply('joined')")

    def test_run_takes_a_backlog_in_few_batches(self):
        batches = self.check("CREATE INDEX ON shop (region);", "CALL cdc_scd.run('joined', 200)")
        self.assertIn(len(batches), range(4, 15))

"""After erase, a dump of the whole database has nothing of the erased people, and all that it had of the others.

Every value of person n has the marker zz<n>q. All kinds and types of flow, views, streams and chains go through random
writes, applies, migrations, rejects and failures first.
"""

import re

from harness import ClusterTest, literal, seeded_random

PEOPLE = 6

SETUP = """
CREATE TABLE team (id int PRIMARY KEY, name text);
INSERT INTO team VALUES (0, 'red'), (1, 'blue');
CREATE TABLE person (id int PRIMARY KEY, email text, phone text, fax text, team int, ok boolean,
                     at timestamptz NOT NULL);
CREATE TABLE event (id int, email text, phone text, fax text, team int, ok boolean, at timestamptz);
CREATE INDEX ON person (team);
CREATE INDEX ON person (at);
CREATE INDEX ON event (at);
CREATE VIEW wide AS SELECT p.id, p.email, upper(p.email) AS loud, t.name,
                           CASE WHEN NOT p.ok THEN p.email::int END AS bad
                    FROM person p LEFT JOIN team t ON t.id = p.team;
CREATE VIEW parsed AS SELECT id, email, at, CASE WHEN NOT ok THEN email::int END AS bad FROM event;
CREATE VIEW counted AS SELECT id, max(email) AS email, count(*) FROM event GROUP BY id;

SELECT cdc_scd.create_flow(concat(source, '_', kind, type), source::regclass, 'id', type, kind,
           CASE WHEN kind IN ('feed', 'watermark') THEN 'at' END, deletes => (ARRAY['mark', 'apply', 'ignore'])[type],
           staging => kind = 'watermark', lookback => CASE WHEN kind = 'watermark' THEN '1 year' END,
           ignore_null_updates => kind = 'feed' AND type = 3, context => kind = 'table' AND source = 'person',
           overwrite_history => CASE WHEN kind = 'snapshot' AND type = 2 THEN 'email' END,
           expect => CASE WHEN source IN ('person', 'event') THEN '{"fine": "ok"}'::jsonb END)
FROM (VALUES ('person', 'table'), ('person', 'watermark'), ('person', 'snapshot'), ('wide', 'table'), ('event', 'feed'),
             ('event', 'watermark'), ('parsed', 'feed'), ('counted', 'snapshot')) f (source, kind),
     generate_series(1, 3) type;
SELECT cdc_scd.create_stream('person_stream', 'person'), cdc_scd.create_stream('history_stream', 'wide_table2');
SELECT cdc_scd.create_flow('below_table', 'person_table3', scd_type => 2),
       cdc_scd.create_flow('below_feed', 'person_stream', 'id', 2, 'feed', '_commit_version, _ordinal',
                           apply_as_deletes => $$_operation = 'delete'$$),
       cdc_scd.create_flow('below_polled', 'event_feed2', 'id, valid_from', 3, 'snapshot', max_delete_fraction => 1);
SELECT cdc_scd.create_flow('third', 'below_table', except_columns => 'valid_to');
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', NEW.email; END $$;
"""

MIGRATIONS = [
    "ALTER TABLE {table} ALTER phone TYPE varchar USING 'tel:' || phone",
    "ALTER TABLE {table} DROP fax",
    "BEGIN; ALTER TABLE {table} ADD new_phone text; UPDATE {table} SET new_phone = phone; "
    "ALTER TABLE {table} DROP phone; ALTER TABLE {table} RENAME new_phone TO phone; COMMIT",
    "ALTER TABLE {table} RENAME email TO mail; CALL cdc_scd.run(); ALTER TABLE {table} RENAME mail TO email",
]
REPLACEMENTS = '{"email": "erased", "phone": null, "fax": null}'


class Erasure(ClusterTest):
    def write(self, rng, step, has_fax):
        number = rng.randrange(PEOPLE)
        for table in ("person", "event"):
            value = f"zz{number}q{step}"
            row = {"id": number, "email": f"'{value}'", "phone": f"'{value}'", "team": rng.randrange(2),
                   "ok": rng.random() > 0.2, "at": f"now() - interval '{rng.randrange(50)} hours'"}
            if has_fax[table]:
                row["fax"] = f"'{value}'"
            if table == "event" and rng.random() < 0.1:
                row["at"] = "NULL"
            insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(map(str, row.values()))})"
            update = ", ".join(f"{name} = excluded.{name}" for name in row)
            self.db.sql(insert if table == "event" else f"{insert} ON CONFLICT (id) DO UPDATE SET {update}")
        if rng.random() < 0.1:
            self.db.sql(f"DELETE FROM person WHERE id = {rng.randrange(PEOPLE)}")

    def fail_once(self):
        self.db.sql("""CREATE TRIGGER refuse BEFORE INSERT ON person_table2 FOR EACH ROW EXECUTE FUNCTION refuse();
                       DELETE FROM person WHERE id = 0;
                       INSERT INTO person (id, email, ok, at) VALUES (0, 'zz0q-failed', true, now())""")
        with self.assertSqlError("P0001", "not zz"):
            self.db.sql("CALL cdc_scd.run()")
        self.db.sql("DROP TRIGGER refuse ON person_table2")

    def live(self, rng):
        has_fax = {"person": True, "event": True}
        migrations = [(table, text) for table in has_fax for text in MIGRATIONS]
        rng.shuffle(migrations)
        for step in range(40):
            self.write(rng, step, has_fax)
            if step % 5 == 4:
                table, text = migrations.pop()
                has_fax[table] = has_fax[table] and "fax" not in text
                self.db.sql(text.format(table=table))
            if step == 20:
                self.fail_once()
            if rng.random() < 0.3:
                self.db.sql("CALL cdc_scd.run()")

    def markers(self):
        dump = self.db.run("pg_dump").stdout
        return {number: set(re.findall(rf"(?i)zz{number}q\w*", dump)) for number in range(PEOPLE)}

    def rows_of_others(self):
        tables = self.db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {table: self.db.sql(f"SELECT t::text FROM {table} t WHERE t::text ~ 'zz[45]q' ORDER BY 1")
                for table, in tables}

    def erase(self, session, match, condition, replaces):
        for table in ("person", "event"):
            change = f"UPDATE {table} SET email = 'erased', phone = NULL" if replaces else f"DELETE FROM {table}"
            session.sql(f"BEGIN; {change} WHERE {condition}")
            replacements = literal(REPLACEMENTS if replaces else None)
            listed = session.sql(f"SELECT relation, rows FROM cdc_scd.erase('{table}', '{match}', {replacements})")
            session.sql("COMMIT")
            self.assertEqual([relation for relation, rows in listed if rows is None], [])

    def test_nothing_is_left_in_a_dump(self):
        rng = seeded_random("erasure")
        self.db.sql(SETUP)
        self.live(rng)
        # With changes pending.
        self.assertTrue(all(self.markers().values()))
        session = self.db.session()
        self.erase(session, '{"id": 0}', "id = 0", replaces=False)
        # A watermark sees neither deletes nor rows whose time goes back.
        self.db.sql("SELECT cdc_scd.repair(target) FROM cdc_scd.flows WHERE source_kind = 'watermark'")
        self.db.sql("CALL cdc_scd.run()")
        others = self.rows_of_others()
        version = self.db.value("SELECT cdc_scd.current_version('person')")
        earlier = f"SELECT id, team FROM cdc_scd.table_at(NULL::person, {version}) ORDER BY id"
        people = self.db.sql(earlier)
        self.erase(session, '[{"id": 1}, {"id": 2}]', "id IN (1, 2)", replaces=True)
        self.erase(session, '{"id": 3}', "id = 3", replaces=False)

        self.db.sql("CALL cdc_scd.run()")
        for table, rows in self.rows_of_others().items():
            self.assertEqual(rows, others.get(table, []), table)
        self.assertEqual(self.db.sql("SELECT target, problem, key FROM cdc_scd.flows, cdc_scd.verify(target)"), [])
        self.assertEqual(self.db.sql(earlier), [row for row in people if row[0] != "3"])
        self.db.sql("SELECT cdc_scd.repair(target) FROM cdc_scd.flows; CALL cdc_scd.run()")
        left = self.markers()
        self.assertEqual({number: left[number] for number in range(4)}, {number: set() for number in range(4)})
        self.assertTrue(left[4] and left[5])

    def test_erased_keys_survive_a_restore(self):
        self.db.sql("""CREATE TABLE f (id int, email text, at int); INSERT INTO f VALUES (1, 'old', 5);
                       SELECT cdc_scd.create_flow('d', 'f', 'id', 2, 'feed', 'at');
                       DELETE FROM f; SELECT cdc_scd.erase('f', '{"id": 1}')""")
        copy = self.cluster.create_database("erasure_copy", extension=False)
        copy.run("psql", "-X", "--set=ON_ERROR_STOP=1", input=self.db.run("pg_dump").stdout)
        copy.sql("INSERT INTO f VALUES (1, 'old', 5), (1, 'new', 6); CALL cdc_scd.run()")
        self.assertEqual(copy.sql("SELECT email FROM d"), [("new",)])
        self.assertEqual(copy.sql("SELECT relation, rows FROM cdc_scd.erasures"), [("f", "1")])

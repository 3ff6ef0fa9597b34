"""Whatever is written into the catalog, a change table or a ledger by hand, calls fail or work but never crash."""

from harness import ClusterTest

FLOWS = """
CREATE TABLE t (id int PRIMARY KEY, k text NOT NULL, v text, at date, listed text[] DEFAULT '{k}');
INSERT INTO t VALUES (1, 'k', 'a', '2020-01-05'), (2, 'k', 'T', '2020-01-01'), (3, 'k', 'a', '2020-01-05'),
                     (4, 'k', 'a', '2020-01-05');
SELECT cdc_scd.create_flow('history', 't', scd_type => 2, flag_values => 'Y,N', open_end => '9999-12-31',
                           context => true, keep_history => '1 year'),
       cdc_scd.create_flow('fed', 't', 'id, k', 3, 'feed', 'at, v', apply_as_truncates => $$v = 'T'$$),
       cdc_scd.create_flow('polled', 't', 'id', 2, 'watermark', 'at', staging => true),
       cdc_scd.create_flow('copied', 't', source_kind => 'snapshot', deletes => 'mark'),
       cdc_scd.create_stream('events', 't'),
       cdc_scd.create_flow('star', 't', 'id', 2, 'feed', 'at', surrogate_key => 'sk', unknown_member => '{"id": 0}',
                           overwrite_history => 'k', first_valid_from => '1900-01-01', columns_to_update => 'listed',
                           expect => '{"late": "id > 1"}');
DELETE FROM t WHERE id = 4;
SELECT cdc_scd.erase('t', '{"id": 4}');
UPDATE t SET v = 'b', at = '2020-01-03' WHERE id = 1;
UPDATE t SET at = '2020-01-02' WHERE id = 2;
DELETE FROM t WHERE id = 3;
ALTER TABLE t_changes ALTER _change_type DROP NOT NULL, ALTER _commit_timestamp DROP NOT NULL;

-- Returns the SQLSTATE of each call that failed after the damage, and undoes everything.
CREATE FUNCTION states_after(damage text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    states text[] := '{}';
    statement text;
BEGIN
    EXECUTE damage;
    FOR statement IN SELECT format(call, target) FROM unnest('{history,fed,polled,copied,events,star}'::text[]) target,
            unnest(ARRAY['SELECT cdc_scd.apply(%L)', 'SELECT cdc_scd.verify(%L)', 'SELECT cdc_scd.repair(%L)',
                         'SELECT cdc_scd.drop_flow(%L)']) call
        UNION ALL VALUES ('SELECT cdc_scd.lineage()'), ('SELECT cdc_scd.purge()'),
            ($q$SELECT cdc_scd.track('t', context => true)$q$),
            ('SELECT cdc_scd.health()'), ('SELECT cdc_scd.net_changes(NULL::t_changes)'),
            ($q$SELECT cdc_scd.erase('t', '{"id": 3}')$q$), ($q$SELECT cdc_scd.diff('history', now(), 'infinity')$q$),
            ('ALTER TABLE t RENAME v TO w'), ($q$SELECT cdc_scd.retry_rejects('star')$q$),
            ($q$UPDATE t SET v = 'c'; ALTER TABLE t ADD x serial; SELECT cdc_scd.apply('fed')$q$)
    LOOP
        BEGIN
            EXECUTE statement;
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN OTHERS THEN
            states := states || nullif(SQLSTATE, 'UNDO0');
        END;
    END LOOP;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' OR integrity_constraint_violation THEN
    RETURN array_remove(states, NULL);
END $$;
"""

WRONG_VALUES = {
    "integer": ["0", "3", "-1", "{column} + 1"], "smallint": ["-1", "1", "3", "9"], "bigint": ["-1"],
    "boolean": ["NOT {column}"], "text": ["'id'", "'feed'", "'dropped'", "'_change_type'", "'$9'"],
    "text[]": ["'{{NULL}}'", "'{{a,b,c}}'"], "integer[]": ["'{{NULL}}'", "'{{{{-9,99}}}}'"],
    "regtype": ["'text'", "'int'", "1"],
    "regclass": ["'pg_class_oid_index'", "'pg_roles'", "1"], "timestamp with time zone": ["'infinity'"],
}


class Damage(ClusterTest):
    def setUp(self):
        super().setUp()
        self.session = self.db.session()
        self.session.sql("SET client_min_messages = error;" + FLOWS)

    def states_after(self, damage):
        return self.session.value(f"SELECT states_after($damage${damage}$damage$)") or ""

    def damage_each_column(self, table):
        columns = self.session.sql(f"""SELECT attname, atttypid::regtype FROM pg_attribute
                                       WHERE attrelid = '{table}'::regclass AND attnum > 0""")
        damages = [f"DELETE FROM {table}", f"DELETE FROM {table} WHERE ctid = (SELECT min(ctid) FROM {table})"]
        for column, type in columns:
            damages += [f"UPDATE {table} SET {column} = {value.format(column=column)}"
                        for value in ["NULL", *WRONG_VALUES.get(str(type), [])]]
        for damage in damages:
            try:
                self.states_after(damage)
            except Exception as error:
                self.fail(f"{damage}: {error}")

    def test_no_damage_fails_nothing(self):
        self.assertEqual(self.states_after("SELECT"), "{}")

    def test_catalog(self):
        for table in ("capture", "capture_column", "capture_leaf", "capture_purge", "flow", "flow_column",
                      "flow_progress"):
            self.damage_each_column(f"cdc_scd.{table}")

    def test_change_table(self):
        self.damage_each_column("t_changes")

    def test_ledgers(self):
        self.damage_each_column("fed_ledger")
        self.damage_each_column("polled_ledger")
        self.damage_each_column("star_ledger")
        self.damage_each_column("fed_erased")

    def test_rejects(self):
        self.damage_each_column("cdc_scd.reject")

    def test_damage_is_called_damage(self):
        for damage in ("UPDATE t_changes SET _change_type = NULL", "UPDATE t_changes SET _change_type = 'merge'",
                       "UPDATE t_changes SET _commit_timestamp = 'infinity'", "UPDATE fed_ledger SET kind = 9",
                       "UPDATE fed_ledger SET sequence_1 = NULL", "DELETE FROM cdc_scd.capture_column",
                       "UPDATE cdc_scd.flow SET scd_type = 4", "UPDATE cdc_scd.flow_column SET key_position = NULL"):
            with self.subTest(damage):
                self.assertIn("XX001", self.states_after(damage))

    def test_a_retyped_catalog_column_is_not_misread(self):
        self.assertIn("42804", self.states_after("""ALTER EVENT TRIGGER cdc_scd_before_ddl DISABLE;
                                                    ALTER TABLE cdc_scd.flow_column ALTER typmod TYPE bigint"""))

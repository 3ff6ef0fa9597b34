"""For random options and awkward names: flow_definition's text gives the same flow, and so does or_alter."""

import json

from harness import ClusterTest, literal, seeded_random

VALUES = ["plain", '"Mixed Case"', '"it\'s"', '"a,b"', '"select"', '"$1"', '"back\\slash"']
SOURCE = f"""CREATE TABLE "Source" (id int PRIMARY KEY, region text NOT NULL, at timestamptz, n int,
                                    {", ".join(f"{name} text" for name in VALUES)}, "Set" text[]);
             CREATE VIEW "a view" AS TABLE "Source";
             INSERT INTO "Source" VALUES (1, 'EU', '2020-01-01', 1, 'a')"""

# What the flow has stored, with names for ids.
RECORDS = """
SELECT to_jsonb(f) - '{id,target,capture_id,ledger,seen,staging,delete_condition,truncate_condition}'::text[]
                   - 'expectations' - 'update_list', staging IS NULL, update_list IS NULL,
       regexp_replace(concat_ws('/', delete_condition, '', truncate_condition, expectations), '\\$\\d+', '$', 'g'),
       (SELECT string_agg(concat_ws(':', source_name, target_name, 'k' || key_position, 's' || sequence_position,
                                    'o' || order_position, tracked, overwrites, ignores_nulls, unknown_value),
                          ' ' ORDER BY source_name)
        FROM cdc_scd.flow_column WHERE flow_id = f.id AND state = 'live')
FROM cdc_scd.flow f"""


class Definitions(ClusterTest):
    def draw_fixed(self, rng):
        def sometimes(*values):
            return rng.choice(values) if rng.random() < 0.4 else None

        kind, scd_type = rng.choice(["table", "feed", "watermark", "snapshot"]), rng.choice([1, 2, 2, 3])
        in_order, history = kind in ("table", "snapshot"), scd_type == 2
        sequence = sometimes("at", "at, n") if in_order else rng.choice(["at", "AT , n"])
        names = sometimes({"_batch_id": None}, {"_batch_id": '"Load #"', **({"valid_to": "Until"} if history else {})})
        ignores_nulls, surrogate_key = sometimes(True), sometimes("sk", '"The Key"')
        keys = rng.choice(["id", "region, id"])
        member = {"ID": -1, "plain": "it's \"\\", **({"region": "?"} if "region" in keys else {}),
                  **({"valid_from": "2/1/1999"} if history else {})}
        return {
            "source": rng.choice(['"Source"', '"a view"']), "keys": keys,
            "source_kind": kind.upper(), "scd_type": scd_type, "sequence_by": sequence,
            "order_by": sometimes("n", "at") if kind == "watermark" else None,
            "staging": sometimes(True) if kind == "watermark" else None,
            "deletes": sometimes("mark", "Ignore"), "ignore_null_updates": ignores_nulls,
            "ignore_nulls_on": None if ignores_nulls else sometimes("PLAIN"),
            "columns_to_update": sometimes('"Set"') if kind == "feed" else None,
            "first_valid_from": sometimes("-infinity", "3/2/1900") if history else None,
            "unknown_member": surrogate_key and sometimes(json.dumps(member)),
            "surrogate_key": surrogate_key, "meta_columns": names and json.dumps(names),
            "flag_values": sometimes(" Y , N", "it's,not") if history else None,
            "open_end": sometimes("9999-12-31", "infinity") if history else None,
            "initial_valid_from": sometimes("-infinity", "1 Feb 1999") if history and not sequence else None}

    def draw_alterable(self, rng, fixed):
        def sometimes(*values):
            return rng.choice(values) if rng.random() < 0.4 else None

        kind = fixed["source_kind"].lower()
        held, name = [*rng.sample(VALUES[1:], rng.randint(1, 4)), VALUES[0]], rng.choice(VALUES)
        others = ", ".join(value for value in VALUES if value not in held)
        conditions = (f"{name} = 'it''s $2 \\'", f"lower({name}) IN ('d', 'x') AND n > 1.50", "at < '2001-02-03'")
        options = {
            **rng.choice([{}, {"columns": ", ".join(held)}, {"except_columns": others}]),
            "apply_as_deletes": sometimes(*conditions), "on_bad_row": sometimes("STOP"),
            "expect": sometimes(json.dumps({"it's \"known\"": f"{name} IS DISTINCT FROM '$1'", "n": "n > 0"}))}
        if fixed["scd_type"] == 2:
            options["overwrite_history"] = sometimes(held[1])
        if fixed["scd_type"] > 1:
            options.update(rng.choice([{}, {"track_history": held[0]}, {"track_history_except": held[-1]}]))
        if fixed["scd_type"] == 2:
            options["keep_history"] = sometimes("2 years", "P1W")
        if kind in ("feed", "watermark"):
            options.update(apply_as_truncates=sometimes(*conditions), max_lateness=sometimes("36 hours", "P1W"))
        if kind == "watermark":
            options["lookback"] = sometimes("Strict", "5" if fixed["order_by"] == "n" else "5 min")
        if kind == "snapshot" and fixed["deletes"] != "Ignore":
            options["max_delete_fraction"] = sometimes(0.1, 1)
        return options

    def test_round_trip_and_or_alter(self):
        session = self.db.session()
        session.sql(SOURCE + "; SET TimeZone = 'Asia/Kolkata'; SET DateStyle = 'SQL, DMY'")

        def call(options):
            given = ", ".join(f"{name} => {literal(value)}" for name, value in options.items() if value is not None)
            return f"""SELECT cdc_scd.create_flow('"My Target"', {given}, or_alter => true)"""

        def look():
            return session.value("""SELECT cdc_scd.flow_definition('"My Target"')"""), session.sql(RECORDS)

        drop = "SELECT cdc_scd.drop_flow(target, true) FROM cdc_scd.flows;"
        audit = "SELECT (SELECT count(*) FROM cdc_scd.flow_log), (SELECT count(*) FROM cdc_scd.batches)"
        for number in range(50):
            rng = seeded_random(self.id(), number)
            fixed = self.draw_fixed(rng)
            wanted = call(fixed | self.draw_alterable(rng, fixed))
            other = call(fixed | self.draw_alterable(rng, fixed) | {
                "source": rng.choice(['"Source"', '"a view"']),
                "surrogate_key": fixed["surrogate_key"] if fixed["unknown_member"] or rng.random() < 0.5 else None})
            with self.subTest(wanted=wanted, other=other):
                session.sql(drop + wanted)
                made = look()
                session.sql(drop + made[0])
                self.assertEqual(look(), made)

                before = session.sql(audit)
                session.sql(wanted)
                self.assertEqual((look(), session.sql(audit)), (made, before))

                session.sql(f"{drop} {other}; {wanted}")
                self.assertEqual(look(), made)
                self.assertEqual(session.sql("""SELECT * FROM cdc_scd.verify('"My Target"')"""), [])

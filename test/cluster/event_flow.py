"""A flow that takes the events of events.py, and is checked against its reference."""

from __future__ import annotations

import itertools
import json
import unittest
from typing import Any

from events import (HIGH_DATE, RENAMES, SOURCE_COLUMNS, Event, Options, Record, Step, canonical, day, expected_rows,
                    without)
from harness import Session, literal


class Flow:
    """A source and its target, in a schema of their own."""

    _numbers = itertools.count()

    def __init__(self, test: unittest.TestCase, session: Session, options: Options) -> None:
        self.test, self.session, self.options = test, session, options
        self.rows: list[Record] = []
        schema = f"trial_{next(self._numbers)}"
        self.log = [f"-- {options}"]
        self.sql(f"""CREATE SCHEMA {schema}; SET search_path = {schema};
            CREATE TABLE source ({SOURCE_COLUMNS}, line serial, page int GENERATED ALWAYS AS (line / 3) STORED)""")
        if options.partitioned:
            self._make_partitioned_target()
        self.sql(f"SELECT cdc_scd.create_flow('target', 'source', {self.options.arguments()})")
        self.look()

    def _make_partitioned_target(self) -> None:
        # Late events move versions between partitions by start, and closing one moves it between those by end.
        column = "x" if self.options.scd_type != 2 else "valid_to" if self.options.surrogate else "valid_from"
        bound = literal("q" if column == "x" else day(8))
        self.sql(f"""SELECT cdc_scd.create_flow('shape', 'source', {self.options.arguments()});
            CREATE TABLE target (LIKE shape) PARTITION BY RANGE ({self._name(column)});
            CREATE TABLE low PARTITION OF target FOR VALUES FROM (MINVALUE) TO ({bound});
            CREATE TABLE rest PARTITION OF target DEFAULT;
            SELECT cdc_scd.drop_flow('shape', drop_target => true)""")

    def _name(self, column: str) -> str:
        return RENAMES.get(column, column) if self.options.renamed else column

    def sql(self, script: str) -> list[Any]:
        self.log.append(f"{script};")
        try:
            return self.session.sql(script)
        except Exception as error:
            raise AssertionError(f"{error}\n{self.story()}") from None

    def story(self) -> str:
        return "\n" + "\n".join(self.log)

    def insert(self, events: list[Event]) -> None:
        if events:
            self.sql(f"INSERT INTO source VALUES {', '.join(event.as_sql() for event in events)}")

    def apply(self, **arguments: object) -> Record:
        given = "".join(f", {name} => {literal(value)}" for name, value in arguments.items())
        result, *rows = (json.loads(row[0]) for row in self.sql(
            f"SELECT to_json(r) FROM cdc_scd.apply('target'{given}) r; SELECT to_json(t) FROM target t"))
        before, self.rows = self.rows, [self._normal(row) for row in rows]
        self._check_numbers(before, result)
        return result

    def look(self) -> list[Record]:
        """For after a call that is not an apply."""
        self.rows = [self._normal(json.loads(row[0])) for row in self.sql("SELECT to_json(t) FROM target t")]
        return self.rows

    def _normal(self, row: Record) -> Record:
        for column in self.options.added_columns():
            value = row.pop(self._name(column))
            row[column] = value[:len(HIGH_DATE)] if column.startswith("valid_") and value else value
        return row

    def _check_numbers(self, before: list[Record], result: Record) -> None:
        """The counts, _batch_id and the surrogate key, which depend on batching and so have no reference."""
        def values(row: Record) -> Record:
            return without(row, "sk", "_batch_id", "valid_from", "valid_to", "is_current")

        test, story = self.test, self.story()
        test.assertEqual(len(self.rows) - len(before), result["inserted"] - result["deleted"], story)
        if self.options.surrogate:
            test.assertEqual(len({row["sk"] for row in self.rows} - {None}), len(self.rows), story)
        for row in self.rows:
            alike = [old for old in before if values(old) == values(row)]
            if not alike:
                test.assertEqual(row["_batch_id"], result["batch_id"], story)
            for old in alike:
                if old.get("valid_from") == row.get("valid_from"):
                    test.assertEqual((row.get("sk"), row["_batch_id"]), (old.get("sk"), old["_batch_id"]), story)

    def check(self, steps: list[Step]) -> None:
        self.test.assertEqual(canonical(self.rows), canonical(expected_rows(steps, self.options)), self.story())

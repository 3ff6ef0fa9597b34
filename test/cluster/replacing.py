"""An application that migrates in several steps, as tools do, and goes on writing between them."""

import itertools
from random import Random
from typing import Callable, Optional, Protocol

from session import Row, Session

NUMBERS = ("smallint", "integer", "bigint", "numeric(6,0)")
STRINGS = ("text", "varchar(9)", "varchar(3)")
# A name that stands for the same thing throughout, and the types that it may have. "enum" is a new enum type.
TYPES = {
    "id": NUMBERS[1:] + STRINGS[:2],
    "seq": NUMBERS,
    "op": STRINGS + ("enum",),
    "a": NUMBERS + STRINGS + ("enum",),
    "b": NUMBERS + STRINGS + ("enum",),
    "note": NUMBERS + STRINGS,
    "secret": STRINGS,
}
LABELS = "'1', '2', '3', 'U', 'D'"
KEYS = "12345"


class Listener(Protocol):
    """Is told of each write and succession, and may apply flows at each pause between two steps."""

    captures_all: bool

    def on_write(self, row: dict[str, str]) -> None:
        ...

    def on_succession(self, name: str) -> None:
        ...

    def on_pause(self) -> None:
        ...


class Application:
    def __init__(self, session: Session, random: Random, may_recompute: bool, listener: Listener) -> None:
        self.session = session
        self.random = random
        self.may_recompute = may_recompute
        self.listener = listener
        self.script: list[str] = []
        self.numbers = itertools.count(1)
        self.sequence = itertools.count(1)
        self.in_transaction = False
        self.migrating: Optional[str] = None
        self.rows: dict[str, dict[str, str]] = {}
        self.types = {name: types[0] for name, types in TYPES.items()}
        # For each name, the columns that are written. The first has every row's value, unless the name is in `lost`.
        self.columns = {name: [name] for name in TYPES}
        self.lost: set[str] = set()

        definition = ", ".join(f"{name} {type_name}" for name, type_name in self.types.items())
        self.run(f"CREATE TABLE src ({definition}, PRIMARY KEY (id))")
        self.run(f"CREATE FOREIGN TABLE remote ({definition}) SERVER loopback OPTIONS (table_name 'src')")
        self.create_view()

    def run(self, statement: str) -> list[Row]:
        self.script.append(statement)
        return self.session.sql(statement)

    def select_list(self, enums_as_text: bool = False) -> list[str]:
        return [f"{columns[0]}{'::text' if enums_as_text and self.types[name].startswith('enum') else ''} AS {name}"
                for name, columns in self.columns.items()]

    def create_view(self) -> None:
        self.run(f"CREATE VIEW shown AS SELECT {', '.join(self.select_list())} FROM src")

    def alter(self, action: str, suffix: str = "", then: Callable[[], None] = lambda: None) -> None:
        """The same step on the table and on its foreign twin. The view has to make way."""
        self.run("DROP VIEW shown")
        self.run(f"ALTER TABLE src {action}{suffix}")
        self.run(f"ALTER FOREIGN TABLE remote {action}")
        then()
        self.create_view()

    def rebuild_model(self) -> None:
        columns = self.select_list(enums_as_text=True)
        self.random.shuffle(columns)
        self.run(f"CREATE TABLE model__dbt_tmp AS SELECT {', '.join(columns)} FROM src")
        self.run("ALTER TABLE IF EXISTS model RENAME TO model__dbt_backup")
        self.run("ALTER TABLE model__dbt_tmp RENAME TO model")
        self.run("DROP TABLE IF EXISTS model__dbt_backup CASCADE")

    def write(self) -> None:
        key = self.random.choice(KEYS)
        is_new = key not in self.rows
        row = dict(self.rows.get(key, {"id": key, "op": "U", "a": "1", "b": "1", "note": "1", "secret": "1"}))
        name = self.random.choice(("a", "a", "b", "op", "note", "secret"))
        row[name] = self.random.choice("UUD" if name == "op" else "123")
        row["seq"] = str(next(self.sequence))
        # While a name has no column, its past has nowhere to go.
        if self.lost - {"id", "secret", "note"} and (is_new or name not in ("note", "secret")):
            return
        if self.lost and not self.listener.captures_all:
            return

        values = {column: f"'{row[name]}'" for name, columns in self.columns.items() for column in columns}
        if is_new:
            self.run(f"INSERT INTO src ({', '.join(values)}) VALUES ({', '.join(values.values())})")
        else:
            self.run(f"UPDATE src SET {', '.join(map(' = '.join, values.items()))} "
                     f"WHERE {self.columns['id'][0]} = '{key}'")
        self.rows[key] = row
        self.listener.on_write(row)

    def pause(self) -> None:
        # Writes of one transaction would make one version.
        for _ in range(0 if self.in_transaction else self.random.randrange(3)):
            self.write()
        self.listener.on_pause()

    def new_type(self, name: str) -> str:
        type_name = self.random.choice(TYPES[name])
        if type_name == "enum":
            type_name = f"enum{next(self.numbers)}"
            self.run(f"CREATE TYPE {type_name} AS ENUM ({LABELS})")
        return type_name

    def drop_old_type(self, type_name: str) -> None:
        if type_name.startswith("enum"):
            self.pause()
            self.run(f"ALTER TYPE {type_name} RENAME TO {type_name}_old")
            self.run(f"DROP TYPE {type_name}_old")

    def rename(self, name: str, old: str, new: str) -> None:
        def note() -> None:
            self.columns[name] = [new if column == old else column for column in self.columns[name]]
        self.alter(f"RENAME {old} TO {new}", then=note)

    def add_copy(self, name: str, column: str, type_name: str) -> None:
        self.alter(f"ADD {column} {type_name}")
        self.pause()
        self.columns[name].append(column)
        for half in (0, 1):
            self.run(f"UPDATE src SET {column} = {self.columns[name][0]}::text::{type_name} "
                     f"WHERE {self.columns['id'][0]}::text::int % 2 = {half}")
            self.pause()

    def drop_old(self, name: str, type_name: str) -> None:
        def note() -> None:
            self.columns[name].pop(0)
            self.types[name] = type_name
            if name == "id":
                self.run(f"ALTER TABLE src ADD PRIMARY KEY ({self.columns[name][0]})")
        self.alter(f"DROP {self.columns[name][0]}", then=note)

    def drop_then_rename(self, name: str, type_name: str) -> None:
        self.add_copy(name, f"{name}_new", type_name)
        self.drop_old(name, type_name)
        self.lost.add(name)
        self.pause()
        self.rename(name, f"{name}_new", name)
        self.lost.remove(name)

    def swap_then_drop(self, name: str, type_name: str) -> None:
        self.add_copy(name, f"{name}_new", type_name)
        self.rename(name, name, f"{name}_old")
        self.pause()
        self.rename(name, f"{name}_new", name)
        self.pause()
        self.drop_old(name, type_name)

    def rename_then_add(self, name: str, type_name: str) -> None:
        self.rename(name, name, f"{name}_old")
        self.pause()
        self.add_copy(name, name, type_name)
        self.drop_old(name, type_name)

    def retype(self, name: str, type_name: str) -> bool:
        """Returns whether it could."""
        is_assignable = type_name in STRINGS or {type_name, self.types[name]} <= set(NUMBERS)
        if not is_assignable and not self.may_recompute:
            return False
        self.alter(f"ALTER {name} TYPE {type_name}", "" if is_assignable else f" USING {name}::text::{type_name}",
                   lambda: self.types.update({name: type_name}))
        return True

    def migrate(self) -> None:
        name = self.migrating = self.random.choice(list(TYPES))
        old_type, type_name = self.types[name], self.new_type(name)
        self.in_transaction = self.random.random() < 0.3
        if self.in_transaction:
            self.run("BEGIN")

        pattern = self.random.choice((self.drop_then_rename, self.swap_then_drop, self.rename_then_add, None, None))
        if pattern is not None or not self.retype(name, type_name):
            (pattern or self.drop_then_rename)(name, type_name)
            self.listener.on_succession(name)
        self.migrating = None
        if self.may_recompute:
            self.listener.on_pause()
        self.drop_old_type(old_type)

        if self.in_transaction:
            self.run("COMMIT")
        self.in_transaction = False
        if self.may_recompute:
            self.listener.on_pause()
        self.pause()

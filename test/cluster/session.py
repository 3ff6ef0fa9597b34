"""A connection that runs scripts, and can be left waiting while a test does something else.

It uses psycopg's lower layer, which gives values as the server's text. A cursor would also drop the error with which
the server ends a connection.
"""

from __future__ import annotations

import re
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Iterator, Optional, Union

from psycopg import OperationalError, pq
from psycopg.pq.abc import PGresult

from common import TIMEOUT, wait_until

CONNECTION_FAILURE = "08006"

Row = tuple[Optional[str], ...]
# A text is cut at its semicolons. The items of a list are sent as they are.
Script = Union[str, list[str]]

_SEMICOLON_OR_QUOTED = re.compile(r"""
    ; | --[^\n]* | /\*.*?\*/ | "[^"]*" | '[^']*' | \b[Ee]'(?:[^'\\]|\\.|'')*' | (?<![\w$])(\$\w*\$).*?\1
    """, re.DOTALL | re.VERBOSE)


def statements(script: str) -> list[str]:
    """The server would run statements that come together in one transaction."""
    cuts = [token.start() for token in _SEMICOLON_OR_QUOTED.finditer(script) if token[0] == ";"]
    pieces = (script[start + 1:end].strip() for start, end in zip([-1, *cuts], [*cuts, len(script)]))
    return [piece for piece in pieces if piece]


def only_value(rows: list[Row]) -> Optional[str]:
    if len(rows) != 1 or len(rows[0]) != 1:
        raise AssertionError(f"expected one value, got {rows}")
    return rows[0][0]


def _text(value: Optional[bytes]) -> str:
    return (value or b"").decode(errors="replace")


def _rows(result: PGresult) -> Iterator[Row]:
    columns = range(result.nfields)
    for row in range(result.ntuples):
        values = (result.get_value(row, column) for column in columns)
        yield tuple(None if value is None else _text(value) for value in values)


class SqlError(Exception):
    """As text, it is the whole report. A connection lost with no error has the state CONNECTION_FAILURE."""

    def __init__(self, report: str, result: Optional[PGresult] = None) -> None:
        def field(name: pq.DiagnosticField) -> str:
            return _text(result.error_field(name)) if result else ""

        self.sqlstate = field(pq.DiagnosticField.SQLSTATE) or CONNECTION_FAILURE
        self.message = field(pq.DiagnosticField.MESSAGE_PRIMARY) or report.strip()
        self.detail = field(pq.DiagnosticField.MESSAGE_DETAIL)
        self.hint = field(pq.DiagnosticField.MESSAGE_HINT)
        self.source_file = field(pq.DiagnosticField.SOURCE_FILE)
        super().__init__(f"{self.sqlstate} {report.strip()}")


class Session:
    """Unless stop_on_error is set, the statements after a failed one still run. The first error is raised."""

    def __init__(self, conninfo: str, stop_on_error: bool = False) -> None:
        self._conninfo = conninfo
        self._stop_on_error = stop_on_error
        self._connection = pq.PGconn.connect(f"{conninfo} client_encoding=UTF8 connect_timeout={TIMEOUT:.0f}".encode())
        if not self._is_open():
            raise SqlError(_text(self._connection.error_message))
        self._connection.notice_handler = self._note
        self._socket = socket.fromfd(self._connection.socket, socket.AF_UNIX, socket.SOCK_STREAM)
        self._outcome: Future[list[Row]] = Future()
        self._outcome.set_result([])
        self.pid = self._connection.backend_pid
        self.messages = ""  # The notices, warnings and errors of the last script.

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, script: Script) -> None:
        """Starts the script. Follow each send with one wait."""
        assert self._outcome.done(), "the last script is still running"
        self.messages = ""
        self._outcome = Future()
        queries = statements(script) if isinstance(script, str) else script
        # Not an executor, whose threads would keep an interrupted run from ending.
        threading.Thread(target=self._settle, args=(queries,), daemon=True).start()

    def wait(self, timeout: float = TIMEOUT) -> list[Row]:
        """The rows of all the script's queries, as text, with None for NULL."""
        return self._outcome.result(timeout)

    def sql(self, script: Script, timeout: float = TIMEOUT) -> list[Row]:
        self.send(script)
        return self.wait(timeout)

    def value(self, query: str) -> Optional[str]:
        return only_value(self.sql(query))

    def wait_until_blocked(self) -> None:
        """Returns once what was sent is waiting for a lock."""
        with Session(self._conninfo) as observer:
            query = f"SELECT 1 FROM pg_locks WHERE pid = {self.pid} AND NOT granted"
            wait_until(lambda: observer.sql(query), f"backend {self.pid} to wait for a lock")

    def close(self) -> None:
        """Drops the connection, which rolls back an open transaction."""
        if not self._outcome.done():
            # The script's thread must be out of libpq before the connection is freed.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._outcome.exception(TIMEOUT)
        self._connection.finish()
        self._socket.close()

    def _is_open(self) -> bool:
        return self._connection.status == pq.ConnStatus.OK

    def _note(self, report: PGresult) -> None:
        self.messages += _text(report.error_message)

    def _settle(self, queries: list[str]) -> None:
        try:
            self._outcome.set_result(self._run(queries))
        except OperationalError as error:
            self._outcome.set_exception(SqlError(str(error)))
        except Exception as error:
            self._outcome.set_exception(error)

    def _run(self, queries: list[str]) -> list[Row]:
        rows: list[Row] = []
        errors = []
        for query in queries:
            self._connection.send_query(query.encode())
            while result := self._connection.get_result():
                if result.status in (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT):
                    raise NotImplementedError("run psql for a COPY to or from the client")
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    self._note(result)
                    errors.append(SqlError(_text(result.error_message), result))
                rows += _rows(result)
            if errors and (self._stop_on_error or not self._is_open()):
                break
        if errors:
            raise errors[0]
        return rows

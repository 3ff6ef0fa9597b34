"""Throw-away clusters and their databases."""

from __future__ import annotations

import atexit
import itertools
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, ClassVar, Mapping, Optional

from psycopg import pq

from common import TIMEOUT, has_extension, literal, pg_config, wait_until
from session import Row, Script, Session, only_value

SUPERUSER = "postgres"
PORT = 5432  # It only names the socket, and each cluster has a directory of its own.
DEFAULT_SETTINGS = {"fsync": "off", "max_prepared_transactions": 20, "timezone": "UTC"}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Settings = Mapping[str, object]


class ToolError(Exception):
    """A program failed, or cannot be run."""


def _server_account() -> dict[str, Any]:
    """Arguments for subprocess. The server refuses root, and nobody, unlike postgres, owns no real cluster."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _program(name: str) -> str:
    return os.path.join(pg_config("bindir"), name)


class Cluster:
    """A running server with a private socket and no TCP. Use it in a with block, or close it."""

    _open: ClassVar[list[Cluster]] = []

    def __init__(self, settings: Optional[Settings] = None, cron: bool = False,
                 standby_of: Optional[Cluster] = None) -> None:
        if cron and not has_extension("pg_cron"):
            raise ToolError(f"pg_cron is not installed for {pg_config('version')}")
        self.directory = Path(tempfile.mkdtemp(prefix="cdc_scd."))
        self.data = self.directory / "data"
        self.log_file = self.directory / "server.log"
        self.sessions: list[Session] = []
        self._server: Optional[subprocess.Popen[bytes]] = None
        self._numbers = itertools.count(1)
        self._open.append(self)
        try:
            self._create(standby_of)
            self.configure({"listen_addresses": "", "port": PORT, "unix_socket_directories": self.directory})
            if cron:
                self.configure({"shared_preload_libraries": "pg_cron", "cron.host": self.directory})
            self.configure(settings or {})
            self.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _create(self, primary: Optional[Cluster]) -> None:
        account = _server_account()
        if account:
            os.chown(self.directory, account["user"], account["group"])
        as_server = dict(account, cwd=self.directory)
        if primary:
            primary.run("pg_basebackup", "-D", self.data, "-R", "--checkpoint=fast", "--no-sync", **as_server)
        else:
            self.run("initdb", "-D", self.data, "-U", SUPERUSER, "--auth=trust", "--encoding=UTF8", "--no-locale",
                     "--no-sync", **as_server)
            self.configure(DEFAULT_SETTINGS)

    def configure(self, settings: Settings) -> None:
        """The settings hold from the next start."""
        with open(self.data / "postgresql.conf", "a") as file:
            file.writelines(f"{name} = {literal(value)}\n" for name, value in settings.items())

    def start(self) -> None:
        """Returns when the server takes connections. SERVER_WRAPPER is a command to run it under."""
        if self.is_running():
            raise ToolError("the server is already running")
        command = [*shlex.split(os.environ.get("SERVER_WRAPPER", "")), _program("postgres"), "-D", str(self.data)]
        with open(self.log_file, "a") as log:
            self._server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.directory,
                env=self.environment(), start_new_session=True, **_server_account())
        wait_until(lambda: not self.is_running() or self.is_ready(), "the server to start")
        if not self.is_running():
            raise ToolError(f"the server did not start:\n{self.log()}")

    def is_running(self) -> bool:
        return self._server is not None and self._server.poll() is None

    def is_ready(self) -> bool:
        return pq.PGconn.ping(self.database().conninfo.encode()) == pq.Ping.OK

    def stop(self) -> None:
        self._shut_down(signal.SIGINT)

    def crash(self) -> None:
        """An immediate shutdown: WAL still in memory is lost, and the next start recovers."""
        self._shut_down(signal.SIGQUIT)

    def restart(self) -> None:
        self.stop()
        self.start()

    def _shut_down(self, request: signal.Signals) -> None:
        if self._server:
            self._server.send_signal(request)
            self._server.wait(TIMEOUT)

    def close(self) -> None:
        if self in self._open:
            self.crash()
            self.close_sessions()
            shutil.rmtree(self.directory)
            self._open.remove(self)

    def close_sessions(self) -> None:
        while self.sessions:
            self.sessions.pop().close()

    @classmethod
    def close_all(cls) -> None:
        for cluster in list(cls._open):
            cluster.close()

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def environment(self, database: str = "postgres", user: str = SUPERUSER) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in ("LC_ALL", "LANGUAGE")}
        return dict(kept, PGHOST=str(self.directory), PGPORT=str(PORT), PGUSER=user, PGDATABASE=database,
                    PGCLIENTENCODING="UTF8", LC_MESSAGES="C")

    def run(self, tool: str, *arguments: object, check: bool = True, timeout: float = TIMEOUT,
            **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs one of the server's programs, or any by its absolute path. Options go to subprocess.run."""
        options.setdefault("env", self.environment())
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([_program(tool), *map(str, arguments)], capture_output=True, encoding="utf-8",
                                timeout=timeout, **options)
        if check and result.returncode != 0:
            raise ToolError(f"{tool} ended with status {result.returncode}:\n{result.stdout}{result.stderr}")
        return result

    def database(self, name: str = "postgres") -> Database:
        """One that exists."""
        return Database(self, name)

    def create_database(self, name: Optional[str] = None, extension: bool = True) -> Database:
        database = self.database(name or f"test_{next(self._numbers)}")
        self.database().sql(f'CREATE DATABASE "{database.name}"')
        if extension:
            database.sql("CREATE EXTENSION cdc_scd")
        return database


class Database:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.name = name

    @property
    def conninfo(self) -> str:
        return f"host={self.cluster.directory} port={PORT} user={SUPERUSER} dbname={self.name}"

    def session(self, user: str = SUPERUSER) -> Session:
        """It lasts until it or the cluster is closed."""
        session = Session(f"{self.conninfo} user={user}")
        self.cluster.sessions.append(session)
        return session

    def sql(self, script: Script, user: str = SUPERUSER, timeout: float = TIMEOUT) -> list[Row]:
        """Runs the script on a connection of its own, up to its first error."""
        with Session(f"{self.conninfo} user={user}", stop_on_error=True) as session:
            return session.sql(script, timeout)

    def value(self, query: str, user: str = SUPERUSER) -> Optional[str]:
        return only_value(self.sql(query, user))

    def run(self, tool: str, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.cluster.run(tool, *arguments, env=self.cluster.environment(self.name), **options)


def _interrupt(*_: object) -> None:
    # A second signal must not cut the clean-up short.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # unittest swallows every other exception.
    raise KeyboardInterrupt


# libpq reads these, and one left over could lead to a real server.
for _name in list(os.environ):
    if re.match(r"PG[A-Z]", _name):
        del os.environ[_name]

# No server outlives this process.
atexit.register(Cluster.close_all)
for _number in STOP_SIGNALS:
    signal.signal(_number, _interrupt)

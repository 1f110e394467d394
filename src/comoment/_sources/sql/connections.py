"""Recognize a connection, a URL or a database file, and choose its reader."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comoment._errors import ComomentError, import_extra
from comoment._sources.series import is_from
from comoment._sources.sql.passwords import has_sound_hosts, secrets_in, split_password
from comoment._sources.sql.reader import QueryReader

_FORMS = "a URL such as postgresql://user@host/name, or the path of a SQLite or DuckDB file"


@dataclass(frozen=True, repr=False)
class Database:
    connect: Callable[[], AbstractContextManager[Any]]
    """Gives a connection for one pass, and closes it afterwards unless it is the user's."""
    name: str = ""
    """Tells it from other databases. It holds no password."""
    passwords: tuple[str, ...] = ()

    @contextlib.contextmanager
    def open(self, query: str) -> Iterator[QueryReader]:
        with self.connect() as connection:
            yield _reader(connection, query)


def database_of(database: Any) -> Database:
    if isinstance(database, str | os.PathLike):
        return _named(os.fspath(database))
    if is_from(database, "sqlalchemy", "URL"):
        return _named(database.render_as_string(hide_password=False))
    if is_from(database, "sqlalchemy", "Engine", "Connection"):
        url = database.engine.url.render_as_string(hide_password=False)
        connect = (
            database.connect if database is database.engine else lambda: contextlib.nullcontext(database)
        )
        return Database(connect, split_password(url)[0], secrets_in(url))
    if hasattr(database, "cursor") or is_from(database, "duckdb", "DuckDBPyRelation"):
        return Database(lambda: contextlib.nullcontext(database))
    raise ComomentError(
        f"The connection is a {type(database).__name__}. Give a DB-API connection, a SQLAlchemy engine, {_FORMS}."
    )


def _reader(connection: Any, query: str) -> QueryReader:
    from comoment._sources.sql import cursors, duckdb

    is_alchemy = is_from(connection, "sqlalchemy", "Connection")
    driver = connection.connection.driver_connection if is_alchemy else connection
    if is_from(driver, "duckdb", "DuckDBPyConnection", "DuckDBPyRelation"):
        return duckdb.DuckDB(driver, query)
    if is_from(driver, "psycopg", "Connection"):
        from comoment._sources.sql.postgresql import PostgreSQL

        return PostgreSQL(driver, query)
    if is_from(driver, "sqlite3", "Connection"):
        return cursors.SQLite(driver, query)
    return (cursors.Alchemy if is_alchemy else cursors.Cursors)(connection, query)


def _named(text: str) -> Database:
    if found := re.match(r"\s*(\w+)(?:\+\w+)?://", text):
        scheme, rest = found[1].lower(), text[found.end() :].strip()
        if scheme == "duckdb" and rest in ("", "/", "/:memory:"):  # for a query that reads files itself
            return Database(functools.partial(_duckdb, ":memory:", False))
        if scheme in ("sqlite", "duckdb"):
            return _file(rest.removeprefix("/").partition("?")[0])
        is_postgresql = scheme in ("postgres", "postgresql")
        url, password = split_password(f"postgresql://{rest}" if is_postgresql else text.strip())
        if not has_sound_hosts(url):
            raise _unreadable_url()
        if is_postgresql:
            return _postgresql(url, password)
        return Database(functools.partial(_alchemy, url, password), url, secrets_in(text.strip()))
    if re.search(r"(^|\s)(host|dbname|service)\s*=", text) and not os.path.exists(text):
        return _postgresql(text, None)
    return _file(text)


def _unreadable_url() -> ComomentError:
    return ComomentError(
        "The database URL cannot be read. Write it as postgresql://user:password@host:5432/name."
    )


def _file(name: str) -> Database:
    path = os.path.realpath(os.path.expanduser(name))
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        # A mistyped URL arrives here, password and all.
        shown = "by that name" if re.search("[@=]|..:", name) else f'"{name}"'
        raise ComomentError(f"There is no readable database file {shown}. Give {_FORMS}.")
    with open(path, "rb") as file:
        start = file.read(16)
    if start[8:12] == b"DUCK":
        return Database(functools.partial(_duckdb, path, True), path)
    if start != b"SQLite format 3\0":
        raise ComomentError(
            f"{name} is neither a SQLite nor a DuckDB file. To read a table file, pass its path."
        )
    import sqlite3

    uri = f"{Path(path).as_uri()}?mode=ro"
    return Database(lambda: contextlib.closing(sqlite3.connect(uri, uri=True, check_same_thread=False)), path)


def _duckdb(path: str, read_only: bool) -> Any:
    duckdb = import_extra("duckdb", "sql", "Reading a DuckDB database")
    try:
        return duckdb.connect(path, read_only=read_only)
    except duckdb.ConnectionException:  # This process has it open for writing, and the modes must agree.
        return duckdb.connect(path)


def _postgresql(address: str, password: str | None) -> Database:
    psycopg = import_extra("psycopg", "sql", "Reading from PostgreSQL")
    settings = None
    with contextlib.suppress(psycopg.Error, ValueError):  # The parser's message quotes what it was given.
        settings = psycopg.conninfo.conninfo_to_dict(address, password=password)
    if settings is None:
        raise _unreadable_url()
    name = " ".join(str(settings.get(part, "")) for part in ("host", "port", "dbname"))
    passwords = tuple(settings.get(part) or "" for part in ("password", "sslpassword"))
    return Database(lambda: contextlib.closing(psycopg.connect(**settings)), name, passwords)


@contextlib.contextmanager
def _alchemy(url: str, password: str | None) -> Iterator[Any]:
    sqlalchemy = import_extra("sqlalchemy", "sql", "Reading from this database")
    address = sqlalchemy.make_url(url).set(password=password)
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as connection:
        yield connection

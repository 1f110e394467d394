import contextlib
import datetime
import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import awkward
import duckdb
import numpy as np
import psycopg
import pytest
import sqlalchemy
from agreement import MODELS, assert_same_fit, sales

import comoment as cm
from comoment._sources.base import Kind
from comoment._sources.series import numbers
from comoment._sources.sql import cursors, postgresql
from comoment._sources.sql.values import column

PASSWORD = "s3cr@t/w%rd?x"
FRAME = sales()
ROWS = [
    tuple(value.date().isoformat() if isinstance(value, datetime.datetime) else value for value in row)
    for row in FRAME.astype(object).where(FRAME.notna(), None).itertuples(index=False)
]
CREATE = "CREATE TABLE sales (x float8, y float8, w float8, big bigint, day date, flag boolean, shop text, store int)"


def filled(connection, mark="?"):
    connection.execute(CREATE)
    connection.cursor().executemany(f"INSERT INTO sales VALUES ({', '.join([mark] * 8)})", ROWS)
    connection.commit()
    return connection


@pytest.fixture(scope="module")
def server():
    """The URL of a throwaway PostgreSQL on loopback, with the password as people paste it: unescaped."""
    found = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True), shutil.which("initdb")][0]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(found).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        run("initdb", "-N", "-U", "ann", "-A", "password", "--pwfile=password", "-E", "UTF8", "--locale=C")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''")
        try:
            url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
            filled(connect(url), "%s").close()
            yield url
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


def connect(url, **options):
    return psycopg.connect(url.replace(f":{PASSWORD}", ""), password=PASSWORD, **options)


def engine_for(url):
    address = sqlalchemy.make_url(url.replace(f":{PASSWORD}", "").replace("://", "+psycopg://"))
    return sqlalchemy.create_engine(address.set(password=PASSWORD), poolclass=sqlalchemy.NullPool)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd #1 100%")
    filled(sqlite3.connect(folder / "lite.db")).close()
    filled(duckdb.connect(folder / "duck.db")).close()
    return folder


class OtherDriver:
    """A DB-API connection of a kind that comoment does not know."""

    def __init__(self, connection):
        self.cursor = connection.cursor


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "other"])
def database(request, files, monkeypatch):
    monkeypatch.setattr(cursors, "_CELLS", 256)
    monkeypatch.setattr(cursors.Cursors, "_fetch_rows", 64)
    monkeypatch.setattr(postgresql, "_CHUNK", 4096)
    if request.param in ("sqlite", "duckdb"):
        yield files / ("lite.db" if request.param == "sqlite" else "duck.db")
    elif request.param == "postgresql":
        yield request.getfixturevalue("server")
    else:
        with contextlib.closing(connect(request.getfixturevalue("server"), autocommit=True)) as connection:
            yield OtherDriver(connection)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_query_gives_the_fit_of_the_same_rows_in_memory(database, model):
    assert_same_fit(cm.sql("SELECT * FROM sales", database), FRAME, model)


def test_every_way_to_name_a_database_works(files, server):
    lite, plain = files / "lite.db", server.replace(f":{PASSWORD}", "")
    port = plain.split(":")[-1].split("/")[0]
    with contextlib.ExitStack() as stack:
        connections = [
            sqlite3.connect(lite),
            duckdb.connect(files / "duck.db"),
            connect(server, row_factory=psycopg.rows.dict_row),
            engine_for(server).connect(),
        ]
        ways = [
            *[stack.enter_context(contextlib.closing(connection)) for connection in connections],
            f"sqlite:///{lite}",
            f"duckdb:///{files / 'duck.db'}",
            server.replace("postgresql", "postgres", 1),
            engine_for(server).url.render_as_string(hide_password=False),
            f"{plain}?password={PASSWORD}&sslmode=disable",
            f"host=127.0.0.1 port={port} user=ann dbname=postgres password={PASSWORD}",
            engine_for(server),
            sqlalchemy.create_engine("sqlite://", creator=lambda: connections[0]),
        ]
        assert [cm.moments(cm.sql("SELECT y FROM sales", way)).n for way in ways] == [600] * len(ways)


def test_a_dialect_without_its_own_reader_streams_through_sqlalchemy(server, monkeypatch):
    monkeypatch.setattr("comoment._sources.sql.connections._reader", cursors.Alchemy)
    with engine_for(server).connect() as connection:
        query = cm.sql("SELECT * FROM sales WHERE shop LIKE '%' AND shop <> ':a'", connection)
        assert_same_fit(query, FRAME, MODELS[0])
        assert not connection.in_transaction()


@pytest.mark.parametrize(
    "ending", ["", ";", " ; \n", " -- it's all", "; -- done;", "; /* a; b */", " AND shop <> '--;'"]
)
def test_signs_comments_and_odd_names_are_sent_as_written(database, ending):
    query = """-- sales\nSELECT y AS "a ""b"" %s", store % 2 AS "c:d" """
    query += """FROM sales WHERE shop LIKE '%l%' AND shop <> ':x'"""
    summary, mall = cm.moments(cm.sql(query + ending, database)), FRAME[FRAME.shop == "mall"]
    assert summary.names == ['a "b" %s', "c:d"]
    np.testing.assert_allclose(summary.mean, [mall.y.mean(), (mall.store % 2).mean()], rtol=1e-12)


def test_a_repeated_name_matters_only_if_it_is_used(database):
    query = cm.sql("SELECT x, y, w AS x FROM sales", database)
    assert cm.moments(query, ["y"]).n == 600
    with pytest.raises(cm.ComomentError, match='several columns named "x"'):
        cm.moments(query, ["x"])


def test_columns_that_begin_with_nulls_keep_their_types(database, monkeypatch):
    monkeypatch.setattr(cursors, "_SAMPLE", 10)
    late = ", ".join(f"CASE WHEN shop <> 'web' THEN {name} END AS {name}" for name in ["big", "day", "shop"])
    query = cm.sql(f"SELECT y, {late} FROM sales", database)
    kept = FRAME.assign(**{name: FRAME[name].where(FRAME.shop != "web") for name in ["big", "day", "shop"]})
    for x in (["big", "day"], ["shop"]):
        assert_same_fit(query, kept, {"y": "y", "x": x})
    assert cm.moments(query, ["big"]).n_dropped == kept.big.isna().sum()


def test_a_query_without_rows_has_an_empty_summary(database):
    assert cm.moments(cm.sql("SELECT x, y FROM sales WHERE 1 = 0", database)).n == 0


def test_a_mistake_in_the_query_is_a_refusal_that_names_it(database):
    with pytest.raises(cm.ComomentError, match="salez"):
        cm.sql("SELECT * FROM salez", database)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql"])
def test_a_statement_that_changes_data_is_not_run(kind, request):
    if kind == "postgresql":
        connection = connect(request.getfixturevalue("server"), autocommit=True)
    else:
        connection = filled((sqlite3 if kind == "sqlite" else duckdb).connect(":memory:"))
    with contextlib.closing(connection):
        for query in ["DELETE FROM sales RETURNING x", "SELECT 1; DELETE FROM sales"]:
            with pytest.raises(cm.ComomentError, match="SELECT"):
                cm.sql(query, connection)
        assert connection.execute("SELECT count(*) FROM sales").fetchone() == (600,)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql"])
def test_an_open_transaction_is_seen_and_left_open(kind, request):
    if kind == "postgresql":
        connection = connect(request.getfixturevalue("server"))
    else:
        connection = filled((sqlite3 if kind == "sqlite" else duckdb).connect(":memory:"))
        connection.execute("BEGIN")
    with contextlib.closing(connection):
        connection.execute("INSERT INTO sales (y) VALUES (1)")
        assert cm.moments(cm.sql("SELECT y FROM sales", connection)).n == 601
        with pytest.raises(cm.ComomentError):
            cm.sql("SELECT nothing FROM sales", connection)
        assert connection.execute("SELECT count(*) FROM sales").fetchone() == (601,)
        connection.rollback()
        assert connection.execute("SELECT count(*) FROM sales").fetchone() == (600,)


@pytest.mark.parametrize("options", [{}, {"by": "g"}])
def test_a_refusal_in_mid_stream_leaves_the_connection_idle(server, options):
    rows = "SELECT g::text AS id, g % 2 AS g, g AS y FROM generate_series(1, 3000000) g"
    with contextlib.closing(connect(server)) as connection:
        with pytest.raises(cm.ComomentError, match="levels") as kept:
            cm.regress(cm.sql(rows, connection), y="y", x="id", **options)
        assert kept.traceback  # as a notebook would keep it, with the unfinished pass
        assert connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE


def test_a_query_that_fails_late_is_not_taken_for_a_short_one(server):
    with pytest.raises(cm.ComomentError, match="division by zero"):
        cm.moments(cm.sql("SELECT 1.0 / (g - 5000) AS x FROM generate_series(1, 9000) g", server))


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
def test_exact_numbers_times_and_enums_keep_their_meaning(kind, request):
    is_duck = kind == "duckdb"
    connection = duckdb.connect() if is_duck else connect(request.getfixturevalue("server"))
    with contextlib.closing(connection):
        connection.execute("CREATE TYPE size AS ENUM ('small', 'large', 'unused')")
        if not is_duck:
            connection.execute("SET DateStyle = 'German'; SET extra_float_digits = -10")
        query = """
            SELECT (g * 0.1)::numeric(20, 6) AS price, (1152921504606846976 + g)::numeric(30, 0) AS big,
                (g * 1e25)::numeric(38, 0) AS huge, 1 / g::float8 AS share, g * interval '90 minutes' AS wait,
                timestamptz '1970-01-02 09:00:00+09' + g * interval '6 hours' AS moment, ARRAY[g] AS list,
                (CASE WHEN g = 1 THEN 'large' ELSE 'small' END)::size AS size,
                CASE WHEN g = 1 THEN '' WHEN g = 2 THEN 'a,"b"' || chr(10) || 'é' ELSE 'NULL' END AS note
            FROM generate_series(1, 3) AS t(g)
        """
        summary = cm.moments(cm.sql(query, connection))
        assert summary.names[6:] == ["size[small]", "size[large]"]
        expected = [0.2, 2**60, 2e25, float(Fraction(11, 18)), 10800, 1.5, 2 / 3, 1 / 3]
        np.testing.assert_allclose(summary.mean, expected, rtol=1e-15)
        assert summary.sd[1] == 1
        assert cm.moments(cm.sql(query, connection), "price", by="note").keys == ("", "NULL", 'a,"b"\né')


def lite(*values):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (v, y)")
    connection.executemany("INSERT INTO t VALUES (?, ?)", zip(values, range(len(values))))
    return cm.sql("SELECT * FROM t", connection)


def test_sqlite_numbers_may_be_stored_as_any_type():
    summary = cm.moments(lite(1, 2.5, "3.5", "", None, " 5 "), "v")
    assert (summary.n, summary.n_dropped, summary.mean[0]) == (4, 2, 3)


def test_a_word_late_in_a_sqlite_column_is_refused_with_its_row():
    query = lite(*range(5000), "1O")
    with pytest.raises(cm.ComomentError, match='row 5,001: column "v" holds "1O"'):
        cm.moments(query, "v")


def test_sqlite_labels_may_mix_numbers_and_words(monkeypatch):
    monkeypatch.setattr(cursors, "_CELLS", 256)
    summary = cm.moments(lite(*[7] * 300, "7b", 7.0, "7"), "y", by="v")
    assert dict(zip(summary.keys, summary.n)) == {"7": 302, "7b": 1}


def test_sqlite_dates_are_read_from_their_text():
    summary = cm.moments(lite("1970-01-02", "1970-01-03 12:00:00", "1970-01-04T09:00:00+09:00"), "v")
    assert summary.mean[0] == pytest.approx(6.5 / 3, rel=1e-15)


def test_decimals_from_another_driver_may_be_infinite_or_undefined():
    values = [Decimal("0.1"), Decimal("NaN"), Decimal("-Infinity"), Decimal(2**70)]
    np.testing.assert_equal(
        numbers(column(values, "v", Kind.NUMBER, False, 0))[0].floats(), [0.1, np.nan, -np.inf, 2.0**70]
    )


def test_a_missing_database_file_is_not_created(tmp_path):
    for name in [tmp_path / "a.db", f"sqlite:///{tmp_path}/b.db", f"duckdb:///{tmp_path}/c.db"]:
        with pytest.raises(cm.ComomentError, match="no readable database file"):
            cm.sql("SELECT 1", name)
    assert not list(tmp_path.iterdir())


def test_a_duckdb_relation_is_data(files):
    with duckdb.connect(files / "duck.db") as connection:
        for model in MODELS:
            assert_same_fit(connection.sql("SELECT * FROM sales"), FRAME, model)


def test_no_part_of_a_password_is_shown_or_saved(server, tmp_path):
    faults = [
        server.replace("ann", "bob"),
        server + "x",
        server + "?nonsense",
        server.replace("://", ":/"),
        server.replace("postgresql", "nosuchdialect"),
        server.replace(f":{PASSWORD}", "") + f"x?password={PASSWORD}",
        engine_for(server + "x"),
    ]
    shown = []
    for fault in faults:
        with pytest.raises(cm.ComomentError) as caught:
            cm.sql("SELECT * FROM sales", fault)
        assert caught.value.__context__ is None
        shown += traceback.format_exception(caught.value)
    query = cm.sql(f"SELECT * FROM sales WHERE shop <> 'password={PASSWORD}'", server)
    summary = cm.summarize(query, tmp_path / "s.moments")
    shown += [repr(query), repr(vars(query)["_database"]), str(summary), str(query.details())]
    shown.append((tmp_path / "s.moments").read_bytes().decode("latin-1"))
    assert not [text for text in shown if "s3cr" in text or "w%rd" in text]


@pytest.mark.parametrize(
    "url",
    [
        "dialect://name:hunter2",
        "postgresql://name:hunter2",
        "postgresql+psycopg://name:hunter2/shop?sslmode=disable",
        "mysql://name:hunter2/shop",
        "mysql://name:hun/ter2",
        "dialect://name:hunter2#1",
        "dialect://name:hunter2@",
        "dialect://name@127.0.0.1:hunter2",
        "dialect://127.0.0.1:1433;password=hunter2",
        "dialect://127.0.0.1/shop?access_token=hunter2",
        "dialect:///?odbc_connect=UID%3Dname%3BPWD%3Dhunter2",
        "postgresql://[::1:hunter2",
        "sqlite://name:hunter2",
        "duckdb:///md:shop?motherduck_token=hunter2",
        "jdbc:postgresql://name:hunter2",
        "name:hunter2@127.0.0.1/shop",
        "user=name password=hunter2",
    ],
)
def test_no_mistyped_url_shows_its_secret(url):
    with pytest.raises(cm.ComomentError) as caught:
        cm.sql("SELECT 1", url)
    assert "ter2" not in "".join(traceback.format_exception(caught.value))


def test_a_driver_that_quotes_its_parameters_shows_no_token():
    def refuse():
        raise RuntimeError("cannot sign in with t0k/en or t0k%2Fen")

    engine = sqlalchemy.create_engine("sqlite:///?uri=true&api_key=t0k%2Fen", creator=refuse)
    with pytest.raises(cm.ComomentError, match=r"with \*\*\* or \*\*\*"):
        cm.sql("SELECT 1", engine)


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
@pytest.mark.parametrize("value", ["'infinity'::date", "'-infinity'::date", "'infinity'::timestamp"])
def test_an_infinite_time_is_refused_only_where_it_is_a_number(kind, value, request):
    database = "duckdb://" if kind == "duckdb" else request.getfixturevalue("server")
    ends = f"CASE WHEN g = 3 THEN {value} WHEN g < 3 THEN date '2024-01-01' END AS ends"
    query = cm.sql(f"SELECT g AS x, g * g AS y, {ends} FROM generate_series(1, 4) AS t(g)", database)
    assert cm.regress(query, y="y", x="x").coef.tolist() == [-5, 5]
    assert sorted(cm.moments(query, "y", by="ends").keys) == sorted(["2024-01-01", value.split("'")[1]])
    with pytest.raises(cm.ComomentError, match='Row 3 of the query: "ends" is infinite'):
        cm.regress(query, y="y", x="ends")


def test_postgresql_gives_the_answers_in_memory(server, monkeypatch):
    monkeypatch.setattr(postgresql, "_CHUNK", 256)
    frame = awkward.table(60)
    flat = awkward.flat(frame)
    types = "int, float8, float8, real, real, real, int, bool, grade, int, text, timestamptz, date, interval, text"
    columns = ", ".join(f"{name} {dtype}" for name, dtype in zip(flat, types.split(", "), strict=True))
    with contextlib.closing(connect(server)) as connection:
        connection.execute(f"CREATE TYPE grade AS ENUM ('low', 'mid', 'high'); CREATE TABLE t ({columns})")
        rows = flat.astype(object).where(flat.notna(), None).values.tolist()
        connection.cursor().executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * flat.shape[1])})", rows)
        awkward.assert_same_answers(
            cm.sql("SELECT * FROM t", connection), frame, {"default", "integer category"}
        )


def test_sqlite_text_among_numbers_is_read_only_where_it_has_one_meaning():
    summary = cm.moments(lite(1, 2, 3, "▲4", "１３", "n/a", "NA"), "v")
    assert (summary.n, summary.n_dropped, summary.mean[0]) == (5, 2, 3)
    for text in ("1,234", "12%"):
        with pytest.raises(cm.ComomentError, match=f'row 2: column "v" holds "{text}"'):
            cm.moments(lite(1, text, text + " ", text + "  "), "v")


def test_a_sqlite_date_in_another_order_is_refused():
    with pytest.raises(cm.ComomentError, match='row 3: column "v" holds "01/02/24", which is not a date'):
        cm.moments(lite("2024-01-01", "2024-01-05", "01/02/24"), "v")

"""Regressions of data in memory. comoment's time is the whole public call, with standard errors and p-values."""

from typing import Any

import numpy as np
import peers
import polars as pl
import polars_ds as pds
import pyarrow as pa
import pyfixest
import statsmodels.formula.api as smf
from harness import LARGE, MORE, SMALL, TWICE, Goal, Limit, Race, job, limit_of, read_of
from sklearn.linear_model import LinearRegression, RidgeCV
from synthetic import Draw, Span, by, frame, names, short

import comoment as cm
import comoment.sklearn

_SLOW_PEER_CELLS = 2_000_000  # past this the peers that use an SVD take seconds, and are never the fastest
_CELLS = 20_000_000  # far more than any cache holds
_FEW = (6, 10)


def slopes(fit: Any) -> Any:
    """Results are computed when they are first asked for, so this asks for the p-values too."""
    assert fit.p is not None
    return fit.coef[..., 1:]


def _read(table: pl.DataFrame) -> Limit | None:
    """None for a table so small that starting the threads would be all that is timed."""
    if table.height * table.width < _SLOW_PEER_CELLS:
        return None
    return read_of(*[column.to_numpy() for column in table if column.dtype.is_numeric()])


def regression(draw: Draw, cells: int, columns: Span, form: str = "Polars", **structure: Any) -> Race:
    rows, p = draw.shape(cells, columns)
    values = draw.matrix(rows, p, **structure)
    if form == "float32":
        values = values.astype("f4")
    elif form == "integers":
        values = (values * 1000).astype("i8")
    table, x, X, y = frame(values), names(p), values[:, :-1], values[:, -1]
    arguments: dict[str, Any] = {"data": table, "x": x, "y": "y"}
    if form == "pandas":
        arguments["data"] = table.to_pandas()
    elif form == "chunked Arrow":
        arguments["data"] = pa.Table.from_batches(table.to_arrow().to_batches(50_000))
    elif form == "C order":
        arguments = {"x": np.ascontiguousarray(X), "y": y}
    elif form == "strided":
        arguments = {"x": np.ascontiguousarray(X.repeat(2, axis=1))[:, ::2], "y": y}
    rivals = {"polars-ds*": lambda: peers.polars_ds(table, x)}
    if p == 1:
        rivals["Polars cov/var*"] = lambda: peers.polars_cov(table)
    if values.size <= _SLOW_PEER_CELLS:
        rivals["polars-ds"] = lambda: peers.polars_ds_report(table.lazy(), x)
        rivals["statsmodels"] = lambda: peers.statsmodels(arguments["x"] if "data" not in arguments else X, y)
    if structure and p <= 1000:  # polars-ds may get these wrong
        rivals["NumPy lstsq*"] = lambda: peers.numpy_lstsq(X, y)
    limit = limit_of(values) if values.size > _SLOW_PEER_CELLS else None
    return Race(by(rows, p), lambda: slopes(cm.regress(**arguments)), rivals, limit)


def random_walks(draw: Draw, axis: int = 0) -> Race:
    """Down the rows, or across the columns. Either way, most of their eigenvalues are small."""
    rows, p = draw.size(10_000), draw.size(300)
    values = np.asfortranarray(draw.random.standard_normal((rows, p + 1)).cumsum(axis=axis))
    table, x = frame(values), names(p)
    rivals = {"polars-ds*": lambda: peers.polars_ds(table, x)}
    return Race(by(rows, p), lambda: slopes(cm.regress(table, y="y", x=x)), rivals, limit_of(values))


def missing(draw: Draw, rows: int) -> Race:
    rows, p = draw.size(rows), draw.size(_FEW)
    values, x = draw.matrix(rows, p), names(p)
    values[draw.random.random(values.shape) < 0.01] = np.nan
    table = frame(values).fill_nan(None)
    rivals = {"polars-ds*": lambda: peers.polars_ds(table.drop_nulls(), x)}
    return Race(by(rows, p), lambda: slopes(cm.regress(table, y="y", x=x)), rivals, _read(table))


def weighted(draw: Draw, rows: int) -> Race:
    is_large = rows > 100_000
    rows, p = draw.size(rows), draw.size(_FEW)
    table, x = draw.table(rows, p).with_columns(w=draw.random.uniform(0.1, 5, rows)), names(p)
    root = pl.col("w").sqrt()  # its own weights= option fails on Polars 2
    scaled = pds.lin_reg(
        *[pl.col(name) * root for name in x], root, target=pl.col("y") * root, singular_x_tol=0.0
    )
    rivals = {"polars-ds*": lambda: table.select(scaled).item().to_numpy()[:-1]}
    if is_large:  # a harder peer, though it answers another question

        def unweighted() -> None:
            peers.polars_ds(table, x)

        rivals["polars-ds, unweighted*"] = unweighted
    return Race(by(rows, p), lambda: slopes(cm.regress(table, y="y", x=x, weights="w")), rivals, _read(table))


def filtered(draw: Draw, rows: int) -> Race:
    rows, p = draw.size(rows), draw.size(_FEW)
    table, x = draw.labelled(rows, p, 10), names(p)
    rivals = {"polars-ds*": lambda: peers.polars_ds(table.filter(pl.col("g") > 2), x)}
    return Race(
        by(rows, p), lambda: slopes(cm.regress(table, y="y", x=x, where="g > 2")), rivals, _read(table)
    )


def categories(draw: Draw, rows: int, levels: int) -> Race:
    rows, levels = draw.size(rows), draw.size(levels)
    table, x = draw.labelled(rows, 3, levels, text=True), names(3)

    def with_indicators() -> Any:
        wide = table.to_dummies("g", drop_first=True)
        return peers.polars_ds(wide, x + [name for name in wide.columns if name.startswith("g_")])[:3]

    def ours() -> Any:
        return slopes(cm.regress(table, y="y", x=[*x, "g"]))[:3]

    return Race(f"{by(rows, 3)}, {levels} levels", ours, {"polars-ds*": with_indicators}, _read(table))


def formula(draw: Draw, rows: int) -> Race:
    table = draw.labelled(draw.size(rows), 3, 6)
    data, text = table.to_pandas(), "y ~ x0 * x1 + I(x2**2) + C(g)"
    rivals = {"pyfixest": lambda: pyfixest.feols(text, data).pvalue()["x0:x1"]}
    if len(data) <= 100_000:
        rivals["statsmodels"] = lambda: smf.ols(text, data).fit().pvalues["x0:x1"]
    return Race(by(len(data), 9), lambda: cm.regress(data, text)["x0:x1"].p, rivals, _read(table))


def robust(draw: Draw, rows: int, kind: str) -> Race:
    rows, p = draw.size(rows), draw.size(_FEW)
    values = draw.matrix(rows, p)
    table, x = frame(values), names(p)
    rivals = {"statsmodels": lambda: peers.statsmodels(values[:, :-1], values[:, -1], "bse", cov_type=kind)}
    if kind == "HC1":  # for HC3 it builds the n × n hat matrix
        rivals["polars-ds"] = lambda: peers.polars_ds_report(table.lazy(), x, "hc1_se", std_err="hc1")
    return Race(by(rows, p), lambda: cm.regress(table, y="y", x=x, se=kind).se[1:], rivals, _read(table))


def robust_with_category(draw: Draw) -> Race:
    """statsmodels would take minutes and gigabytes."""
    levels = draw.size((1800, 1990))
    table = draw.labelled(max(draw.size(100_000), 10 * levels), 3, levels, text=True)

    def errors(kind: str | None) -> Any:
        return cm.regress(table, y="y", x=[*names(3), "g"], se=kind).se

    shape = f"{by(len(table), 3)}, {short(levels)} levels"
    return Race(shape, lambda: errors("HC3"), limit=Limit("the classical fit", lambda: errors(None)))


def panel(draw: Draw, rows: int, levels: int, absorb: str | None = None, cluster: str | None = None) -> Race:
    levels = draw.size(levels)
    table = draw.labelled(max(draw.size(rows), 4 * levels), 3, levels)
    data, text = table.to_pandas(), "y ~ x0 + x1 + x2 | g" if absorb else "y ~ x0 + x1 + x2"
    options = {"vcov": {"CRV1": cluster} if cluster else "iid", "lean": True, "copy_data": False}
    return Race(
        f"{by(len(table), 3)}, {short(levels)} levels",
        lambda: cm.regress(data, y="y", x=names(3), absorb=absorb, cluster=cluster).se[-3:],
        {"pyfixest": lambda: pyfixest.feols(text, data, store_data=False, **options).se()[-3:]},
        _read(table),
    )


def groups(draw: Draw, rows: int, levels: int) -> Race:
    levels = draw.size(levels)
    table, x = draw.labelled(max(draw.size(rows), 8 * levels), 3, levels), names(3)

    def with_polars_ds() -> Any:
        fits = table.group_by("g").agg(fit=pds.lin_reg(*x, target="y", add_bias=True, singular_x_tol=0.0))
        return fits.filter(g=0)["fit"].item().to_numpy()[:-1]

    return Race(
        f"{by(len(table), 3)}, {short(levels)} groups",
        lambda: slopes(cm.regress(table, y="y", x=x, by="g"))[0],
        {"polars-ds*": with_polars_ds},
        _read(table),
    )


def many_responses(draw: Draw) -> Race:
    rows, p, count = draw.size(500), draw.size((7, 9)), draw.size(100_000)
    X = np.ascontiguousarray(draw.matrix(rows, p)[:, :-1])
    Y = X @ draw.random.standard_normal((p, count)) + 20 * draw.random.standard_normal((rows, count))
    rivals = {"scikit-learn*": lambda: LinearRegression().fit(X, Y).coef_}
    shape = f"{by(rows, p)}, {short(count)} responses"
    return Race(shape, lambda: slopes(cm.regress(x=X, y=Y)), rivals, read_of(Y))


def ridge(draw: Draw, rows: int, columns: Span = _FEW) -> Race:
    """The two choose a penalty in different ways, so their answers are not compared."""
    rows, p = draw.size(rows), draw.size(columns)
    values = draw.matrix(rows, p)
    X, y = values[:, :-1], values[:, -1]

    def with_scikit_learn() -> None:
        RidgeCV(np.logspace(-8, 3, 56) * rows).fit(X, y)

    limit = Limit("XXᵀ", lambda: X @ X.T) if p > rows else _read(frame(values))
    return Race(
        by(rows, p), lambda: cm.regress(x=X, y=y, ridge="cv").coef, {"RidgeCV*": with_scikit_learn}, limit
    )


def estimator(draw: Draw, rows: int) -> Race:
    values = draw.matrix(draw.size(rows), draw.size(_FEW))
    X, y = np.ascontiguousarray(values[:, :-1]), values[:, -1]
    ours, rivals = comoment.sklearn.LinearRegression(), {"scikit-learn*": lambda: peers.scikit_learn(X, y)}
    return Race(by(*X.shape), lambda: ours.fit(X, y).coef_, rivals, _read(frame(values)))


NARROW, WIDE = Goal(4, "polars-ds*"), Goal(1, "polars-ds*", within=1.5)
NO_SLOWER = Goal(ahead=1, ahead_of_full=2)

job(LARGE, "One predictor", Goal(within=1.15), regression, 2 * _CELLS, 1)
job(MORE, "2 to 4 predictors", TWICE, regression, _CELLS, (2, 4))
job(LARGE, "5 to 12 predictors", NARROW, regression, _CELLS, (5, 12))
job(MORE, "13 to 21 predictors", NARROW, regression, _CELLS, (13, 21))
job(LARGE, "22 to 30 predictors", NARROW, regression, _CELLS, (22, 30))
job(MORE, "31 to 99 predictors", TWICE, regression, _CELLS, (31, 99))
for _name, _cells, _columns, _table in [
    ("About 100 predictors", _CELLS, (100, 130), LARGE),
    ("About 300 predictors", _CELLS, (250, 400), MORE),
    ("About 1,000 predictors", _CELLS, 1000, LARGE),
    ("About 3,000 predictors", 2 * _CELLS, 3000, MORE),
]:
    job(_table, _name, WIDE, regression, _cells, _columns)
    _tables = (_table, MORE) if _columns == 1000 else (MORE, _table)
    job(_tables[0], f"{_name}, R² = 1 − 1e-9", WIDE, regression, _cells, _columns, noise=3e-5)
    job(_tables[1], f"{_name}, 3 shared factors", WIDE, regression, _cells, _columns, factors=3)
job(MORE, "Wide random walks", Goal(1, "polars-ds*"), random_walks)
job(MORE, "Wide running totals", Goal(1, "polars-ds*"), random_walks, axis=1)
job(MORE, "Collinear to 1e-6", TWICE, regression, _CELLS, (100, 130), factors=1, loading=1e6)
for _form in ("pandas", "chunked Arrow", "C order", "strided", "float32", "integers"):
    job(MORE, f"Large, {_form}", NARROW, regression, _CELLS, _FEW, _form)
job(LARGE, "Weights", Goal(2.5, "polars-ds, unweighted*"), weighted, 2_000_000)
job(LARGE, "1% missing", Goal(3), missing, 2_000_000)
job(MORE, "Large, where=", TWICE, filtered, 2_000_000)
job(LARGE, "A text category", TWICE, categories, 2_000_000, 12)
job(MORE, "A large text category", TWICE, categories, 500_000, 150)
job(MORE, "Large, a formula", TWICE, formula, 1_000_000)
job(MORE, "Large, HC1", TWICE, robust, 2_000_000, "HC1")
job(LARGE, "HC3 errors", TWICE, robust, 2_000_000, "HC3")
job(MORE, "HC3 with a large category", Goal(within=3), robust_with_category)
job(MORE, "Large, clustered", TWICE, panel, 2_000_000, 1500, cluster="g")
job(MORE, "Large, a fixed effect", TWICE, panel, 3_000_000, 100_000, absorb="g")
job(LARGE, "A fixed effect, clustered", TWICE, panel, 3_000_000, 100_000, absorb="g", cluster="g")
job(LARGE, "A fit for each group", TWICE, groups, 5_000_000, 10_000)
job(MORE, "Many small groups", TWICE, groups, 3_000_000, 250_000)
job(LARGE, "Many responses", Goal(4), many_responses)
job(MORE, "Large, ridge by cross-validation", TWICE, ridge, 500_000)
job(LARGE, "Wide ridge by cross-validation", Goal(1), ridge, 500, 20_000)
job(
    MORE,
    "Up to 100 rows, searched for replicates, ridge by cross-validation",
    NO_SLOWER,
    ridge,
    100,
    (10, 16),
)
job(MORE, "Small and wide ridge", Goal(1), ridge, 60, 1500)
job(MORE, "Large, scikit-learn estimator", TWICE, estimator, 2_000_000)

for _rows in (100, 10_000, 100_000):
    _size, _table = f"Up to {short(_rows)} rows", SMALL if _rows == 10_000 else MORE
    job(SMALL, _size, NO_SLOWER, regression, 7 * _rows, (6, 7))
    job(MORE, f"{_size}, pandas", NO_SLOWER, regression, 7 * _rows, (6, 7), "pandas")
    job(MORE, f"{_size}, arrays", NO_SLOWER, regression, 7 * _rows, (6, 7), "C order")
    job(_table, f"{_size}, 1% missing", NO_SLOWER, missing, _rows)
    job(MORE, f"{_size}, weights", NO_SLOWER, weighted, _rows)
    job(MORE, f"{_size}, where=", NO_SLOWER, filtered, _rows)
    job(_table, f"{_size}, a text category", NO_SLOWER, categories, _rows, 12)
    job(MORE, f"{_size}, a formula", NO_SLOWER, formula, _rows)
    job(MORE, f"{_size}, HC1", NO_SLOWER, robust, _rows, "HC1")
    job(MORE, f"{_size}, HC3", NO_SLOWER, robust, _rows, "HC3")
    job(MORE, f"{_size}, clustered", NO_SLOWER, panel, _rows, int(_rows**0.5), cluster="g")
    job(MORE, f"{_size}, a fixed effect", NO_SLOWER, panel, _rows, int(_rows**0.5), absorb="g")
    job(MORE, f"{_size}, groups", NO_SLOWER, groups, _rows, int(_rows**0.5))
    job(MORE, f"{_size}, ridge by cross-validation", NO_SLOWER, ridge, _rows)
    job(MORE, f"{_size}, scikit-learn estimator", NO_SLOWER, estimator, _rows)

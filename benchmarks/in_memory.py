"""Races on data in memory. comoment's time is the whole public call, with standard errors and p-values."""

from typing import Any

import numpy as np
import pandas as pd
import peers
import polars as pl
import polars_ds as pds
import pyarrow as pa
import pyfixest
import statsmodels.formula.api as smf
from harness import Race, case, plain_read
from sklearn.linear_model import RidgeCV
from synthetic import frame, matrix, names

import comoment as cm
import comoment.sklearn

_SLOW_PEER_CELLS = 25_000_000  # past this the SVD-based peers take many seconds, and are never the fastest


def slopes(fit: Any) -> Any:
    return (fit.p, fit.coef)[1][fit.terms[0] == "Intercept" :]


def regression(rows: int, p: int, target: float = 2.0, form: str = "polars", **shape: float) -> Race:
    values = matrix(rows, p, **shape)
    values = {"float32": lambda: values.astype("f4"), "integers": lambda: (values * 1000).astype("i8")}.get(
        form, lambda: values
    )()
    table, x, X, y = frame(values), names(p), values[:, :-1], values[:, -1]
    data: Any = table
    if form == "pandas":
        data = table.to_pandas()
    elif form == "chunked Arrow":
        data = pa.Table.from_batches(table.to_arrow().to_batches(50_000))
    elif form == "C order":
        X, data = np.ascontiguousarray(X), None
    elif form == "strided":
        X, data = np.ascontiguousarray(X.repeat(2, axis=1))[:, ::2], None
    elif form == "arrays":
        data = None
    rivals = {"polars-ds": lambda: peers.polars_ds(table, x)}
    if p == 1:
        rivals |= {
            "Polars cov/var": lambda: peers.polars_cov(table),
            "linregress": lambda: peers.linregress(X[:, 0], y),
        }
    if values.size <= _SLOW_PEER_CELLS or shape:
        rivals |= {
            "statsmodels": lambda: peers.statsmodels(X, y),
            "scikit-learn": lambda: peers.scikit_learn(X, y),
        }
    if shape:
        rivals["NumPy lstsq"] = lambda: peers.numpy_lstsq(X, y)
    arguments = {"x": X, "y": y} if data is None else {"data": data, "x": x, "y": "y"}
    floor = plain_read(values) if values.size > 1_000_000 else None
    return Race(lambda: slopes(cm.regress(**arguments)), rivals, floor, target)


def small_with_p_values(rows: int, p: int, form: str) -> Race:
    table = frame(matrix(rows, p))
    x, data = names(p), table.to_pandas()
    X, y, formula = data[x].to_numpy(), data["y"].to_numpy(), "y ~ " + " + ".join(x)
    if form == "arrays":
        return Race(lambda: slopes(cm.regress(x=X, y=y)), {"statsmodels": lambda: peers.statsmodels(X, y)})
    if form == "formula":
        rivals = {"statsmodels": lambda: smf.ols(formula, data).fit().pvalues[1:]}
        return Race(lambda: cm.regress(data, formula).p[1:], rivals)
    rivals = {"statsmodels": lambda: peers.statsmodels(data[x], data["y"])}
    if form == "polars":
        rivals["polars-ds"] = lambda: peers.polars_ds_report(table.lazy(), x)
    return Race(lambda: slopes(cm.regress(table if form == "polars" else data, y="y", x=x)), rivals)


def canonical(rows: int, p: int, q: int, target: float = 2.0) -> Race:
    values = matrix(rows, p + q - 1, shared=0.5)
    X, Y = np.ascontiguousarray(values[:, :p]), np.ascontiguousarray(values[:, p:])
    rivals = {"statsmodels": lambda: peers.statsmodels_cca(X, Y), "cca-zoo": lambda: peers.cca_zoo(X, Y)}
    floor = plain_read(X, Y) if values.size > 1_000_000 else None
    return Race(lambda: cm.cca(x=X, y=Y).sequential and None, rivals, floor, target)


def missing(rows: int, p: int) -> Race:
    values, x = matrix(rows, p), names(p)
    values[np.random.default_rng(1).random(values.shape) < 0.01] = np.nan
    table = frame(values).fill_nan(None)
    return Race(
        lambda: slopes(cm.regress(table, y="y", x=x)),
        {"polars-ds": lambda: peers.polars_ds(table.drop_nulls(), x)},
    )


def weighted(rows: int, p: int) -> Race:
    table, x = frame(matrix(rows, p)).with_columns(w=np.random.default_rng(1).uniform(0.1, 5, rows)), names(p)
    root = pl.col("w").sqrt()  # its own weights= option fails on Polars 2
    scaled = pds.lin_reg(
        *[pl.col(name) * root for name in x], root, target=pl.col("y") * root, singular_x_tol=0.0
    )
    X, y, w = table[x].to_numpy(), table["y"].to_numpy(), table["w"].to_numpy()
    rivals = {
        "polars-ds": lambda: table.select(scaled).item().to_numpy()[:-1],
        "scikit-learn": lambda: peers.scikit_learn(X, y, sample_weight=w),
    }
    return Race(lambda: slopes(cm.regress(table, y="y", x=x, weights="w")), rivals)


def labelled(rows: int, p: int, levels: int, text: bool = False) -> pl.DataFrame:
    codes = pl.Series(np.random.default_rng(1).integers(0, levels, rows))
    table = frame(matrix(rows, p)).with_columns(g="level_" + codes.cast(pl.String) if text else codes)
    return table.with_columns(pl.col("y") + np.sin(codes.to_numpy()))


def categories(rows: int, levels: int) -> Race:
    table, x = labelled(rows, 3, levels, text=True), names(3)

    def dummies() -> Any:
        wide = table.to_dummies("g", drop_first=True)
        return peers.polars_ds(wide, x + [name for name in wide.columns if name.startswith("g_")])[:3]

    return Race(lambda: slopes(cm.regress(table, y="y", x=[*x, "g"]))[:3], {"polars-ds": dummies})


def formula(rows: int) -> Race:
    data = labelled(rows, 3, 6).to_pandas()
    text = "y ~ x0 * x1 + I(x2**2) + C(g)"
    rivals = {
        "statsmodels": lambda: smf.ols(text, data).fit().pvalues["x0:x1"],
        "pyfixest": lambda: pyfixest.feols(text, data).pvalue()["x0:x1"],
    }
    return Race(lambda: cm.regress(data, text)["x0:x1"].p, rivals)


def robust(rows: int, p: int, kind: str) -> Race:
    values = matrix(rows, p)
    table, x = frame(values), names(p)
    rivals = {"statsmodels": lambda: peers.statsmodels(values[:, :-1], values[:, -1], "bse", cov_type=kind)}
    if kind == "HC1":  # for HC3 it builds the n × n hat matrix
        rivals["polars-ds"] = lambda: peers.polars_ds_report(table.lazy(), x, "hc1_se", std_err="hc1")
    return Race(lambda: cm.regress(table, y="y", x=x, se=kind).se[1:], rivals)


def panel(rows: int, levels: int, absorb: bool, cluster: bool, target: float = 2.0) -> Race:
    data: pd.DataFrame = labelled(rows, 3, levels).to_pandas()
    options = {"absorb": "g" if absorb else None, "cluster": "g" if cluster else None}
    text, errors = "y ~ x0 + x1 + x2" + " | g" * absorb, {"CRV1": "g"} if cluster else "iid"
    rivals = {
        "pyfixest": lambda: pyfixest.feols(
            text, data, vcov=errors, lean=True, copy_data=False, store_data=False
        ).se()[-3:]
    }
    return Race(lambda: cm.regress(data, y="y", x=names(3), **options).se[-3:], rivals, target=target)


def groups(rows: int, levels: int, target: float = 2.0) -> Race:
    table, x = labelled(rows, 3, levels), names(3)
    table = table.filter(pl.len().over("g") > 4)  # the peer fails outright on a group that is too small
    rivals = {
        "polars-ds": lambda: table.group_by("g").agg(
            pds.lin_reg(*x, target="y", add_bias=True, singular_x_tol=0.0)
        )
    }
    return Race(lambda: cm.regress(table, y="y", x=x, by="g").se is None or None, rivals, target=target)


def estimator(rows: int, p: int) -> Race:
    values = matrix(rows, p)
    X, y = np.ascontiguousarray(values[:, :-1]), values[:, -1]
    ours = comoment.sklearn.LinearRegression()
    return Race(lambda: ours.fit(X, y).coef_, {"scikit-learn": lambda: peers.scikit_learn(X, y)})


def ridge(rows: int, p: int) -> Race:
    values = matrix(rows, p)
    X, y = values[:, :-1], values[:, -1]
    rivals = {"scikit-learn": lambda: RidgeCV(np.logspace(-8, 3, 56) * rows).fit(X, y)}
    return Race(lambda: cm.regress(x=X, y=y, ridge="cv").coef is None or None, rivals)


case("20M × 1", regression, 20_000_000, 1, 2.5)
case("7M × 2", regression, 7_000_000, 2)
case("10M × 3", regression, 10_000_000, 3)
case("3M × 6", regression, 3_000_000, 6, 3)
case("2M × 10", regression, 2_000_000, 10, 3)
case("1M × 21", regression, 1_000_000, 21)
case("700k × 30", regression, 700_000, 30)
case("400k × 47", regression, 400_000, 47)
case("200k × 100", regression, 200_000, 100)
case("50k × 333", regression, 50_000, 333)
case("30k × 1,000", regression, 30_000, 1000)
case("20k × 3,000", regression, 20_000, 3000)
case("200k × 100, correlated 0.995", regression, 200_000, 100, shared=14)
case("200k × 100, collinear to 1e-6", regression, 200_000, 100, 1, shared=1e6)
case("20k × 1,000, R² 0.9999", regression, 20_000, 1000, 1, noise=0.01)
for _form in ("pandas", "chunked Arrow", "C order", "strided", "float32", "integers"):
    case(f"2.3M × 8, {_form}", regression, 2_300_000, 8, form=_form)
case("10k × 8", regression, 10_000, 8)
case("100k × 8", regression, 100_000, 8)
for _rows in (100, 10_000):
    for _form in ("arrays", "pandas", "polars", "formula"):
        case(f"{_rows:,} × 4 with p-values, {_form}", small_with_p_values, _rows, 4, _form)
case("CCA 100 × (3+4)", canonical, 100, 3, 4)
case("CCA 10k × (8+5)", canonical, 10_000, 8, 5)
case("CCA 500k × (10+10)", canonical, 500_000, 10, 10, 15)
case("CCA 100k × (50+50)", canonical, 100_000, 50, 50, 5)
case("CCA 20k × (300+300)", canonical, 20_000, 300, 300)
for _label, _rows in (("100", 100), ("10k", 10_000), ("2M", 2_000_000)):
    case(f"{_label} × 8, 1% missing", missing, _rows, 8)
    case(f"{_label} × 8, weights", weighted, _rows, 8)
    case(f"{_label} × 3 and 12 text levels", categories, _rows, 12)
    case(f"{_label} rows, formula", formula, _rows)
    case(f"{_label} × 8, HC1", robust, _rows, 8, "HC1")
    case(f"{_label} × 8, HC3", robust, _rows, 8, "HC3")
    case(f"{_label} × 3, clustered", panel, _rows, int(_rows**0.5), False, True)
    case(f"{_label} × 8, ridge cv", ridge, _rows, 8)
    case(f"{_label} × 8, scikit-learn estimator", estimator, _rows, 8)
case("500k × 3 and 150 text levels", categories, 500_000, 150)
case("10k × 3, 100 groups", groups, 10_000, 100)
case("5M × 3, 10,000 groups", groups, 5_000_000, 10_000, 3)
case("12M × 3, 1M groups", groups, 12_000_000, 1_000_000)
case("10k × 3, absorb 100", panel, 10_000, 100, True, False)
case("5M × 3, absorb 100,000", panel, 5_000_000, 100_000, True, False, 3)
case("5M × 3, absorb and cluster 100,000", panel, 5_000_000, 100_000, True, True)

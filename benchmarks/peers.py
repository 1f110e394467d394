"""The peers' calls. Each returns the slopes, or what the race compares, from data in its own best form."""

from typing import Any

import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from cca_zoo.linear import CCA as ZooCCA
from sklearn.linear_model import LinearRegression
from statsmodels.multivariate.cancorr import CanCorr


def polars_cov(table: pl.DataFrame) -> Any:
    return table.select(pl.cov("x0", "y") / pl.col("x0").var()).item()


def polars_ds(table: pl.DataFrame, x: list[str], **options: Any) -> Any:
    """Coefficients only, with no standard errors."""
    return (
        table.select(pds.lin_reg(*x, target="y", add_bias=True, singular_x_tol=0.0, **options))
        .item()
        .to_numpy()[:-1]
    )


def polars_ds_report(table: pl.LazyFrame, x: list[str], column: str = "beta", **options: Any) -> Any:
    report = table.select(pds.lin_reg_report(*x, target="y", add_bias=True, **options).alias("fit"))
    return report.unnest("fit").collect()[column].to_numpy()[:-1]


def statsmodels(x: Any, y: Any, figure: str = "params", **options: Any) -> Any:
    fit = sm.OLS(y, sm.add_constant(x)).fit(**options)
    assert fit.pvalues is not None
    return np.asarray(getattr(fit, figure))[1:]


def scikit_learn(x: Any, y: Any) -> Any:
    return LinearRegression().fit(x, y).coef_


def numpy_lstsq(x: np.ndarray, y: np.ndarray) -> Any:
    return np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]


def statsmodels_cca(x: np.ndarray, y: np.ndarray) -> Any:
    fit = CanCorr(y, x)
    fit.corr_test()
    return fit.cancorr


def cca_zoo(x: np.ndarray, y: np.ndarray) -> Any:
    """The fit alone: its correlations would take another pass."""
    ZooCCA(n_components=min(x.shape[1], y.shape[1])).fit([x, y])

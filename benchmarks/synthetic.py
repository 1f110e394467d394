"""Synthetic data with unequal means and scales, in memory and in files."""

from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent / "data"


def matrix(rows: int, predictors: int, shared: float = 0.0, noise: float = 0.5, seed: int = 0) -> np.ndarray:
    """Columns stored one after another, with the response last. `shared` is a common factor's weight."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((predictors + 1, rows))
    if shared:
        values[:-1] += shared * rng.standard_normal(rows)
    values[-1] = noise * values[-1] + rng.standard_normal(predictors) @ values[:-1] / predictors**0.5
    values += rng.uniform(-30, 30, (predictors + 1, 1))
    values *= 10 ** rng.uniform(-1, 1, (predictors + 1, 1))
    return values.T


def names(predictors: int) -> list[str]:
    return [f"x{at}" for at in range(predictors)]


def frame(values: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(dict(zip([*names(values.shape[1] - 1), "y"], values.T)))


def file(rows: int, predictors: int, kind: str) -> str:
    """Written once, and kept for later runs."""
    path = FOLDER / f"{rows}x{predictors + 1}.{kind}"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        table = frame(matrix(min(rows, 4_000_000), predictors))
        repeated, draft = pl.concat([table.lazy()] * max(rows // len(table), 1)), path.with_stem("draft")
        if kind == "xlsx":
            table.write_excel(draft)
        elif kind == "csv":
            repeated.sink_csv(draft, float_precision=6)
        else:
            repeated.sink_parquet(draft)
        draft.rename(path)
    return str(path)

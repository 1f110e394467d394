"""Synthetic data with unequal means and scales, in shapes drawn from a seed, so that no code is tuned to one."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl

Span = int | tuple[int, int]


class Draw:
    """One job's shapes and data. They depend on the seed and the job's name, and not on which others run."""

    def __init__(self, seed: int, job: str, scale: float, folder: Path) -> None:
        self.random = np.random.default_rng([seed, zlib.crc32(job.encode())])
        self.scale, self.folder = scale, folder

    def size(self, span: Span) -> int:
        """A number in the range, or up to a fifth below the one given. A trial run shrinks the large ones."""
        low, high = span if isinstance(span, tuple) else (span - span // 5, span)
        size = int(self.random.integers(low, high + 1))
        if size > 100:
            size = int(float(f"{size:.3g}"))  # easier to read
        return min(size, max(int(size * self.scale), 40))

    def shape(self, cells: int, columns: Span) -> tuple[int, int]:
        """Rows and predictors that come to about this many cells."""
        predictors = self.size(columns)
        return max(self.size(cells // (predictors + 1)), 3 * predictors), predictors

    def matrix(
        self, rows: int, predictors: int, factors: int = 0, loading: float = 10.0, noise: float = 0.5
    ) -> np.ndarray:
        """Columns stored one after another, with the response last. 1 − R² is about `noise` squared."""
        values = self.random.standard_normal((predictors + 1, rows))
        if factors:
            loadings = loading * self.random.standard_normal((predictors, factors))
            values[:-1] += loadings @ self.random.standard_normal((factors, rows))
        signal = self.random.standard_normal(predictors) @ values[:-1]
        values[-1] = noise * values[-1] + signal / signal.std()
        values += self.random.uniform(-30, 30, (predictors + 1, 1))
        values *= 10 ** self.random.uniform(-1, 1, (predictors + 1, 1))
        return values.T

    def table(self, rows: int, predictors: int) -> pl.DataFrame:
        return frame(self.matrix(rows, predictors))

    def labelled(self, rows: int, predictors: int, levels: int, text: bool = False) -> pl.DataFrame:
        """With a column g, each of whose levels moves the response and has its share of the rows."""
        codes = pl.Series(self.random.permutation(rows) % levels)
        labels = "level_" + codes.cast(pl.String) if text else codes
        return self.table(rows, predictors).with_columns(pl.col("y") + np.sin(codes.to_numpy()), g=labels)

    def file(self, table: pl.DataFrame, kind: str, name: str = "data", copies: int = 1) -> str:
        path, rows = self.folder / f"{name}.{kind}", pl.concat([table.lazy()] * copies)
        if kind == "xlsx":
            rows.collect().write_excel(path)
        elif kind == "csv":
            rows.sink_csv(path, float_precision=6)
        else:
            rows.sink_parquet(path)
        return str(path)


def names(predictors: int) -> list[str]:
    return [f"x{at}" for at in range(predictors)]


def frame(values: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(dict(zip([*names(values.shape[1] - 1), "y"], values.T)))


def short(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.3g}k" if count >= 10_000 else f"{count:,}"


def by(*sizes: int) -> str:
    return " × ".join(map(short, sizes))

import numpy as np
import polars as pl
import pytest

import comoment as cm
from comoment._sources.files import rereading
from comoment._sources.files.delimited import Delimited

ROWS = 3000


@pytest.fixture
def rows(tmp_path, small_blocks):
    random = np.random.default_rng(5)
    frame = pl.DataFrame({name: random.normal(size=ROWS).round(5) for name in "xyz"})
    frame = frame.with_columns(g=random.choice(["a", "b", "c"], ROWS))
    frame.write_csv(tmp_path / "rows.csv")
    return frame, tmp_path / "rows.csv"


@pytest.fixture
def readings(monkeypatch):
    started, read = [], Delimited.read
    monkeypatch.setattr(Delimited, "read", lambda *arguments: started.append(1) or read(*arguments))
    return started


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x * g", "cbind(y, z) ~ x"])
@pytest.mark.parametrize(
    "options", [{"se": "HC3"}, {"se": "HC1", "where": "z > -1"}, {"se": "HAC", "lags": 2}]
)
def test_robust_errors_parse_a_modest_file_once(formula, options, rows, readings):
    frame, path = rows
    fit = cm.regress(path, formula, **options)
    assert len(readings) == 1
    np.testing.assert_allclose(fit.se, cm.regress(frame, formula, **options).se, rtol=1e-11)


@pytest.mark.parametrize("knows_its_size", [True, False])
@pytest.mark.parametrize(("share", "expected"), [(0.9, 2), (1.1, 1)])
def test_values_past_the_limit_are_read_again(share, expected, knows_its_size, rows, readings, monkeypatch):
    frame, path = rows
    monkeypatch.setattr(rereading, "MOST_BYTES", int(share * 2 * 8 * ROWS))
    if not knows_its_size:
        monkeypatch.setattr(Delimited, "expected_rows", lambda self: None)
    fit = cm.regress(path, "y ~ x", se="HC1")
    assert len(readings) == expected
    np.testing.assert_allclose(fit.se, cm.regress(frame, "y ~ x", se="HC1").se, rtol=1e-11)


def test_a_fit_keeps_no_rows_and_so_notices_a_changed_file(rows):
    frame, path = rows
    fit = cm.regress(path, "y ~ x", se="HC1")
    frame.with_columns(pl.col("y") + 1).write_csv(path)
    with pytest.raises(cm.ComomentError, match="changed"):
        fit.diagnostics()

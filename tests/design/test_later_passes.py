"""A later pass must see the rows that the first one saw. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm

ROWS = 3000


def table():
    rng = np.random.default_rng(0)
    a, b, y = rng.standard_normal((3, ROWS))
    return {"a": 1e9 + a, "b": b, "y": y, "w": rng.uniform(1, 2, ROWS), "g": rng.integers(0, 5, ROWS)}


def nudge_one_value(data):
    data["y"][1234] += 1e-4


def shuffle_a_column(data):
    data["b"][:] = data["b"][::-1].copy()


def change_a_weight(data):
    data["w"][7] *= 1.001


def lose_a_row(data):
    data["b"][9] = np.nan


def make_a_value_infinite(data):
    data["b"][9] = np.inf


def exchange_two_labels(data):
    other = np.flatnonzero(data["g"] != data["g"][0])[0]
    data["g"][[0, other]] = data["g"][[other, 0]]


CHANGES = [nudge_one_value, shuffle_a_column, change_a_weight, lose_a_row, make_a_value_infinite]
OPTIONS = [{}, {"intercept": False}, {"by": "g"}, {"absorb": "g"}]


@pytest.mark.parametrize(
    ("change", "options"),
    [(change, options) for change in CHANGES for options in OPTIONS]
    + [(exchange_two_labels, one) for one in OPTIONS[2:]],
)
def test_changed_rows_are_refused(change, options):
    data = table()
    fit = cm.regress(data, y="y", x=["a", "b"], weights="w", **options)
    assert np.isfinite(fit.diagnostics().residuals).all()
    change(data)
    for later in (fit.diagnostics, fit.predict):
        with pytest.raises(cm.ComomentError, match="rows have changed"):
            later()


@pytest.mark.parametrize("options", [{"se": "HC1"}, {"cluster": "g"}])
def test_a_source_that_gives_other_rows_each_time_has_no_robust_errors(options):
    class Drifting:
        def __iter__(self):
            data = table()
            data["y"][0] = next(draws)
            yield data

    draws = iter(range(100))
    with pytest.raises(cm.ComomentError, match="rows have changed"):
        cm.regress(Drifting(), y="y", x=["a", "b"], **options)


def test_rows_in_another_order_are_the_same_rows(tmp_path):
    frame = pd.DataFrame(table())
    frame.to_parquet(tmp_path / "rows.parquet")
    fit = cm.regress(tmp_path / "rows.parquet", y="y", x=["a", "b"])
    before = fit.diagnostics().residuals
    frame[::-1].reset_index(drop=True).to_parquet(tmp_path / "rows.parquet")
    np.testing.assert_array_equal(fit.diagnostics().residuals, before[::-1])


def test_the_file_of_residuals_has_every_row_with_its_number_and_fitted_value(tmp_path):
    frame = pd.DataFrame(table())
    frame.loc[5, "b"] = np.nan
    fit = cm.regress([frame[:1000], frame[1000:]], y="y", x=["a", "b"], where="g != 2")
    fit.diagnostics().write(tmp_path / "residuals.csv")
    written, kept = pd.read_csv(tmp_path / "residuals.csv"), (frame.g != 2) & frame.b.notna()
    assert written.row.tolist() == list(range(1, ROWS + 1))
    assert written.fitted.notna().tolist() == kept.tolist()
    np.testing.assert_allclose((written.fitted + written.residuals)[kept], frame.y[kept], atol=1e-13)

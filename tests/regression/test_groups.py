import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exact import Exact, digits, least_squares, uneven_pieces

import comoment as cm

rng = np.random.default_rng(0)
N = 2600
CODES = rng.choice(5, N, p=[0.6, 0.3, 0.09, 0.005, 0.005])
A, B = 1e8 * CODES + rng.standard_normal((2, N))
TABLE = {"a": A, "b": B, "y": A - B + rng.standard_normal(N)}
KEYS = {
    "integers": [-3, 0, 7, 8, 900],
    "sparse integers": [-(2**60), 0, 2**60, 2**60 + 1, 2**62],
    "floats": [-0.5, 0.0, 1.0, 1.5, 1e300],
    "text": ["A", "b", "c d", "é", "東京"],
    "dates": [datetime.date(2024, month, 1) for month in range(8, 13)],
}


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("kind", KEYS)
def test_each_group_is_its_own_exact_fit(kind, wrap):
    table = TABLE | {"g": [KEYS[kind][code] for code in CODES]}
    pieces = [wrap(piece) for piece in uneven_pieces(table)]
    for data in (wrap(table), pieces, sum(cm.moments(piece, ["y", "b", "a"], by="g") for piece in pieces)):
        fits = cm.regress(data, y="y", x=["a", "b"], by="g")
        assert fits.status == ["ok"] * 5
        for code, key in enumerate(KEYS[kind]):
            exact = least_squares([A[CODES == code], B[CODES == code]], TABLE["y"][CODES == code])
            assert digits(fits[key], exact) >= 12
            assert digits(Exact(fits.coef[code], fits.se[code], fits.sigma[code]), exact) >= 12


def test_a_bad_group_gets_a_status_and_stops_no_other():
    groups = {
        "good": ([1, 2, 3, 4, 5], [2, 4, 5, 4, 5]),
        "flat x": ([7, 7, 7], [1, 2, 6]),
        "flat y": ([1, 2, 3], [4, 4, 4]),
        "line": ([1, 2, 3], [2, 4, 6]),
        "one": ([1], [1]),
        "two": ([1, 2], [3, 5]),
        "empty": ([None], [1]),
        None: ([1], [1]),
    }
    rows = [{"g": key, "x": x, "y": y} for key, pairs in groups.items() for x, y in zip(*pairs)]
    fits = cm.regress(pd.DataFrame(rows), y="y", x="x", by="g")
    assert dict(zip(fits.keys, fits.status)) == {
        "empty": "too few rows", "flat x": "aliased", "flat y": "constant response", "good": "ok",
        "line": "perfect fit", "one": "too few rows", "two": "no residual df",
    }  # fmt: skip
    nan = np.nan
    np.testing.assert_allclose(
        fits.coef, [[nan, nan], [3, nan], [4, 0], [2.2, 0.6], [0, 2], [nan, nan], [1, 2]], atol=1e-30
    )
    assert fits.n_dropped == 2
    assert fits.to_frame().query("g == 'good'").coef.tolist() == [2.2, 0.6]
    assert "too few rows (2)" in str(fits)
    with pytest.raises(cm.ComomentError, match="only 1 complete row"):
        fits["one"]
    with pytest.raises(KeyError, match="no group"):
        fits["other"]


def test_a_group_without_the_first_level_has_its_own_baseline():
    data = {"g": [1] * 4 + [2] * 3, "c": list("abcc") + list("bcc"), "y": [1, 2, 3, 5, 10, 13, 15]}
    fits = cm.regress(data, y="y", x="c", by="g")
    np.testing.assert_array_equal(fits.coef, [[1, 1, 3], [10, np.nan, 4]])
    assert fits.status == ["ok", "aliased"]


def test_several_key_columns_and_pooling_over_some():
    table = TABLE | {"g": CODES, "h": np.where(np.arange(N) % 2, "odd", "even")}
    summary = cm.moments(table, by=["g", "h"])
    chosen = (CODES == 1) & (table["h"] == "odd")
    np.testing.assert_allclose(
        summary[1, "odd"].mean, [TABLE[name][chosen].mean() for name in TABLE], rtol=1e-14
    )
    odd = table["h"] == "odd"
    assert (
        digits(cm.regress(summary, y="y", by="h")["odd"], least_squares([A[odd], B[odd]], TABLE["y"][odd]))
        >= 10
    )


def test_many_groups_across_threads():
    codes, x = rng.integers(0, 30_000, 600_000), rng.standard_normal(600_000)
    fits = cm.regress(x=x, y=codes * x + 1, by=codes)
    good = fits.n > 1
    np.testing.assert_allclose(fits.coef[good, 1], np.array(fits.keys)[good], rtol=1e-9, atol=1e-12)


def test_too_many_groups_for_their_width_are_refused_before_the_memory_is_taken():
    wide = np.broadcast_to(np.arange(5000.0)[:, None], (5000, 1000))
    with pytest.raises(cm.ComomentError, match=r"5,000 groups or more, of 1,000 columns.*limit of 8 GB"):
        cm.moments(wide, by=np.arange(5000))

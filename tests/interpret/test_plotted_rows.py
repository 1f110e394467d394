"""The plots in which each point is a row: by leverage, and in order of time. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.dates import date2num
from numpy.testing import assert_allclose

import comoment as cm
from comoment.cli.app import app


def by_numpy(rows):
    """Residuals, leverages and standardized residuals of y on x."""
    design = np.column_stack([np.ones(len(rows)), rows.x])
    residuals = rows.y.to_numpy() - design @ np.linalg.lstsq(design, rows.y)[0]
    leverage = (np.linalg.qr(design)[0] ** 2).sum(axis=1)
    return residuals, leverage, residuals / np.sqrt(residuals @ residuals / (len(rows) - 2) * (1 - leverage))


def shuffled_days(count=300):
    rng = np.random.default_rng(1)
    day, x = rng.permutation(count), rng.normal(size=count)
    return pd.DataFrame(
        {
            "day": np.datetime64("2024-01-01") + day,
            "t": day,
            "x": x,
            "y": x + np.sin(day / 20),
            "unit": day % 3,
        }
    )


@pytest.mark.parametrize("count", [2000, 2001, 300_000])
def test_the_rows_of_most_influence_are_drawn_though_a_sample_would_miss_them(count):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=count), "y": rng.normal(size=count)})
    far = [count - 1, 7, count // 2]
    rows.loc[far, ["x", "y"]] = [[30, 40], [-25, 30], [20, -20]]
    _, leverage, standardized = by_numpy(rows)
    most = np.argsort(-(standardized**2) * leverage / (1 - leverage))[:3]
    figure = cm.regress(rows, "y ~ x").plot("leverage")
    (axes,) = figure.axes
    assert [int(text.get_text()) for text in axes.texts] == (most + 1).tolist()
    assert_allclose([text.xy for text in axes.texts], np.column_stack([leverage, standardized])[most])
    assert len(axes.collections[0].get_offsets()) <= 2040
    assert ("adds the 20 rows" in " ".join(figure.get_supxlabel().split())) == (count > 2000)


def test_the_numbers_of_rows_that_lie_together_do_not_overlap():
    rows = shuffled_days()
    rows.loc[:2, ["x", "y"]] = [[9, -9], [9.01, -9.01], [9.02, -9.02]]
    heights = sorted(
        text.get_position()[1] for text in cm.regress(rows, "y ~ x").plot("leverage").axes[0].texts
    )
    assert np.diff(heights).min() > 0.05


@pytest.mark.parametrize("time", ["t", "day"])
@pytest.mark.parametrize("is_the_fits", [False, True])
def test_residuals_are_drawn_at_their_times_in_whatever_order_the_rows_come(time, is_the_fits):
    rows = shuffled_days()
    if is_the_fits:
        figure = cm.regress(rows, "y ~ x", se="HAC", time=time).plot("order")
    else:
        figure = cm.regress(rows, "y ~ x").plot("order", time=time)
    (axes,) = figure.axes
    times = rows.t if time == "t" else date2num(rows.day)
    assert_allclose(axes.collections[0].get_offsets().T, [times, by_numpy(rows)[0]])
    assert (axes.get_title("left"), axes.get_xlabel()) == ("Residuals over time", time)


def test_the_units_of_a_panel_may_share_their_times():
    rows = shuffled_days().assign(t=lambda rows: rows.t // 3)
    (axes,) = cm.regress(rows, "y ~ x").plot("order", time="t").axes
    assert_allclose(axes.collections[0].get_offsets().T, [rows.t, by_numpy(rows)[0]])


def test_counted_rows_are_drawn_over_time():
    rows = shuffled_days().assign(k=2)
    (axes,) = cm.regress(rows, "y ~ x", counts="k").plot("order", time="t").axes
    assert_allclose(axes.collections[0].get_offsets().T, [rows.t, by_numpy(rows)[0]])


def test_a_time_that_no_panel_uses_is_refused():
    with pytest.raises(cm.ComomentError, match="time= changes nothing"):
        cm.regress(shuffled_days(), "y ~ x").plot("leverage", time="t")


def test_the_command_draws_residuals_over_time(tmp_path):
    shuffled_days().to_csv(data := tmp_path / "days.csv", index=False)
    flags = ["-y", "y", "-x", "x", "--time", "day", "--plot", str(picture := tmp_path / "order.svg")]
    assert CliRunner().invoke(app, ["regress", str(data), *flags, "--panels", "order"]).exit_code == 0
    assert "Residuals over time" in picture.read_text()

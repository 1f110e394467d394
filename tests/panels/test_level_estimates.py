"""The estimated fixed effects, from the library and the command. The data is synthetic."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from synthetic_panels import panel

import comoment as cm


@pytest.mark.parametrize(
    "effects", [["worker"], ["firm", "worker"], ["worker", "firm", "year"]], ids="+".join
)
def test_they_are_the_coefficients_of_indicators_without_an_intercept(effects):
    frame = panel()
    found = cm.regress(frame, "y ~ a + g", absorb=effects, weights="w").fixed_effects
    full = cm.regress(frame, f"y ~ 0 + {' + '.join(f'C({name})' for name in effects)} + a + g", weights="w")
    coefficients = dict(zip(full.terms, full.coef))
    for name in effects:
        expected = {
            level: coefficients.get(f"C({name})[{level}]", 0.0) for level in sorted(frame[name].unique())
        }
        assert found[name] == pytest.approx(expected, abs=1e-11)
    assert found.n.tolist() == [rows for name in effects for rows in frame.groupby(name).size()]


@pytest.mark.parametrize("options", [{}, {"ridge": 0.3}, {"lasso": 0.05}])
def test_they_add_up_to_the_fitted_values_with_a_reference_in_each_linked_set(options, tmp_path):
    frame, effects = panel("disconnected"), ["worker", "firm", "state"]
    fit = cm.regress(frame, "y ~ a + b", absorb=effects, **options)
    fit.save(tmp_path / "model")
    for found in (fit.fixed_effects, cm.load(tmp_path / "model").fixed_effects):
        assert [firm for firm, value in found["firm"].items() if value == 0] == [0, 4, 8]
        assert set(found["state"].values()) == {0}
        fitted = frame[["a", "b"]] @ fit.coef + sum(frame[name].map(found[name]) for name in effects)
        np.testing.assert_allclose(fitted, fit.predict(frame), atol=1e-11)


@pytest.mark.parametrize("others", [[], ["year"], ["year", "g"]], ids=str)
def test_those_of_nested_effects_do_not_depend_on_the_order_of_naming(others, tmp_path):
    frame = panel()
    for effects in itertools.permutations(["firm", "industry", *others]):
        plain = list(dict.fromkeys("firm" if name == "industry" else name for name in effects))
        full = cm.regress(frame, f"y ~ 0 + {' + '.join(f'C({name})' for name in plain)} + a")
        coefficients = dict(zip(full.terms, full.coef))
        fit = cm.regress(frame, "y ~ a", absorb=effects)
        fit.save(tmp_path / "m")
        for found in (fit.fixed_effects, cm.load(tmp_path / "m").fixed_effects):
            expected = [
                coefficients.get(f"C({name})[{level}]", 0) for name, level in zip(found.effect, found.level)
            ]
            assert found.estimate == pytest.approx(expected, abs=1e-11)
            assert any(note.startswith("Those for industry are 0") for note in found.notes)


@pytest.mark.parametrize("effects", list(itertools.permutations(["worker", "firm", "trend"])), ids="+".join)
def test_effects_that_overlap_in_part_are_determined_in_any_order(effects):
    frame = panel().assign(trend=lambda rows: 10 * rows.year + rows.industry)
    fit = cm.regress(frame, "y ~ a", absorb=effects)
    fitted = frame.a * fit.coef[0] + sum(frame[name].map(fit.fixed_effects[name]) for name in effects)
    full = cm.regress(frame, "y ~ C(worker) + C(firm) + C(trend) + a")
    np.testing.assert_allclose(fitted, full.fitted, atol=1e-11)


def test_an_effect_may_be_nested_in_only_some_groups(tmp_path):
    frame, effects = panel(), ["year", "industry", "firm"]
    frame["industry"] = frame.industry.where(frame.region == "west", frame.worker % 3)
    fits = cm.regress(frame, "y ~ a", absorb=effects, by="region")
    fits.save(tmp_path / "m")
    alone = [cm.regress(own, "y ~ a", absorb=effects).fixed_effects for _, own in frame.groupby("region")]
    assert [any(own["industry"].values()) for own in alone] == [True, False]
    for found in (fits, cm.load(tmp_path / "m")):
        assert found.fixed_effects.estimate == pytest.approx(
            [value for own in alone for value in own.estimate]
        )


def test_those_that_the_rows_cannot_tell_apart_are_nan():
    frame = panel().assign(cohort=lambda rows: rows.year - rows.firm)  # as age, period and cohort are
    found = cm.regress(frame, "y ~ a", absorb=["firm", "year", "cohort"]).fixed_effects
    assert np.isnan(list(found["year"].values())).tolist() == [False, *[True] * 5]
    assert "left blank" in " ".join(found.notes)


def test_several_fits_are_labelled_by_response_and_group():
    frame, options = panel(), {"x": "a", "absorb": ["firm", "year"]}
    found = cm.regress(frame, y=["y", "z"], by="region", **options).fixed_effects
    alone = cm.regress(frame[frame.region == "west"], y="z", **options).fixed_effects
    assert found["year"]["z", "west", 2003] == pytest.approx(alone["year"][2003])
    assert list(found.to_frame("polars").columns) == [
        "response",
        "region",
        "effect",
        "level",
        "estimate",
        "n",
    ]
    assert "28 more rows" in str(found)
    assert cm.regress(frame, "y ~ a").fixed_effects is None


def test_the_command_takes_several_columns_and_writes_the_effects(tmp_path):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "comoment", *arguments], capture_output=True, encoding="utf-8"
        )

    frame, data, out = panel(), tmp_path / "panel.csv", tmp_path / "effects.csv"
    frame.to_csv(data, index=False)
    model = ["regress", str(data), "-y", "y", "-x", "a,b", "--fixed-effects", str(out)]
    done = run(*model, "--absorb", "worker,g", "--cluster", "firm", "--cluster", "year", "--json")
    fit = cm.regress(frame, "y ~ a + b", absorb=["worker", "g"], cluster=["firm", "year"])
    printed = json.loads(done.stdout)
    np.testing.assert_allclose(printed["se"], fit.se)
    np.testing.assert_allclose(printed["fixed_effects"]["estimate"], fit.fixed_effects.estimate)
    np.testing.assert_allclose(pd.read_csv(out).estimate, fit.fixed_effects.estimate)
    assert "Name those with --absorb" in run(*model).stderr


def test_the_plot_has_every_level_of_a_small_effect_and_the_range_of_a_large_one():
    found = cm.regress(panel("singletons"), "y ~ a", absorb=["worker", "year"]).fixed_effects
    workers, years = (axes.lines[0].get_xdata() for axes in found.plot().axes)
    assert list(years) == list(found["year"].values())
    assert (len(workers), workers[0], workers[-1]) == (
        40,
        max(found["worker"].values()),
        min(found["worker"].values()),
    )

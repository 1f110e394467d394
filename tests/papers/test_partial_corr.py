import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import comoment as cm
from comoment.cli.app import app

OFF_DIAGONAL = ~np.eye(4, dtype=bool)


def test_partial_correlations_and_their_tests_are_psychs(from_r, cars):
    expected = from_r["partial"]
    summary = cm.moments(cars, ["wt", *expected["columns"], "disp"])
    assert_allclose(summary.partial_corr(given=["wt", "disp"]), expected["r"], 1e-12)
    found = cm.partial_corr(cars, expected["columns"], given="wt,disp")
    assert (found.names, found.df) == (expected["columns"], 28)
    assert_allclose(found.p[OFF_DIAGONAL], np.array(expected["p"])[OFF_DIAGONAL], 1e-10)


def test_with_nothing_given_they_are_cor_tests(from_r, cars):
    found, expected = cm.partial_corr(cars, ["mpg", "qsec"]), from_r["plain"]
    assert_allclose(
        [found.r[0, 1], found.p[0, 1], *found.conf_int()[0, 1]],
        [expected["r"], expected["p"], *expected["ci"]],
    )
    assert (cm.moments(cars).partial_corr(given=[]) == cm.moments(cars).corr()).all()


def test_a_category_is_removed_whole(from_r, cars):
    expected = from_r["partial"]
    found = cm.partial_corr(cars, expected["columns"], given="C(cyl)")
    assert_allclose(found.r, expected["by_cylinders"], 1e-12)
    assert found.df == 28
    summary = cm.moments(cars.assign(cyl=cars.cyl.astype("category")), [*expected["columns"], "cyl"])
    assert_allclose(summary.partial_corr("cyl"), expected["by_cylinders"], 1e-12)


def test_a_large_shared_part_costs_no_digits(cars):
    small = pd.DataFrame({"z": cars.hp, "a": cars.carb, "b": cars.gear})
    large = small.assign(a=small.a + 2**30 * small.z, b=small.b - 2**30 * small.z)
    assert_allclose(cm.moments(large).partial_corr("z"), cm.moments(small).partial_corr("z"), 1e-9)


def test_a_column_that_is_explained_has_none(cars):
    found = cm.partial_corr(cars.assign(twice=2 * cars.wt), ["mpg", "hp", "twice"], given="wt")
    assert np.isnan(found.r[2]).all()
    assert np.isfinite(found.r[:2, :2]).all()
    assert "twice" in found.notes[0]


def test_groups_weights_and_summaries_agree_with_a_regressions_partial(cars):
    options = {"weights": "carb", "by": "am"}
    summary = cm.moments(cars, "mpg,hp,wt", **options)
    fit = cm.regress(cars, "mpg ~ hp + wt", **options)[1]
    assert_allclose(summary.partial_corr("wt")[1, 0, 1], fit.partial[1])
    for data in (cars[["mpg", "hp", "wt", "carb", "am"]], summary):
        found = cm.partial_corr(data, given="wt", **options)
        assert_allclose([found.r[1, 0, 1], found[1].p[0, 1]], [fit.partial[1], fit.p[1]])
    assert len(found.to_frame()) == 2


def test_rounding_reaches_the_corners_of_the_digits():
    found = cm.partial_corr(cm.read_stats(text="z a b\nz 1\na .50 1\nb .40 .61 1\nN = 16"), given="z")

    def partial(ab, az, bz):
        return (ab - az * bz) / np.sqrt((1 - az**2) * (1 - bz**2))

    row = found.rounding["correlation", "a with b"]
    expected = [partial(0.61, 0.5, 0.4), partial(0.605, 0.505, 0.405), partial(0.615, 0.495, 0.395)]
    assert_allclose([row.value, *row.widest], expected)
    assert [flip.term for flip in found.rounding.flips] == ["a with b"]


@pytest.mark.parametrize(
    ("columns", "given", "message"),
    [
        ("mpg", "wt", "needs two columns"),
        ("mpg,wt", "wt", "in both"),
        ("mpg", None, "needs two"),
        (None, "w", "no column"),
    ],
)
def test_too_few_or_repeated_columns_are_refused(cars, columns, given, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.partial_corr(cars, columns, given=given)


def test_the_command_gives_the_librarys_figures(from_r, cars, tmp_path):
    cars.to_csv(path := tmp_path / "cars.csv", index=False)
    flags = ["--columns", "mpg,hp,qsec,drat", "--given", "wt,disp", "--json"]
    ran = CliRunner().invoke(app, ["partial-corr", str(path), *flags], catch_exceptions=False)
    assert_allclose(json.loads(ran.stdout)["r"], from_r["partial"]["r"], 1e-12)


def test_the_apa_table_has_stars_intervals_and_p_values(cars):
    # cor.test gives r = .4187, p = .01708 and [.0820, .6696].
    for result in (cm.moments(cars, "mpg,qsec"), cm.describe(cars, "mpg,qsec")):
        lines = [line.split() for line in result.to_text(style="apa").splitlines()]
        assert lines[4:7] == [
            ["2.", "qsec", "17.85", "1.79", ".42*"],
            ["[.08,", ".67]"],
            ["(p", "=", ".017)"],
        ]


NAMES = [
    ["a", "b"],
    ["X", "M", "Y"],
    ["N", "SD", "p", "r", "mean"],
    ["R&D %", "x_1", "cost ($)", "Item 2", "a|b", "<b>", "2019", "[t]", "年齢", "a*b", "x - y"],
    [f"score {k}" for k in range(1, 17)],
]


@pytest.mark.parametrize("names", NAMES, ids=len)
@pytest.mark.parametrize("extension", ["txt", "md", "html", "tex"])
def test_the_apa_table_reads_back_in_every_format(names, extension, tmp_path):
    random = np.random.default_rng(len(names))
    values = random.normal(size=(1200, len(names))) + random.normal(size=(1200, 1)) * random.normal(
        size=len(names)
    )
    data = pd.DataFrame(values * 2 + random.normal(size=len(names)) * 5, columns=names)
    data.iloc[:7, 0] = np.nan
    cm.moments(data).write(path := tmp_path / f"table.{extension}", style="apa")
    stats, complete = cm.read_stats(path), data.dropna()
    assert (list(stats.names), stats.n, stats.notes) == (names, 1193, ())
    assert np.array_equal(np.array(stats.matrix, float), complete.corr().round(2))
    assert stats.means == tuple(Fraction(f"{mean:.2f}") for mean in complete.mean())
    assert stats.variances == tuple(Fraction(f"{sd:.2f}") ** 2 for sd in complete.std())


def test_an_apa_interval_never_rounds_a_limit_to_zero():
    # Fisher's lower limit is tanh(atanh(.2) − 1.96 / √97) = .0037.
    table = cm.read_stats(text="a b\na 1\nb .20 1", n=100)
    text = cm.partial_corr(table).to_text(style="apa")
    assert "[.004, .38]" in text
    assert float(cm.read_stats(text=text).matrix[1][0]) == 0.2

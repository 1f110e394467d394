"""How the results that follow a fit are printed, written, drawn and asked for from the command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import linregress

import comoment as cm

FORMULA = "mpg ~ factor(cyl) * factor(am) + wt"
CARS = str(Path(__file__).parent / "r" / "mtcars.csv")


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "comoment", "regress", CARS, *arguments], capture_output=True, text=True
    )


@pytest.mark.parametrize("options", [{"y": "mpg"}, {"y": "mpg,qsec", "by": "am"}])
def test_each_result_converts_and_plots(cars, options, tmp_path):
    fit = cm.regress(cars.assign(cyl=cars.cyl.map("<c{}>".format)), x="cyl,wt", **options)
    fits = 4 if "by" in options else 1
    for result, rows in [
        (fit.term_tests(), 2),
        (fit.importance(), 2),
        (fit.means("cyl").pairs(), 3),
        (fit.slopes("wt"), 1),
    ]:
        assert len(result.to_frame()) == len(result.to_frame("polars")) == rows * fits
        assert len(result.plot().axes) == fits
        assert "<c4>" not in result._repr_html_()
        assert "mpg" in result.to_latex(style="apa")
        result.write(tmp_path / "result.json", overwrite=True)
        assert json.loads((tmp_path / "result.json").read_text()) == result.to_dict()


def test_the_command_gives_the_figures_of_r(from_r):
    flags = "--anova --type 3 --means cyl --within am --pairs --adjust holm --importance --estimate 2*wt --folds 2"
    found = json.loads(command("--formula", FORMULA, *flags.split(), "--json").stdout)
    assert_allclose(found["term_tests"]["f"], from_r["term_tests"][0]["type3"]["f"])
    assert_allclose(found["pairs"]["p"], from_r["means"]["within"]["holm"]["p"])
    assert_allclose(sum(found["importance"]["share"]), found["r2"])
    assert_allclose(found["estimate"]["estimate"], 2 * found["coef"][found["terms"].index("wt")])
    assert "held_out_rmse" in found
    several = command("-y", "mpg,disp,hp,drat,qsec,carb", "-x", "wt,am", "--adjusted-p", "fdr", "--json")
    assert_allclose(json.loads(several.stdout)["adjusted_p"]["p"], from_r["adjusted"]["fdr"])
    assert "--at belongs to --means, --slopes" in command("-y", "mpg", "--at", "wt=3").stderr


def test_a_plain_fit_imports_none_of_this():
    code = "import sys, comoment as cm; str(cm.regress(x=[1, 2, 4], y=[1, 3, 2])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "_regression.fit" in loaded
    assert "_regression.interpret" not in loaded


def test_effects_are_drawn_with_the_others_held_fixed(cars):
    fit = cm.regress(cars, "mpg ~ C(am) * log(wt) + hp")
    (axes,) = fit.plot("effects", terms="wt").axes
    for level, line in enumerate(axes.lines):
        x, y = line.get_data()
        assert_allclose([x[0], x[-1]], [cars.wt.min(), cars.wt.max()])
        assert_allclose(y, fit.predict({"wt": x, "am": level, "hp": cars.hp.mean()}))
    assert len(axes.lines) == 2
    assert_allclose(fit.plot("means").axes[0].lines[0].get_ydata(), fit.means("am").estimate)


def test_rows_are_drawn_by_leverage_and_in_order(tables):
    fit = cm.regress(tables["airquality"], "Ozone ~ Wind + Temp")
    found, (by_leverage, in_order) = fit.diagnostics(), fit.plot(["leverage", "order"]).axes
    kept = np.flatnonzero(~np.isnan(found.residuals))
    assert_allclose(
        by_leverage.collections[0].get_offsets().T, [found.leverage[kept], found.standardized[kept]]
    )
    assert [int(text.get_text()) for text in by_leverage.texts] == [
        row["row"] for row in found.influential[:3]
    ]
    assert_allclose(in_order.collections[0].get_offsets().T, [kept + 1, found.residuals[kept]])


@pytest.mark.parametrize(("groups", "labels"), [(46, 46), (100, 100), (101, 20)])
def test_groups_and_levels_are_labelled(groups, labels):
    x, y = np.random.default_rng(0).standard_normal((2, 5 * groups))  # synthetic
    rows = {"x": x, "y": y, "g": np.arange(5 * groups) % groups}
    for figure in (
        cm.regress(rows, "y ~ x", by="g").plot(terms="x"),
        cm.regress(rows, "y ~ C(g)").plot("means"),
    ):
        assert len(figure.axes[0].get_yticklabels()) == labels


def test_long_labels_stay_apart(cars):
    kinds = cars.assign(kind="engine with " + cars.cyl.astype(str) + " cylinders")
    pairs = cm.regress(kinds, "mpg ~ kind").means("kind").pairs()
    assert len({label.get_text() for label in pairs.plot().axes[0].get_yticklabels()}) == 3


def test_the_leverage_plot_names_the_rows_that_it_cannot_draw(cars):
    caption = cm.regress(cars, "mpg ~ factor(carb)").plot("leverage").get_supxlabel()
    assert "not drawn: 30, 31." in " ".join(caption.split())  # the only cars with 6 and with 8 carburettors


def test_the_command_takes_levels_that_have_commas(cars):
    flags = [
        "--formula",
        "mpg ~ cut(hp, c(0, 100, 200, 400))",
        "--means",
        "hp",
        "--at",
        "hp=(0,100],(200,400]",
    ]
    found = json.loads(command(*flags, "--json").stdout)["means"]
    assert_allclose(found["estimate"], [cars.mpg[cars.hp <= 100].mean(), cars.mpg[cars.hp > 200].mean()])


def test_the_command_lists_adjusted_p_for_each_group(cars):
    flags = ["-y", "mpg,hp", "-x", "wt", "--by", "am", "--adjusted-p", "bonferroni"]
    shown = command(*flags).stdout
    listed = {tuple(line.split()[:2]): line.split()[-1] for line in shown.splitlines()[-4:]}
    for am, own in cars.groupby("am"):
        expected = 2 * linregress(own.wt, own.hp).pvalue
        assert float(listed["hp", str(am)]) == pytest.approx(expected, abs=5e-4)

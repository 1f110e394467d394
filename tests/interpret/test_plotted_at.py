"""`at=` in the plots of means and effects, from the library and the command. The data is synthetic."""

import numpy as np
import pytest
from click.testing import CliRunner
from kinds_of_fit import synthetic_rows
from numpy.testing import assert_allclose

import comoment as cm
from comoment.cli.app import app

ROWS = synthetic_rows()


def test_one_value_holds_a_predictor_and_several_give_a_range_and_lines():
    fit = cm.regress(ROWS, "y ~ x * z + g")
    along_x, along_z = fit.plot("effects", at={"g": "west", "z": [-1, 0, 2]}).axes
    assert len(along_x.lines) == 3
    for z, line in zip([-1, 0, 2], along_x.lines):
        x, y = line.get_data()
        assert_allclose(y, fit.predict({"x": x, "z": z, "g": "west"}))
    z, y = along_z.lines[0].get_data()
    assert (z[0], z[-1]) == (-1, 2)
    assert_allclose(y, fit.predict({"x": ROWS.x.mean(), "z": z, "g": "west"}))
    means = fit.plot("means", at={"x": 9, "z": 1}).axes[0].lines[0].get_ydata()
    assert_allclose(means, fit.predict({"x": 9, "z": 1, "g": ["north", "south", "west"]}))


def test_the_advice_for_functions_of_text_gives_the_plot():
    fit = cm.regress(ROWS, "y ~ x + ifelse(g == 'west', z, 0)")
    with pytest.raises(cm.ComomentError, match="Choose one with at="):
        fit.plot("effects")
    z, y = fit.plot("effects", at={"g": "west"}).axes[1].lines[0].get_data()
    assert_allclose(y, fit.predict({"x": ROWS.x.mean(), "z": z, "g": "west"}))
    (axes,) = fit.plot("means", at={"g": ["west", "north"], "z": 2}).axes
    assert_allclose(
        axes.lines[0].get_ydata(), fit.predict({"x": ROWS.x.mean(), "z": 2, "g": ["west", "north"]})
    )


def test_the_advice_for_a_range_that_moments_lack_gives_the_plot(tmp_path):
    cm.regress(ROWS, "y ~ log(x) + day").save(tmp_path / "m")
    fit = cm.load(tmp_path / "m")
    with pytest.raises(cm.ComomentError, match="range.*at="):
        fit.plot("effects")
    x, y = fit.plot("effects", at={"x": [1, 4], "day": "2024-05-01"}).axes[0].lines[0].get_data()
    assert_allclose(y, fit.predict({"x": x, "day": np.datetime64("2024-05-01")}))
    (axes,) = fit.plot("effects", at={"x": 2, "day": ["2024-05-01", "2024-06-01"]}).axes
    ends = np.array(["2024-05-01", "2024-06-01"], "M8[D]")
    assert_allclose(axes.lines[0].get_ydata()[[0, -1]], fit.predict({"x": 2, "day": ends}))


@pytest.mark.parametrize("kind", ["means", "effects", "leverage", "order"])
def test_groups_and_responses_are_drawn_as_separate_fits_are(kind):
    def drawn(figure):
        return [
            [*(line.get_xydata() for line in axes.lines), *(own.get_offsets() for own in axes.collections)]
            for axes in figure.axes
        ]

    rows = ROWS.assign(site=ROWS.site.mask(ROWS.index == 0, "one row"))
    options = {"at": {"z": 1}} if kind in ("means", "effects") else {}
    figure = cm.regress(rows, "cbind(y, gappy) ~ log(x) + z + g", by="site").plot(kind, **options)
    alone = [
        cm.regress(rows, f"{y} ~ log(x) + z + g", where=f"site == '{site}'").plot(kind, **options)
        for y in ("y", "gappy")
        for site in ("007", "010")
    ]
    for found, expected in zip(drawn(figure), [axes for own in alone for axes in drawn(own)], strict=True):
        assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-9)
    assert figure.axes[-1].get_title("left").endswith("gappy, 010")


@pytest.mark.parametrize("options", [{}, {"lasso": 0.01}, {"se": "HC1"}])
def test_each_group_is_drawn_from_its_own_rows(options):
    row = np.arange(120)
    rows = {"x": row, "y": np.sin(row), "site": row // 20}
    figure = cm.regress(rows, "y ~ x", by="site", **options).plot(["effects", "order"])
    for site, (effect, order) in enumerate(zip(figure.axes[:6], figure.axes[6:], strict=True)):
        own = row[row // 20 == site]
        assert_allclose(effect.lines[0].get_xdata()[[0, -1]], own[[0, -1]])
        assert_allclose(order.collections[0].get_offsets()[:, 0], own + 1)


def test_a_group_that_cannot_be_drawn_is_named_and_stops_no_other():
    rows = ROWS[(ROWS.site != "007") | (ROWS.g != "west")]
    rows = rows.assign(site=rows.site.mask(rows.index == rows.index[0], "one row"))
    fit = cm.regress(rows, "y ~ x + g", by="site")
    figure = fit.plot("effects", at={"g": "west"})
    assert [axes.get_title("left") for axes in figure.axes] == ["Effect of x: 010"]
    caption = " ".join(figure.get_supxlabel().split())
    assert '007 is not drawn. No fitted row has "west"' in caption
    assert "could not be made (1)" in caption
    with pytest.raises(cm.ComomentError, match='No fitted row has "wets"'):
        fit.plot("effects", at={"g": "wets"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {"x": 1}}, "at= changes nothing"),
        ({"kind": "effects", "terms": "x", "at": {"x": 1}}, "nothing to draw along it"),
        ({"kind": "effects", "at": {"x": range(40)}}, "40 lines"),
        ({"kind": "effects", "at": {"q": 1}}, "q"),
        ({"kind": "effects", "terms": "x", "at": {"x": [np.nan, 2]}}, "missing or infinite"),
        ({"kind": "effects", "at": 3}, "values by name"),
    ],
)
def test_values_that_cannot_be_drawn_are_refused(options, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(ROWS, "y ~ x + z").plot(**options)


def test_the_command_draws_the_panels_at_the_values(tmp_path):
    def run(*flags):
        return CliRunner().invoke(app, ["regress", str(data), "--formula", "y ~ x * z + g", *flags])

    ROWS.to_csv(data := tmp_path / "rows.csv", index=False)
    picture = tmp_path / "effects.svg"
    for _ in range(2):  # It replaces its own picture.
        flags = ["--panels", "effects", "--plot-terms", "x", "--at", "z=-1,2", "--at", "g=west"]
        assert run("--plot", str(picture), *flags).exit_code == 0
    assert "Effect of x, by z" in picture.read_text()
    assert "At g = west." in picture.read_text()
    assert "belong to --plot" in str(run("--panels", "effects").exception)
    assert "--at belongs to" in str(run("--plot", str(picture), "--at", "z=1").exception)
    assert "name a .png" in str(run("--plot", str(tmp_path / "effects.txt")).exception)
    assert "name a .png" in str(run("--plot", "png").exception)


def caption_of(figure):
    return " ".join(figure.get_supxlabel().split())


def test_an_effect_that_varies_with_a_held_number_says_so():
    fit = cm.regress(ROWS, "y ~ x * z + g")
    assert "The effect of x varies with z, which at= would show." in caption_of(fit.plot("effects"))
    assert "varies with" not in caption_of(fit.plot("effects", terms="x", at={"z": [0, 1]}))


def test_the_caption_speaks_only_of_what_is_drawn(tmp_path):
    assert "sample" not in caption_of(cm.regress(ROWS, "y ~ x").plot("effects", sample=10))
    clustered = caption_of(cm.regress(ROWS, "y ~ x", absorb="g", se="HC1").plot("effects"))
    assert "no robust intervals" in clustered
    assert "Bands and bars" not in clustered
    assert "range is estimated" in caption_of(
        cm.regress(cm.moments(ROWS[["x", "y"]]), "y ~ x").plot("effects")
    )


def test_a_star_joins_two_predictors_or_makes_a_pattern():
    fit = cm.regress(ROWS.assign(x2=ROWS.z**2), "y ~ x + x2 + z")
    for terms, drawn in {"x*z": ["x", "z"], "x*": ["x", "x2"]}.items():
        assert [axes.get_xlabel() for axes in fit.plot("effects", terms=terms).axes] == drawn


@pytest.mark.parametrize(("penalty", "kind"), [("lasso", "path"), ("lasso", "lasso"), ("ridge", "ridge")])
def test_groups_and_responses_draw_their_penalties(penalty, kind):
    def lines(axes):
        return np.vstack([line.get_xydata() for line in axes.lines])

    options = {"x": "x,z", penalty: "cv"}
    grouped = cm.regress(ROWS, y="y", by="site", **options).plot(kind)
    assert [axes.get_title("left")[-3:] for axes in grouped.axes] == sorted(set(ROWS.site))
    several = cm.regress(ROWS.assign(y2=ROWS.y**2), y=["y", "y2"], **options).plot(kind)
    alone = cm.regress(ROWS, y="y", **options).plot(kind)
    assert_allclose(lines(several.axes[0]), lines(alone.axes[0]), atol=1e-9)


@pytest.mark.parametrize(
    "flags",
    [
        ["select", "-y", "y", "-x", "x,z"],
        ["rolling", "-y", "y", "-x", "x", "--window", "30"],
        ["table", "--formula", "y ~ x", "--formula", "y ~ x + z"],
    ],
)
def test_other_commands_draw_their_results(flags, tmp_path):
    ROWS.to_csv(data := tmp_path / "rows.csv", index=False)
    command, *rest = flags
    result = CliRunner().invoke(
        app, [command, str(data), *rest, "--plot", str(picture := tmp_path / "a.png")]
    )
    assert result.exit_code == 0, result.exception
    assert picture.read_bytes().startswith(b"\x89PNG")

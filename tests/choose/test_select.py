"""`cm.select` with each option and source, and its result. The data is synthetic, apart from mtcars."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from laws import WEIGHTINGS, close, named, stores
from synthetic_candidates import METHODS, mixed, sample

import comoment as cm
from comoment._design.folds import folds_at
from comoment._design.spec import Folding
from comoment.cli.app import app


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"weights": "w", "keep": "x4"}, {"intercept": False}], ids=named)
def test_held_out_error_repeats_the_search_in_each_fold(method, options):
    frame = mixed(0).assign(w=np.random.default_rng(0).uniform(0.5, 2, 70))
    options = options | {"y": "y", "x": "x*,a,b", "method": method}
    found = cm.select(frame, criterion="cv", folds=4, seed=2, **options)
    folds, squares = folds_at(np.arange(70), Folding(4, 2)), np.zeros(len(found.subsets))
    weights = frame.w if "weights" in options else np.ones(70)
    shared = {name: options[name] for name in ("weights", "intercept") if name in options}
    for out in (folds == fold for fold in range(4)):
        for size, subset in enumerate(cm.select(frame[~out], criterion="aic", **options).subsets):
            predicted = cm.regress(frame[~out], y="y", x=subset, **shared).predict(frame[out])
            squares[size] += (weights[out] * (frame.y[out] - predicted) ** 2).sum()
    close(found.held_out_rmse, np.sqrt(squares / weights.sum()))
    assert found.chosen == found.subsets[squares.argmin()]


def test_noise_is_not_chosen_by_held_out_error_however_well_it_fits():
    frame = sample(40, 100).assign(y=np.random.default_rng(7).standard_normal(40))
    found = cm.select(frame, y="y", method="forward", criterion="cv")
    assert found.r2[9] > 0.7
    assert found.held_out_r2.max() < 0
    assert (found.chosen, found.fit.terms) == ([], ["Intercept"])
    assert "none was chosen" in found.to_text()


@pytest.mark.parametrize(
    "errors",
    [{}, {"se": "HC3"}, {"cluster": "firm"}, {"se": "HAC", "lags": 2}, {"absorb": "firm"}],
    ids=named,
)
def test_the_chosen_fit_is_on_the_rows_that_all_candidates_share(errors):
    frame = stores()
    found = cm.select(frame, y="y", x="a,b,channel", where='region == "east"', level=0.9, **errors)
    assert found.chosen == ["a"]
    assert found.n_dropped > 0
    expected = cm.regress(frame[frame.region == "east"].dropna(), y="y", x="a", level=0.9, **errors)
    for name in ("coef", "se", "n", "bic", "r2"):
        close(getattr(found.fit, name), getattr(expected, name))
    close([found.r2[0], found.adj_r2[0], found.bic[0]], [expected.r2, expected.adj_r2, expected.bic])
    close(found.fit.conf_int(), expected.conf_int())
    close(found.fit.predict({"a": [1.0], "firm": [3]}), expected.predict({"a": [1.0], "firm": [3]}))
    assert any("missing values outside it: b" in note for note in found.notes)
    for text in (found.to_text(), found.fit.to_text(), found.fit.to_text(style="apa")):
        assert "p-values are too small" in " ".join(text.split())


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=named)
@pytest.mark.parametrize(
    "options", [{"se": "HC1"}, {"criterion": "cv"}, {"folds": 3, "cluster": "firm"}], ids=named
)
def test_groups_are_separate_selections(options, weighting):
    frame, options = stores(), options | weighting | {"y": "y", "x": "a,b,channel,year"}
    sources = [frame] if "se" in options else [frame, iter([frame[:200], frame[200:]])]
    for source in sources:
        grouped = cm.select(source, by="region", **options)
        assert grouped.status == ["ok", "ok", "too few rows", "ok"]
        for key in ("east", "north", "west"):
            alone = cm.select(frame[frame.region == key], **options)
            assert grouped.chosen[grouped.keys.index(key)] == alone.chosen
            close(grouped[key].held_out_rmse, alone.held_out_rmse)
            close(grouped[key].fit.se, alone.fit.se)
    assert len(grouped.to_frame()) == 12
    assert "region = west" in grouped.to_text()


@pytest.mark.parametrize(
    "options", [{}, {"by": "region"}, {"criterion": "cv"}, {"cluster": "firm"}], ids=named
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_each_response_has_the_selection_that_it_would_alone(options, has_gaps):
    frame = stores().dropna(subset="y")
    frame = frame.assign(z=(frame.b + np.sin(frame.index)).fillna(0).mask(has_gaps & (frame.index % 7 == 0)))
    options = options | {"x": "a,b,channel"}
    found = cm.select(frame if has_gaps else iter([frame]), y="y,z", **options)
    alone = [cm.select(frame, y=name, **options) for name in "yz"]
    assert found.chosen == [own.chosen for own in alone]
    assert found.chosen[0] != found.chosen[1]
    close(found.n, [own.n for own in alone])
    assert found["z"].to_text() == alone[1].to_text()
    assert len(found.to_frame()) == sum(len(own.to_frame()) for own in alone)
    assert "response = z" in found.to_text()
    assert len(found.to_dict()["results"]) == len(found.fits) == 2
    if has_gaps:
        with pytest.raises(cm.ComomentError, match="read the rows twice"):
            cm.select(iter([frame]), y="y,z", **options)


def test_several_responses_of_a_summary_and_of_the_command(cars, tmp_path):
    others = [name for name in cars if name not in ("mpg", "qsec")]
    expected = [cm.select(cars, y=name, x=others).chosen for name in ("mpg", "qsec")]
    found = cm.select(cm.moments(cars), y="mpg,qsec")
    assert found.chosen == expected
    assert len(found.plot().axes) == 4
    cars.to_csv(path := tmp_path / "cars.csv", index=False)
    command = ["select", str(path), "-y", "mpg,qsec"]
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"]).output)
    assert [own["chosen"] for own in printed["results"]] == expected
    refused = CliRunner().invoke(app, [*command, "--save", str(tmp_path / "m")])
    assert "--save keeps one model" in str(refused.exception)


def test_groups_draw_what_one_selection_does():
    assert len(cm.select(stores(), y="y", x="a,b", by="region").plot().axes) == 3 * 2


def test_counts_are_repeated_rows():
    frame = stores()
    counted = cm.select(frame, y="y", x="a,b,channel,year", counts="k")
    repeated = cm.select(frame.loc[frame.index.repeat(frame.k)], y="y", x="a,b,channel,year")
    assert counted.subsets == repeated.subsets
    close(counted.bic, repeated.bic)


def test_units_change_nothing():
    frame = sample(60, 6)
    found, expected = (
        cm.select(own, y="y", criterion="cv") for own in (frame * 10.0 ** np.arange(-200, 201, 66), frame)
    )
    assert found.subsets == expected.subsets
    close(found.held_out_r2, expected.held_out_r2)
    close(found.held_out_rmse, expected.held_out_rmse * 1e196)


def test_summaries_and_printed_tables(cars):
    expected = cm.select(cars, y="mpg")
    assert expected.chosen == ["wt", "qsec", "am"]
    assert cm.select(cm.moments(cars), y="mpg").subsets == expected.subsets
    figures = {"corr": cars.corr().round(4).to_numpy(), "names": list(cars)}
    printed = cm.select(cm.from_stats(n=32, **figures), y="mpg")
    assert printed.chosen == expected.chosen
    np.testing.assert_allclose(np.diff(printed.bic), np.diff(expected.bic), atol=0.05)
    with pytest.raises(cm.ComomentError, match="needs the sample size"):
        cm.select(cm.from_stats(**figures), y="mpg")
    with pytest.raises(cm.ComomentError, match="needs the rows"):
        cm.select(cm.moments(cars), y="mpg", criterion="cv")


def test_a_kept_interaction_keeps_its_margins():
    found = cm.select(mixed(0), "y ~ x4 * b + x0 + poly(x3, 2)", keep=["x4:b", "poly(x3, 2)"])
    assert found.keep == ["x4", "b", "poly(x3, 2)", "x4:b"]
    assert found.subsets == [["x4", "b", "x0", "poly(x3, 2)", "x4:b"]]


def test_the_command_and_the_plot(cars, tmp_path):
    cars.to_csv(path := tmp_path / "cars.csv", index=False)
    flags = ["--keep", "hp", "--method", "backward", "--criterion", "aic", "--se", "HC1", "--folds", "4"]
    output, model = tmp_path / "sizes.csv", tmp_path / "cars.model"
    flags += ["--save", str(model)]
    printed = CliRunner().invoke(app, ["select", str(path), "-y", "mpg", *flags, "--json", "-o", str(output)])
    figures = json.loads(printed.output)
    expected = cm.select(cars, y="mpg", keep="hp", method="backward", criterion="aic", se="HC1", folds=4)
    assert (figures["subsets"], figures["chosen"]) == (expected.subsets, expected.chosen)
    close(figures["fit"]["se"], expected.fit.se)
    close(cm.load(model).predict(cars[expected.chosen]), expected.fit.predict())
    assert cm.load(model).notes[0] == expected.fit.notes[0]
    assert expected.to_text(style="apa").count("Table ") == 2
    close(pd.read_csv(output).held_out_rmse, expected.held_out_rmse)
    close(expected.plot().axes[0].lines[0].get_ydata()[1:], expected.aic)


def test_a_choice_among_nearly_as_many_candidates_as_rows_is_doubted():
    noise = np.random.default_rng(1).normal(size=(240, 21))
    noise[:, 0] += noise[:, 1]

    def doubts(rows, criterion):
        found = cm.select(y=noise[:rows, 0], x=noise[:rows, 1:], criterion=criterion, method="backward")
        return [note for note in found.notes if "fit by chance" in note]

    assert doubts(24, "bic")
    assert not doubts(240, "bic") + doubts(24, "cv")

"""What every option must obey. The data is synthetic."""

import numpy as np
import polars as pl
import pytest
from laws import ESTIMATORS, FIGURES, WEIGHTINGS, close, named, stores

import comoment as cm

DATA = stores()
MODEL = {"y": "y", "x": ["a", "b", "channel"]}


def assert_same(found, expected):
    assert found.terms == expected.terms
    for name in FIGURES:
        close(getattr(found, name), getattr(expected, name))


def has_intervals(options):
    return not options.keys() & {"ridge", "absorb"}


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=named)
@pytest.mark.parametrize("options", ESTIMATORS, ids=named)
def test_by_equals_separate_fits(options, weighting):
    fits = cm.regress(DATA, **MODEL, **options, **weighting, by="region")
    interval = "prediction" if has_intervals(options) else None
    predicted = fits.predict(interval=interval)
    found = None if "ridge" in options else fits.diagnostics()
    assert dict(zip(fits.keys, fits.status))["tiny"] == "too few rows"
    assert np.isnan(predicted[~DATA.region.isin(["east", "north", "west"])]).all()

    for key in ("east", "north", "west"):
        rows, group = (DATA.region == key).to_numpy(), fits.keys.index(key)
        alone = cm.regress(DATA[rows], **MODEL, **options, **weighting)
        assert_same(fits[key], alone)
        assert fits[key].notes == alone.notes
        terms = [fits.terms.index(term) for term in alone.terms]
        for name in ("coef", "se", "p"):
            close(getattr(fits, name)[group, terms], getattr(alone, name))
        close(fits.conf_int(0.9)[group, terms], alone.conf_int(0.9))
        close(
            [fits.r2[group], fits.sigma[group], fits.df_resid[group]], [alone.r2, alone.sigma, alone.df_resid]
        )
        close(predicted[rows], alone.predict(interval=interval))
        close(fits[key].predict()[rows], alone.predict())
        if found:
            own = alone.diagnostics()
            for name in ("residuals", "standardized", "leverage", "cooks_distance", "fitted"):
                close(getattr(found, name)[rows], getattr(own, name))
            close(found.breusch_pagan[key].p, own.breusch_pagan.p)


@pytest.mark.parametrize("by", [None, "region"])
@pytest.mark.parametrize("options", ESTIMATORS, ids=named)
def test_several_responses_equal_single_fits(options, by):
    fits = cm.regress(DATA, **MODEL | {"y": ["y", "z"]}, **options, weights="w", by=by)
    interval = "confidence" if has_intervals(options) else None
    for place, response in enumerate(fits):
        alone = cm.regress(DATA, **MODEL | {"y": response}, **options, weights="w", by=by)
        for name in ("coef", "se", "p", "r2", "sigma", "ridge"):
            close(getattr(fits, name)[place], getattr(alone, name))
            close(getattr(fits[response], name), getattr(alone, name))
        close(fits.conf_int()[place], alone.conf_int())
        close(fits.predict(interval=interval)[:, place], alone.predict(interval=interval))
        if "ridge" not in options:
            close(fits.diagnostics().cooks_distance[:, place], alone.diagnostics().cooks_distance)
    assert "z" in str(fits)
    assert len(fits.to_frame()) == fits.coef.size


@pytest.mark.parametrize("by", [None, "region"])
@pytest.mark.parametrize("options", ESTIMATORS, ids=named)
def test_where_equals_filtering_first(options, by):
    rows = ((DATA.year > 2001) & (DATA.channel != "s")).to_numpy()
    expected = cm.regress(DATA[rows], **MODEL, **options, by=by)
    pieces = [pl.from_pandas(DATA[start : start + 97]) for start in range(0, len(DATA), 97)]
    for data in (DATA, pieces):
        found = cm.regress(data, **MODEL, **options, by=by, where='year > 2001 & channel != "s"')
        assert (found.terms, found.n_dropped) == (expected.terms, expected.n_dropped)
        close(found.coef, expected.coef)
        close(found.se, expected.se)
        close(found.predict()[rows], expected.predict())
        assert np.isnan(found.predict()[~rows]).all()
    assert "where year > 2001 & channel != 's'" in str(found)


@pytest.mark.parametrize("options", ESTIMATORS[:-1], ids=named)
def test_counts_equal_repeated_rows(options):
    repeated = DATA.loc[DATA.index.repeat(DATA.k)]
    assert_same(cm.regress(DATA, **MODEL, **options, counts="k"), cm.regress(repeated, **MODEL, **options))


@pytest.mark.parametrize("by", [None, "region"])
@pytest.mark.parametrize("options", [one for one in ESTIMATORS if "cluster" in one], ids=named)
def test_clusters_from_a_stream_or_a_summary_equal_those_from_rows(options, by):
    rows = DATA.dropna(subset="region")
    expected = cm.regress(rows, **MODEL, **options, weights="w", by=by)
    summary = cm.moments(rows, ["y", *MODEL["x"]], weights="w", by=["year", "region", "firm", "state"])
    for data in (iter([rows[:200], rows[200:]]), summary):
        close(cm.regress(data, **MODEL, **options, weights="w", by=by).se, expected.se)


def test_a_condition_on_a_summarys_keys_chooses_its_groups():
    summary = cm.moments(DATA, ["y", "a"], by=["region", "year"])
    condition = 'region == "east" & year >= 2005'
    assert_same(cm.regress(summary, y="y", where=condition), cm.regress(DATA, y="y", x="a", where=condition))
    with pytest.raises(cm.ComomentError, match="only the keys"):
        cm.regress(summary, y="y", where="a > 0")


def test_rows_that_a_condition_leaves_out_are_never_looked_at():
    data = {"x": [-1, 0, 1, 2, 4, 8], "y": [np.inf, 7, 1, 2, 3, 4], "w": [-5, 1, 1, 1, 1, 1]}
    fit = cm.regress(data, "y ~ log2(x)", weights="w", where="x > 0")
    np.testing.assert_allclose(fit.coef, [1, 1], rtol=1e-15)
    with pytest.raises(cm.ComomentError, match="Row 2 of"):
        cm.regress(data, "y ~ log2(x)", where="x >= 0")
    with pytest.raises(cm.ComomentError, match="only 0 complete rows where x > 99"):
        cm.regress(data, y="y", x="x", where="x > 99")


CROSSED = "y ~ channel * b + a + log(w) + scale(year)"
QUESTIONS = {
    "term_tests": (lambda fit: fit.term_tests(2), "terms", ("df", "ss", "p", "gvif")),
    "type_3": (lambda fit: fit.term_tests(3), "terms", ("ss", "p", "partial_eta2")),
    "estimate": (lambda fit: fit.estimate("a + 2*b"), "labels", ("estimate", "se")),
    "means": (lambda fit: fit.means("channel"), "labels", ("estimate", "se")),
    "pairs": (lambda fit: fit.slopes("b", by="channel").pairs(), "labels", ("estimate", "p")),
    "importance": (lambda fit: fit.importance(), "terms", ("share",)),
}
UNPENALIZED = [
    {},
    {"intercept": False},
    {"se": "HC3"},
    {"cluster": "firm"},
    {"absorb": "firm", "cluster": "state"},
]


def assert_same_answers(fit, place, alone):
    for ask, names, figures in QUESTIONS.values():
        found, expected = ask(fit), ask(alone)
        rows = [getattr(found, names).index(name) for name in getattr(expected, names)]
        assert np.isfinite(getattr(expected, figures[0])).all()
        for figure in figures:
            close(getattr(found, figure)[place][rows], getattr(expected, figure))


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=named)
@pytest.mark.parametrize("options", UNPENALIZED, ids=named)
def test_what_follows_a_fit_by_group_equals_what_follows_separate_fits(options, weighting):
    fits = cm.regress(DATA, CROSSED, **options, **weighting, by="region")
    for key in ("north", "west"):
        alone = cm.regress(DATA, CROSSED, **options, **weighting, where=f'region == "{key}"')
        assert_same_answers(fits, fits.keys.index(key), alone)
    means = fits.means("channel")
    assert np.isnan(means.estimate[fits.keys.index("tiny")]).all()
    assert np.isnan(means.estimate[fits.keys.index("north"), means.labels.index("p")])
    assert any(note.startswith("tiny: ") for note in means.notes)


@pytest.mark.parametrize("options", UNPENALIZED, ids=named)
def test_what_follows_a_fit_takes_counts_as_repeated_rows(options):
    repeated = cm.regress(DATA.loc[DATA.index.repeat(DATA.k)], CROSSED, **options)
    assert_same_answers(cm.regress(DATA, CROSSED, **options, counts="k"), (), repeated)


@pytest.mark.parametrize(
    "data", [DATA, DATA.assign(z=DATA.z.where(DATA.firm != 3))], ids=["same rows", "own rows"]
)
def test_what_follows_several_responses_equals_what_follows_each(data):
    right = CROSSED.removeprefix("y")
    fits = cm.regress(data, f"cbind(y, z){right}", se="HC1", folds=3, by="region")
    for place, response in enumerate(fits):
        alone = cm.regress(data[data.region == "east"], response + right, se="HC1", folds=3)
        assert_same_answers(fits, (place, 0), alone)
        close([fits.held_out_r2[place, 0], fits[response]["east"].held_out_r2], [alone.held_out_r2] * 2)
        close(fits.held_out_rmse[place, 0], alone.held_out_rmse)


@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}], ids=named)
def test_a_test_or_partials_of_several_fits_are_those_of_each(options):
    fits = cm.regress(DATA, **MODEL | {"y": ["y", "z"]}, **options, by="region")
    tests, partials = fits.test("channel, a = b"), fits.partials()
    keys = fits["y"].keys
    for place, response in enumerate(fits):
        for key in ("east", "north", "west"):
            alone = cm.regress(DATA[DATA.region == key], **MODEL | {"y": response}, **options)
            expected, at = alone.test("channel, a = b"), (place, keys.index(key))
            close([tests.f[at], tests.df1[at], tests.p[at]], [expected.f, expected.df1, expected.p])
            close(
                partials.partial[at][[partials.terms.index(term) for term in alone.terms[1:]]],
                alone.partial[1:],
            )
    assert np.isnan(tests.p[:, keys.index("tiny")]).all()
    assert (len(tests.to_frame()), len(partials.to_frame())) == (tests.p.size, partials.partial.size)
    assert "north" in str(tests)

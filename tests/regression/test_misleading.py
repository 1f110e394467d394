"""Figures that would be read as something else are refused, or get a note. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import comoment as cm


def panel(treated, years=6, seed=0):
    rng = np.random.default_rng(seed)
    state, year = np.repeat(np.arange(50), years), np.tile(np.arange(years), 50)
    data = pd.DataFrame(rng.standard_normal((len(state), 3)), columns=["x", "y", "z"])
    data = data.assign(state=state, year=year, w=rng.uniform(1, 3, len(state)), chosen=state < treated)
    return data.assign(policy=1.0 * (data.chosen & (year >= years / 2)), dose=data.chosen * data.w * 1e-200)


def few_treated(fit):
    return [note.partition(", so")[0] for note in fit.notes if "carry the effect" in note]


@pytest.mark.parametrize(
    "years", [6, 1000]
)  # on both sides of the size from which scores are summed unrotated
@pytest.mark.parametrize(("treated", "is_noted"), [(1, False), (2, True), (5, True), (6, False)])
@pytest.mark.parametrize(
    ("term", "others", "options"),
    [
        ("policy", "x + z", {}),
        ("policy", "x + C(state)", {"weights": "w"}),
        ("policy", "x + year", {"absorb": "state"}),
        ("dose", "x - 1", {}),
        ("I(1 - chosen)", "x", {}),
    ],
)
def test_a_few_treated_clusters_get_a_note(term, others, options, treated, is_noted, years):
    fit = cm.regress(panel(treated, years), f"y ~ {term} + {others}", cluster="state", **options)
    assert few_treated(fit) == ([f"Only {treated} clusters carry the effect of {term}"] if is_noted else [])


def test_groups_responses_and_summaries_get_the_same_note():
    data, expected = panel(3), ["Only 3 clusters carry the effect of policy"]
    both = pd.concat([data.assign(part="few"), panel(25).assign(part="many")])
    fits = cm.regress(both, "y ~ policy + x", cluster="state", by="part")
    assert few_treated(fits) == [f"{expected[0]} in some groups"]
    assert (few_treated(fits["few"]), few_treated(fits["many"])) == (expected, [])
    for rows in (data, data.assign(z=data.z.where(data.index > 0))):
        assert few_treated(cm.regress(rows, y="y,z", x="policy,x", cluster="state")["z"]) == expected
    summary = cm.moments(data, "y,policy,x", by="state")
    assert few_treated(cm.regress(summary, "y ~ policy + x", cluster="state")) == expected


@pytest.fixture
def factorial():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.choice(list("pqr"), 90), "b": rng.choice(list("uv"), 90)})
    return data.assign(t=rng.random(90) < 0.4, x=rng.standard_normal(90), y=rng.standard_normal(90))


def extra_f(data, larger, smaller):
    def rss(columns):
        design = np.column_stack([np.ones(len(data)), *columns]).astype(float)
        return np.linalg.lstsq(design, data.y)[1][0]

    df = len(data) - len(larger) - 1
    return (rss(smaller) - rss(larger)) / (len(larger) - len(smaller)) / (rss(larger) / df)


def test_a_boolean_in_an_interaction_is_tested_as_a_category_is(factorial):
    fit, t, x = cm.regress(factorial, "y ~ t * x"), factorial.t, factorial.x
    with pytest.raises(cm.ComomentError, match='"t" is also in "t:x"'):
        fit.test("t")
    for one in ("t[True]", "t = 0"):
        assert fit.test(one).f == pytest.approx(extra_f(factorial, [t, x, t * x], [x, t * x]))
    for every in ("t, t:x", ["t", "x:t"], "t, t:x = 0"):
        assert fit.test(every).f == pytest.approx(extra_f(factorial, [t, x, t * x], [x]))


def test_a_main_effect_can_be_tested_beside_a_sum_coded_category(factorial):
    a = [1.0 * (factorial.a == level) - (factorial.a == "r") for level in "pq"]
    b = 1.0 * (factorial.b == "u") - (factorial.b == "v")
    rest = [b, a[0] * b, a[1] * b]
    fit = cm.regress(factorial, "y ~ C(a, contr.sum) * C(b, contr.sum)")
    assert fit.test("a").f == pytest.approx(extra_f(factorial, a + rest, rest))
    fit = cm.regress(factorial, "y ~ C(a, contr.sum) * b")
    with pytest.raises(cm.ComomentError, match=r'test "C\(a, contr.sum\), C\(a, contr.sum\):b"'):
        fit.test("a")
    assert fit.test("C(a, contr.sum), C(a, contr.sum):b").f == pytest.approx(
        extra_f(factorial, a + rest, [b])
    )


def test_a_column_that_a_fixed_effect_absorbs_is_not_called_constant():
    fit = cm.regress(panel(10), "y ~ x + chosen + I(x + state)", absorb="state")
    assert "chosen (constant within each state)" in fit.notes[0]
    assert "(determined by x, within each state)" in fit.notes[0]


def test_the_advice_for_comparing_standardized_slopes_works(factorial):
    data = factorial[["y", "x", "t"]].astype(float)
    table = {"corr": data.corr().to_numpy(), "names": list(data), "n": 90}
    with pytest.raises(cm.ComomentError, match="give every SD as 1"):
        cm.regress(cm.from_stats(**table), "y ~ x + t").test("x = t")
    z = (data - data.mean()) / data.std()
    found = cm.regress(cm.from_stats(**table, sds=[1, 1, 1]), "y ~ x + t").test("x = t")
    assert found.f == pytest.approx(extra_f(z, [z.x, z.t], [z.x + z.t]))


@pytest.mark.parametrize("treated", [(0, 999), (998, 999), (0, 1, 2, 3, 4, 999)])
def test_treated_clusters_are_counted_wherever_they_come(treated):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"firm": np.arange(3000) // 3, "y": rng.standard_normal(3000)})
    fit = cm.regress(data.assign(d=data.firm.isin(treated)), "y ~ d", cluster="firm")
    assert few_treated(fit) == (["Only 2 clusters carry the effect of d"] if len(treated) == 2 else [])


@pytest.mark.parametrize("term", ["I(a %in% c('p', 'Q'))", "ifelse(a == 'Q' | x > 0, 'one', 'other')"])
def test_a_misspelled_label_in_a_term_gets_a_note(factorial, term):
    summary = cm.moments(factorial, formula=f"y ~ {term}")
    for data in (factorial, [factorial[:2], factorial[2:]], summary):
        (note,) = cm.regress(data, f"y ~ {term}").notes
        assert 'No row has a == "Q", which the formula names' in note
    assert not cm.regress([factorial[:1], factorial[1:]], f"y ~ {term.replace('Q', 'q')}").notes


def test_a_misspelled_label_in_a_summary_s_condition_gets_a_note(factorial, tmp_path):
    options = {"columns": "x,y", "where": "a != 'Q'"}
    cm.summarize(factorial, tmp_path / "s.moments", **options)
    results = [cm.moments(factorial, **options), cm.describe(factorial, **options)]
    for result in [*results, cm.regress(tmp_path / "s.moments", "y ~ x")]:
        assert sum('No row has a == "Q"' in note for note in result.notes) == 1


def test_a_marked_category_can_be_described_and_appended(tmp_path):
    data, path = panel(2), tmp_path / "s.moments"
    assert cm.describe(data, "y,C(year)").columns[1].kind == "category"
    for part in (data[:100], data[100:]):
        total = cm.summarize(part, path, columns="y,C(year)", append=True)
    assert cm.regress(total, "y ~ 0 + C(year)").coef == pytest.approx(data.groupby("year").y.mean())


@pytest.mark.parametrize("options", [{}, {"absorb": "state"}, {"se": "HC1"}, {"by": "year"}])
def test_an_empty_column_of_a_file_stops_no_other_response(tmp_path, options):
    data = panel(2).assign(empty=np.nan)
    data.to_csv(path := tmp_path / "rows.csv", index=False)
    for names in (["empty", "y"], ["y", "empty"]):
        fits = cm.regress(path, y=names, x="x", **options)
        assert fits["y"].se == pytest.approx(cm.regress(data, y="y", x="x", **options).se)
        assert np.isnan(fits.coef[names.index("empty")]).all()
    with pytest.raises(cm.ComomentError, match='"empty" has no values'):
        cm.regress(path, y="empty", x="x")


@pytest.mark.parametrize("step", [1, 0.5])
def test_plain_numbers_stand_for_the_levels_of_a_categorical_of_numbers(step):
    data = panel(2).assign(year=lambda rows: (rows.year * step).astype("category"))
    means, new = data.groupby("year", observed=True).y.mean(), {"year": [1, 2.0]}
    for source in (data, cm.moments(data, "y,year")):
        fit = cm.regress(source, "y ~ year")
        assert fit.predict(new) == pytest.approx([means[1], means[2]])
        assert np.isnan(fit.predict({"year": [1, np.nan]})).tolist() == [False, True]
        with pytest.raises(cm.ComomentError, match='"9", which the model was not fitted on'):
            fit.predict({"year": 9})
    variates = cm.cca(data, x="x", y="y", partial="year").transform
    assert np.allclose(variates(data.astype({"year": float})), variates(data))


def test_a_stored_category_can_be_marked_in_any_spelling():
    data = panel(2)
    fit = cm.regress(cm.moments(data, formula="y ~ C(year)"), y="y", x="factor(year)", intercept=False)
    assert fit.coef == pytest.approx(data.groupby("year").y.mean())

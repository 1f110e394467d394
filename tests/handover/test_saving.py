"""Every kind of fit survives being saved, and a file is never trusted."""

import copy
import hashlib
import json
import random
import struct

import numpy as np
import pandas as pd
import pytest
from kinds_of_fit import KINDS, WIDE, rows_for, synthetic_rows, widened
from numpy.testing import assert_allclose, assert_array_equal

import comoment as cm


def answers(fit, rows):
    """Everything that a fit can say without its rows. A refusal is an answer too."""
    questions = {
        "text": fit.to_text,
        "paper": lambda: fit.to_markdown(style="apa"),
        "dict": fit.to_dict,
        "frame": lambda: fit.to_frame().to_csv(),
        "vcov": lambda: fit.vcov_frame().to_csv(),
        "predict": lambda: fit.predict(rows, unseen="nan").tobytes(),
        "interval": lambda: fit.predict(rows, interval="prediction", unseen="nan").tobytes(),
    }
    if len(getattr(fit, "responses", ())) < 10:
        questions |= {
            "test": lambda: fit.test(f"`{fit.terms[-1]}` = 1").to_dict(),
            "terms": lambda: fit.term_tests(type=3).to_dict(),
            "means": lambda: fit.means().to_dict(),
            "pairs": lambda: str(fit.means("g").pairs("holm")),
            "slopes": lambda: fit.slopes("x").to_dict(),
            "importance": lambda: fit.importance().to_dict(),
        }
    if not isinstance(fit, cm.Regression):
        questions["part"] = lambda: answers(fit[next(iter(fit))], rows)
    found = {}
    for name, ask in questions.items():
        try:
            found[name] = ask()
        except cm.ComomentError as refusal:
            found[name] = f"refused: {refusal}"
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_answers_as_the_original_did(rows, kind, tmp_path):
    fit, new = KINDS[kind](rows_for(kind, rows)), rows_for(kind, synthetic_rows(30, seed=1))
    fit.save(tmp_path / "m")
    loaded = cm.load(tmp_path / "m")
    loaded.save(tmp_path / "again")
    expected = answers(fit, new)
    assert type(loaded) is type(fit)
    assert type(expected["predict"]) is bytes
    assert answers(loaded, new) == expected
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("kind", ["HC3", "folds", "wide ridge", "responses with gaps", "absorbed"])
def test_a_model_holds_no_rows(kind, tmp_path):
    sizes = []
    for n in (120, 200):
        rows = rows_for(kind, synthetic_rows(n))
        fit = KINDS[kind](rows)
        assert len(fit.residuals) == n
        fit.save(tmp_path / "m")
        _, doubles = parts_of(tmp_path / "m")
        assert not np.isin(rows.select_dtypes(float).drop(columns="twice").to_numpy(), doubles).any()
        sizes.append(len(doubles))
    assert sizes[1] < 1.1 * sizes[0]


def level_means(path):
    """Of every fixed effect in a file: levels × columns."""
    header, doubles = parts_of(path)
    saved = [
        holder[key]["sums"]["means"]
        for holder, key in places_in(header)
        if key == "levels" and "sums" in holder[key]
    ]
    arrays = [doubles[own["at"] :][: np.prod(own["shape"])].reshape(own["shape"]) for own in saved]
    return [np.ldexp(own[..., 1:].sum(axis=2), own[..., 0].astype(int)) for own in arrays]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + g", {"cluster": "firm"}),
        ("y ~ x + twice + z + I(firm %% 7)", {"counts": "k"}),
        ("cbind(y, y2) ~ x + z", {"absorb": ["firm", "year"]}),
        ("y ~ x + z + g", {"by": "site", "where": "site == '007' | g != 'north'"}),
        ("y ~ x + z", {"ridge": 0.5}),
        ("cbind(y, gappy) ~ x + z", {}),
        ("cbind(y, gappy) ~ x + z + C(g, contr.sum)", {}),
    ],
)
def test_a_row_that_is_alone_in_its_level_is_predicted_but_not_kept(rows, formula, options, tmp_path):
    rows = rows.assign(firm=np.where(rows.index % 5, rows.firm, 100 + rows.index))
    fit = cm.regress(rows, formula, **{"absorb": "firm"} | options)
    expected = fit.predict(rows, unseen="nan")
    fit.save(tmp_path / "m")
    secrets = rows.loc[rows.firm >= 100, ["x", "z", "y"]].to_numpy().ravel()
    first, *others = level_means(tmp_path / "m")
    if "absorb" in options:  # A row would be the sum of its levels' parts, so those must not differ by row.
        assert len(np.unique(first[-24:, 0].round(9))) == 1
    for means in first, *others:
        assert not np.isclose(means.reshape(-1, 1), secrets, rtol=1e-9, atol=0).any()

    loaded = cm.load(tmp_path / "m")
    assert np.isfinite(expected[rows.firm >= 100]).any()
    assert str(loaded) == str(fit)
    assert_array_equal(fit.predict(rows, unseen="nan"), expected)
    assert_allclose(loaded.fixed_effects.estimate, fit.fixed_effects.estimate, atol=1e-13)
    for new in rows, rows.assign(x=rows.x + 1, firm=np.roll(rows.firm, 5)):
        assert_allclose(loaded.predict(new, unseen="nan"), fit.predict(new, unseen="nan"), atol=1e-13)
        for key in () if isinstance(fit, cm.Regression) else fit:
            assert_allclose(*(own[key].predict(new, unseen="nan") for own in (loaded, fit)), atol=1e-13)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + g", {"se": "HC1"}),
        ("y ~ log(x) + scale(z) + x:w", {"cluster": "firm", "folds": 3}),
        ("y ~ x + z + g", {"absorb": ["firm", "open"]}),
        ("y ~ x + z", {"lasso": "cv", "cluster": "firm"}),
        ("cbind(y, y2) ~ x + z", {"absorb": "firm", "weights": "w"}),
        ("cbind(y, gappy) ~ x + scale(z) + g", {}),
        (None, {"y": ["y", "gappy", *WIDE[:70]], "x": ["x", "z"]}),
        (None, {"y": "y", "x": ["x", "z", *WIDE], "ridge": "cv", "cluster": "firm"}),
    ],
)
def test_a_group_that_is_too_small_to_fit_leaves_no_trace_of_its_values(rows, formula, options, tmp_path):
    rows, files = widened(rows), []
    rows.loc[1, "site"], rows.loc[[2, 3], ["site", "firm"]] = "one row", ["two rows", 3]
    for _ in range(2):
        fits = cm.regress(rows, formula, by="site", **options)
        fits.save(tmp_path / "m")
        files.append(parts_of(tmp_path / "m"))
        rows = rows.copy()
        rows.loc[1:3, ["x", "z", "y", "y2", "gappy", "v0"]] *= 1.7
    assert files[0][0] == files[1][0]
    assert_allclose(files[0][1], files[1][1], atol=1e-12)
    rows.loc[1:3, "x"] = 2
    assert answers(cm.load(tmp_path / "m"), rows) == answers(fits, rows)


def test_nor_does_a_response_that_has_too_few_rows(rows, tmp_path):
    fits = cm.regress(rows.assign(rare=rows.y2.where(rows.index == 5)), "cbind(y, rare) ~ x + z")
    fits.save(tmp_path / "m")
    assert not np.isin(rows.loc[5, ["x", "z", "y2"]].to_numpy(float), parts_of(tmp_path / "m")[1]).any()
    assert answers(cm.load(tmp_path / "m"), rows) == answers(fits, rows)


def test_a_model_does_not_name_its_clusters_or_those_whom_a_condition_left_out(rows, tmp_path):
    rows = rows.assign(who=pd.Categorical([f"person {place % 40}" for place in rows.index]))
    for options in {"cluster": "who"}, {"absorb": "who", "where": "firm % 4 == 0"}:
        cm.regress(rows, "y ~ x", **options).save(tmp_path / "m")
        assert b"person 13" not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("formula", ["y ~ open * log(x) + x:z", "cbind(y, gappy) ~ 0 + I(z > 0) + scale(x)"])
def test_groups_keep_the_means_that_their_moments_lack(rows, formula, tmp_path):
    fits = cm.regress(rows.assign(site=rows.site.mask(rows.index == 0, "one row")), formula, by="site")
    fits.save(tmp_path / "m")
    assert np.isfinite(fits.means().estimate).any()
    assert cm.load(tmp_path / "m").means().to_dict() == fits.means().to_dict()


def test_a_model_of_fixed_effects_alone_is_saved(rows, tmp_path):
    cm.regress(rows, "y ~ 1", absorb="firm").save(tmp_path / "m")
    assert_allclose(cm.load(tmp_path / "m").predict(rows), rows.groupby("firm").y.transform("mean"))


def test_what_needs_the_rows_says_so(rows, tmp_path):
    cm.regress(rows, "y ~ x").save(tmp_path / "m")
    loaded = cm.load(tmp_path / "m")
    for ask in loaded.predict, loaded.diagnostics, lambda: loaded.residuals:
        with pytest.raises(cm.ComomentError, match="needs the rows"):
            ask()
    assert "<img" in loaded.to_html()


def test_a_fit_whose_file_has_gone_is_still_saved(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    fit = cm.regress(tmp_path / "rows.csv", "y ~ log(x) + g")
    (tmp_path / "rows.csv").unlink()
    fit.save(tmp_path / "m")
    loaded = cm.load(tmp_path / "m")
    assert loaded.means("g", at={"x": 2}).to_dict() == fit.means("g", at={"x": 2}).to_dict()
    with pytest.raises(cm.ComomentError, match="Give it a value with at="):
        loaded.means("g")


def test_many_responses_are_saved_in_proportion_to_their_number(tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 1000))
    cm.regress(x=values[:, :40], y=values[:, 40:]).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 960 * 40 * 8 * 10


def test_only_a_model_is_replaced_unasked(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    fit = cm.regress(tmp_path / "rows.csv", "y ~ x")
    cm.moments(rows, ["x"]).save(tmp_path / "summary")
    for _ in range(2):
        fit.save(tmp_path / "m")
    with pytest.raises(cm.ComomentError, match="is not a saved model"):
        fit.save(tmp_path / "summary")
    with pytest.raises(cm.ComomentError, match="is not a saved summary"):
        cm.load(tmp_path / "summary").save(tmp_path / "m")
    with pytest.raises(cm.ComomentError, match="the data itself"):
        fit.save(tmp_path / "rows.csv", overwrite=True)
    fit.save(tmp_path / "summary", overwrite=True)
    assert cm.load(tmp_path / "summary").n == 120
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "rows.csv", "summary"]


def test_a_file_of_another_kind_than_was_asked_for_is_refused(rows, tmp_path):
    cm.regress(rows, "y ~ x", by="g").save(tmp_path / "m")
    assert len(cm.load(tmp_path / "m", cm.GroupedRegression)) == 3
    with pytest.raises(cm.ComomentError, match="is a GroupedRegression, not a Regression"):
        cm.load(tmp_path / "m", cm.Regression)
    with pytest.raises(cm.ComomentError, match="Several paths go in one list"):
        cm.load(tmp_path / "m", tmp_path / "m")


def test_a_model_is_not_taken_for_data(rows, tmp_path):
    for name in "ab":
        cm.regress(rows, "y ~ x").save(tmp_path / name)
    for call in lambda: cm.regress(tmp_path / "a", "y ~ x"), lambda: cm.load(tmp_path / "*"):
        with pytest.raises(cm.ComomentError, match="is a saved model"):
            call()


def parts_of(path):
    content = path.read_bytes()
    (length,) = struct.unpack_from("<Q", content, 16)
    return json.loads(content[24 : 24 + length]), np.frombuffer(content[24 + length : -32], "<f8")


def seal(path, header, doubles, version=1):
    text = json.dumps(header).encode()
    body = b"\x89COMOMODL\r\n\x1a" + struct.pack("<IQ", version, len(text)) + text + doubles.tobytes()
    path.write_bytes(body + hashlib.sha256(body).digest())


def test_any_damage_is_found(rows, tmp_path):
    path = tmp_path / "m.model"
    cm.regress(rows, "y ~ x").save(path)
    content = path.read_bytes()
    for place in range(0, len(content), 37):
        for damaged in content[:place], content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(cm.ComomentError, match="damaged"):
                cm.load(path)


def test_what_a_later_release_wrote_asks_for_an_upgrade(rows, tmp_path):
    path = tmp_path / "m"
    cm.regress(rows, "y ~ log(x)").save(path)
    header, doubles = parts_of(path)
    later_function = json.loads(json.dumps(header).replace('"function": "log"', '"function": "gamma"'))
    later_field = {"shared": header["shared"] | {"link": "logit"}}
    for arguments in (header, doubles, 2), (later_function, doubles), (later_field, doubles):
        seal(path, *arguments)
        with pytest.raises(cm.ComomentError, match="[Uu]pgrade comoment"):
            cm.load(path)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("kind", ["transforms", "printed table", "absorbed responses with gaps"])
def test_a_header_that_is_not_valid_is_refused_or_harmless(rows, kind, tmp_path):
    path, chance, refused = tmp_path / "m", random.Random(0), 0
    KINDS[kind](rows).save(path)
    header, doubles = parts_of(path)
    for _ in range(150):
        changed = copy.deepcopy(header)
        holder, key = chance.choice(list(places_in(changed)))
        holder[key] = chance.choice([None, -1, 10**12, "x", [], {}, [[]], 1.5])
        seal(path, changed, doubles)
        try:
            cm.load(path)
        except cm.ComomentError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("kind", "field", "edit"),
    [
        ("weights", "arguments", lambda arguments: arguments * 2),  # sqrt(x, x) would write to the user's x
        ("weights", "written_terms", lambda terms: [[], *terms[1:]]),
        ("weights", "written_terms", lambda terms: terms[1:]),
        ("weights", "x", lambda columns: [columns[1], *columns[1:]]),
        ("weights", "y", lambda columns: [1]),
        ("splines", "constants", lambda constants: {"shared": constants["shared"][::-1]}),
        ("groups", "keys", lambda keys: [keys[0][::-1]]),
        ("groups", "keys", lambda keys: [[7, "010"]]),
        ("two effects", "parts", lambda parts: parts[:1]),
        ("two effects", "effects", lambda names: names[::-1]),
        ("printed table", "matrix", lambda rows: rows[1:]),
        ("plain", "keyless", lambda _: 10**30),
        ("constant", "intercept", lambda _: False),
        ("absorbed", "categories", lambda _: ["log(x)"]),
        ("step", "categories", lambda _: ["x"]),
        ("three effects", "later_sets", lambda sets: sets * 2),
    ],
)
def test_parts_that_do_not_agree_are_refused(rows, kind, field, edit, tmp_path):
    KINDS[kind](rows).save(tmp_path / "m")
    header, doubles = parts_of(tmp_path / "m")
    columns = next((holder[key] for holder, key in places_in(header) if key == "columns"), None)
    holder = next(holder for holder, key in places_in(header) if key == field and holder is not columns)
    holder[field] = edit(holder[field])
    seal(tmp_path / "m", header, doubles)
    with pytest.raises(cm.ComomentError, match="is damaged"):
        cm.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("kind", "field", "place", "figure"),
    [
        ("ridge", "ridge", 0, np.nan),
        ("two effects", "rss", 0, 0),
        ("CR3", "rss", 0, -1),
        ("two-way, repaired", "unrepaired", 6, np.nan),
        ("clustered", "products", 6, 9000),
        ("one group", "products", 2, 1e300),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_impossible_figures_are_refused(rows, kind, field, place, figure, tmp_path):
    KINDS[kind](rows).save(tmp_path / "m")
    header, doubles = parts_of(tmp_path / "m")
    saved = next(holder[key] for holder, key in places_in(header) if key == field)
    edited = doubles[saved["at"] :].copy()
    edited[place], saved["at"] = figure, len(doubles)
    seal(tmp_path / "m", header, np.append(doubles, edited))
    with pytest.raises(cm.ComomentError, match="Restore it from a copy"):
        str(cm.load(tmp_path / "m").term_tests(type=3))


def test_every_function_of_a_formula_can_be_saved(rows, tmp_path):
    terms = """log(x, 2) + round(z, 1) + clip(z, -1, 1) + pmin(x, w, 2) + I(-x^3 / w) + I(firm %% 5 - firm %/% 2)
        + I(!open & between(x, 2, 3) | z <= 0) + I(firm %in% c(1)) + as.integer(w) + I(+is.na(gappy)) + month(day)"""
    fit = cm.regress(rows, f"y ~ {terms}", where="1 < x < 4.9 & g not in ['east']")
    fit.save(tmp_path / "m")
    assert_array_equal(cm.load(tmp_path / "m").predict(rows), fit.predict(rows))

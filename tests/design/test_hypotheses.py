import pytest

import comoment as cm
from comoment._design.formula.hypotheses import INTERCEPT, read_hypothesis

CELLS = {
    "one": INTERCEPT,
    "a": (("a", None),),
    "spaced": (("a b", None),),
    "square": (("I(a ** 2)", None),),
    "shop": (("g", "shop"),),
    "odd": (("g", "a, b]=c"),),
    "2021": (("C(year)", 2021),),
    "2022": (("C(year)", 2022),),
    "linear": (("poly(x, 2)[1]", None),),
    "quadratic": (("poly(x, 2)[2]", None),),
    "a_shop": (("a", None), ("g", "shop")),
    "a_odd": (("a", None), ("g", "a, b]=c")),
    "t": (("t", None),),
    "numbered": (("2020", None),),
}


def read(text, estimated=None):
    return read_hypothesis(text, list(CELLS.values()), {"g": "kiosk", "C(year)": 2020}, estimated)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a", [({"a": 1}, 0)]),
        ("2*a + `a b` = 1; (Intercept) == -1e-3", [({"a": 2, "spaced": 1}, 1), ({"one": 1}, -0.001)]),
        ("a b = (A - 4) / 2", [({"spaced": 1, "a": -0.5}, -2)]),
        ("I(a^2) = I(a ** 2) * 3", [({"square": -2}, 0)]),
        ("g", [({"shop": 1}, 0), ({"odd": 1}, 0)]),
        ("g[a, b]=c] = g[T.shop] = g[kiosk]", [({"odd": 1, "shop": -1}, 0), ({"shop": 1}, 0)]),
        ("g : a", [({"a_shop": 1}, 0), ({"a_odd": 1}, 0)]),
        ("`g[shop]:a` - a:g[kiosk]", [({"a_shop": 1}, 0)]),
        ("year", [({"2021": 1}, 0), ({"2022": 1}, 0)]),
        ("factor(year)[2022] - year[2020] = 2020", [({"2022": 1}, 2020)]),
        ("poly(x,2)", [({"linear": 1}, 0), ({"quadratic": 1}, 0)]),
        ("poly(x, 2)[2], t[True] = `2020`", [({"quadratic": 1}, 0), ({"t": 1, "numbered": -1}, 0)]),
    ],
)
def test_a_hypothesis_becomes_rows_of_weights(text, expected):
    found = read(text)
    rows = [{name: weight for name, weight in zip(CELLS, row) if weight} for row in found.weights]
    assert list(zip(rows, found.values)) == expected


def test_a_whole_category_is_reported_and_stands_for_what_was_estimated():
    assert read("g, a, year[2021], g:a").whole == (frozenset({"g"}), frozenset({"a", "g"}))
    assert read("g", [name != "odd" for name in CELLS]).weights.tolist() == read("g[shop]").weights.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a * t", "a:b"),
        ("a / 0", "divides by zero"),
        ("a > 0", "only coefficients"),
        ("b", 'no term "b"'),
        ("g[web]", 'level "web"'),
        ("a:t", 'no coefficient "a:t"'),
        ("g + a", "stand alone"),
        ("g = year", "both sides"),
        ("", "ends too soon"),
    ],
)
def test_what_is_no_linear_restriction_is_refused(text, message):
    with pytest.raises(cm.ComomentError, match=message):
        read(text)

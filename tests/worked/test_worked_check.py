import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

import comoment as cm
from comoment import ComomentError
from comoment._worked.answers import read

CCA = cm.worked.cca(cm.from_stats(cov="4 2 2; 2 4 3; 2 3 9", names="x1,x2,y"), y="y")
LINE = cm.worked.regress(x=[1, 2, 3, 4, 5], y=[2, 4, 5, 4, 5])


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *[("rho", a) for a in ("√21/9", "sqrt(7/27)", "(7/27)^(1/2)", "√7/3√3", 0.51, sympy.sqrt(21) / 9)],
        *[
            ("rho2", a)
            for a in (0.26, "0.259", "25.9%", "26%", "７／２７", 7 / 27, Fraction(7, 27), np.float64(0.26))
        ],
        *[("a", a) for a in ((1, 4), "1:4", "(-2, -8)", "0.24 0.97", "(1/6, 2/3)", "(√2, 4√(2))")],
        *[("A", a) for a in ("1/27 1/18; 4/27 2/9", "[[0.037, 0.056], [0.148, 0.222]]", CCA.values["A"])],
        ("a_scaled", [-0.109, -0.436]),
        ("det_xx", "4×4 − 2²"),
        ("polynomial", [27, -7, 0]),
        ("polynomial", "λ² − (7/27)λ = 0"),
        ("polynomial", "27λ^2 - 7λ"),
    ],
)
def test_a_right_answer_is_accepted_in_any_notation(name, answer):
    assert CCA.check(**{name: answer}).ok


@pytest.mark.parametrize(
    ("name", "answer", "verdict"),
    [
        ("rho2", 0.29, "wrong"), ("rho2", "0.25", "close"), ("rho2", "0.260", "close"), ("rho2", "1/4", "wrong"),
        ("rho2", 0, "coarse"), ("rho", 1, "coarse"), ("rho", -0.51, "wrong"), ("det_xx", 20, "wrong"),
        ("a", (1, 3), "wrong"), ("a", (0, 0), "wrong"), ("a", (1, -4), "wrong"), ("a", (1, 4, 0), "shape"),
        ("a_scaled", (1, 4), "wrong"), ("A", "1/27 4/27; 1/18 2/9", "wrong"), ("polynomial", "λ² + 7λ/27", "wrong"),
    ],
)  # fmt: skip
def test_a_wrong_answer_is_rejected(name, answer, verdict):
    check = CCA.check(**{name: answer})
    assert (check.ok, bool(check), check.marks[0].verdict) == (False, False, verdict)


def test_every_value_passes_its_own_check():
    assert CCA.check(**CCA.values).ok
    assert LINE.check(**LINE.values).ok


def test_a_slope_must_not_be_a_mere_multiple():
    assert LINE.check("a=3/5, c=2.2", mean_y=4).ok
    assert not LINE.check(a=1.2).ok


def test_the_first_wrong_step_is_the_earliest_in_the_solution():
    check = CCA.check(rho2=0.29, det_xx=20, trace="7/27")
    assert check.first_wrong == check.to_dict()["first_wrong"] == "det_xx"
    assert "4×4 − 2×2 = 12" in str(check)


def test_checking_a_worksheet_does_not_give_the_answer_away():
    report = str(cm.worked.regress(x=[1, 2, 3], y=[1, 2, 10], blank=True, lang="ja").check(a=3.1))
    assert "不正解" in report
    assert "4.5" not in report


@pytest.mark.parametrize(
    "answer",
    [
        "__import__('os').getcwd()",
        "9^9^9^9",
        "1e999999999",
        "(" * 3000,
        "-" * 3000,
        "1/0",
        "√-1",
        "1" * 10**6,
        "",
        None,
        "nan",
    ],
    ids=lambda answer: str(answer)[:12],
)
def test_an_unreadable_answer_is_refused(answer):
    with pytest.raises(ComomentError, match="cannot be read"):
        CCA.check(rho=answer)


def test_an_unknown_step_is_refused_with_the_known_ones():
    with pytest.raises(ComomentError, match="det_xx"):
        CCA.check(determinant=12)


def test_random_text_is_read_to_a_bounded_number_or_refused():
    rng, parts = random.Random(0), [*"0123456789.e+-*/^()√²%,; [λ１−", "**", "sqrt", "999"]
    outcomes = set()
    for _ in range(4000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 12)))
        try:
            answers = read(text, rng.choice([1, 2]), "a")
        except ComomentError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert all(abs(answer.value) < 10**1001 for answer in answers)
    assert outcomes == {"read", "refused"}

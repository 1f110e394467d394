import random
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import comoment as cm

DATA = pl.read_csv(Path(__file__).parent / "r" / "synthetic.csv", try_parse_dates=True)
DATA = DATA.with_columns(pl.col("x").alias("unit price"))
LONGEST_MESSAGE = 500


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + z ~ x", r"cbind\(a, b\).*I\(a \+ b\)"),
        ("y ~ x + x^2", r"I\(x \^ 2\)"),
        ("y ~ x + log(x)**2", r"I\(log\(x\) \*\* 2\)"),
        ("y ~ x * x", r"I\(x\^2\)"),
        ("y ~ (x + z)^0.5", r"Write I\("),
        ("y ~ x - z", r"I\(a - z\)"),
        ("y ~ x / 100", r"I\(2 \* x\)"),
        ("y ~ z + x > 5", r"I\(x > 5\)"),
        ("y ~ !t + x", r"I\(x > 5\)"),
        ("y ~ . - kk", 'no column "kk"'),
        ("y ~ x + (1 | g)", "absorb="),
        ("y ~ unit price", "`unit price`"),
        ("y ~ 'unit price'", "backticks"),
        ("y ~ C(g, levels=['Web', 'Shop'])", "Spell the levels"),
        ("y ~ C(g, levels=['wbe', 'shop'])", '"wbe", which the data lacks'),
        ("y ~ factor(g, levels=c('web', 'shop'))", 'leaves out "kiosk"'),
        ("y ~ factor(g, labels=c('a', 'b', 'c'))", "needs levels="),
        ("y ~ factor(g, ordered=TRUE)", "wrong arguments"),
        ("y ~ relevel(g, 'mail')", "baseline"),
        ("y ~ C(g, contr.treatment('web', 'shop'))", "only the baseline"),
        ("y ~ as.numeric(g)", "arbitrary codes"),
        ("y ~ log(x, 2, 3)", "wrong arguments"),
        ("y ~ I(x - mean(x))", r"center\(x\)"),
        ("y ~ day.dt.year", r"year\(date\)"),
        ("y ~ year(x)", "dates are needed"),
        ("y ~ sqr(x)", 'nearest is "sqrt"'),
        ("y ~ I(T * x)", "could be a constant"),
        ("y ~ I(poly(x, 2))", "a term of its own"),
        ("y ~ x * offset(z)", "added on its own"),
        ("y ~ x - offset(z)", "added on its own"),
        ("y ~ bs(x, df=2)", "from 3 to"),
        ("y ~ bs(x, df=5, knots=3)", "not both"),
        ("y ~ ns(x, knots=20)", "not inside its boundary"),
        ("y ~ ns(t, 3)", "tied values"),
        ("y ~ cut(x, c(1, 1))", "differ"),
        ("y ~ cut(x, 3, labels=c('a', 'b'))", "3 different labels"),
        ("y ~ C(log(z))", "undefined"),
        ("g ~ x", "must be numeric"),
        ("y ~ x ~ z", "cannot be read"),
    ],
)
def test_a_refusal_names_the_equivalent(formula, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(DATA, formula)


@pytest.mark.parametrize(
    ("term", "message"), [("cut(x, 3)", "Give the breaks"), ("C(ifelse(t, k, 0), contr.sum)", "lack a level")]
)
def test_what_would_not_line_up_across_groups_is_refused(term, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.regress(DATA, f"y ~ {term}", by="t")


@pytest.mark.parametrize("step", ["~ z - 1", "~ z + offset(w)"])
def test_a_step_of_a_comparison_only_adds_terms(step):
    with pytest.raises(cm.ComomentError, match="only add terms"):
        cm.compare(DATA, y="y", steps=["x", step])


WIDE = {f"x{place}": np.arange(3.0) for place in range(3000)} | {"y": np.arange(3.0)}


@pytest.mark.parametrize(
    "right",
    [
        ".^8",
        ".^1e300",
        ".:.:.",
        "*".join(f"x{place}" for place in range(60)),
        "/".join(f"x{place}" for place in range(3000)),
        ":".join(f"poly(x{place}, 20)" for place in range(30)),
        ":".join(f"I(x{place} > 0)" for place in range(40)),
        "(" * 10_000 + "x1" + ")" * 10_000,
        "I(" + "-" * 10_000 + "x1)",
        "I(" + "x1^" * 10_000 + "2)",
        "cut(x1, 1:1e18)",
        "x" * 100_000,
        "'" + "\\" * 100_001,
    ],
    ids=lambda right: right[:12],
)
def test_an_astronomical_formula_is_refused_at_once(right):
    start = time.process_time()
    with pytest.raises(cm.ComomentError) as refusal:
        cm.regress(WIDE, f"y ~ {right}")
    assert len(str(refusal.value)) < LONGEST_MESSAGE
    assert time.process_time() - start < 5


def test_long_sums_and_high_powers_of_few_columns_are_read():
    total = cm.moments(WIDE, formula=f"~ I({' + '.join(list(WIDE)[:-1])})")
    assert total.mean.tolist() == [3000]
    assert len(cm.regress(DATA.select("y", "x", "z", "w"), "y ~ .^80").terms) == 8


SEED, TRIALS = 0, 1000
COLUMNS = ["x", "z", "k", "g", "t", "day", "gappy", "label", "maybe", "`unit price`"]
CONSTANTS = [
    "0",
    "1",
    "2",
    "-3",
    "0.5",
    "1e400",
    str(2**63),
    "9" * 30,
    "TRUE",
    "NA",
    "Inf",
    "'web'",
    "''",
    "'4'",
]
CONSTANTS += [
    "'2020-07-01'",
    "'2020Q3'",
    "c(2, 4)",
    "['web', NA]",
    "1:3",
    "contr.sum",
    "df=4",
    "levels=[2]",
    ".",
]
FUNCTIONS = """I C Q factor relevel log sqrt round clip ifelse pmin cut scale center poly bs ns offset cbind is.na year
    weekday as.Date as.numeric as.integer between power negative"""
OPERATORS = "+ + - * / : ^ %% %/% %in% == != < >= & | and in"


def random_expression(dice, atoms, depth):
    kind = dice.random()
    if depth == 0 or kind < 0.25:
        return dice.choice(atoms if dice.random() < 0.65 else CONSTANTS)
    parts = [random_expression(dice, atoms, depth - 1) for _ in range(3)]
    if kind < 0.55:
        return f"{dice.choice(FUNCTIONS.split())}({', '.join(parts[: dice.choice([1, 1, 1, 2, 2, 3])])})"
    if kind < 0.62:
        return dice.choice("-!~") + parts[0]
    return dice.choice(["{} {} {}", "({} {} {})"]).format(parts[0], dice.choice(OPERATORS.split()), parts[1])


def random_text(dice, atoms):
    """Mostly grammatical, so that it gets past the parser, and sometimes with a character changed."""
    text = random_expression(dice, atoms, dice.randint(1, 3))
    if dice.random() < 0.2:
        place = dice.randrange(len(text))
        text = (
            text[:place] + dice.choice([*"()[]{}`'\",;=~$\\\0é²\n", ""]) + text[place + dice.randint(0, 1) :]
        )
    return text


@pytest.mark.parametrize("target", ["formula", "summary", "condition", "hypothesis"])
def test_random_text_gives_a_result_or_a_short_refusal(target):
    dice, fit = random.Random(SEED), cm.regress(DATA, "y ~ x * g + poly(z, 2) + C(k) + t + `unit price`:z")
    summary = cm.moments(DATA, formula="y ~ x * z + g + t + scale(gappy)", by=["k", "day"])
    calls = {
        "formula": lambda text: cm.regress(DATA, f"y ~ {text}").predict(DATA[:3]),
        "summary": lambda text: cm.regress(summary, f"y ~ {text}"),
        "condition": lambda text: cm.moments(DATA, "y", where=text),
        "hypothesis": fit.test,
    }
    answered = 0
    for _ in range(TRIALS):
        text = random_text(dice, [*fit.terms, "g", "k", "g[kiosk]"] if target == "hypothesis" else COLUMNS)
        try:
            calls[target](text)
            answered += 1
        except cm.ComomentError as refusal:
            if len(str(refusal)) > LONGEST_MESSAGE:
                pytest.fail(f"{text}: {refusal}")
        except Exception as error:
            raise AssertionError(text) from error
    assert answered > TRIALS // 30

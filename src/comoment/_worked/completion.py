"""Complete an analysis of variance table from some of its entries."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import sympy

from comoment._errors import ComomentError, listed
from comoment._language import joined, phrase, template
from comoment._stats.figures import figure, parse, whole
from comoment._worked.anova import ENTRIES, f_test, variance_table, work_entry
from comoment._worked.exercise import rationals
from comoment._worked.quantities import Quantity, known
from comoment._worked.steps import SolutionSheet

MOST_TRIED = 100  # predictors

_COUNTS = ("n", "df_model", "df_resid", "df_total")
_IN_UNITS = ("ss_model", "ss_resid", "ss_total", "ms_model", "ms_resid", "sigma")

# An entry, and a formula for it whose parameters are other entries. The plainest come first.
# Each is monotonic in each parameter, and works on fractions and on quantities alike.
_RULES: list[tuple[str, Callable[..., Any]]] = [
    ("df_total", lambda n: n - 1),
    ("df_total", lambda df_model, df_resid: df_model + df_resid),
    ("df_resid", lambda df_total, df_model: df_total - df_model),
    ("df_model", lambda df_total, df_resid: df_total - df_resid),
    ("n", lambda df_total: df_total + 1),
    ("ms_resid", lambda sigma: sigma.squared() if isinstance(sigma, Quantity) else sigma**2),
    ("ss_total", lambda ss_model, ss_resid: ss_model + ss_resid),
    ("ss_resid", lambda ss_total, ss_model: ss_total - ss_model),
    ("ss_model", lambda ss_total, ss_resid: ss_total - ss_resid),
    ("ms_model", lambda ss_model, df_model: ss_model / df_model),
    ("ms_resid", lambda ss_resid, df_resid: ss_resid / df_resid),
    ("ss_model", lambda df_model, ms_model: df_model * ms_model),
    ("ss_resid", lambda df_resid, ms_resid: df_resid * ms_resid),
    ("df_model", lambda ss_model, ms_model: ss_model / ms_model),
    ("df_resid", lambda ss_resid, ms_resid: ss_resid / ms_resid),
    ("f", lambda ms_model, ms_resid: ms_model / ms_resid),
    ("ms_model", lambda f, ms_resid: f * ms_resid),
    ("ms_resid", lambda ms_model, f: ms_model / f),
    ("r2", lambda ss_model, ss_total: ss_model / ss_total),
    ("ss_model", lambda r2, ss_total: r2 * ss_total),
    ("ss_total", lambda ss_model, r2: ss_model / r2),
    ("ss_total", lambda ss_resid, r2: ss_resid / (1 - r2)),
    ("f", lambda r2, df_model, df_resid: r2 / (1 - r2) * (df_resid / df_model)),
    ("r2", lambda f, df_model, df_resid: df_model * f / (df_model * f + df_resid)),
    ("df_resid", lambda f, r2, df_model: df_model * f * (1 - r2) / r2),
    ("df_model", lambda f, r2, df_resid: df_resid * r2 / (f * (1 - r2))),
    ("adj_r2", lambda r2, df_total, df_resid: 1 - (1 - r2) * (df_total / df_resid)),
    ("r2", lambda adj_r2, df_total, df_resid: 1 - (1 - adj_r2) * (df_resid / df_total)),
]

# What holds whatever the degrees of freedom, so that it can fail where too few entries are known for those rules.
_LAWS: dict[str, Callable[..., bool]] = {
    "df_total ≥ 2": lambda df_total: df_total >= 2,
    "adj_r2 ≤ r2": lambda adj_r2, r2: adj_r2 <= r2,
    "ms_model ≤ ss_total": lambda ms_model, ss_total: ms_model <= ss_total,
    "ms_resid ≤ ss_total": lambda ms_resid, ss_total: ms_resid <= ss_total,
    "ms_model + ms_resid ≤ ss_total": lambda ms_model, ms_resid, ss_total: ms_model + ms_resid <= ss_total,
    "f > 1 ⇔ adj_r2 > 0": lambda f, adj_r2: (f > 1) == (adj_r2 > 0),
    "f = 0 ⇔ r2 = 0": lambda f, r2: (f == 0) == (r2 == 0),
    "f = 0 ⇔ ms_model = 0": lambda f, ms_model: (f == 0) == (ms_model == 0),
    "f = 0 ⇔ ss_model = 0": lambda f, ss_model: (f == 0) == (ss_model == 0),
    "r2 = 0 ⇔ ms_model = 0": lambda r2, ms_model: (r2 == 0) == (ms_model == 0),
    "r2 = 0 ⇔ ss_model = 0": lambda r2, ss_model: (r2 == 0) == (ss_model == 0),
    "r2 = 1 ⇔ ms_resid = 0": lambda r2, ms_resid: (r2 == 1) == (ms_resid == 0),
    "r2 = 1 ⇔ ss_resid = 0": lambda r2, ss_resid: (r2 == 1) == (ss_resid == 0),
}


class _BoundedEntry(NamedTuple):
    value: Fraction
    low: Fraction
    high: Fraction
    """With `low`, how far the rounding of the stated entries leaves it open."""
    sources: frozenset[str]
    """The stated entries that it rests on."""
    rule: Callable[..., Any] | None = None


def complete(stated: Mapping[str, Any], alpha: float) -> SolutionSheet:
    entries = {name: _read(name, value) for name, value in stated.items()}
    table = _filled(entries)
    if not _is_whole(table):
        _check_laws(table)
        table = _by_trial(entries, table)

    sheet = SolutionSheet()
    sheet.heading(template("What is given"))
    found = {
        name: sheet.state(name, *ENTRIES[name], rationals([[each.value]])) for name, each in entries.items()
    }
    sheet.heading(template("Analysis of variance"))
    for name, entry in table.items():
        if name not in found:
            found[name] = _work(sheet, name, entry, found)
    if "f" in found:
        f_test(sheet, found, alpha)
    else:
        if "ss_total" in found:
            sheet.blocks.append(variance_table(found))
        sheet.note(
            template("The fit is perfect. With no residual variance, there is no t or F test."),
            is_answer=True,
        )
    if "ms_resid" not in found:
        sheet.note(template("Give one sum of squares or mean square for the rest of the table."))
    elif "sigma" not in found:
        work_entry(sheet, "sigma", found["ms_resid"].root())
    if any(
        _apply(name, rule, table).value != table[name].value for name, rule in _usable(table) if name in table
    ):
        sheet.note(
            template(
                "The entries agree only to within their rounding, so another route may change a last digit."
            )
        )
    return sheet


def _work(sheet: SolutionSheet, name: str, entry: _BoundedEntry, found: dict[str, Quantity]) -> Quantity:
    value = sympy.Rational(entry.value.numerator, entry.value.denominator)
    if entry.rule is None:
        sheet.say(template("Try each whole number of predictors in turn. Only one agrees with every entry."))
        return work_entry(sheet, name, known(ENTRIES[name][1], value))
    term = entry.rule(*(found[each] for each in _parameters(entry.rule)))
    if term.value != value:  # degrees of freedom, or an R² of 0, from rounded entries
        term = Quantity(term.formula, term.numbers, value, rounded=True)
        if name in _COUNTS:
            sheet.note(template("Degrees of freedom are rounded to the nearest whole number."))
    return work_entry(sheet, name, term)


def _read(name: str, stated: Any) -> _BoundedEntry:
    if name in _COUNTS:
        count = Fraction(whole(stated, name, 1, 10**15))
        return _BoundedEntry(count, count, count, frozenset([name]))
    value = figure(stated, name)
    rationals([[value]])  # refuses a figure that is too long
    _, half = parse(str(stated)) or (value, Fraction(0))
    if half >= Fraction(1, 2) and abs(value) < 100:  # A small whole number is meant exactly.
        half = Fraction(0)
    return _checked(name, _BoundedEntry(value, value - half, value + half, frozenset([name])))


def _parameters(rule: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.getargs(rule.__code__).args)


def _usable(table: Mapping[str, _BoundedEntry]) -> Iterator[tuple[str, Callable[..., Any]]]:
    """The rules whose parameters are known, but for any that would divide by 0."""
    for name, rule in _RULES:
        if all(each in table for each in _parameters(rule)):
            try:
                rule(*(table[each].value for each in _parameters(rule)))
            except ZeroDivisionError:
                continue
            yield name, rule


def _apply(name: str, rule: Callable[..., Any], table: Mapping[str, _BoundedEntry]) -> _BoundedEntry:
    used = [table[each] for each in _parameters(rule)]
    corners = [rule(*corner) for corner in itertools.product(*({each.low, each.high} for each in used))]
    sources = frozenset().union(*(each.sources for each in used))
    return _BoundedEntry(rule(*(each.value for each in used)), min(corners), max(corners), sources, rule)


def _filled(entries: Mapping[str, _BoundedEntry]) -> dict[str, _BoundedEntry]:
    """With every entry that follows, in the order found. Entries that contradict each other are refused."""
    table = dict(entries)
    while following := _next_entry(table):
        name, entry = following
        table[name] = _checked(name, entry)
    for name, rule in _usable(table):
        if name in table:
            _check_agreement(name, table[name], _apply(name, rule, table))
    return table


def _next_entry(table: Mapping[str, _BoundedEntry]) -> tuple[str, _BoundedEntry] | None:
    """A 0 that may come of rounding, as from R² = 1.000, is taken only when nothing else follows."""
    last_resort = None
    for name, rule in _usable(table):
        if name in table:
            continue
        entry = _apply(name, rule, table)
        is_no_count = name in _COUNTS and (entry.value.denominator > 1 or entry.value == 0)
        if is_no_count and entry.high - entry.low >= 1:  # too coarse to name one whole number
            continue
        if entry.value != 0 or entry.low == entry.high:
            return name, entry
        last_resort = last_resort or (name, entry)
    return last_resort


def _checked(name: str, entry: _BoundedEntry) -> _BoundedEntry:
    """An entry that a table can hold. A count becomes the whole number that it is within rounding of."""
    if name in _COUNTS:
        count = Fraction(round(entry.value))
        if count >= 1 and entry.low <= count <= entry.high:
            return entry._replace(value=count, low=count, high=count)
        needed = phrase("a whole number, at least 1")
    elif name in ("r2", "adj_r2"):
        least = 0 if name == "r2" else entry.low - 1
        if entry.value < least < entry.high:  # as from the rounded adjusted R² of a fit that explains nothing
            entry = entry._replace(value=Fraction(0))
        if least <= entry.value <= 1:
            return entry._replace(
                low=max(entry.low, (least + entry.value) / 2), high=min(entry.high, (1 + entry.value) / 2)
            )
        needed = phrase("between 0 and 1") if name == "r2" else phrase("at most 1")
    elif entry.value > 0 or (entry.value == 0 and name != "ss_total"):
        return entry._replace(low=entry.low if entry.low > 0 else entry.value / 2)
    else:
        needed = phrase("above 0") if name == "ss_total" else phrase("at least 0")
    raise ComomentError(
        phrase(
            "These entries are inconsistent: by {sources}, {name} is {value:.6g}, but it must be {needed}. "
            "Correct them.",
            sources=_listed(entry.sources),
            name=name,
            value=float(entry.value),
            needed=needed,
        )
    )


def _check_agreement(name: str, first: _BoundedEntry, second: _BoundedEntry) -> None:
    if first.value != second.value and (first.high <= second.low or second.high <= first.low):
        raise ComomentError(
            phrase(
                "These entries are inconsistent: {name} is {first:.6g} by {first_sources}, but {second:.6g} by "
                "{second_sources}. Correct one of them, or leave it out.",
                name=name,
                first=float(first.value),
                first_sources=_listed(first.sources),
                second=float(second.value),
                second_sources=_listed(second.sources),
            )
        )


def _check_laws(table: Mapping[str, _BoundedEntry]) -> None:
    for text, law in _LAWS.items():
        used = [table[name] for name in _parameters(law) if name in table]
        corners = itertools.product(*({each.low, each.value, each.high} for each in used))
        if len(used) == len(_parameters(law)) and not any(itertools.starmap(law, corners)):
            raise ComomentError(
                phrase(
                    "These entries are inconsistent: every table has {law}, which fails by {sources}. Correct them.",
                    law=text,
                    sources=_listed(frozenset().union(*(each.sources for each in used))),
                )
            )


def _listed(names: frozenset[str]) -> str:
    return listed([name for name in ENTRIES if name in names], len(ENTRIES))


def _missing(table: Mapping[str, _BoundedEntry]) -> list[str]:
    is_perfect = "r2" in table and table["r2"].value == 1
    needless = ("sigma", "f") if is_perfect else ("sigma",)
    return [name for name in ENTRIES if name not in table and name not in needless]


def _is_whole(table: Mapping[str, _BoundedEntry]) -> bool:
    """Entries that have no units, such as R² and the degrees of freedom, are enough for the F test alone."""
    missing = set(_missing(table))
    return not missing or (missing <= set(_IN_UNITS) and not table.keys() & set(_IN_UNITS))


def _by_trial(
    entries: Mapping[str, _BoundedEntry], partial: Mapping[str, _BoundedEntry]
) -> dict[str, _BoundedEntry]:
    """Some entries fix the table only together, as n, SS_T and both mean squares do."""
    tables = []
    if "df_model" not in partial and len(entries) >= 3:
        # Past the limit too, so that a table whose degrees of freedom could be doubled is not taken for the only one.
        for count in map(Fraction, range(1, 2 * MOST_TRIED + 1)):
            try:
                tables.append(
                    _filled({**entries, "df_model": _BoundedEntry(count, count, count, frozenset())})
                )
            except ComomentError:
                continue
    if len(tables) == 1 and _is_whole(tables[0]) and tables[0]["df_model"].value <= MOST_TRIED:
        return tables[0]
    if "df_model" not in partial and len(entries) >= 3 and not tables:
        raise ComomentError(
            phrase(
                "These entries are inconsistent: no number of predictors up to {most} agrees with {sources}. "
                "Correct them, or give df_model.",
                most=MOST_TRIED,
                sources=_listed(frozenset(entries)),
            )
        )
    raise ComomentError(
        phrase(
            "These entries are not enough for the table: they leave {missing} open. Give more of those, so that "
            "two degrees of freedom and two sums of squares follow.",
            missing=joined(", ", _missing(partial)),
        )
    )

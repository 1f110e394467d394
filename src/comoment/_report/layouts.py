"""Which document each kind of result makes."""

import functools
import math
from collections.abc import Callable
from typing import Any

from comoment._design.model import Study
from comoment._hypothesis import HypothesisTest
from comoment._moments.summary import WEIGHTINGS, Moments
from comoment._report.document import Document, Table, count, fixed, number, p_clause, p_value, series, table

MOST_GROUPS = 40
_MOST_CORRELATED = 12


@functools.singledispatch
def document(result: Any) -> Document:
    """The report of any result. The modules that know the analyses register theirs."""
    raise NotImplementedError(type(result))


def study_of(result: Any) -> Study | None:
    """What a result was computed from, if it remembers."""
    if fits := getattr(result, "fits", None):
        return study_of(fits[0])
    result = getattr(result, "_fit", result)
    holder = getattr(result, "_model", None) or getattr(result, "_sets", None)
    return holder.study if holder else getattr(result, "_study", None)


def origin(result: Any) -> dict[str, str]:
    """What was read, and how."""
    if (study := study_of(result)) is None:
        return {}
    if study.stats:
        return {
            "Source": "a printed table" if study.stats.rounding else "stated figures",
            **dict(study.stats.details),
        }
    if study.source is None:
        return {"Source": "a summary of the rows"}
    return {
        "Source": study.source.label,
        **study.source.details(),
        "Columns used": series(study.plan.columns, 40),
    }


def row_facts(summary: Moments) -> list[str]:
    """Which rows an analysis rests on."""
    n = float(summary.counts.sum())
    line = "n is not stated" if math.isnan(n) else f"n = {count(n)}"
    if summary.by:
        line += f" in {len(summary.keys):,} groups by {', '.join(summary.by)}"
    if kind := WEIGHTINGS[summary.weighting]:
        line += (
            f", with {kind} from {summary.weight_name}" if summary.weight_name != kind else f", with {kind}"
        )
    return [f"{line}. {summary.why_dropped()}".strip()]


def group_labels(summary: Moments, repeats: int = 1) -> dict[str, Any]:
    """The key columns of the first groups. A space keeps their headings apart from a table's own."""
    keys = [key if isinstance(key, tuple) else (key,) for key in summary.keys[:MOST_GROUPS]]
    return {
        f"{name} ": [key[at] for key in keys for _ in range(repeats)] for at, name in enumerate(summary.by)
    }


def more_groups(summary: Moments) -> list[Table | str]:
    hidden = len(summary.keys) - MOST_GROUPS
    return [f"{hidden:,} more groups are in to_frame(), --json and -o FILE.csv."] if hidden > 0 else []


def rounding_blocks(effect: Any) -> list[Table | str]:
    """How far a printed table's rounding could move a result: a row for each term."""
    if effect is None or not effect.rows:
        return list(effect.notes) if effect else []
    estimates = {row.term: row for row in effect.rows if row.figure not in ("p", "f_p")}
    tests = {row.term: row for row in effect.rows if row.figure in ("p", "f_p")}
    name = {"std_coef": "Std. coef", "correlation": "Correlation"}.get(effect.rows[0].figure, "Estimate")

    def spans(rows: dict[str, Any], kind: str, shown: Callable[[float], str]) -> list[str]:
        return [
            " to ".join(map(shown, getattr(rows[term], kind))) if term in rows else "" for term in estimates
        ]

    ranges = {
        f"{name}: typical": spans(estimates, "typical", number),
        "widest": spans(estimates, "widest", number),
        "p: typical": spans(tests, "typical", p_value),
        "widest ": spans(tests, "widest", p_value),
    }
    labels = {"Term": ["Model R²" if row.figure == "r2" else term for term, row in estimates.items()]}
    flips = [
        f"{flip.term} ({'' if flip.significant else 'not '}significant as printed)" for flip in effect.flips
    ]
    verdict = f"could flip: {', '.join(flips)}" if flips else "that rounding could flip: none found"
    caption = f"Rounding: ranges over valid tables that print the same digits (typical: {effect.coverage:.0%} of them)"
    return [
        table(caption, labels, ranges),
        *[f"Conclusions at {effect.level:.0%} {verdict}."] * bool(tests),
        *effect.notes,
    ]


@document.register
def _moments(summary: Moments) -> Document:
    names, shown = summary.names, slice(MOST_GROUPS if summary.by else None)
    groups = len(summary.counts[shown])
    figures = {
        "n": [count(n) for n in summary.counts[shown] for _ in names] if summary.by else [],
        "Missing": [count(summary.missing.get(name, 0)) for name in names]
        if summary.missing and not summary.by
        else [],
        "Mean": [number(mean, 6) for mean in summary.mean[shown].ravel()],
        "SD": [number(sd, 6) for sd in summary.sd[shown].ravel()],
    }
    blocks = [
        table("", group_labels(summary, len(names)) | {"Column": names * groups}, figures),
        *more_groups(summary),
    ]
    if not summary.by and 1 < len(names) <= _MOST_CORRELATED:
        lower = [
            [fixed(3)(r) if j < i else "" for j, r in enumerate(row[:-1])]
            for i, row in enumerate(summary.corr())
        ]
        rows = [[f"{place:>2} {name}", *row] for place, (name, row) in enumerate(zip(names, lower), 1)]
        blocks.append(Table("Correlations", ["", *map(str, range(1, len(names)))], rows))
    elif len(names) > 1:
        blocks.append("The correlations are in corr() and --json.")
    units = [f"{name} is measured in {v.unit}." for name, v in summary.layout.variables.items() if v.unit]
    return Document("Summary", row_facts(summary), blocks, [*summary.notes, *units])


@document.register
def _test(test: HypothesisTest) -> Document:
    return Document(test.name, [f"Null hypothesis: {test.null}."], [test_line(test)])


def test_line(test: HypothesisTest) -> str:
    line = f"F({count(test.df1)}, {count(test.df2)}) = {number(test.f)}, {p_clause(test.p)} ({test.kind} F)"
    return (
        line
        if math.isnan(test.chi2)
        else f"{line}; χ²({count(test.df1)}) = {number(test.chi2)}, {p_clause(test.chi2_p)}"
    )

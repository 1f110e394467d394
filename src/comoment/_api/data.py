"""Open a call's data, and read the columns that have a role other than a term's."""

from typing import Any

from comoment._api.arguments import only_one
from comoment._api.row_input import RowInput
from comoment._api.summaries import summary_of
from comoment._api.summary_input import SummaryInput
from comoment._design.spec import Roles, RowOrder
from comoment._errors import ComomentError, listed
from comoment._language import phrase
from comoment._stats.summary import SummaryStats

_NO_ROLES = Roles()


def open_data(data: Any) -> RowInput | SummaryInput:
    summary = None if data is None else summary_of(data)
    if summary is None:
        return RowInput(data)
    return SummaryInput(summary, data if isinstance(data, SummaryStats) else None)


def read_roles(
    opened: RowInput | SummaryInput,
    weights: Any,
    counts: Any,
    by: Any = None,
    where: Any = None,
    absorb: Any = None,
    cluster: Any = None,
) -> Roles:
    """Call it before naming the terms, so that a pattern or a default passes over these columns."""
    if isinstance(opened, RowInput) and weights is counts is by is where is absorb is cluster is None:
        return _NO_ROLES  # a summary brings its own weights
    return Roles(
        weights=opened.weights(weights, counts),
        groups=tuple(opened.columns(by, "by")),
        effects=_key_columns(opened, absorb, "absorb"),
        clusters=_key_columns(opened, cluster, "cluster", most=2),
        where=None if where is None else opened.condition(where),
    )


def _key_columns(
    opened: RowInput | SummaryInput, argument: Any, role: str, most: int | None = None
) -> tuple[str, ...]:
    if argument is None:
        return ()
    names = tuple(dict.fromkeys(opened.columns(argument, role, may_combine=True)))
    if not names:
        raise ComomentError(phrase("{role} was given no column. Name one, or leave it out.", role=role))
    if most and len(names) > most:
        raise ComomentError(
            phrase("{role} takes one column or two, and was given {names}.", role=role, names=listed(names))
        )
    return names


def read_order(opened: RowInput | SummaryInput, time: Any, panel: Any = None) -> RowOrder:
    """Like `read_roles`, call it before naming the terms."""
    column = None if time is None else only_one(opened.columns(time, "time"), "time")
    return RowOrder(column, tuple(opened.columns(panel, "panel")))

"""What the folds of a regression keep together: clusters, the levels of a fixed effect, or stretches of time."""

from dataclasses import replace
from typing import Any

from comoment._api.data import read_order
from comoment._api.row_input import RowInput
from comoment._api.summary_input import SummaryInput
from comoment._design.spec import Folding, Roles
from comoment._design.study import check_rereadable
from comoment._errors import ComomentError
from comoment._language import phrase
from comoment._regression.analysis import Method

_MOST_EACH_WAY = 20  # folds; each of their pairs takes a fit


def with_folds(
    opened: RowInput | SummaryInput, method: Method, roles: Roles, folding: Folding, time: Any
) -> Roles:
    """Call it once HAC errors have their order, and before naming the terms."""
    if len(roles.clusters) > 1:
        _check_two_way(roles, folding)
        folding = folding._replace(is_two_way=True)
    roles = replace(roles, folding=folding)
    if time is not None and method.se != "HAC":
        if roles.clusters or roles.effects:
            raise ComomentError(
                phrase(
                    "With cluster= or absorb=, each fold holds whole levels, so it cannot be a stretch of time. "
                    "Leave out time= (--time)."
                )
            )
        check_rereadable(opened.source, phrase("Cross-validation over time"), rows_needed=False)
        roles = replace(roles, order=read_order(opened, time))
    if not isinstance(opened, RowInput) or roles.effects:
        return roles

    if roles.order.time:
        opened.note(phrase("Each fold is a stretch of {time}.", time=roles.order.time))
    elif method.se == "HAC":
        opened.note(phrase("Each fold is a stretch of rows, in the order of the data."))
    else:
        _note_dealing(opened, method, roles)
        return roles
    return replace(roles, folding=folding._replace(is_serial=True))


def _check_two_way(roles: Roles, folding: Folding) -> None:
    if roles.effects:
        raise ComomentError(
            "Each fold has fixed effects of its own, and folds of two cluster columns are too small for that. "
            "Cluster by one column, or leave out folds= and give each penalty a number."
        )
    if folding.folds > _MOST_EACH_WAY:
        raise ComomentError(
            f"With two cluster columns, each pair of folds takes a fit, so folds= (--folds) may be {_MOST_EACH_WAY} "
            "at most. Give fewer."
        )


def _note_dealing(opened: RowInput, method: Method, roles: Roles) -> None:
    from comoment._design.unnamed_times import date_columns

    if len(roles.clusters) > 1:
        opened.note(
            phrase(
                "The levels of {first} and of {second} are each dealt into folds. A row is predicted from those in "
                "other folds of both.",
                first=roles.clusters[0],
                second=roles.clusters[1],
            )
        )
    elif roles.clusters:
        if method.is_penalized:  # Otherwise the line on the errors names them.
            opened.note(phrase("Each fold holds whole levels of {cluster}.", cluster=roles.clusters[0]))
    elif dates := [name for name in date_columns(opened.source) if name not in roles.groups]:
        opened.note(
            phrase(
                "Rows were dealt into folds at random. If they are a series in {time}, that makes held-out error "
                'too small: give time="{time}" (--time), so that each fold is a stretch of it.',
                time=dates[0],
            )
        )

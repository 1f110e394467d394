"""`cm.moments`."""

from typing import Any

from comoment._api.data import Summary, open_data
from comoment._errors import ComomentError
from comoment._moments.summary import Moments


def moments(
    data: Any,
    columns: Any = None,
    *,
    formula: str | None = None,
    weights: Any = None,
    counts: Any = None,
    by: Any = None,
) -> Moments:
    """Summarize data in one pass: n, the means and the co-moments, from which every analysis follows.

    `columns` are names or patterns; by default, every numeric, boolean, time and declared-categorical column.
    `formula` gives terms instead. `weights` are analytic, `counts` repeat rows, and `by` keeps a summary for
    each group. Rows with a missing value in any of the columns are dropped, and counted.
    """
    if formula is not None and columns is not None:
        raise ComomentError("Give columns or a formula, not both.")
    opened = open_data(data)
    weighting, groups = opened.weighting(weights, counts), opened.columns(by, "by")
    if formula is None:
        terms = opened.terms(columns, "columns")
    else:
        parsed = opened.formula(formula)
        terms = parsed.terms + parsed.responses
    if isinstance(opened, Summary):
        return opened.study(terms, weighting, groups or opened.by).summary.only(terms)
    return opened.study(terms, weighting, groups).summary

"""`cm.cca`."""

from typing import Any

from comoment._api.data import open_data
from comoment._cca.fit import fit
from comoment._cca.grouped import fit_groups
from comoment._cca.pairs import specify
from comoment._errors import ComomentError


def cca(
    data: Any = None, *, x: Any = None, y: Any = None, weights: Any = None, counts: Any = None, by: Any = None
) -> Any:
    """Canonical correlation analysis: the combinations of x and of y that correlate most, pair by pair.

    `x` and `y` are columns of `data`, or arrays if there is no data. `weights` are analytic, `counts` repeat
    rows, and `by` analyses each group.
    """
    if x is None or y is None:
        raise ComomentError("Name both sets of variables, with x= and y= (-x and -y).")
    opened = open_data(data)
    weighting, groups = opened.weighting(weights, counts), opened.columns(by, "by")
    x_terms, y_terms = opened.terms(x, "x"), opened.terms(y, "y")
    sets = specify(opened.study(x_terms + y_terms, weighting, groups), x_terms, y_terms)
    return fit_groups(sets) if groups else fit(sets)

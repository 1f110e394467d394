"""`cm.cca`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._api.data import RowInput, SummaryInput, only_one, open_data, read_roles
from comoment._api.mistakes import recognizing_tables
from comoment._cca.fit import fit
from comoment._cca.grouped import fit_groups
from comoment._cca.options import read_options
from comoment._cca.pairs import specify
from comoment._design.study import Study
from comoment._errors import ComomentError
from comoment._moments.layout import MOST_COLUMNS, Term
from comoment._numerics.threads import THREADED_BLAS_FROM, one_blas_thread
from comoment._sources.base import Source

_TOO_SMALL_FOR_THREADS = range(40, THREADED_BLAS_FROM)  # columns; with fewer, BLAS starts none


@recognizing_tables
def cca(
    data: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
    counts: Any = None,
    by: Any = None,
    where: str | None = None,
    partial: Any = None,
    ridge: Any = None,
    folds: int | None = None,
    groups: Any = None,
    permutations: int | None = None,
    bootstrap: int | None = None,
    level: float = 0.95,
    seed: int | None = 0,
) -> Any:
    """Canonical correlation analysis: the combinations of x and of y that correlate most, pair by pair.

    `x` and `y` are columns of `data`, or arrays if there is no data. `weights` are analytic, `counts` repeat
    rows, and `by` analyses each group. `partial` removes confounds from both sets.

    `ridge` is added to the diagonal of each set's correlation matrix: a number, "cv", or a pair of those.
    `folds` gives held-out correlations, `permutations` step-down p-values, and `bootstrap` intervals at
    `level`. All three keep the rows of each of the `groups` together, and repeat exactly for a given `seed`.
    """
    if x is None or y is None:
        raise ComomentError("Name both sets of variables, with x= and y= (-x and -y).")
    options = read_options(ridge, folds, permutations, bootstrap, level, seed)
    extended = (
        options.penalized or options.folds or options.permutations or options.bootstrap or groups is not None
    )
    if extended and by is not None:
        raise ComomentError(
            "by= fits each group apart, and takes no ridge, folds, groups, permutations or bootstrap. Analyse one "
            "group at a time, or use groups= (--groups) to keep related rows together in a single analysis."
        )
    opened = open_data(data)
    roles = read_roles(opened, weights, counts, by, where)
    families = [] if groups is None else [only_one(opened.columns(groups, "groups"), "groups")]
    z = _confounds(opened, data, partial)
    x, y = opened.terms(x, "x", z), opened.terms(y, "y", z)
    if not (x and y):
        raise ComomentError(f"{'y' if x else 'x'} has no variables. Name at least one in each set.")
    if len(z + x + y) > MOST_COLUMNS and not options.penalized:
        raise ComomentError(
            f"There are {len(z + x + y):,} variables, and the limit without a penalty is {MOST_COLUMNS:,}. "
            "Use fewer, or penalize the weights with ridge= (--ridge)."
        )
    if not extended:
        sets = specify(opened.study(z + x + y, roles), x, y, z)
        with one_blas_thread(len(sets.columns) in _TOO_SMALL_FOR_THREADS):
            return fit_groups(sets) if roles.groups else fit(sets)

    from comoment._cca.analysis import Request, analyse

    def summarize(terms: Sequence[Term], by: Sequence[str], source: Source | None) -> Study:
        if isinstance(opened, RowInput):
            return opened.study(terms, roles._replace(groups=tuple(by)), source)
        return opened.study(terms, roles._replace(groups=tuple(by)))

    if isinstance(opened, SummaryInput) and not families and (options.folds or options.tuned):
        families = list(opened.by)
    return analyse(Request(summarize, opened.source, (z, x, y), roles.weights.kind, families, options))


def _confounds(opened: RowInput | SummaryInput, data: Any, partial: Any) -> list[Term]:
    """Names, places among the columns of an array, or values for each row."""
    listed = isinstance(partial, list | tuple | range)
    if partial is None or (listed and not partial):
        return []
    if isinstance(opened, SummaryInput):
        if np.ndim(partial) > 1 or not all(
            isinstance(name, str) for name in np.ravel(np.array(partial, object))
        ):
            raise ComomentError(
                "partial= takes column names here: a summary has no rows to pair values with."
            )
        return opened.terms(partial, "partial")
    if isinstance(data, np.ndarray) and (isinstance(partial, int) or (listed and len(partial) < len(data))):
        return opened.terms(partial, "partial")
    return [(name,) for name in opened.columns(partial, "partial")]

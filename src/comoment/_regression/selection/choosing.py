"""Search for a subset of each size, judge each, and choose one."""

import dataclasses
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from comoment._design.groups import CannotAnalyse, Status
from comoment._design.study import Study
from comoment._errors import ComomentError, counted
from comoment._inference.folds import fold_sums
from comoment._language import phrase, sentences
from comoment._moments.layout import Term
from comoment._moments.limits import check_memory
from comoment._numerics.marginals import rounding_norms
from comoment._regression.analysis import Method, analyse
from comoment._regression.fit import Fit
from comoment._regression.interpret.terms import whole_name
from comoment._regression.least_squares import estimate
from comoment._regression.model import Model, specify
from comoment._regression.selection.candidates import CandidateRoot, Candidates
from comoment._regression.selection.searches import Subsets, SubsetSearch

METHODS, CRITERIA = ("best", "forward", "backward"), ("bic", "aic", "cv")
MOST_FOR_BEST, MOST_FOR_SMALL_SUBSETS, MOST_STEPWISE = 60, 300, 1000  # candidates
_MOST_UNBOUNDED = 10**8  # subsets, where bounds may rule out none
AFTER_SELECTION = phrase(
    "The terms were chosen for how well they fit these same rows, so the p-values are too small, the "
    "intervals too narrow, and the slopes and R² too large. To test the model, fit it to rows that had no "
    "part in the choice."
)


class SelectionPlan(NamedTuple):
    """What `cm.select` was asked."""

    terms: list[Term]
    """As written, so a polynomial has one for each degree."""
    response: Term
    intercept: bool
    keep: Collection[Term]
    """Whole terms."""
    method: str
    criterion: str
    max_size: int | None
    errors: Method
    level: float | None


class Judged(NamedTuple):
    """A subset for each size. The first has only the forced terms, and sums of squares are shares of the total."""

    subsets: list[list[Term]]
    df_model: np.ndarray
    df_resid: np.ndarray
    unexplained: np.ndarray
    deviance: np.ndarray
    """−∞ for a perfect fit."""
    held_out: np.ndarray
    response_sd: float
    """With divisor n, in its own units."""
    n: float
    forced: list[Term]

    def information(self, criterion: str) -> np.ndarray:
        parameters = self.n - self.df_resid + 1  # sigma is one
        return np.asarray(self.deviance + _charge(criterion, self.n) * parameters)


def whole_term(term: Term) -> Term:
    return tuple(map(whole_name, term))


def _charge(criterion: str, n: float) -> float:
    """For each coefficient. Held-out error charges about what AIC does."""
    return math.log(n) if criterion == "bic" else 2.0


def _candidate_count(plan: SelectionPlan) -> int:
    return len(set(map(whole_term, plan.terms)).difference(plan.keep))


def check_size(plan: SelectionPlan) -> None:
    """Before any row is read."""
    count = _candidate_count(plan)
    if not count:
        raise ComomentError(
            "There are no candidates to choose among. Name some with x= (-x) that keep= does not."
        )
    if count > MOST_STEPWISE:
        raise ComomentError(
            f"There are {count:,} candidates, and the limit is {MOST_STEPWISE:,}. "
            'Use the lasso instead: regress with lasso="cv" (--lasso cv).'
        )
    if plan.method != "best" or count <= MOST_FOR_BEST:
        return
    if count > MOST_FOR_SMALL_SUBSETS:
        raise ComomentError(
            f"There are {count:,} candidates, and the limit for the best subsets is {MOST_FOR_BEST}, or "
            f"{MOST_FOR_SMALL_SUBSETS} with a small max_size. "
            'Use method="forward" (--method forward), or the lasso.'
        )
    if (plan.max_size or count) > (reach := _largest_enumerable(count)):
        cause = (
            f"{count:,} candidates have more than {_MOST_UNBOUNDED:,} subsets of up to {plan.max_size:,} terms, "
            f"which is the limit for a search among more than {MOST_FOR_BEST} candidates."
            if plan.max_size
            else f"There are {count:,} candidates, and the limit for the best subsets of every size is {MOST_FOR_BEST}."
        )
        raise ComomentError(
            f'{cause} Give max_size={reach} (--max-size) or less, or use method="forward" (--method forward).'
        )


def too_long(plan: SelectionPlan) -> ComomentError:
    count = _candidate_count(plan)
    size = min(_largest_enumerable(count), plan.max_size or count) - 1
    return ComomentError(
        f"So many subsets of these {count:,} candidates fit almost equally well that the search for the best would "
        f'pass its limit of work. Give max_size={max(size, 1)} (--max-size) or less, or use method="forward" '
        "(--method forward), or the lasso."
    )


def _largest_enumerable(count: int) -> int:
    size, total = 0, 0
    while size < count and (total := total + math.comb(count, size + 1)) <= _MOST_UNBOUNDED:
        size += 1
    return size


def judge(study: Study, plan: SelectionPlan) -> Judged:
    """Of a study without groups."""
    model = specify(study, plan.terms, [plan.response], plan.intercept)
    summary, n = model.summary, float(model.summary.counts[0])
    if math.isnan(n):
        raise ComomentError("Choosing a model needs the sample size. Supply n= (--n).")
    room = n - float(np.sum(model.means_fitted))  # for slopes and the residual
    if room < 2:
        problem = phrase(
            "The data has only {complete_rows}, which is too few to choose a model.",
            complete_rows=counted(int(n), "complete row"),
        )
        raise CannotAnalyse(sentences(problem, summary.why_dropped(), *summary.notes))
    candidates, sums = Candidates.of(model, plan.keep), model.study.sums_of(slice(None))
    root = CandidateRoot(candidates, sums)
    if math.sqrt(root.response_squares) <= rounding_norms(sums, summary.precision)[0, model.y[0]]:
        problem = phrase(
            "{response_name} is constant, so there is nothing to explain. Choose another response.",
            response_name=model.response_names[0],
        )
        raise CannotAnalyse(problem, Status.CONSTANT_RESPONSE)
    _check_room(root, plan, room)

    subsets = [[], *_searched(root, plan, n)]
    ranks, unexplained = _ranks_and_residuals(subsets, root, plan)
    has_residual = ranks < room
    if not has_residual[0]:
        raise CannotAnalyse(phrase("The terms in keep= leave no rows to judge the others by. Keep fewer."))
    subsets = subsets[: np.count_nonzero(has_residual)]
    ranks, unexplained = ranks[has_residual], unexplained[has_residual]

    exponent = int(sums.exponents()[0, model.y[0]])
    with np.errstate(divide="ignore"):
        squares = np.where(unexplained > root.floor**2, unexplained, 0) * root.response_squares
        log_variance = np.log(squares / n) + math.log(4) * exponent
    log_weights = float(summary.sums.log_weight[0]) if summary.weights.are_analytic else 0.0
    held_out = np.full(len(subsets), np.nan)
    if study.spec.folding:
        held_out = _held_out_squares(candidates, plan, len(subsets)) / root.response_squares
    sd = math.ldexp(math.sqrt(root.response_squares / summary.total_weights[0]), exponent)
    return Judged(
        [[candidates.terms[at] for at in sorted([*candidates.forced, *subset])] for subset in subsets],
        ranks,
        room - ranks,
        unexplained,
        n * (math.log(2 * math.pi) + 1 + log_variance) - log_weights,
        held_out,
        sd,
        n,
        [candidates.terms[at] for at in candidates.forced],
    )


def _check_room(root: CandidateRoot, plan: SelectionPlan, room: float) -> None:
    """If all the terms together leave no residual, the criteria favour the largest subset, and nothing has a bound."""
    count = len(root.candidates.terms) - len(root.candidates.forced)
    if plan.method == "best":
        peak = 8 * (count + 2) * root.rows.size
        check_memory(
            peak, f"The search holds {count} triangles of {root.rows.shape[1]:,} columns", "Use fewer levels"
        )
    if len(root.rows) - 1 < room or (plan.method, plan.criterion) == ("forward", "cv"):
        return
    reach = min(int(room) - 1, _largest_enumerable(count) if plan.method == "best" else count)
    if plan.method == "backward":
        raise CannotAnalyse(
            phrase(
                "There are too few rows to fit all the candidates together, which a backward search starts "
                'from. Use method="forward" with criterion="cv", or the lasso.'
            )
        )
    if plan.max_size is None or plan.max_size > reach:
        raise CannotAnalyse(
            phrase(
                "There are too few rows to fit all the candidates together, so large subsets would fit by chance "
                'alone. Give max_size= (--max-size), up to {reach}, or use method="forward" with criterion="cv", '
                "or the lasso.",
                reach=reach,
            )
        )


def _searched(root: CandidateRoot, plan: SelectionPlan, n: float) -> Subsets:
    search = SubsetSearch(root, _charge(plan.criterion, n) / n, plan.max_size)
    if plan.method == "best":
        return search.best()
    return search.forward() if plan.method == "forward" else search.backward()


def _ranks_and_residuals(
    subsets: Subsets, root: CandidateRoot, plan: SelectionPlan
) -> tuple[np.ndarray, np.ndarray]:
    """A subset that is near to being collinear is fitted alone, so that its figures are those of `regress`."""
    candidates = root.candidates
    ranks, unexplained, least_pivots = _by_size(subsets, root, None).T
    for size in np.flatnonzero(least_pivots < root.doubtful_pivot):
        terms = [candidates.terms[at] for at in [*candidates.forced, *subsets[size]]]
        found = estimate(_model_of(candidates.model.study, plan, terms))
        ranks[size], unexplained[size] = found.kept.sum(), found.rss[0, 0] / root.response_squares
    return ranks, unexplained


def _model_of(study: Study, plan: SelectionPlan, chosen: Collection[Term]) -> Model:
    terms = [term for term in plan.terms if whole_term(term) in chosen]
    return specify(study, terms, [plan.response], plan.intercept)


def _by_size(subsets: Subsets, root: CandidateRoot, other_rows: np.ndarray | None) -> np.ndarray:
    """Each subset's rank, residual and least pivot; or its errors on other rows. Nested ones share a triangle."""
    parts, first = [], 0
    for size, subset in enumerate(subsets):
        if size + 1 < len(subsets) and subsets[size + 1][:size] == subset:
            continue
        if other_rows is None:
            found, ranks = root.in_order(subset)
            figures = [ranks, found.residual_squares()[ranks], found.least_pivots()[ranks]]
            parts.append(np.column_stack(figures)[first:])
        else:
            parts.append(root.held_out_squares(subset, other_rows)[first:])
        first = size + 1
    return np.concatenate(parts)


def _held_out_squares(candidates: Candidates, plan: SelectionPlan, sizes: int) -> np.ndarray:
    """Each fold's errors under the subsets that the same search finds without it. They judge a size, not a subset."""
    model = candidates.model
    folds = fold_sums(model.study)
    if folds.filled()[0] < 2:
        raise CannotAnalyse(
            phrase('Cross-validation needs rows in at least two folds. Use criterion="bic", without folds=.')
        )
    total, plan = np.zeros(sizes), plan._replace(max_size=sizes - 1)
    for fold, training in folds.splits():
        if not fold.kept_rows[0]:
            continue
        (n,) = training.total_weight if model.summary.weights.are_counts else training.kept_rows
        root = CandidateRoot(candidates, training)
        squares = _by_size([[], *_searched(root, plan, n)], root, root.other_rows(fold))
        shift = (training.exponents() - model.summary.sums.exponents())[0, model.y[0]]
        # Fewer rows may not reach the largest sizes.
        total += np.ldexp(np.pad(squares, (0, sizes - len(squares)), "edge"), 2 * shift)
    return total


def chosen_size(judged: Judged, plan: SelectionPlan, has_intercept: bool) -> int:
    """The least of those that tie. A model needs a term if it has no intercept."""
    scores = judged.held_out if plan.criterion == "cv" else judged.information(plan.criterion)
    first = 0 if has_intercept or judged.forced else 1
    if first == len(scores):
        raise CannotAnalyse(
            phrase("Every candidate is zero in all the rows. Choose others, or fit an intercept.")
        )
    is_perfect = np.isneginf(judged.deviance[first:])
    scores = scores[first : first + int(is_perfect.argmax()) + 1] if is_perfect.any() else scores[first:]
    tie = 1e-12 * (scores.min() if plan.criterion == "cv" else judged.n)
    return first + int(np.argmax(scores <= scores.min() + tie))


def chosen_fit(study: Study, plan: SelectionPlan, chosen: Collection[Term]) -> Fit:
    """From the study of all the candidates, so on the rows that they share."""
    study = dataclasses.replace(
        study, spec=study.spec.without_folds(), cells=study.cluster_cells if study.spec.clusters else None
    )
    study = dataclasses.replace(study, notes=(AFTER_SELECTION, *study.notes))
    return analyse(dataclasses.replace(_model_of(study, plan, chosen), level=plan.level), plan.errors)

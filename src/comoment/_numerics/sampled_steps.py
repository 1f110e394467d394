"""Choose, on a sample of a batch's rows, how to make its plain products safe. This bears only on speed.

A sample can test only so many columns among themselves. If those share factors, or each follows the one before,
the later ones are taken to do so too.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from comoment._numerics import costs
from comoment._numerics import fields as f
from comoment._numerics.cholesky import BAND
from comoment._numerics.columns import ColumnTable, block_scratch
from comoment._numerics.native import Kernel
from comoment._numerics.plain_products import MILD, Appraisal, CentredRows, PlainProducts, caution
from comoment._numerics.steps import Conditioning, Steps, most_terms
from comoment._numerics.threads import in_order

_choose_origins = Kernel("plain_sums.choose_origins")

SAMPLE_ROUNDS = 10
SAMPLE_MARGIN = 0.025  # stricter than the batch's, so that a repair is seldom needed
_RUN, _FEWEST_RUNS = 64, 6  # a sample is runs of consecutive rows
_SHORTEST_STRETCH = 16
FEW_WEAK = 4  # fewer weak columns than this each get a step of their own
_FAR = 4  # columns apart
_DOUBTFUL_HUBS = 3  # more may be no factors at all
_DRIFT = 4  # a column drifts if its sum of squares is this many times what lies within the stretches


Terms = tuple[np.ndarray, np.ndarray, np.ndarray]  # of some steps: their targets, sources and slopes


class PlainPlan(NamedTuple):
    source: CentredRows
    steps: Steps
    sharp: np.ndarray
    """Which of the steps must be taken in two words."""


class _RowSample(NamedTuple):
    ranges: np.ndarray
    tested: int
    """How many columns it can test among themselves."""
    margin: float


def centred_rows(table: ColumnTable, weighting: int, rows: int) -> CentredRows:
    """About origins near the means of a few runs."""
    k = table.width
    runs, origins = _sample(k + 1, rows).ranges, np.zeros(k + 1)
    work = np.zeros((k + 1, 3), np.int64), block_scratch(k, _RUN), np.zeros((2, k + 5))
    _choose_origins(table.description, weighting, runs[:: len(runs) // _FEWEST_RUNS].copy(), origins, *work)
    return CentredRows(table, weighting, origins)


def _budget_for_steps(whole: CentredRows, rows: int) -> float:
    k = whole.table.width
    return costs.plain_budget(k, whole.weighting, rows) - costs.plain_cost(k)


def repays_steps(whole: CentredRows, rows: int) -> bool:
    """Whether the batch is long enough that any steps at all could be quicker than exact products."""
    return _budget_for_steps(whole, rows) > 0


def plan_from_sample(whole: CentredRows, rows: int) -> PlainPlan | None:
    """None if the sample shows that a few steps will not do."""
    k = whole.table.width
    sample = _sample(k + 1, rows)
    first = whole if sample.tested > k else whole.of_columns(np.arange(sample.tested))
    plan = _cured(first, sample, _budget_for_steps(whole, rows))
    if plan and sample.tested <= k:
        plan = _widened(plan, whole._replace(stretch=plan.source.stretch), sample)
    if plan and plan.source.stretch:
        source = plan.source._replace(stretch=_stretch(k + 1, rows))
        return PlainPlan(source, plan.steps, plan.steps.has_step())
    return plan


@functools.lru_cache(maxsize=8)  # batches have few different lengths
def _sample(size: int, rows: int) -> _RowSample:
    """Runs spread evenly over the batch, with four rows for each column that they test."""
    tested = size if size <= max(128, rows // 80) else max(64, rows // 400)
    tested = min(tested, rows // 8, 640)
    runs = max(max(4 * tested, size // 2) // _RUN + 1, _FEWEST_RUNS)
    starts = np.arange(runs) * (rows - _RUN) // (runs - 1)
    # Chance alone shrinks the batch's least eigenvalue by this factor (Marchenko and Pastur), unseen by a sample.
    shrinkage = (1 - math.sqrt(size / rows)) ** 2
    return _RowSample(starts[:, None] + [0, _RUN], tested, SAMPLE_MARGIN / max(shrinkage, 0.2))


def _stretch(size: int, rows: int) -> int:
    """With a stretch for every six columns, the least eigenvalue of random walks is about 0.06 of what is rounded."""
    power_of_two = 2 ** int(math.log2(6 * rows // size))
    return min(max(power_of_two, _SHORTEST_STRETCH), f.BLOCK)


def _products(source: CentredRows, sample: _RowSample, steps: Steps, wanted: int) -> PlainProducts:
    """Of the first `wanted` columns with all. A few runs say nothing of what lies between stretches."""
    is_wanted = np.arange(len(source.origins)) < wanted
    found, _ = source.products_within(sample.ranges, steps, steps.has_step(), is_wanted)
    return found


def _cured(source: CentredRows, sample: _RowSample, budget: float) -> PlainPlan | None:
    """Lengthen the steps until no column is weak in the sample. None once they must cost more than the budget."""
    size = len(source.origins)
    steps = Steps.none(size)
    for rounds in range(SAMPLE_ROUNDS):
        products = _products(source, sample, steps, size)
        if products.has_large_counts(source.weighting) or (found := _tested(sample, products)) is None:
            break
        test, weak, appraisal = found
        diagonal = appraisal.diagonal
        if not weak.any():
            return PlainPlan(source, steps, _needing_sharp(products, steps, appraisal))
        if rounds == 0 and np.count_nonzero(weak) >= FEW_WEAK:
            if not source.stretch:
                stretched = source._replace(stretch=_SHORTEST_STRETCH)
                within = _products(stretched, sample, steps, 0).squares()
                if np.mean((diagonal > _DRIFT * within)[weak]) >= 1 / 2:
                    return _cured(stretched, sample, budget)
            if _is_chain(products):
                steps = Steps.of_terms(size, *_on_neighbours(products)[0])
                continue
        longer = test.cure(steps, weak, diagonal, most_terms(size))
        squares = products.squares_before_steps()
        if longer is None or not (source.stretch or source.can_undo(longer, squares, squares)):
            break
        left = test.cholesky.squares
        sharp = longer.has_step() if source.stretch else _needing_sharp(products, longer, appraisal, left)
        if costs.steps_cost(np.diff(longer.edges), sharp, bool(source.stretch)) > budget:
            break
        steps = longer
    return None


def _is_chain(products: PlainProducts) -> bool:
    """Whether most columns are much nearer to the one before than to earlier ones, as running totals are."""
    near, far = (_unexplained(products, apart) for apart in (1, _FAR))
    return bool(np.mean(near[_FAR - 1 :] < np.minimum(far / 2, 0.2)) > 2 / 3)


def _unexplained(products: PlainProducts, apart: int) -> np.ndarray:
    """1 − r² of each column with the one so many places before it."""
    squares = products.squares()
    return 1 - products.matrix[:, 0].diagonal(-apart) ** 2 / (squares[apart:] * squares[:-apart])  # type: ignore[no-any-return]


def _on_neighbours(products: PlainProducts) -> tuple[Terms, np.ndarray]:
    """Regress each column on the one before it, where that explains most of it. Also the squares that are left."""
    squares, shares = products.squares(), _unexplained(products, 1)
    sources, left = np.flatnonzero(shares < 1 / 2), squares.copy()
    left[sources + 1] *= shares[sources]
    return (sources + 1, sources, products.matrix[sources + 1, 0, sources] / squares[sources]), left


def _tested(sample: _RowSample, products: PlainProducts) -> tuple[Conditioning, np.ndarray, Appraisal] | None:
    """The test, the weak columns, and the appraisal that it was given."""
    if (appraisal := products.appraised(len(sample.ranges))) is None:
        return None
    size, test = len(products.matrix), Conditioning(products.matrix)
    # The batch has longer tails than its sample, but a sample is too short for the strictest test.
    lumpiness = appraisal.lumpiness**2
    usable = np.arange(size) < products.tally[f.ROWS] / 3
    weak = test.weak(appraisal.diagonal, usable, sample.margin, np.minimum(caution(size) * lumpiness, 50))
    return test, weak, appraisal


def _widened(first: PlainPlan, whole: CentredRows, sample: _RowSample) -> PlainPlan | None:
    """Give the later columns, a band at a time, the kind of step that most of the first ones have."""
    size, tested = len(whole.origins), sample.tested
    steps, sharp = first.steps.widened(size), np.append(first.sharp, np.zeros(size - tested, bool))
    targets, sources = steps.targets(), steps.sources
    hubs = np.flatnonzero(np.bincount(sources) >= tested / 4)
    if np.count_nonzero(targets - sources == 1) >= tested / 2 and not len(hubs):
        of_band = functools.partial(_band_on_neighbours, whole, sample)
    elif len(hubs):
        hubs = np.union1d(hubs, sources[np.isin(targets, hubs)])
        of_band = functools.partial(_band_on_hubs, whole, sample, steps, hubs)
    else:
        return PlainPlan(whole, steps, sharp)
    bands = [np.arange(top, min(top + BAND, size)) for top in range(tested, size, BAND)]
    parts = [(targets, sources, steps.slopes)]
    for band, found in zip(bands, in_order(functools.partial(of_band, band) for band in bands)):
        if found is None:
            return None
        terms, sharp[band] = found
        parts.append(terms)
    steps = Steps.of_terms(size, *map(np.concatenate, zip(*parts)))
    if len(hubs) > _DOUBTFUL_HUBS and _leaves_many_weak(whole, sample, steps, hubs):
        return None
    return PlainPlan(whole, steps, sharp)


@np.errstate(all="ignore")  # a helper thread does not inherit it
def _band_on_hubs(
    whole: CentredRows, sample: _RowSample, steps: Steps, hubs: np.ndarray, band: np.ndarray
) -> tuple[Terms, np.ndarray] | None:
    """The terms of a band's steps, and which of its columns need sharp ones."""
    columns = np.union1d(np.append(0, hubs), band)
    source, own_steps, before = whole.of_columns(columns), steps.among(columns), len(columns) - len(band)
    products = _products(source, sample, own_steps, before)
    if (appraisal := products.appraised(len(sample.ranges))) is None:
        return None
    test, room = Conditioning(products.matrix), len(columns) * before
    longer = test.residuals_on(
        np.isin(columns, hubs), own_steps, appraisal.diagonal, room, len(whole.origins)
    )
    assert longer is not None
    sharp = _needing_sharp(products, longer, appraisal, test.cholesky.squares)
    own = slice(longer.edges[before], None)
    return (columns[longer.targets()[own]], columns[longer.sources[own]], longer.slopes[own]), sharp[before:]


@np.errstate(all="ignore")
def _band_on_neighbours(
    whole: CentredRows, sample: _RowSample, band: np.ndarray
) -> tuple[Terms, np.ndarray] | None:
    columns = np.append([0, band[0] - 1], band)
    products = _products(whole.of_columns(columns), sample, Steps.none(len(columns)), len(columns))
    if (appraisal := products.appraised(len(sample.ranges))) is None:
        return None
    (targets, sources, slopes), left = _on_neighbours(products)
    sharp = _needing_sharp(products, Steps.of_terms(len(columns), targets, sources, slopes), appraisal, left)
    own = sources > 0
    return (columns[targets[own]], columns[sources[own]], slopes[own]), sharp[2:]


def _needing_sharp(
    products: PlainProducts, steps: Steps, appraisal: Appraisal, left: np.ndarray | None = None
) -> np.ndarray:
    """With a margin, so that the batch seldom finds a step too mild."""
    return products.cancelling(steps, MILD / 2 / appraisal.lumpiness.max() ** 4, left)


def _leaves_many_weak(whole: CentredRows, sample: _RowSample, steps: Steps, hubs: np.ndarray) -> bool:
    """Whether the last columns show that the hubs serve only those near them, as in a smooth spectrum."""
    size = len(whole.origins)
    columns = np.union1d(np.append(0, hubs), np.arange(max(size - sample.tested // 2, sample.tested), size))
    last = whole.of_columns(columns)
    found = _tested(sample, _products(last, sample, steps.among(columns), len(columns)))
    return found is None or bool(found[1].mean() > 1 / 4)

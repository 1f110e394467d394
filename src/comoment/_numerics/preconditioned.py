"""Summarize rows in plain doubles: take a few steps, multiply, test the result, and undo the steps.

The steps are chosen on a sample. If the whole batch still has weak columns, they get steps too, and only their
products are formed again. Column 0 is the constant throughout, and column c + 1 is the table's column c.
"""

import itertools

import numpy as np

from comoment._numerics import costs
from comoment._numerics import fields as f
from comoment._numerics.columns import ColumnTable
from comoment._numerics.factor import PLAIN_FROM
from comoment._numerics.plain_products import MILD, NARROW, Appraisal, CentredRows, PlainProducts, caution
from comoment._numerics.proof import Proof, with_proof
from comoment._numerics.sampled_steps import (
    FEW_WEAK,
    SAMPLE_MARGIN,
    SAMPLE_ROUNDS,
    PlainPlan,
    centred_rows,
    plan_from_sample,
    repays_steps,
)
from comoment._numerics.steps import Conditioning, Steps, most_terms
from comoment._numerics.sums import Sums

_REPAIRS = 4
_WORTH_A_SAMPLE = 1 << 20  # cells; a shorter narrow batch is read again in about the time that a sample takes
_RESOLVED = 2.0**-36  # plain products tell little of a residual below this share of their squares


def preconditioned_sums(table: ColumnTable, weighting: int, rows: int) -> tuple[Sums, np.ndarray] | None:
    """What `accumulate` finds of all the rows; None if a few steps cannot make plain products safe for them."""
    with np.errstate(all="ignore"):
        source, found, size = centred_rows(table, weighting, rows), None, table.width + 1
        if size <= NARROW and rows * size <= _WORTH_A_SAMPLE and not table.is_gated:
            found = _safe_products(PlainPlan(source, Steps.none(size), np.zeros(size, bool)), rows, FEW_WEAK)
            if found is None and not repays_steps(source, rows):
                return None
        if found is None and (plan := plan_from_sample(source, rows)):
            found = _safe_products(plan, rows, size)
        if found is None:
            return None
        products, steps, proof = found
        if steps.terms:
            squares_before_steps = products.squares_before_steps()
            steps.undo(products.matrix)
        sums = products.centred(source.origins)
        if steps.terms:
            centred_squares = np.append(squares_before_steps[0], sums.cross[0, :, :, 0].diagonal())
            if not source.can_undo(steps, squares_before_steps, centred_squares):
                return None
    return sums if proof is None else with_proof(sums, proof), products.findings


def _reading_cost(source: CentredRows, steps: Steps, sharp: np.ndarray, wanted: np.ndarray) -> float:
    """A tile is formed if any of its columns is wanted, so a quarter of them cost as much as all."""
    products = costs.plain_cost(len(wanted) - 1, share=min(4 * float(wanted.mean()), 1))
    return products + costs.steps_cost(np.diff(steps.edges), sharp, bool(source.stretch))


def _safe_products(
    plan: PlainPlan, rows: int, too_many: int
) -> tuple[PlainProducts, Steps, Proof | None] | None:
    """The products, their steps, and what their test proved.

    None once exact products would be quicker: than the first reading, or than all the repairs together.
    None too if `too_many` columns are weak.
    """
    source, steps, sharp = plan
    size = len(source.origins)
    budget, everything = costs.plain_budget(size - 1, source.weighting, rows), np.ones(size, bool)
    if steps.terms and _reading_cost(source, steps, sharp, everything) > budget:
        return None
    products = source.all_products(rows, steps, sharp, everything)
    if products.has_large_counts(source.weighting):
        return None
    test = Conditioning(products.matrix)
    for repairs in itertools.count():
        if (appraisal := products.appraised(rows / f.BLOCK)) is None:
            break
        diagonal, rounded, lumpiness = appraisal
        weak = test.weak(diagonal, strictness=caution(size) * lumpiness, rounded=rounded)
        too_mild = products.cancelling(steps, MILD / lumpiness.max() ** 2) & ~sharp if steps.terms else False
        if not np.count_nonzero(weak | too_mild):
            if size <= PLAIN_FROM:  # the solve is in double-double, and has no test to spare
                return products, steps, None
            lower = test.cholesky.finished() if repairs else np.empty((0, 0))
            return products, steps, Proof.of_test(steps, products.squares(), diagonal, rounded, lower)
        if np.count_nonzero(weak) >= too_many or not repays_steps(source, rows):
            break
        longer = test.cure(steps, weak, diagonal, most_terms(size))
        if longer is None or repairs == _REPAIRS:
            break
        changed = longer.differ_from(steps) | too_mild
        if np.count_nonzero(changed) > size / 8 and not source.stretch:
            budget -= costs.rehearsal_cost(size, rows)
            if _reading_cost(source, longer, sharp | changed, changed) > budget:
                break
            longer, changed = _rehearsed(test, products, steps, longer, changed, appraisal)
        budget -= _reading_cost(source, longer, sharp | changed, changed)
        if budget < 0 or not changed.any():
            break
        steps, sharp, columns = longer, sharp | changed, np.flatnonzero(changed)
        again = source.all_products(rows, steps, sharp, changed)
        products.matrix[columns] = again.matrix[columns]
        products.matrix[:, :, columns] = again.matrix[:, :, columns]
        products = again._replace(matrix=products.matrix)
        test.changed(changed)
    return None


def _rehearsed(
    test: Conditioning,
    products: PlainProducts,
    taken: Steps,
    steps: Steps,
    changed: np.ndarray,
    appraisal: Appraisal,
) -> tuple[Steps, np.ndarray]:
    """Try new steps on the products in hand, and lengthen them further, so that one more reading is enough.

    That spoils the products of the columns that it returns as changed, which the reading replaces.
    """
    before, strictness = appraisal.diagonal, caution(len(changed)) * appraisal.lumpiness
    for _ in range(SAMPLE_ROUNDS):
        taken.undo(products.matrix)
        steps.apply(products.matrix)
        test.changed(changed)
        diagonal = np.where(changed, products.squares(), before)
        if (diagonal < _RESOLVED * before).any():
            break
        weak = test.weak(diagonal, margin=SAMPLE_MARGIN, strictness=strictness)
        longer = test.cure(steps, weak, diagonal, most_terms(len(weak))) if weak.any() else None
        if longer is None:
            break
        taken, steps, changed = steps, longer, changed | longer.differ_from(steps)
    return steps, changed

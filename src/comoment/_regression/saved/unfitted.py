"""Keep the figures of groups that have too few rows for a fit out of a saved model.

Nothing is reported of such a group, and the means of one or two rows would show those rows. Its key and counts stay,
with which of its columns are not all zero, since that tells how many coefficients it would have needed.
"""

import dataclasses
import itertools
from typing import Any

import numpy as np

from comoment._design.formula.expressions import Expression
from comoment._design.formula.nodes import GroupConstants, Learn, Node, rewritten
from comoment._design.spec import Spec
from comoment._design.study import Study
from comoment._moments.keys import spelled
from comoment._moments.summary import Moments
from comoment._numerics.blanking import without_figures, zeroed_groups, zeroed_matrices
from comoment._regression.fit import Fit
from comoment._regression.least_squares import Estimates


def unfitted_groups(fit: Fit) -> np.ndarray:
    """A mask, which is all false unless one of them has rows."""
    groups = np.broadcast_to(fit.has_too_few_rows, len(fit.model.summary.counts))
    return np.asarray(groups & fit.model.summary.counts[groups].any())


def without_unfitted_groups(fit: Fit) -> Fit:
    if not (groups := unfitted_groups(fit)).any():
        return fit

    def blank(figures: Any) -> Any:
        return None if figures is None else zeroed_groups(figures, groups)

    estimates = Estimates(zeroed_matrices(fit.estimates.slopes, groups), *map(blank, fit.estimates[1:]))
    sandwich, penalty = fit.sandwich, fit.penalty
    if sandwich:
        names = "root", "blind", "unrepaired", "treated"
        sandwich = sandwich._replace(**{name: blank(getattr(sandwich, name)) for name in names})
    if penalty:
        penalty = penalty._replace(cost=blank(penalty.cost))
    model = dataclasses.replace(fit.model, study=study_without(fit.model.study, groups))
    return Fit(model, estimates._replace(kept=fit.estimates.kept), penalty, sandwich, fit.held_out_squares)


def study_without(study: Study, groups: np.ndarray) -> Study:
    if not groups.any():
        return study

    def blank(summary: Moments) -> Moments:
        return dataclasses.replace(summary, sums=without_figures(summary.sums, groups))

    effect = study.effect
    if effect:
        total, parts = blank(effect.total), []
        for part in effect.parts:
            levels = np.flatnonzero(groups[part.group_of_level])
            gaps = np.zeros((len(levels), total.sums.width))
            sums = part.levels.sums.moved(levels, total.sums, part.group_of_level[levels], gaps)
            parts.append(
                dataclasses.replace(part, levels=dataclasses.replace(part.levels, sums=sums), total=total)
            )
        effect = dataclasses.replace(effect, parts=tuple(parts))
    means = {
        name: mean._replace(by_group=np.where(groups, np.nan, mean.by_group))
        for name, mean in study.column_means.items()
    }
    spec = unlearned(study.spec, study.summary, groups)
    return dataclasses.replace(
        study, summary=blank(study.summary), spec=spec, effect=effect, column_means=means
    )


def unlearned(spec: Spec, summary: Moments, groups: np.ndarray) -> Spec:
    """Without what `scale` and the like learned from those groups, unless another response has a fit there."""

    def forgotten(node: Node) -> Node:
        if not (isinstance(node, Learn) and isinstance(node.constants, GroupConstants)):
            return node
        keys = zip(*map(summary.key_part, node.constants.by))
        fitted = set(map(spelled, itertools.compress(keys, ~groups)))
        by_key: dict[Any, Any] = {key: own for key, own in node.constants.by_key.items() if key in fitted}
        return dataclasses.replace(node, constants=dataclasses.replace(node.constants, by_key=by_key))

    recipes = {
        name: dataclasses.replace(own, node=rewritten(own.node, forgotten))
        if isinstance(own, Expression)
        else own
        for name, own in spec.recipes.items()
    }
    return dataclasses.replace(spec, recipes=recipes)

"""Some rows' variates, each under the weights that were fitted without its fold."""

import numpy as np

from comoment._cca.axes import unseen_confounds, without
from comoment._cca.fit import CanonicalFit
from comoment._cca.options import splits_counts
from comoment._cca.variates import Transformer
from comoment._design.new_rows import project_new
from comoment._design.projecting import Projection
from comoment._design.sample import Sample
from comoment._inference.axes import principal_axes, scales_of
from comoment._inference.folds import folds_of_rows
from comoment._numerics.twofold import Twofold


def held_out_scores(fit: CanonicalFit, sample: Sample, pairs: int) -> np.ndarray | None:
    """(x, y) × rows × pairs; NaN if a row's fold has no such pair. None if the rows have no folds of their own.

    They are standardized within each fold, so that their correlation is the held-out one.
    """
    study = fit.sets.study
    if fit.held_out is None or fit.dependence or splits_counts(study.spec.weights, study.spec.clusters):
        return None
    folds = folds_of_rows(study, fit.method.folding, sample.places)
    row_weights = np.ones(sample.size) if sample.weights is None else sample.weights
    fitted = np.array(Transformer(fit.sets, [fit], len(fit.correlations))(sample.columns))
    scores = np.full((2, sample.size, pairs), np.nan)
    confounds = _confound_values(fit, sample)
    for fold, weights in fit.held_out.weights.items():
        if np.count_nonzero(in_fold := folds == fold) < 3 or not weights[0].size:
            continue
        own = _projected(fit, weights, sample, pairs)
        present = own.shape[2]
        # A pair's sign is arbitrary in each fit.
        own *= np.where(np.einsum("sik,sik->k", own, fitted[..., :present]) < 0, -1, 1)
        own = own[:, in_fold]
        if fit.sets.z and not in_fold.all():
            own = _without_unseen(fit, own, confounds, in_fold, row_weights)
        scores[:, in_fold, :present] = _standardized(own, row_weights[in_fold])
    return scores


def _projected(fit: CanonicalFit, weights: list[np.ndarray], sample: Sample, pairs: int) -> np.ndarray:
    sets = fit.sets
    width = len(sets.summary.layout.names)
    both = Twofold.side_by_side(
        [
            Twofold.of(own[:, :pairs]).placed(sets.z + columns, width)
            for own, columns in zip(weights, (sets.x, sets.y))
        ]
    )
    return np.array(np.hsplit(_values(fit, Projection(range(width), both), sample), 2))


def _values(fit: CanonicalFit, projection: Projection, sample: Sample) -> np.ndarray:
    """Rows × the projection's combinations."""
    sets = fit.sets
    return project_new(sets.study, projection, sets.terms, sample.columns, lambda rows: rows.values.copy()).T


def _confound_values(fit: CanonicalFit, sample: Sample) -> np.ndarray:
    z, width = fit.sets.z, len(fit.sets.summary.layout.names)
    if not z:
        return np.empty((sample.size, 0))
    return _values(fit, Projection(range(width), Twofold.of(np.eye(len(z))).placed(z, width)), sample)


def _without_unseen(
    fit: CanonicalFit, scores: np.ndarray, confounds: np.ndarray, in_fold: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """As the held-out correlations are: free of the confounds' levels that only this fold has."""

    def root(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        shifted = values - values[0]  # so that a constant centres to exactly 0
        centred = shifted - np.average(shifted, axis=0, weights=row_weights[rows])
        return np.asarray(centred * np.sqrt(row_weights[rows])[:, None])

    floor = np.zeros(confounds.shape[1])
    others = root(confounds[~in_fold], ~in_fold)
    fitted = principal_axes(others, scales_of(others, floor), floor)
    unseen = unseen_confounds(fitted, root(confounds[in_fold], in_fold), floor)
    left = np.array([without(unseen, root(own, in_fold)) for own in scores])
    return np.asarray(left / np.sqrt(row_weights[in_fold])[:, None])


def _standardized(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = scores - np.average(scores, axis=1, weights=weights, keepdims=True)
    sds = np.sqrt(np.average(centred**2, axis=1, weights=weights, keepdims=True))
    return centred / np.where(sds > 0, sds, np.nan)  # type: ignore[no-any-return]

"""From a summary to its canonical pairs, weights and loadings."""

import math

import numpy as np

from comoment._cca.pairs import Sets, canonical_pairs
from comoment._cca.result import CCA, Side
from comoment._design.notes import data_notes, digit_notes, rank_notes
from comoment._design.projecting import Projection
from comoment._errors import ComomentError, counted
from comoment._numerics import fields as f
from comoment._numerics.factor import Factor
from comoment._numerics.twofold import Twofold, product
from comoment._result import frozen


def fit(sets: Sets) -> CCA:
    study, z, p = sets.study, len(sets.z), len(sets.x)
    if len(sets.columns) > 2 * (n := study.summary.n) > 0:  # a few columns usually settle it, and far sooner
        first = sets._replace(x=sets.x[:n], y=sets.y[:n])
        _check_room(sets, *_ranks(first, *first.factors()))
    joint, own = sets.factors()
    confounds, *_ = ranks = _ranks(sets, joint, own)
    _check_room(sets, *ranks)
    check_variation(*ranks)
    x_kept, y_kept = joint.kept[0, z : z + p], own.kept[0, z:]
    whitened = sets.whitened(joint, own)[0, y_kept]
    pairs = canonical_pairs(whitened[:, :p][:, x_kept], whitened[:, p:])
    # Fewer residual dimensions than y has means that many correlations are exactly 1.
    exact = max(int(y_kept.sum() - joint.kept[0, z + p :].sum()), 0)
    pairs.correlations[:exact], pairs.complements[:exact] = 1, 0

    loadings = _loadings(joint, z, p, pairs.x_rotation)
    signs = largest_positive(loadings)
    sides = (
        _side(sets, sets.x, joint, pairs.x_rotation * signs, pairs.correlations),
        _side(sets, sets.y, own, pairs.y_rotation * signs, pairs.correlations),
    )
    names = study.summary.layout.names
    notes = rank_notes(study, joint, [names[column] for column in sets.z + sets.x], slice(None))
    notes += rank_notes(study, own, [names[column] for column in sets.z + sets.y], slice(z, None))
    notes += digit_notes(joint.condition, own.condition) + data_notes(study, sum(sets.terms, ()))
    return CCA(frozen(pairs.correlations), pairs.complements, sides, sets, confounds, notes)


def largest_positive(loadings: np.ndarray) -> np.ndarray:
    """The sign that makes each pair's largest loading positive; the first of them, on a tie."""
    sizes = np.nan_to_num(np.abs(loadings))
    first = (sizes >= sizes.max(axis=0) * (1 - 1e-12)).argmax(axis=0)
    return np.where(loadings[first, np.arange(len(first))] < 0, -1.0, 1.0)


def _ranks(sets: Sets, joint: Factor, own: Factor) -> tuple[int, int, int]:
    z, p = len(sets.z), len(sets.x)
    return int(joint.kept[0, :z].sum()), int(joint.kept[0, z : z + p].sum()), int(own.kept[0, z:].sum())


def _check_room(sets: Sets, confounds: int, p: int, q: int) -> None:
    summary = sets.study.summary
    if (n := summary.n) < 2 or p + q + confounds >= n:
        removed = f" and {counted(confounds, 'confound')}" if confounds else ""
        raise ComomentError(
            f"{len(sets.x):,} + {len(sets.y):,} variables{removed} need more rows than the {n:,} that are complete: "
            "some correlations would be 1 by construction. Use fewer variables or more rows, or penalize the "
            f"weights with ridge= (--ridge). {summary.why_dropped()}".strip()
        )


def check_variation(confounds: int, p: int, q: int) -> None:
    if not (p and q):
        beyond = " beyond what the confounds explain" if confounds else ""
        raise ComomentError(f"No variable in {'y' if p else 'x'} varies{beyond}. Choose other columns.")


def _loadings(found: Factor, z: int, size: int, rotation: np.ndarray) -> np.ndarray:
    """Each variable's correlation with its own set's variates; NaN if the confounds leave nothing of it."""
    own = slice(z, z + size)
    lower, report = found.lower[0, own, 0, own][:, found.kept[0, own]], found.report[0, own]
    norms = np.sqrt((lower**2).sum(axis=1))
    varies = (report[:, f.KEPT] > 0) | (
        norms > np.maximum(report[:, f.ROUNDING], f.NOISE * report[:, f.SPREAD])
    )
    return lower @ rotation / np.where(varies, norms, np.nan)[:, None]  # type: ignore[no-any-return]


def _side(
    sets: Sets, columns: list[int], found: Factor, rotation: np.ndarray, correlations: np.ndarray
) -> Side:
    summary, z, size = sets.study.summary, len(sets.z), len(columns)
    own = slice(z, z + size)
    kept = found.kept[0, own]
    # Weights that give each variate a sum of squares of 1, on the confounds and on the set itself.
    whitening = found.inverse[:, : z + size, :, own][..., kept].transpose(0, 3, 2, 1)
    unit = product(whitening, np.stack([rotation, np.zeros_like(rotation)], axis=1)[None])[0]
    scale = math.sqrt(summary.divisors()[0])
    shown = np.where(kept[:, None], unit[own, 0], np.nan)
    weights = np.ldexp(shown * scale, -summary.sums.exponents()[0, columns, None])
    std_weights = shown * np.sqrt((found.lower[0, own, 0, own] ** 2).sum(axis=1))[:, None]
    loadings = _loadings(found, z, size, rotation)
    redundancy = np.nanmean(loadings**2, axis=0) * correlations**2
    names = [summary.layout.names[column] for column in columns]
    aliased = [name for name, used in zip(names, kept) if not used]
    figures = map(frozen, (weights, std_weights, loadings, loadings * correlations, redundancy))
    projection = Projection(sets.z + columns, Twofold(unit[None]))
    return Side._make([names, *figures, int(kept.sum()), aliased, projection])

"""The figures behind the plots of a canonical correlation analysis."""

import math

import numpy as np

from comoment._cca.result import CCA
from comoment._design.sample import Sample
from comoment._design.scene import Scene, diagonal, ellipse


def variates(cc: CCA, sample: Sample | None, pairs: int, level: float) -> list[Scene]:
    """Each pair's variates against each other. Both have variance 1, so the line's slope is the correlation."""
    x, y = cc.transform(sample.columns) if sample else (None, None)
    scenes = []
    for pair, r in enumerate(cc.correlations[:pairs].tolist()):
        scene = Scene(f"Pair {pair + 1}: r = {r:.3f}", f"x variate {pair + 1}", f"y variate {pair + 1}")
        if sample and x is not None and y is not None:
            scene = scene._replace(points=(x[:, pair], y[:, pair]), weights=sample.weights)
        else:
            scene = scene._replace(outline=ellipse(1, r, math.sqrt((1 - r) * (1 + r)), level))
        across = scene.outline if scene.points is None else scene.points
        scenes.append(scene._replace(lines=[diagonal(np.asarray(across)[0], r)]))
    return scenes


def heaviest(loadings: np.ndarray, most: int) -> np.ndarray:
    """The variables that load most on any pair, in their own order."""
    return np.sort(np.argsort(-np.nan_to_num(np.abs(loadings)).max(axis=1), kind="stable")[:most])

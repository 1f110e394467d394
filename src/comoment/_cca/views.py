"""The figures behind the plots of a canonical correlation analysis."""

import math

import numpy as np

from comoment._cca.result import CCA
from comoment._design.sample import Sample
from comoment._report.plots.chart import Chart, diagonal, ellipse


def variates(cc: CCA, sample: Sample | None, pairs: int, level: float) -> list[Chart]:
    """Each pair's variates against each other. Both have variance 1, so the line's slope is the correlation."""
    x, y = cc.transform(sample.columns) if sample else (None, None)
    charts = []
    for pair, r in enumerate(cc.correlations[:pairs].tolist()):
        chart = Chart(f"Pair {pair + 1}: r = {r:.3f}", f"x variate {pair + 1}", f"y variate {pair + 1}")
        if sample and x is not None and y is not None:
            chart = chart._replace(points=(x[:, pair], y[:, pair]), weights=sample.weights)
        else:
            chart = chart._replace(outline=ellipse(1, r, math.sqrt((1 - r) * (1 + r)), level))
        across = chart.outline if chart.points is None else chart.points
        charts.append(chart._replace(lines=[diagonal(np.asarray(across)[0], r)]))
    return charts


def heaviest(loadings: np.ndarray, most: int) -> np.ndarray:
    """The variables that load most on any pair, in their own order."""
    return np.sort(np.argsort(-np.nan_to_num(np.abs(loadings)).max(axis=1), kind="stable")[:most])

"""What goes on one pair of axes, in the data's units and ready to draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    band: np.ndarray | None = None
    """(lower, upper) × points: a confidence band."""
    limits: np.ndarray | None = None
    """The same, for a new row."""
    label: str = ""


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = ()
    points: tuple[np.ndarray, np.ndarray] | None = None
    weights: np.ndarray | None = None
    members: np.ndarray | None = None
    """The line that each point belongs to."""
    outline: np.ndarray | None = None
    """(x, y) × points."""
    ticks: Sequence[str] = ()
    """If given, x counts these categories, and a line is a set of separate estimates."""
    remarks: Sequence[tuple[float, float, str]] = ()
    """Text beside some points."""


def ellipse(x_sd: float, slope: float, residual_sd: float, level: float) -> np.ndarray:
    """The outline that would hold `level` of the rows if they were normal, about the origin."""
    angles = np.linspace(0, 2 * math.pi, 181)
    radius = math.sqrt(-2 * math.log1p(-level))  # a χ² quantile, on 2 df
    x = radius * x_sd * np.cos(angles)
    return np.array([x, slope * x + radius * residual_sd * np.sin(angles)])


def diagonal(values: np.ndarray, slope: float = 1.0) -> Line:
    """The line through the origin, over the range of some values."""
    ends = np.array([values.min(), values.max()])
    return Line(ends, slope * ends)

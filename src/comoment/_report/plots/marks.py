"""The few kinds of panel that every plot is made of."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from comoment._language import phrase, translated
from comoment._report import escape
from comoment._report.plots.chart import Chart, Line
from comoment._report.plots.figure import GREY, INK, Panel, shown

# Okabe and Ito's palette, whose colours stay distinct to colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, "#999933")
MOST_LABELS = 40
MOST_NAMED_ROWS = 100  # of dots. The panel grows to hold their labels.
_LONGEST_LABEL = 44
_LABEL_OFFSET, _LABEL_SIZE = (0.04, 0.02), (0.2, 0.06)  # of a point's label, as shares of the panel
_COMPACT: dict[str, Any] = {"columnspacing": 0.6, "handletextpad": 0.2, "borderaxespad": 0}
_MOST_FIGURES = 8  # across a panel, that can be printed on their bars or cells


def _name(axes: Axes, title: str, x: str, y: str = "") -> None:
    axes.set_title(translated(title), loc="left")
    axes.set_xlabel(shown(x, 48))
    axes.set_ylabel(shown(y))


def _told_apart(names: Sequence[object], longest: int) -> list[str]:
    """Names, shortened less than usual if two would then read alike."""
    labels = [shown(name, longest) for name in names]
    if len(set(labels)) < len(set(map(str, names))):
        return [shown(name, _LONGEST_LABEL) for name in names]
    return labels


def _legend(axes: Axes, entries: Mapping[str, Any], loc: Any = "best", **options: Any) -> None:
    axes.legend(list(entries.values()), _told_apart(list(entries), 24), loc=loc, **options)


def _legend_above(axes: Axes, entries: Mapping[str, Any]) -> None:
    """In a strip of its own, since among the estimates its marks would pass for more of them."""
    widest = max(map(escape.width, _told_apart(list(entries), 24)))
    columns = max(_LONGEST_LABEL // (widest + 5), 1)
    share = 0.03 + 0.07 * math.ceil(len(entries) / columns)
    low, high = axes.get_ylim()
    axes.set_ylim(top=low + (high - low) / (1 - share))
    _legend(axes, entries, loc="upper center", ncols=columns, **_COMPACT)


def _label_points(axes: Axes, remarks: Sequence[tuple[float, float, str]]) -> None:
    """From the highest down, each label gives way to the one above it, and a line leads back to its point."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    points = np.array([((x - left) / (right - left), (y - low) / (high - low)) for x, y, _ in remarks])
    places = points + _LABEL_OFFSET
    downward = np.argsort(-points[:, 1], kind="stable")
    for rank, at in enumerate(downward):
        for above in places[downward[:rank]]:
            if abs(above[0] - places[at, 0]) < _LABEL_SIZE[0]:
                places[at, 1] = min(places[at, 1], above[1] - _LABEL_SIZE[1])
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "relpos": (0, 0.5)}
    for (x, y, text), (across, up) in zip(remarks, places):
        axes.annotate(
            shown(text, 18),
            (x, y),
            (across, up),
            textcoords="axes fraction",
            va="center",
            fontsize=8,
            arrowprops=leader,
        )


def scatter(chart: Chart) -> Panel:
    def draw(axes: Axes) -> None:
        coloured = chart.members is not None and len(chart.lines) > 1
        if chart.points is not None:
            colours = np.array(COLOURS)[chart.members] if coloured else COLOURS[0]
            _points(axes, *chart.points, chart.weights, colours)
        if chart.outline is not None:
            axes.fill(*chart.outline, facecolor=(COLOURS[0], 0.12), edgecolor=COLOURS[0], linewidth=1.2)
        handles = {}
        for place, line in enumerate(chart.lines):
            if coloured:
                colour = COLOURS[place]
            elif place == len(chart.lines) - 1:
                colour = COLOURS[1]
            else:  # Any line before the last is for reference.
                colour = GREY
            handles[line.label] = _estimates(axes, line, colour) if chart.ticks else _line(axes, line, colour)
            if chart.ticks and coloured:  # an interaction shows as lines that are not parallel
                axes.plot(line.x, line.y, color=colour, linewidth=1)
        if chart.remarks:
            _label_points(axes, chart.remarks)
        if coloured and chart.ticks:
            _legend_above(axes, handles)
        elif coloured:
            _legend(axes, handles)
        if chart.ticks:
            _label_categories(axes, chart.ticks)
            axes.set_xlim(-0.5, len(chart.ticks) - 0.5)
        elif chart.lines[0].x.dtype.kind != "M":
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        _name(axes, chart.title, chart.x_label, chart.y_label)

    return Panel(draw)


def _label_categories(axes: Axes, categories: Sequence[str]) -> None:
    names = _told_apart(categories, 18)
    if escape.width("  ".join(names)) > 44:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)


def _label_rows(names: Sequence[object], longest: int) -> list[str]:
    """No labels at all if there are too many to read."""
    return _told_apart(names, longest) if len(names) <= MOST_LABELS else []


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, colours: Any) -> None:
    crowd = math.sqrt(max(len(x), 50) / 50)
    areas = max(22 / crowd, 6) * (1 if weights is None else (weights / weights.mean()).clip(0.2, 10))
    alpha = max(0.8 / math.sqrt(crowd), 0.15)
    axes.scatter(x, y, areas, colours, alpha=alpha, linewidths=0, rasterized=len(x) > 5000)


def _line(axes: Axes, line: Line, colour: str) -> Any:
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=colour, alpha=0.2, linewidth=0)
    if line.limits is not None:
        axes.plot(line.x, line.limits.T, color=colour, linewidth=0.8, linestyle=(0, (4, 3)))
    return axes.plot(line.x, line.y, color=colour, linewidth=0.9 if colour == GREY else 1.6)[0]


def _estimates(axes: Axes, line: Line, colour: str) -> Any:
    if line.band is not None:
        axes.vlines(line.x, *line.band, color=colour, linewidth=2)
    return axes.plot(line.x, line.y, "D", color=colour, markersize=5)[0]


def dots(
    title: str,
    x_label: str,
    names: Sequence[object],
    sets: Mapping[str, np.ndarray],
    span: float | None = None,
    marks_zero: bool = True,
) -> Panel:
    """A row for each name. Each set is (estimate, lower, upper) × names, or the estimates alone.

    Of very many rows, only some are labelled.
    """
    named = len(names) <= MOST_NAMED_ROWS
    labelled = np.linspace(0, len(names) - 1, len(names) if named else MOST_LABELS // 2).round().astype(int)
    labels = _told_apart([names[place] for place in labelled], 24)

    def draw(axes: Axes) -> None:
        handles = {}
        spacing = min(0.7 / len(sets), 0.22)
        for place, (label, figures) in enumerate(sets.items()):
            y = np.arange(len(names)) + (place - (len(sets) - 1) / 2) * spacing
            colour = COLOURS[place % len(COLOURS)]
            # Without an interval, a stem runs from zero to the estimate.
            x, *ends = figures if figures.ndim == 2 else (figures, np.zeros_like(figures), figures)
            axes.hlines(y, *ends, color=colour, linewidth=1.5 if named else 0.5, alpha=1 if named else 0.5)
            handles[label] = axes.plot(x, y, "o", color=colour, markersize=5 if named else 1.5)[0]
        if marks_zero:
            axes.axvline(0, color=GREY, linewidth=0.9, zorder=1)
        axes.set_yticks(labelled, labels)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if span:
            axes.set_xlim(-span, span)
        if len(sets) > 1:
            legend_row = max(0.1 * len(names), 1.2 if len(names) > 12 else 0)
            axes.set_ylim(top=-0.6 - legend_row * math.ceil(len(sets) / 4))
            _legend(axes, handles, loc="upper center", ncols=4, **_COMPACT)
        _name(axes, title, x_label)

    return Panel(draw, len(labels))


def bars(
    title: str,
    x_label: str,
    y_label: str,
    heights: np.ndarray,
    others: Mapping[str, np.ndarray | None],
    limits: np.ndarray | None = None,
) -> Panel:
    """Numbered bars between 0 and 1, with other estimates of the same thing as marks."""

    def draw(axes: Axes) -> None:
        places = np.arange(len(heights)) + 1
        axes.bar(places, heights, 0.6, color=COLOURS[0], alpha=0.85)
        tops = heights if limits is None else np.fmax(heights, limits[:, 1])
        for values in others.values():  # a mark just above a bar would hide its label
            if values is not None:
                tops = np.where((tops < values) & (values < tops + 0.08), values, tops)
        if len(heights) <= _MOST_FIGURES:
            for place, height, top in np.transpose([places, heights, tops.clip(0)])[~np.isnan(heights)]:
                axes.annotate(
                    f"{height:.3f}", (place, top), (0, 5), textcoords="offset points", ha="center", fontsize=8
                )
        if limits is not None:
            axes.vlines(places, *limits.T, color=INK, linewidth=1.2)
        marks = {
            label: axes.plot(places, values, "D", color=colour, markersize=5, markeredgecolor="white")[0]
            for (label, values), colour in zip(others.items(), COLOURS[1:])
            if values is not None and np.isfinite(values).any()
        }
        if marks:
            _legend(axes, marks)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlim=(0.3, len(heights) + 0.7), ylim=(min(axes.get_ylim()[0], 0), 1.15))
        axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick < 1.01])
        axes.grid(False, axis="x")
        _name(axes, title, x_label, y_label)

    return Panel(draw)


def correlations(names: Sequence[str], matrix: np.ndarray) -> Panel:
    labels = _label_rows(names, 18)

    def draw(axes: Axes) -> None:
        image = axes.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
        axes.set_yticks(range(len(labels)), labels)
        axes.set_xticks(range(len(labels)), labels, rotation=90)
        if len(names) <= _MOST_FIGURES:
            for i, j in np.argwhere(~np.isnan(matrix)):
                colour = "white" if abs(matrix[i, j]) > 0.6 else INK
                axes.text(j, i, f"{matrix[i, j]:z.2f}", ha="center", va="center", fontsize=8, color=colour)
        axes.figure.colorbar(image, shrink=0.7)
        axes.grid(False)
        _name(axes, phrase("Correlations"), "")

    return Panel(draw, len(labels))

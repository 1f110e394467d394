"""A figure that stands apart from pyplot and from the user's settings."""

import contextlib
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from comoment._report import escape
from comoment._report.plots import fonts

INK, GREY = "#1c2430", "#6b7480"
_WIDTH, _HEIGHT = 4.1, 3.3  # inches for each panel
_STYLE: dict[Any, Any] = {
    "font.size": 9, "text.color": INK, "date.converter": "concise",
    "axes.titlesize": 10, "axes.titlelocation": "left", "axes.titlepad": 8, "axes.labelcolor": INK,
    "axes.edgecolor": GREY, "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "axes.grid": True, "grid.color": "#e9ecf0", "axes.formatter.limits": (-4, 7),
    "axes.formatter.offset_threshold": 6, "xtick.color": GREY, "ytick.color": GREY, "xtick.labelcolor": INK,
    "ytick.labelcolor": INK, "xtick.labelsize": 8, "ytick.labelsize": 8, "legend.fontsize": 8,
    "legend.edgecolor": "none", "legend.handlelength": 1.4,
    "figure.constrained_layout.wspace": 0.05, "figure.constrained_layout.hspace": 0.06,
    "figure.constrained_layout.w_pad": 0.1, "figure.constrained_layout.h_pad": 0.08,
}  # fmt: skip


class Panel(NamedTuple):
    draw: Callable[[Axes], None]
    labels: int = 0
    """Down its side, each of which needs a line's height."""
    about: str = ""
    """Added to its title."""


def shown(text: object, most: int = 40) -> str:
    """A name, shortened in the middle if it would crowd out the plot."""
    name = escape.terminal(str(text))
    keep = most * len(name) // max(escape.width(name), 1) // 2
    return name if escape.width(name) <= most else f"{name[:keep]}…{name[1 - keep :]}"


def _styled() -> contextlib.AbstractContextManager[None]:
    return matplotlib.style.context(["default", _STYLE])


class Plot(Figure):
    """pyplot does not hold it, so it is freed like any other object."""

    def draw(self, renderer: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing from"
            )  # `laid_out` said it once, with the remedy
            super().draw(renderer)

    def show(self, warn: bool = True) -> None:
        """Open it in a window until that is closed, or display it in a notebook."""
        from matplotlib import pyplot

        pyplot.figure(self)
        try:
            pyplot.show()
        finally:
            if not pyplot.isinteractive():
                pyplot.close(self)

    def _repr_png_(self, dpi: int = 110) -> bytes:
        out = io.BytesIO()
        with _styled():
            self.savefig(out, format="png", dpi=dpi)
        return out.getvalue()


def laid_out(panels: Sequence[Panel], caption: str, size: tuple[float, float] | None) -> Plot:
    """Panels on a grid, with the caption under them."""
    columns = 1 if len(panels) == 1 else 2 if len(panels) in (2, 4) else 4 if len(panels) in (7, 8) else 3
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    scale = 1.4 if columns == 1 else 1
    heights = [max(_HEIGHT * scale, *[0.9 + 0.17 * panel.labels for panel in row]) for row in rows]
    width = size[0] if size else _WIDTH * columns * scale
    with _styled():
        figure = Plot(size or (width, sum(heights) + 0.4 * bool(caption)), layout="constrained")
        FigureCanvasAgg(figure)
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        for place, panel in enumerate(panels):
            panel.draw(axes := figure.add_subplot(grid[divmod(place, columns)]))
            title = axes.get_title("left") + f": {panel.about}" * bool(panel.about)
            axes.set_title(shown(title), loc="left", fontweight="bold")
        footer = figure.supxlabel(
            caption := escape.terminal(caption), x=0.1 / width, ha="left", fontsize=8, color=GREY
        )
        texts = figure.findobj(Text)
        chosen, lacking = fonts.families("".join(text.get_text() for text in texts))
        for text in texts:
            text.set_fontfamily(chosen)
            text.set_parse_math(
                "$" not in text.get_text()
            )  # the ticks of a log scale, if one is set, need it
        sentences = f"{caption} {fonts.advice(lacking)}" if lacking else caption
        footer.set_text(textwrap.fill(sentences.strip(), math.floor(width * 16)))
    if lacking:
        warnings.warn(fonts.advice(lacking), stacklevel=4)
    return figure

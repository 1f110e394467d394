"""Where a block, or a piece of one, happens to end has no say in which rows are data."""

import numpy as np
import pytest

from comoment import ComomentError


def figures_of(count):
    return np.random.default_rng(0).uniform(1, 90, (count, 2)).round(2)


def lines_of(figures):
    return [f"shop {at},{x},{y}" for at, (x, y) in enumerate(figures)]


@pytest.mark.parametrize("end", ["\n", ""])
def test_a_last_row_needs_no_line_feed_to_count_as_unlabelled(end, read):
    figures = np.random.default_rng(0).normal(0, 20, (6000, 3)).round(4)
    mean = ["", *figures[-400:].mean(axis=0).round(4)]
    rows = [["shop", *"xyz"], *([f"shop {at}", *row] for at, row in enumerate(figures)), mean]
    text = "\n".join(",".join(map(str, row)) for row in rows) + end
    assert read(text, ["x", "y"])["y"] == figures[:, 1].tolist()


@pytest.mark.parametrize("odd", [[], ["# checked"], [""]])
def test_an_odd_row_does_not_use_the_rows_above_it_before_a_late_sign(odd, read):
    figures = figures_of(40_000)
    lines, (x, y) = lines_of(figures), figures.mean(axis=0).round(6)
    total = "Total,{:.2f},{:.2f}".format(*figures.sum(axis=0))
    text = "\n".join(["shop,x,y", f"Group,{x},{y}", *lines[:20_000], *odd, *lines[20_000:], total, ""])
    assert read(text, ["x", "y"])["y"] == figures[:, 1].tolist()


def test_a_fault_below_an_odd_row_keeps_its_line(read):
    lines = lines_of(figures_of(40_000))
    lines[10_000], lines[20_000], lines[30_000] = "# checked", '"two\nlines",1,2', "shop,1,1O"
    with pytest.raises(ComomentError, match='line 30003: .*"1O"'):
        read("\n".join(["shop,x,y", *lines, ""]))

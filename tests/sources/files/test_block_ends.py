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


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("repeats_header", [False, True])
def test_years_below_a_blank_line_that_ends_a_block_start_another_table(repeats_header, read):
    lines = lines_of(figures_of(600))
    for place in range(200, 260):
        below = [*lines[place : place + 3], *(["shop,x,y"] if repeats_header else []), *lines[place + 3 :]]
        with pytest.raises(ComomentError, match=f"line {place + 3}: another table"):
            read("\n".join(["shop,x,y", *lines[:place], "", "Region,2019,2020", *below, ""]))


@pytest.mark.parametrize("label", ["", '""'])
@pytest.mark.parametrize("count", [3000, 250_000])
def test_empty_quotes_are_no_label_in_a_block_of_any_size(count, label, read):
    figures = np.random.default_rng(0).normal(0, 20, (count, 2)).round(2)
    lines = lines_of(figures)
    for stop in (2450, 2350, 2250, 2150):
        lines.insert(stop, "{},{:.2f},{:.2f}".format(label, *figures[stop - 100 : stop].mean(axis=0)))
    assert read("\n".join(["shop,x,y", *lines, ""]), ["x", "y"])["y"] == figures[:, 1].tolist()


@pytest.mark.parametrize("count", [50, 5000])
@pytest.mark.parametrize("shop", ["shop", "Geschäft"])
def test_padding_with_nulls_is_passed_over_in_a_file_of_any_size(count, shop, read):
    text = "\n".join(["shop,x,y", *lines_of(figures_of(count)), f"{shop},1,2", ""]) + "\0" * 100
    assert read(text)["shop"][count - 1 :] == [f"shop {count - 1}", shop]

"""Rows that sum or average a block of others are skipped under any label or none, and no other row is."""

import io
import sys

import numpy as np
import pytest
import xlsxwriter

import comoment as cm
from comoment._errors import ComomentError
from comoment._sources.files import file, paths, totals
from comoment._sources.files.running import RunningSums
from comoment._sources.files.subtotals import summaries

DRAWS = {
    "amounts": lambda random, count: random.uniform(1, 90, (count, 2)).round(2),
    "mixed signs": lambda random, count: random.normal(0, 20, (count, 2)).round(2),
    "rounded": lambda random, count: random.uniform(1, 90, (count, 2)),
    "rounded, mixed signs": lambda random, count: random.normal(0, 20, (count, 2)),
    "counts": lambda random, count: random.integers(0, 400, (count, 2)).astype(float),
}


def report(sizes, draw="amounts", *, opens=False, summary=np.sum, label="Region {}", seed=0):
    """Synthetic rows in blocks of these sizes, which may be nested lists, and the figures that are data."""
    random, data = np.random.default_rng(seed), []

    def block(size):
        if isinstance(size, int):
            figures = DRAWS[draw](random, size)
            rows = [[f"shop {len(data) + at}", *row] for at, row in enumerate(figures.round(2))]
            data.extend(figures.round(2).tolist())
        else:
            parts = [block(part) for part in size]
            rows = [row for part, _ in parts for row in part]
            figures = np.vstack([part for _, part in parts])
        total = [label.format(len(data)), *summary(figures, axis=0).round(2)]
        return [total, *rows] if opens else [*rows, total], figures

    rows = [row for size in sizes for row in block(size)[0]]
    return rows, dict(zip("xy", map(list, zip(*data))))


def text_of(rows, header="shop,x,y"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize("label", ["", "Region {}"])
@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(
    "sizes",
    [[8] * 4, [[8] * 4], [5, 1, 12, 2, 7], [[[4, 6], [3, 5, 4]]], [[3, 4], [5, 3]], [2] * 30],
    ids=str,
)
def test_sums_before_or_after_their_blocks_and_nested(sizes, draw, opens, label, save, columns):
    rows, data = report(sizes, draw, opens=opens, label=label)
    source = file(save(text_of(rows)))
    assert columns(source, ["x", "y"]) == data
    assert "--keep-totals" in source.notes()[0]


@pytest.mark.parametrize("label", ["", "Region {}"])
@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("draw", ["amounts", "rounded, mixed signs", "counts"])
@pytest.mark.parametrize("sizes", [[8] * 4, [30], [[6, 9, 7]], [300, 200]], ids=str)
def test_means(sizes, draw, opens, label, save, columns):
    rows, data = report(sizes, draw, opens=opens, label=label, summary=np.mean)
    source = file(save(text_of(rows)))
    assert columns(source, ["x", "y"]) == data
    assert "is the mean of" in source.notes()[0]


@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize(("label", "summary"), [("Total", np.sum), ("All", np.sum), ("Average", np.mean)])
@pytest.mark.parametrize("sizes", [[5, 1, 12, 2, 7], [[[4, 6], [3, 5, 4]]], [[3, 4], [5, 3]]], ids=str)
def test_a_known_label_on_several_levels_is_no_harder_to_prove(sizes, label, summary, opens, read):
    rows, data = report(sizes, opens=opens, summary=summary, label=label)
    assert read(text_of(rows), ["x", "y"]) == data


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("draw", ["amounts", "mixed signs"])
@pytest.mark.parametrize(
    "sizes",
    [[8] * 300, [3, 1, 9, 30] * 50, [100] * 20, [[1500, 2500, 1200]], [5000]],
    ids=lambda sizes: len(sizes),
)
def test_whatever_the_size_and_the_batches(sizes, draw, opens, chunked, request, monkeypatch, read):
    if chunked:
        request.getfixturevalue("small_blocks")
        monkeypatch.setattr(totals, "_ROWS_KEPT_WHOLE", 500)
    rows, data = report(sizes, draw, opens=opens)
    assert read(text_of(rows), ["x", "y"]) == data


@pytest.mark.parametrize("label", ["", "Region {}"])
@pytest.mark.parametrize("count", [40, 6000])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_few_blocks_anywhere_among_other_rows(share, count, label, read):
    blocks, inside = report([8] * 4, label=label)
    others, outside = report([count], seed=1)
    cut = int(share * count)
    found = read(text_of([*others[:cut], *blocks, *others[cut:-1]]), ["y"])
    assert found["y"] == outside["y"][:cut] + inside["y"] + outside["y"][cut:]


@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("summary", [np.sum, np.mean])
@pytest.mark.parametrize(
    ("above", "sizes", "below"),
    [
        (100, [8] * 25, 100),
        (3000, [5, 12, 8] * 9, 2000),
        (5000, [8] * 25, 1),
        (9000, [40, 55] * 50, 3000),
        (0, [700] * 6, 1),
    ],
    ids=["short table", "middle", "end", "long blocks", "long first block"],
)
def test_a_run_of_rows_that_do_not_stand_out_wherever_it_starts(above, sizes, below, summary, opens, read):
    blocks, inside = report(sizes, "mixed signs", opens=opens, summary=summary)
    others, outside = report([above + below], "mixed signs", seed=1)
    found = read(text_of([*others[:above], *blocks, *others[above:-1]]), ["x", "y"])
    assert found["y"] == outside["y"][:above] + inside["y"] + outside["y"][above:]


def among_others(blocks, inside, above, below, draw="mixed signs"):
    """The text of some blocks between other rows, and the column y of its data."""
    others, outside = report([above + below], draw, seed=1)
    text = text_of([*others[:above], *blocks, *others[above:-1]])
    return text, outside["y"][:above] + inside["y"] + outside["y"][above:]


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("summary", [np.sum, np.mean])
@pytest.mark.parametrize("above", [0, 60, 1010, 2047, 2500, 2980, 3000])
def test_three_short_blocks_wherever_they_fall(above, summary, opens, chunked, request, read):
    if chunked:
        request.getfixturevalue("small_blocks")
    text, expected = among_others(
        *report([2, 17, 9], "mixed signs", opens=opens, summary=summary), above, 3000 - above
    )
    assert read(text, ["x", "y"])["y"] == expected


@pytest.mark.parametrize("summary", [np.nansum, np.nanmean])
def test_short_blocks_with_missing_figures(summary, read):
    rows, _ = report([3000], "mixed signs")
    for start in (2000, 2009, 2018):
        rows[start + 3][1], rows[start + 8][0] = np.nan, "Region"
        rows[start + 8][1:] = summary([row[1:] for row in rows[start : start + 8]], axis=0).round(2)
    expected = [row[2] for at, row in enumerate(rows[:-1]) if at not in (2008, 2017, 2026)]
    assert read(text_of(rows[:-1]), ["x", "y"])["y"] == expected


@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("mark", ["no label", "more decimals", "a label between runs"])
def test_a_few_long_blocks_of_means_deep_in_a_table(mark, opens, read):
    label = "" if mark == "no label" else "Region {}"
    blocks, inside = report([400, 250, 700], "mixed signs", opens=opens, summary=np.mean, label=label)
    others, outside = report([6000], "mixed signs", seed=1)
    figures = np.array([inside["x"], inside["y"]]).T
    means = (part.mean(axis=0) for part in np.split(figures, [400, 650]))
    rows = [*others[:4000], *blocks, *others[4000:-1]]
    for at, row in enumerate(rows):
        if mark == "more decimals" and row[0].startswith("Region"):
            row[1:] = next(means)
        if mark == "a label between runs" and row[0].startswith("shop"):
            row[0] = f"town {at // 500}"
    assert read(text_of(rows), ["x", "y"])["y"] == outside["y"][:4000] + inside["y"] + outside["y"][4000:]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("opens", [False, True])
def test_long_blocks_of_means_whose_ends_only_the_next_block_settles(opens, seed, read):
    sizes = np.random.default_rng(seed).integers(100, 400, 8).tolist()
    rows, data = report(sizes, opens=opens, summary=np.mean, seed=seed)
    assert read(text_of(rows), ["x", "y"]) == data


def test_long_blocks_of_means_past_the_rows_that_are_always_kept(monkeypatch, read):
    monkeypatch.setattr("comoment._sources.files.blocks.BLOCK_BYTES", 2**16)
    monkeypatch.setattr(totals, "_ROWS_KEPT_WHOLE", 500)
    monkeypatch.setattr(totals, "_NEAR_ROWS", 64)
    rows, data = report([700] * 20, summary=np.mean)
    assert read(text_of(rows), ["x", "y"]) == data


def test_a_weak_block_at_the_end_of_a_chain_is_data_with_a_note(save, columns):
    blocks, inside = report([12, 13, 5, 14], summary=np.mean, seed=62)
    assert blocks[12][2] == 40  # a round figure, which shows few digits
    source = file(save(among_others(blocks, inside, 400, 400, "amounts")[0]))
    assert len(columns(source, ["x", "y"])["y"]) == 800 + 44 + 1
    assert "line 414 equals the sum or the mean" in " ".join(source.notes())


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("above", [4000, 4100, 4217])
@pytest.mark.parametrize(("draw", "summary"), [("amounts", np.sum), ("mixed signs", np.mean)])
def test_a_run_that_starts_in_a_later_batch(above, draw, summary, monkeypatch, read):
    monkeypatch.setattr(totals, "_ROWS_KEPT_WHOLE", 500)
    monkeypatch.setattr(totals, "_OUTER_ROWS", 80)
    blocks, inside = report([8] * 60, draw, summary=summary)
    others, outside = report([6000], draw, seed=1)
    found = read(text_of([*others[:above], *blocks, *others[above:-1]]), ["x", "y"])
    assert found["y"] == outside["y"][:above] + inside["y"] + outside["y"][above:]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("label", ["", "USA", "All"])
def test_the_mean_of_a_long_table_in_its_last_row(label, read):
    rows, data = report([5000], summary=np.mean, label=label)
    assert read(text_of(rows), ["x", "y"]) == data


def test_the_mean_of_many_ratings(read):
    ratings = np.random.default_rng(0).integers(1, 6, (2000, 3))
    text = text_of([*ratings, ratings.mean(axis=0).round(6)], "x,y,z")
    assert read(text)["x"] == ratings[:, 0].tolist()


def test_a_long_ordinary_table_is_read_only_once(read, monkeypatch):
    monkeypatch.setattr(totals, "_search", lambda *_: pytest.fail("searched"))
    for draw in DRAWS:
        rows, data = report([20_000], draw)
        assert read(text_of(rows[:-1]), ["x", "y"]) == data


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("odd", [0, 1e9], ids=["among zeros", "a code"])
def test_far_figures_that_are_no_totals_cost_no_second_reading(odd, read, monkeypatch):
    monkeypatch.setattr(totals, "_search", lambda *_: pytest.fail("searched"))
    random = np.random.default_rng(0)
    figures = random.lognormal(3, 0.5 if odd else 2, (4000, 2)).round(2)
    figures[random.random((4000, 2)) < (0.1 if odd else 0.98)] = odd
    assert read(text_of(figures, "x,y"))["y"] == figures[:, 1].tolist()


def test_the_slope_is_that_of_the_data_alone(save):
    x = np.random.default_rng(0).uniform(10, 20, (4, 8)).round(1)
    rows = [[a, round(100 - 2 * a, 1)] for a in x.ravel()]
    for at in (32, 24, 16, 8):
        rows.insert(at, np.sum(rows[at - 8 : at], axis=0).round(1))
    fit = cm.regress(save(text_of(rows, "x,y")), "y ~ x")
    assert (fit.n, fit["x"].coef) == (32, pytest.approx(-2))


def test_columns_that_are_not_in_use_are_evidence(read):
    rows, data = report([8] * 4)
    rows = [[*row, 2020, round(row[1] / row[2], 3)] for row in rows]
    rates = [round(x / y, 3) for x, y in zip(data["x"], data["y"])]
    assert read(text_of(rows, "shop,x,y,year,rate"), ["rate"])["rate"] == pytest.approx(rates)


def test_small_counts_are_proved_by_their_many_blocks(read):
    counts = np.random.default_rng(0).poisson(3, (10, 8, 2))
    counts[4] = 0
    rows = [row for block in counts for row in [*block, block.sum(axis=0)]]
    assert read(text_of(rows, "x,y"))["x"] == counts[..., 0].ravel().tolist()


@pytest.mark.parametrize("named", [-1, 8])
def test_some_totals_may_be_called_so_and_others_not(named, read):
    rows, data = report([[8]] if named == 8 else [[8] * 4])
    rows[named][0] = "Total"
    assert read(text_of(rows), ["x", "y"]) == data


def test_in_a_sheet_and_with_decimal_commas(tmp_path, read, columns):
    rows, data = report([[8] * 4], label="")
    assert read(text_of(rows).replace(",", ";").replace(".", ","), ["x", "y"]) == data
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["shop", "x", "y"], *rows]):
            sheet.write_row(at, 0, row)
    assert columns(tmp_path / "data.xlsx", ["x", "y"]) == data


@pytest.mark.parametrize("odd", [0, 25])
@pytest.mark.parametrize("how", [{}, {"opens": True}, {"summary": np.mean}, {"draw": "mixed signs"}])
def test_in_one_of_many_small_files(how, odd, save, columns):
    names, expected = [], []
    for number in range(40):
        rows, data = report([8] * 4, **how) if number == odd else report([100], seed=number)
        names.append(save(text_of(rows if number == odd else rows[:-1]), f"{number:02}.csv"))
        expected += data["x"]
    assert columns(names, ["x", "y"])["x"] == expected


def test_a_run_of_means_deep_in_one_of_many_small_files(save, columns):
    names, expected = [], []
    for number in range(8):
        rows, data = report([900], seed=number)
        blocks, inside = report([8] * 25, summary=np.mean, seed=9) if number == 5 else ([], {"x": []})
        names.append(save(text_of([*rows[:600], *blocks, *rows[600:-1]]), f"{number}.csv"))
        expected += data["x"][:600] + inside["x"] + data["x"][600:]
    assert columns(names, ["x", "y"])["x"] == expected


def test_a_total_that_is_divided_in_two_ways_is_noted(save, columns):
    text = (
        "g,x,y\nUSA,9312,7725\nA,4101,3003\nB,3104,2511\nC,2107,2211\nD,5001,1202\nE,3011,4322\nF,1300,2201\n"
    )
    source = file(save(text))
    assert len(columns(source)["x"]) == 7
    assert "line 2 equals the sum" in source.notes()[0]


@pytest.mark.parametrize("names", [["x"], ["x", "y"]], ids="".join)
@pytest.mark.parametrize("label", ["", "Region", "Total"])
@pytest.mark.parametrize("count", [3, 200])
def test_points_that_part_thousands_between_tabs(count, label, names, read):
    blocks = np.random.default_rng(1).integers(300, 2000, (count, 8, 2))
    rows = [
        f"{name}\t{x:,}\t{y:,}\n".replace(",", ".")
        for block in blocks
        for name, (x, y) in zip([*"abcdefgh", label], [*block, block.sum(axis=0)])
    ]
    assert read("shop\tx\ty\n" + "".join(rows), names, thousands=".")["x"] == blocks[..., 0].ravel().tolist()


@pytest.mark.usefixtures("small_blocks")
def test_a_stream_that_is_too_long_to_check_is_refused(monkeypatch, columns):
    text = text_of(report([8] * 100)[0])
    monkeypatch.setattr(paths, "KEPT_OF_A_PIPE", 2**12)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode()))))
    with pytest.raises(ComomentError, match="line 10:.*--keep-totals"):
        columns("-")


@pytest.mark.usefixtures("small_blocks")
def test_a_mean_that_shows_only_after_it_was_used_is_refused(read):
    rows = report([3000], opens=True, summary=np.mean)[0]
    with pytest.raises(ComomentError, match="line 2:.*--keep-totals"):
        read(text_of([*rows, ["Total", 1, 1]]))


def fibonacci(random, shape):
    rows = list(random.integers(1, 900, (2, shape[0])).astype(float))
    while len(rows) < min(shape[1], 50):
        rows.append(rows[-1] + rows[-2])
    return np.array(rows).T


def sales(random, shape):
    amounts = random.choice([19.99, 7.45], shape[1]) * random.choice([-1, 1, 1, 2, 3], shape[1])
    return np.outer([1, 0.19, 1.19, 0.63, 2, 7][: shape[0]], amounts).round(2)


def temperatures(random, shape):
    celsius = (15 + np.convolve(random.normal(size=shape[1] + 9), np.ones(10), "valid")).round(1)
    units = [celsius, (1.8 * celsius + 32).round(1), (celsius + 273.15).round(2)]
    return np.array([*units, *(4 * celsius + [[7], [8], [9]])][: shape[0]])


def stacked_series(random, shape):
    """Three series one below the other, of which one has few values, and each rescaled to run from 0 to 1."""
    series = [*random.normal(0, 900, (2, shape[1] // 3 + 2)), temperatures(random, (1, shape[1] // 3 + 2))[0]]
    scaled = [(own - own.min()) / np.ptp(own) for own in series]
    return np.array([np.concatenate(scaled), np.concatenate(series)][: shape[0]])


ORDINARY = {
    "temperatures in several units": temperatures,
    "stacked series": stacked_series,
    "0 and 1": lambda random, shape: random.integers(0, 2, shape),
    "ratings": lambda random, shape: random.integers(1, 6, shape),
    "standardized ratings": lambda random, shape: (random.integers(1, 6, shape) - 3) / 1.41421356,
    "small counts": lambda random, shape: random.poisson(2, shape),
    "logarithms of counts": lambda random, shape: np.log(1 + random.poisson(4, shape)),
    "signed integers": lambda random, shape: random.integers(-20, 20, shape),
    "mostly zeros": lambda random, shape: random.integers(0, 900, shape) * (random.random(shape) < 0.1),
    "zeros": lambda random, shape: np.zeros(shape),
    "cumulative": lambda random, shape: random.poisson(30, shape).cumsum(axis=1),
    "random walk": lambda random, shape: random.normal(size=shape).cumsum(axis=1).round(2),
    "normal": lambda random, shape: random.normal(size=shape).round(2),
    "heavy tails": lambda random, shape: (100 * random.pareto(1, shape)).round(),
    "sorted": lambda random, shape: -np.sort(-(100 * random.pareto(1, shape)).round()),
    "doubling": lambda random, shape: (
        random.integers(1, 99, (shape[0], 1)) * 2.0 ** np.arange(min(shape[1], 40))
    ),
    "halving": lambda random, shape: random.random((shape[0], 1)) / 2.0 ** np.arange(min(shape[1], 40)),
    "shares under their base": lambda random, shape: np.where(
        np.arange(shape[1]) % 5, random.random(shape), random.integers(200, 4000, (shape[0], 1))
    ),
    "fibonacci": fibonacci,
    "sales with their tax": sales,
    "repeated doses": lambda random, shape: np.vstack(
        [np.resize([125, 250, 375], shape[1]), random.normal(size=(shape[0] - 1, shape[1]))]
    ),
}


def test_a_fibonacci_series_whose_first_rows_are_not_yet_in_proportion():
    random = np.random.default_rng(3)
    for _ in range(150):
        assert not summaries(RunningSums.of(fibonacci(random, (2, 50))), np.zeros(0)).proved


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_data_loses_no_row(kind):
    random = np.random.default_rng(0)
    for shape in [(width, height) for width in (1, 2, 3, 6) for height in (5, 12, 40, 400)]:
        assert not summaries(RunningSums.of(ORDINARY[kind](random, shape).astype(float)), np.zeros(0)).proved


@pytest.mark.parametrize("kind", ORDINARY)
def test_long_ordinary_data_loses_no_row(kind):
    for width in (1, 2, 4):
        sums = RunningSums.of(ORDINARY[kind](np.random.default_rng(1), (width, 1500)).astype(float))
        assert not summaries(sums, np.zeros(0)).proved

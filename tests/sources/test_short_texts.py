"""Polars' text is numbered in place where it is short, and by Polars where it is not. Both give the same labels."""

import numpy as np
import polars as pl
import pytest

from comoment._sources.series import labels, levels

AWKWARD = ["", " ", "a", "a\0", "A", "é", "東京都港", "twelve bytes", "twelve bytez", "\U0001f600"]


@pytest.mark.parametrize(
    ("texts", "is_in_place"),
    [
        (AWKWARD, True),
        ([*AWKWARD, None], True),
        ([None], True),
        ([*AWKWARD, "thirteen byte", None], False),
        ([f"id{number:08}" for number in range(4096)], True),
        ([f"{number}" for number in range(4096)], True),
        ([f"id{number:08}" for number in range(4097)], False),
    ],
)
def test_each_row_gets_its_own_text(texts, is_in_place):
    rng = np.random.default_rng(0)
    cells = [texts[place] for place in rng.permutation(np.arange(9000) % len(texts))]
    whole = pl.Series(["skipped", *cells], dtype=pl.String)
    series = pl.concat([whole[1:4], whole[4:4], whole[4:5003], whole[5003:]], rechunk=False)
    codes, found, _ = labels(series)
    assert list(found) == sorted(set(texts) - {None})
    assert [found[code] if code >= 0 else None for code in codes] == cells
    assert (levels.short_texts(series) is not None) == is_in_place

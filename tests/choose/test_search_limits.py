"""What `cm.select` refuses, and how soon. The data is synthetic."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from synthetic_candidates import METHODS, equal_slopes, mixed, sample

import comoment as cm
from comoment._numerics import subsets


def unread(columns):
    """A stream that may be opened, but not read through."""
    yield sample(5, columns)
    pytest.fail("The rows were read.")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (61, {}, "every size is 60. Give max_size=6"),
        (61, {"max_size": 7}, "subsets of up to 7 terms.* Give max_size=6"),
        (91, {"max_size": 6}, "more than 100,000,000 subsets of up to 6 terms.* Give max_size=5"),
        (301, {"max_size": 1}, '300 with a small max_size. Use method="forward"'),
        (1001, {"method": "forward"}, "limit is 1,000"),
        (4, {"method": "stepwise"}, "method is 'stepwise'"),
        (4, {"criterion": "cp"}, "criterion is 'cp'"),
        (4, {"max_size": 0}, "max_size is 0"),
        (4, {"keep": "x*"}, "no candidates"),
        (4, {"keep": "x7"}, "x7"),
    ],
)
def test_refusals_come_before_the_rows_are_read(columns, options, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.select(unread(columns), **{"y": "y"} | options)


def test_up_to_the_limits():
    assert cm.select(sample(200, 60, noise=0.2), y="y", max_size=4).chosen == ["x0", "x1", "x2", "x3"]
    assert cm.select(sample(400, 130, noise=0.2), y="y", max_size=2).chosen == ["x0", "x1"]


def test_a_search_past_its_limit_of_work_is_refused_with_a_remedy_that_works(monkeypatch):
    monkeypatch.setattr("comoment._numerics.subsets.MOST_WORK", 2 * 10**8)
    X, y = equal_slopes(5000, 26)
    assert len(cm.select(x=X, y=y).chosen) == 26
    X, y = equal_slopes(5000, 50)
    for options in ({}, {"by": np.arange(5000) % 2}):
        with pytest.raises(cm.ComomentError, match=r"limit of work. Give max_size=5 "):
            cm.select(x=X, y=y, **options)
    assert len(cm.select(x=X, y=y, max_size=5).chosen) == 5
    assert len(cm.select(x=X, y=y, method="forward").chosen) == 50


def test_a_search_that_would_be_too_long_is_refused_before_a_hundredth_of_the_work(monkeypatch):
    def counted(*arguments):
        calls.append(search(*arguments))

    calls, search = [], subsets._search
    monkeypatch.setattr(subsets, "_search", counted)
    X, y = equal_slopes(5000, 50)
    with pytest.raises(cm.ComomentError, match="limit of work"):
        cm.select(x=X, y=y)
    assert len(calls) * subsets._BUDGET < subsets.MOST_WORK / 100


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_was_foretold_finds_what_a_plain_one_does(seed, monkeypatch):
    X, y = equal_slopes(500, 22, seed)
    monkeypatch.setattr(subsets, "_WORK_UNFORETOLD", subsets.MOST_WORK)
    expected = cm.select(x=X, y=y).subsets
    monkeypatch.setattr(subsets, "_BUDGET", 1000)
    monkeypatch.setattr(subsets, "_WORK_UNFORETOLD", 0)
    assert cm.select(x=X, y=y).subsets == expected


@pytest.mark.parametrize(
    "terms",
    ["x0 + x1 + a + b + x0:x1 + x0:a + a:b + poly(x3, 2)", "total + x0 + one + x1 + x2 + copy + a + c"],
)
@pytest.mark.parametrize("seed", range(3))
def test_swapping_terms_before_a_forecast_changes_no_subset(seed, terms, monkeypatch):
    expected = cm.select(mixed(seed), f"y ~ {terms}").subsets
    monkeypatch.setattr(subsets, "_WORK_UNFORETOLD", -1)
    assert cm.select(mixed(seed), f"y ~ {terms}").subsets == expected


def test_a_search_within_the_limit_is_not_refused_for_finding_its_best_subsets_late(monkeypatch):
    """Without swaps, this one is foretold to take 1.3e8 operations. It takes 5e7."""
    rng = np.random.default_rng(4)
    values = np.exp(0.3 * rng.standard_normal((500, 4)) @ rng.standard_normal((4, 33)))
    expected = cm.select(x=values[:, :-1], y=values[:, -1]).subsets
    monkeypatch.setattr(subsets, "_WORK_UNFORETOLD", 0)
    monkeypatch.setattr(subsets, "_BUDGET", 10**6)
    monkeypatch.setattr(subsets, "MOST_WORK", 8 * 10**7)
    assert cm.select(x=values[:, :-1], y=values[:, -1]).subsets == expected


def test_more_candidates_than_rows_need_a_largest_size():
    frame = sample(20, 30, noise=0.1)
    for method in METHODS:
        with pytest.raises(cm.ComomentError, match="too few rows to fit all the candidates"):
            cm.select(frame, y="y", method=method)
    found = cm.select(frame, y="y", max_size=4)
    assert found.chosen == ["x0", "x1", "x2", "x3"]
    assert "largest that max_size allows" in found.to_text()
    with pytest.raises(cm.ComomentError, match="y is constant"):
        cm.select(frame.assign(y=0.1), y="y", max_size=4)


def test_ctrl_c_stops_a_long_search():
    program = """
import numpy as np, comoment as cm, comoment._numerics.subsets as subsets
subsets.MOST_WORK = 10**18
values = np.random.default_rng(0).standard_normal((62, 61))
cm.select(x=values[:, :5], y=values[:, -1])
print(flush=True)
cm.select(x=values[:, :-1], y=values[:, -1])
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as search:
        try:
            search.stdout.readline()
            time.sleep(0.5)
            search.send_signal(signal.SIGINT)
            _, errors = search.communicate(timeout=10)
        finally:
            search.kill()
    assert b"KeyboardInterrupt" in errors
    assert b"best_subsets" in errors

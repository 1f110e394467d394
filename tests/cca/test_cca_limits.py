"""The limits on memory hold for the real peak, and a job past one is refused before it takes any."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import comoment as cm

CAPPED = """
import resource
import numpy as np
import comoment as cm

def wide(rows, columns):
    return np.broadcast_to(np.arange(rows, dtype=float)[:, None] % 7, (rows, columns))

x, y = np.random.default_rng(0).standard_normal((2, 50, 2))
cm.cca(x=x, y=y, ridge="cv", permutations=9, bootstrap=40)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30),) * 2)
for job in [
    lambda: cm.regress(x=wide(3000, 2000), y=np.ones(3000), ridge="cv", folds=1000),
    lambda: cm.regress(x=wide(9000, 30_000), y=np.ones(9000), ridge=1),
    lambda: cm.cca(x=wide(5000, 4000), y=np.ones(5000), folds=100),
    lambda: cm.cca(x=wide(9000, 30_000), y=np.ones(9000), ridge="cv"),
    lambda: cm.cca(x=x, y=y, counts=np.full(50, 400_000), permutations=9),
    lambda: cm.cca(x=x, y=y, counts=np.full(50, 400_000), folds=5),
]:
    try:
        job()
    except cm.ComomentError as refusal:
        print(refusal)
"""


def test_jobs_past_the_limits_are_refused_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert ["limit of 8 GB" in line for line in done.stdout.splitlines()] == [True] * 6, done.stderr


@pytest.mark.parametrize(
    ("analysis", "shape", "options"),
    [
        (cm.cca, (60_000, 1, 1), {"permutations": 1, "confounds": True}),
        (cm.cca, (20_000, 15, 3), {"permutations": 1, "confounds": True, "ridge": 1}),
        (cm.cca, (20_000, 9, 9), {"bootstrap": 4, "level": 0.5}),
        (cm.cca, (60, 6000, 30), {"ridge": "cv", "folds": 3, "confounds": True}),
        (cm.cca, (200, 210, 210), {"ridge": 1, "folds": 2, "permutations": 1}),
        (cm.regress, (300, 2000, 1), {"ridge": "cv", "folds": 3}),
        (cm.regress, (1500, 249, 1), {"ridge": "cv", "folds": 70}),
        (cm.cca, (1500, 245, 5), {"folds": 70}),
    ],
)
def test_a_limit_just_below_a_jobs_peak_refuses_it(monkeypatch, analysis, shape, options):
    monkeypatch.setenv("COMOMENT_THREADS", "2")
    rng, (rows, p, q), options = np.random.default_rng(0), shape, dict(options)
    x, y = rng.standard_normal((rows, p)), rng.standard_normal((rows, q))
    if options.pop("confounds", False):
        options["partial"] = rng.standard_normal(rows)
    cm.cca(x=x[:50, :1], y=y[:50, :1], partial=np.arange(50), permutations=1, bootstrap=40)  # for its imports
    tracemalloc.start()
    analysis(x=x, y=y, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr("comoment._moments.limits._NEVER_REFUSED", 0)
    monkeypatch.setenv("COMOMENT_MEMORY", str((peak - 1) / 2**30))
    with pytest.raises(cm.ComomentError, match="limit"):
        analysis(x=x, y=y, **options)


def test_folds_that_are_summarized_one_at_a_time_give_the_same_analysis(monkeypatch):
    values = np.random.default_rng(0).standard_normal((90, 4))
    values[3, 0] = np.nan
    data = dict(zip("abcd", values.T)) | {"site": [None, None, *["p", "q"] * 44]}
    how = {"x": "a,b", "y": "c,d", "by": "site", "folds": 4, "where": "a < 2 | is.na(a)"}
    expected = cm.cca(data, **how)
    monkeypatch.setattr("comoment._moments.accumulate._PART_BYTES", 0)
    fits = cm.cca(data, **how)
    assert fits.held_out_correlations == pytest.approx(expected.held_out_correlations, abs=1e-13)
    assert fits.n_dropped == expected.n_dropped == 3

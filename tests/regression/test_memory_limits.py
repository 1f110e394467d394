"""A job takes the memory that the reference states, and one past the limit is refused. The data is synthetic."""

import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import comoment as cm
from comoment._moments import accumulate

CAPPED = """
import json, resource, sys
import numpy as np
import comoment as cm

rng = np.random.default_rng(0)
values, rows = rng.standard_normal(200_700), np.arange(200_000)

def table(columns, n=200_000, **keys):
    own = {f"x{place}": values[place : place + n] for place in range(columns)}
    return own | {name: key[:n] for name, key in keys.items()}

def stream(whole):
    return ({name: own[at : at + 50_000] for name, own in whole.items()} for at in range(0, 200_000, 50_000))

def responses(count, n):
    return np.lib.stride_tricks.sliding_window_view(values, count)[:n]

gappy = responses(20_000, 100).copy()
gappy[np.arange(20_000) % 100, np.arange(20_000)] = np.nan
calls = {
    "groups": lambda: cm.regress(table(60, g=rows), y="x0", by="g"),
    "groups in a stream": lambda: cm.regress(stream(table(30, g=rows)), y="x0", by="g"),
    "summaries": lambda: cm.moments(table(30, g=rows), by="g"),
    "robust errors by group": lambda: cm.regress(table(30, 6000, g=rows), y="x0", by="g", se="HC1"),
    "levels": lambda: cm.regress(table(1, g=rows, m=rows % 400), "x0 ~ C(m)", absorb="g"),
    "clusters": lambda: cm.regress(table(1, g=rows, m=rows % 400), "x0 ~ C(m)", cluster="g"),
    "clusters in a stream": lambda: cm.regress(stream(table(30, g=rows)), y="x0", cluster="g"),
    "responses": lambda: cm.regress(x=rng.standard_normal((200, 80)), y=responses(200_000, 200)),
    "responses with gaps": lambda: cm.regress(x=rng.standard_normal((100, 80)), y=gappy),
    "folds": lambda: cm.regress(table(400, 2000), y="x0", ridge="cv", folds=1000),
    "a job that fits": lambda: cm.regress(table(10, g=rows // 20), y="x0", by="g").se,
}
for options in ({"se": "HC1"}, {"absorb": rows[:50] % 3}):  # Kernels are loaded before the cap.
    cm.regress(x=values[:50], y=responses(70, 50), **options).p
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (1100 << 20),) * 2)
outcomes = {}
for name, call in calls.items():
    try:
        call()
        outcomes[name] = "fitted"
    except cm.ComomentError as refusal:
        outcomes[name] = str(refusal)
json.dump(outcomes, sys.stdout)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_jobs_past_a_memory_cap_are_refused_and_none_runs_out():
    environment = os.environ | {"COMOMENT_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, env=environment)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert outcomes.pop("a job that fits") == "fitted"
    assert "200,000 groups or more, of 60 columns" in outcomes["groups"]
    assert "the limit of 8 GB" in outcomes["groups"]
    for name, outcome in outcomes.items():
        assert "GB to spare" in outcome or "limit of 8 GB" in outcome, name
    for name in ("levels", "clusters", "responses", "folds"):
        assert f"Use fewer {name}" in outcomes[name]


def panel(groups, columns, rows_each):
    rng = np.random.default_rng(1)
    table = {f"x{place}": rng.standard_normal(groups * rows_each) for place in range(columns)}
    return table | {"g": rng.permutation(groups * rows_each) % groups}


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_limit_is_a_setting_and_holds_at_the_stated_size(monkeypatch):
    table, need = panel(4000, 30, 1), 4000 * (16 * 30**2 + 160 * 30 + 400) / 2**30
    monkeypatch.setenv("COMOMENT_MEMORY", str(1.001 * need))
    assert len(cm.moments(table, by="g").keys) == 4000
    monkeypatch.setenv("COMOMENT_MEMORY", str(0.999 * need))
    with pytest.raises(cm.ComomentError, match="COMOMENT_MEMORY"):
        cm.moments(table, by="g")
    monkeypatch.setenv("COMOMENT_MEMORY", "plenty")
    with pytest.raises(cm.ComomentError, match="number of gigabytes"):
        cm.moments(table, by="g")


def test_many_groups_take_the_stated_memory(monkeypatch):
    monkeypatch.setenv("COMOMENT_THREADS", "1")
    table = panel(8000, 30, 2)
    pieces = [{name: own[at::4] for name, own in table.items()} for at in range(4)]
    assert peak_of(lambda: cm.regress(pieces, y="x0", by="g").p) < 8000 * (16 * 30**2 + 160 * 30 + 400) + 5e7


def test_a_fixed_effect_takes_a_row_for_each_level():
    table = panel(20_000, 2, 3) | {"month": np.arange(60_000) % 120}
    assert peak_of(lambda: cm.regress(table, "x0 ~ x1 + C(month)", absorb="g").p) < 20_000 * (32 * 122 + 600)


def test_many_responses_take_a_row_each():
    rng = np.random.default_rng(2)
    x, y = rng.standard_normal((60, 30)), rng.standard_normal((60, 20_000))
    assert peak_of(lambda: cm.regress(x=x, y=y).p) < 20_000 * (160 * 31 + 600)


def test_a_batch_in_parts_equals_the_whole_and_names_its_bad_row(monkeypatch):
    table = panel(50, 3, 9)
    table["g"] = np.where(np.arange(450) % 31, table["g"], np.nan)
    table["x1"][::17] = np.nan
    whole = cm.moments(table, by="g")
    monkeypatch.setattr(accumulate, "_PART_BYTES", 2000)
    assert cm.moments(table, by="g").to_dict() == whole.to_dict()
    table["x2"][200] = np.inf
    with pytest.raises(cm.ComomentError, match='Row 201 of the data: "x2"'):
        cm.moments(table, by="g")

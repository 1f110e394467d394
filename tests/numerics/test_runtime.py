import multiprocessing
import os
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import comoment as cm

X = np.random.default_rng(0).standard_normal((600_000, 6)) + np.arange(6) ** 3


def bits(_=None):
    return b"".join(array.tobytes() for array in cm.moments(X).sums)


def test_the_thread_count_changes_no_bit(monkeypatch):
    expected = bits()
    for threads in ("1", "5"):
        monkeypatch.setenv("COMOMENT_THREADS", threads)
        assert bits() == expected


def test_concurrent_callers_agree():
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(bits, range(12))) == {bits()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_can_use_its_own_threads():
    expected = bits()
    with warnings.catch_warnings(action="ignore"), multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(bits, range(2)).get(timeout=120) == [expected] * 2


def test_inputs_are_only_read():
    values = X[:3000].copy()
    values[::7, 1] = np.nan
    before = values.copy()
    values.flags.writeable = False
    cm.regress(x=values[:, :4], y=values[:, 4], weights=values[:, 5], se="HC3").predict()
    np.testing.assert_array_equal(values, before)


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_ctrl_c_stops_a_pass_that_would_take_hours():
    code = """
import numpy as np, comoment as cm
cm.moments(np.ones((2_000_000, 8)))
print(flush=True)
cm.moments(np.broadcast_to(np.arange(8.0), (10**13, 8)))
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()

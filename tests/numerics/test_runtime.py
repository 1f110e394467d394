import multiprocessing
import os
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import comoment as cm

X = np.random.default_rng(0).standard_normal((600_000, 6)) + np.arange(6) ** 3


def bits(_=None):
    return b"".join(array.tobytes() for array in cm.moments(X).sums)


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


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


def test_a_cached_kernel_serves_any_width_without_numba():
    cm.regress(x=X[:50, :2], y=X[:50, 2])
    code = """
import sys, numpy as np, comoment as cm
for width in (1, 7, 40):
    values = np.random.default_rng(0).random((99, width + 1)).astype("f4")
    cm.regress(x=values[:, 1:], y=values[:, 0], weights=np.ones(99))
print("numba" in sys.modules)
"""
    assert run(code) == "False\n"


# The quickest kernel to compile.
ARRANGE = """
import numpy as np
from comoment._numerics.columns import Column, Table
print(Table([Column(np.zeros(3))]).by_group(np.array([1, 0, 1]), 2)[1])
"""


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert run(ARRANGE, COMOMENT_CACHE=str(tmp_path / "file" / "cache")) == "[0 1 3]\n"


def test_a_damaged_cache_is_rebuilt(tmp_path):
    run(ARRANGE, COMOMENT_CACHE=str(tmp_path))
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:-100])
    assert run(ARRANGE, COMOMENT_CACHE=str(tmp_path)) == "[0 1 3]\n"


def test_the_promise_holds_on_a_processor_without_vectors_or_fma():
    accuracy = Path(__file__).parents[1] / "regression" / "test_accuracy.py"
    code = f"import pytest; raise SystemExit(pytest.main(['-q', '-k', 'hard or wide', {str(accuracy)!r}]))"
    assert "passed" in run(code, NUMBA_CPU_NAME="generic")

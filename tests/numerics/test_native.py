"""Calling kernels, and choosing their instruction set. These hold for a wheel and for a checkout."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from comoment import ComomentError
from comoment._numerics.native import Kernel, targets
from comoment._numerics.native.image import Image

GOOD = np.zeros(3, np.int32)


def arrange(codes):
    edges = np.zeros(4, np.int64)
    rest = np.empty((0, 4), np.int64), edges, np.empty((3, 0), np.uint8), np.empty(512, np.int64)
    Kernel("arrange")(codes, *rest)
    return edges.tolist()


def test_a_kernel_takes_the_array_that_it_declares():
    assert arrange(GOOD) == [0, 0, 3, 3]


@pytest.mark.parametrize(
    "codes",
    [
        GOOD.astype("i8"),
        GOOD.astype("f4"),
        GOOD.astype(">i4"),
        GOOD[None],
        np.zeros((), np.int32),
        np.zeros(6, np.int32)[::2],
        [0, 0, 0],
        3,
        None,
    ],
    ids=repr,
)
def test_a_kernel_refuses_any_other(codes):
    with pytest.raises(TypeError, match="kernel arrange"):
        arrange(codes)


def test_a_fit_of_any_width_loads_no_compiler():
    code = """
import sys, numpy as np, comoment as cm
for width in (1, 7, 40):
    values = np.random.default_rng(0).random((99, width + 1)).astype("f4")
    cm.regress(x=values[:, 1:], y=values[:, 0], weights=np.ones(99))
print({"numba", "llvmlite"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_damaged_image_is_never_run():
    stored = Image({"f": (0, "q")}, {}, bytes(range(256))).to_bytes()
    assert Image.from_bytes(stored).code == bytes(range(256))
    for damaged in (b"", stored[:-9], stored[:99] + bytes([stored[99] ^ 1]) + stored[100:]):
        with pytest.raises(ComomentError, match="Reinstall"):
            Image.from_bytes(damaged)


@pytest.fixture
def chosen(monkeypatch):
    def choose(name, features, setting=""):
        monkeypatch.setattr(targets, "_platform", lambda: name)
        monkeypatch.setattr("numpy._core._multiarray_umath.__cpu_features__", dict.fromkeys(features, True))
        monkeypatch.setenv("COMOMENT_CPU", setting)
        return targets.running_target.__wrapped__().name

    return choose


@pytest.mark.parametrize(
    ("name", "features", "setting", "expected"),
    [
        ("linux_x86_64", ["AVX2", "FMA3", "AVX512F", "AVX512_SKX"], "", "x86_64-avx512"),
        ("linux_x86_64", ["AVX2", "FMA3", "AVX512F", "AVX512_SKX"], "avx2", "x86_64-avx2"),
        ("linux_x86_64", ["AVX2", "FMA3", "AVX512F"], "", "x86_64-avx2"),
        ("darwin_x86_64", ["AVX2"], "", "x86_64-baseline"),
        ("win-amd64", ["AVX2", "FMA3"], "", "x86_64-windows-avx2"),
        ("darwin_arm64", [], "", "aarch64-baseline"),
        ("linux_aarch64", [], "baseline", "aarch64-baseline"),
    ],
)
def test_the_best_code_that_may_run_is_chosen(chosen, name, features, setting, expected):
    assert chosen(name, features, setting) == expected


@pytest.mark.parametrize("setting", ["avx512", "znver3"])
def test_code_that_the_processor_cannot_run_is_refused(chosen, setting):
    with pytest.raises(ComomentError, match="runs only baseline, avx2"):
        chosen("linux_x86_64", ["AVX2", "FMA3"], setting)


def test_an_unknown_processor_is_named(chosen):
    with pytest.raises(ComomentError, match="riscv64"):
        chosen("linux_riscv64", [])


def test_numpy_still_reports_the_features_under_these_names():
    from numpy._core._multiarray_umath import __cpu_features__ as has

    assert {need for target in targets.TARGETS for need in target.needs} <= has.keys()
    if platform.system() == "Linux" and has["AVX2"] and not os.environ.get("COMOMENT_CPU"):
        assert targets.running_target().level != "baseline"

import os
import subprocess
import sys
from pathlib import Path

import pytest

STORES = str(Path(__file__).parents[2] / "examples" / "synthetic_stores.csv")
# Each takes from 15 to 700 ms to import, where the whole command takes 200.
SLOW = {
    "chardet",
    "formulaic",
    "llvmlite",
    "matplotlib",
    "numba",
    "pandas",
    "pyarrow",
    "rich",
    "scipy",
    "sympy",
}


@pytest.mark.parametrize(
    "words",
    [
        "regress -y units -x price,ads,channel",
        "regress -y units -x price --cluster store --diagnostics --json",
        "regress -y units -x price --by channel --where ads>10",
        "cca -x price,ads -y units,visits",
        "describe",
    ],
)
def test_a_small_job_imports_no_slow_library(words):
    command = [sys.executable, "-m", "comoment", *words.split(), STORES]
    settings = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, env=settings, capture_output=True, text=True, check=True)
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & SLOW

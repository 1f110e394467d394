import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def small():
    """Synthetic rows. The tests quote what R 4 gives for them, as `d`."""
    return pd.DataFrame(
        {
            "x": range(1, 13),
            "w": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8],
            "g": list("abc") * 4,
            "k": [1, 2, 1, 3, 1, 2, 2, 1, 1, 3, 1, 2],
            "y": [3.1, 2.9, 6.4, 4.2, 8.3, 12.6, 6.9, 11.2, 12.8, 9.7, 12.1, 17.4],
        }
    )


@pytest.fixture
def awkward():
    """Synthetic rows whose column names would be markup, formulas or commands. The last is the response."""
    names = ["<b>", "a|b", "50%_$x$", "=1+1", "\x1b[31mred", r"$\frac$", "_売上", "<script>alert(1)</script>"]
    return pd.DataFrame(np.random.default_rng(0).normal(size=(30, len(names))), columns=names)

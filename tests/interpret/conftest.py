import json
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parent / "r"


@pytest.fixture(scope="session")
def from_r():
    """What car and emmeans give. `r/expected.R` makes it, and credits the data."""
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(scope="session")
def tables():
    return {name: pd.read_csv(FOLDER / f"{name}.csv") for name in ("mtcars", "airquality")}


@pytest.fixture
def cars(tables):
    return tables["mtcars"]

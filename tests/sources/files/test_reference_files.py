import json
from fractions import Fraction

import pytest

from comoment._sources.files import file

NAMES = [
    "SSDSE-C-2025.csv",
    "SSDSE_municipalities.csv",
    "jma_tokyo_daily.csv",
    "estat_c01.csv",
    "AirQualityUCI.csv",
    "effort.dat",
    "nst-est2019-01.xlsx",
    "album_sales.sav",
    "auto.dta",
]


@pytest.fixture
def expected(reference):
    return json.loads((reference / "files" / "expected.json").read_text(encoding="utf-8"))


def check_line(found, case):
    rows = [(Fraction(x), Fraction(y)) for x, y in zip(*found.values()) if x is not None and y is not None]
    mean_x, mean_y = (sum(column) / len(rows) for column in zip(*rows))
    slope = sum((x - mean_x) * y for x, y in rows) / sum((x - mean_x) ** 2 for x, _ in rows)
    assert len(rows) == case["n"]
    assert float(slope) == pytest.approx(case["slope"], rel=1e-12)
    assert float(mean_y - slope * mean_x) == pytest.approx(case["intercept"], rel=1e-11)


def test_every_case_is_covered(expected):
    assert set(expected) == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_published_file_needs_no_options(name, reference, expected, columns):
    case, source = expected[name], file(reference / "files" / name)
    check_line(columns(source, [case["x"], case["y"]]), case)
    if case["read"].get("header_line", 1) > 1:
        assert source.details()["header"].endswith(f" {case['read']['header_line']}")
        assert source.details()["first data"].endswith(f" {case['read']['first_data_line']}")


@pytest.mark.parametrize("name", NAMES)
def test_every_column_of_a_published_file_can_be_read(name, reference, expected, columns):
    assert {len(column) for column in columns(reference / "files" / name).values()} <= {
        expected[name]["n"],
        expected[name]["n"] + 1,
    }


@pytest.mark.parametrize(
    ("name", "key", "options"),
    [("AirQualityUCI.csv", "with_missing_code", {"na": -200}), ("auto.dta", "with_missing_values", {})],
)
def test_missing_values_in_a_published_file(name, key, options, reference, expected, columns):
    case = expected[name][key]
    check_line(columns(reference / "files" / name, [case["x"], case["y"]], **options), case)

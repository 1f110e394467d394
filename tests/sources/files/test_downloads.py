"""Layouts of public downloads, with synthetic figures. Each must hold with only x and y."""

import json

import pytest

import comoment as cm

FOLDER = "downloads"
NAMES = """compact_dates.csv era_dates.csv flag_letters.tsv flags_and_trailing_word.txt hash_prose_no_header.txt
instrument_no_header.txt percent_comments.txt prose_above_spaces.txt remark_under_column.xlsx
second_table_of_definitions.csv sentinel_200.csv sentinel_declared.csv stacked_by_region.csv
stacked_monthly_annual.csv star_missing.csv survey_three_headers.csv total_row_first.csv
two_line_header_repeated.txt units_row_unnamed_labels.xlsx width_codes_row.txt year_month.csv""".split()  # noqa: SIM905

# What the first attempt's message or note advises, where the file does not prove its reading.
ADVICE = {
    "stacked_by_region.csv": ("--table all", {"table": "all"}),
    "stacked_monthly_annual.csv": ("--table 1", {"table": 1}),
    "sentinel_200.csv": ("--na -200", {"na": -200}),
}


@pytest.fixture
def expected(reference):
    return json.loads((reference / FOLDER / "expected.json").read_text(encoding="utf-8"))


def test_every_case_is_covered(expected):
    assert set(expected) == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_download_gives_the_right_line_or_advice_that_does(name, reference, expected):
    path, case = reference / FOLDER / name, expected[name]
    x, y = case.get("or_names", (case["x"], case["y"]))
    advice, options = ADVICE.get(name, ("", {}))
    if advice:
        try:
            said = " ".join(cm.regress(path, y=y, x=x).notes)
        except cm.ComomentError as error:
            said = str(error)
        assert advice in said
    fit = cm.regress(cm.file(path, **options), y=y, x=x)
    assert fit.n == case["n"]
    assert list(fit.coef) == pytest.approx(case["coef"], rel=1e-9)

"""The same table gives the same answer, whatever its format and its size."""

import numpy as np
import pandas as pd
import pytest
from awkward import MODELS, SOURCES, assert_same_answers, table
from exact import digits, least_squares

import comoment as cm

# Each is set to 30 for the long table, so that 60 rows lie on its far side, as 25 lie on the near side of all.
THRESHOLDS = [
    "arrow.CELLS",
    "files.columnar.CELLS",
    "files.columnar._SMALL_FILE",
    "files.statistical._BATCH_CELLS",
    "files.statistical._SAMPLE_ROWS",
    "polars._LEAST_ROWS",
    "series.convert._FEW_ROWS",
    "series.levels._FEW_NUMBERS",
    "series.levels._FEW_TO_SORT",
    "series.levels._SAMPLE",
    "series.numeric._WORTH_A_VIEW",
    "sql.cursors._CELLS",
    "sql.cursors._SAMPLE",
    "sql.cursors.SQLite._fetch_rows",
]


@pytest.mark.parametrize("name", SOURCES)
def test_a_short_table(name, tmp_path):
    make, lost = SOURCES[name]
    assert_same_answers(make(table(25), tmp_path), table(25), lost)


@pytest.mark.parametrize("name", SOURCES)
def test_a_table_past_every_threshold(name, tmp_path, monkeypatch):
    for threshold in THRESHOLDS:
        monkeypatch.setattr(f"comoment._sources.{threshold}", 30)
    make, lost = SOURCES[name]
    assert_same_answers(make(table(60), tmp_path), table(60), lost)


@pytest.mark.parametrize("name", ["CSV", "JSON Lines", "Polars' Parquet", "pandas' Parquet in UTC", "DuckDB"])
def test_a_table_past_the_sizes_that_libraries_choose(name, tmp_path):
    make, lost = SOURCES[name]
    frame = table(9000)
    assert_same_answers(make(frame, tmp_path), frame, lost)


@pytest.mark.parametrize("rows", [25, 1500])
def test_the_answer_in_memory_is_that_of_exact_arithmetic(rows):
    frame = table(rows)
    one_day, epoch = pd.Timedelta(days=1), pd.Timestamp("1970-01-01")
    predictors = {
        "zoned": [(frame.moment - epoch.tz_localize("UTC")) / one_day],
        "period": [(frame.month.dt.start_time - epoch) / one_day],
        "duration": [frame.wait.dt.total_seconds()],
        "dates as text": [frame.x, (pd.to_datetime(frame.day) - epoch) / one_day],
        "index": [frame.x, frame.index],
        "ordered": [frame.x, *[(frame.grade == at).where(frame.grade.notna()) for at in ("mid", "high")]],
        "integer category": [(frame.dose == at).where(frame.dose.notna()) for at in (10, 100)],
        "label None": [frame.x, *[(frame.drug == at).where(frame.drug.notna()) for at in ("aspirin", "é")]],
    }
    for name, columns in predictors.items():
        x = np.array(columns, float)
        kept = ~np.isnan(x).any(axis=0)
        expected = least_squares(list(x[:, kept]), frame.y.to_numpy()[kept])
        assert digits(cm.regress(frame, **MODELS[name]), expected) >= 10, name
    assert np.isnan(cm.regress(frame, **MODELS["float32"])["total"].coef)
    assert not {"id", "day", "drug"} & {term.partition("[")[0] for term in cm.regress(frame, y="y").terms}

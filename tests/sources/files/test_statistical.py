"""SPSS, Stata and SAS files. All the data is synthetic."""

from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest

import comoment as cm
from comoment._sources.files import statistical

SAS = Path(__file__).parent / "samples" / "synthetic.sas7bdat"
WRITERS = {
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "rows.sav": lambda frame, path: pyreadstat.write_sav(frame, path, row_compress=True),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
}


@pytest.mark.parametrize("rows", [1499, 1500, 1501, 3000, 4001])
@pytest.mark.parametrize("extension", WRITERS)
def test_every_chunk_is_read(extension, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(statistical, "_BATCH_CELLS", 1500)
    path = str(tmp_path / f"data.{extension}")
    WRITERS[extension](pl.DataFrame({"x": np.arange(rows, dtype=float)}), path)
    summary = cm.moments(path)
    assert (summary.n, summary.mean[0]) == (rows, (rows - 1) / 2)
    assert cm.file(path).expected_rows() == rows


def test_every_chunk_of_a_sas_file_is_read(monkeypatch):
    monkeypatch.setattr(statistical, "_BATCH_CELLS", 1)
    assert cm.moments(SAS, "day").n == cm.file(SAS).expected_rows() == 3

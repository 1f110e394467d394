"""Formats that no test dependency can write. The files come from samples/make_samples.py."""

from datetime import date
from pathlib import Path

import pytest

from comoment._errors import ComomentError
from comoment._sources.base import Kind
from comoment._sources.files import file

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("name", ["synthetic.xls", "synthetic.ods", "synthetic.sas7bdat"])
def test_numbers_text_and_dates_are_read_as_written(name, columns):
    source = file(SAMPLES / name)
    assert dict(source.schema) == {"x": Kind.NUMBER, "s": Kind.TEXT, "day": Kind.TIME}
    assert columns(source) == {
        "x": [1 / 3, None, 2.5e-12],
        "s": ["a", "é", "a"],
        "day": [date(2024, 2, 29), date(1999, 12, 31), date(2024, 3, 1)],
    }


@pytest.mark.parametrize("name", ["synthetic.xls", "synthetic.ods", "synthetic.sas7bdat"])
def test_a_sample_cut_short_is_refused(name, save, columns):
    whole = (SAMPLES / name).read_bytes()
    with pytest.raises(ComomentError, match=name):
        columns(save(whole[: -len(whole) // 4], name))


@pytest.mark.parametrize(("name", "renamed"), [("synthetic.xls", "data.xlsx"), ("synthetic.ods", "data.xls")])
def test_the_content_of_a_workbook_outranks_its_extension(name, renamed, save, columns):
    assert columns(save((SAMPLES / name).read_bytes(), renamed))["x"] == [1 / 3, None, 2.5e-12]

"""The JSON form of a Reading is part of the summary's file format."""

import json

import comoment as cm
from comoment._reading import ColumnReading, Kind, Reading

SAVED = {
    "paths": ["a.csv"],
    "options": {"na": ["-999"], "header": 2, "fill": True},
    "columns": {
        "price": {"kind": "number", "unit": "€", "decimal": ",", "missing": ["-1"], "storage": "float32"},
        "day": {"kind": "time", "date_order": "dmy"},
        "dose": {"kind": "category", "levels": ["low", 2]},
    },
}


def test_the_saved_form_is_fixed():
    reading = Reading(
        ("a.csv",),
        {"na": ("-999",), "header": 2, "fill": True},
        {
            "price": ColumnReading(Kind.NUMBER, "float32", missing=("-1",), unit="€", decimal=","),
            "day": ColumnReading(Kind.TIME, date_order="dmy"),
            "dose": ColumnReading(Kind.CATEGORY, levels=("low", 2)),
        },
    )
    assert json.loads(json.dumps(reading.to_json())) == SAVED
    assert Reading.from_json(SAVED) == reading
    assert Reading().to_json() == {}


def test_keys_of_a_later_release_are_passed_over():
    saved = {"later": 1, "columns": {"x": {"kind": "text", "later": 2}}}
    assert Reading.from_json(saved) == Reading(columns={"x": ColumnReading(Kind.TEXT)})


def test_a_later_file_is_read_with_the_first_one_s_options(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,-999\n3,5\n")
    first = cm.file(tmp_path / "a.csv", na=-999).reading(["x", "y"])
    later = cm.file(tmp_path / "a.csv").following(Reading.from_json(first.to_json()))
    assert cm.moments(later).n == 2

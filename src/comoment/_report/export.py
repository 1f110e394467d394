"""A result's figures at full precision, for other programs."""

import csv
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from comoment._report import escape


def as_json(figures: Mapping[str, Any]) -> str:
    return escape.json(json.dumps(figures, ensure_ascii=False, allow_nan=False)) + "\n"


def as_csv(columns: Mapping[str, Any]) -> str:
    """It starts with a byte order mark, without which Excel would not take it for UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(escape.spreadsheet, columns))
    writer.writerows(zip(*map(_cells, columns.values())))
    return "\ufeff" + out.getvalue()


def _cells(column: Any) -> list[Any]:
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [escape.spreadsheet(v) if isinstance(v, str) else v if v == v else None for v in values]

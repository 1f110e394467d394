"""A result's figures at full precision, for other programs."""

import csv
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from comoment._report import escape

_OF_VARIABLES = {
    "weight": "weights", "std_weight": "std_weights", "loading": "loadings", "cross_loading": "cross_loadings",
}  # fmt: skip


def as_json(result: Any, extras: Mapping[str, Any]) -> str:
    figures = result.to_dict() | {name: extra.to_dict() for name, extra in extras.items()}
    return escape.json(json.dumps(figures, ensure_ascii=False, allow_nan=False)) + "\n"


def as_csv(result: Any) -> str:
    """It starts with a byte order mark, without which Excel would not take it for UTF-8."""
    columns = _by_variable(result) if hasattr(result, "x_weights") else result._columns()
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(escape.spreadsheet, columns))
    writer.writerows(zip(*map(_cells, columns.values())))
    return "\ufeff" + out.getvalue()


def _cells(column: Any) -> list[Any]:
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [escape.spreadsheet(v) if isinstance(v, str) else v if v == v else None for v in values]


def _by_variable(cc: Any) -> dict[str, Any]:
    """A row for each variable in each pair, so that one table holds the weights as well as the tests."""
    names, pairs = [*cc.x_names, *cc.y_names], len(cc.correlations)
    of_pairs = {name: np.repeat(np.array(column), len(names)) for name, column in cc._columns().items()}
    sets = ["x"] * len(cc.x_names) + ["y"] * len(cc.y_names)
    figures = {
        name: np.vstack([getattr(cc, f"{side}_{field}") for side in "xy"]).T.ravel()
        for name, field in _OF_VARIABLES.items()
    }
    return {"pair": of_pairs.pop("pair"), "set": sets * pairs, "variable": names * pairs} | figures | of_pairs

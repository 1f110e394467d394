"""The fields of a version 1 file. They are fixed for ever, whatever becomes of the arrays in memory.

`decode` trusts nothing: it raises ValueError unless every shape, type and range is one that the kernels take.
"""

import itertools
from typing import Any

import numpy as np

from comoment._moments.layout import Layout, Variable
from comoment._moments.ledger import Entry
from comoment._moments.summary import Moments, Stated
from comoment._moments.weights import Weights
from comoment._numerics import fields as f
from comoment._numerics.sums import Sums

# The file's order, as positions in memory.
_TALLY = [f.ROWS, f.DROPPED, f.LOG_WEIGHT, f.WEIGHT, f.WEIGHT + 1]
_CENTRE = [f.EXPONENT, f.ORIGIN, f.MEAN, f.MEAN + 1]
_WEIGHTINGS = {"none": f.UNWEIGHTED, "weights": f.ANALYTIC, "counts": f.COUNTS}
_STATED = ("has_n", "has_means", "has_spreads", "has_divisor")
_ENTRY = ("name", "relative", "content", "figures")

# A set lists a value's types, a list gives its items' form, and a tuple offers several forms.
_TEXT, _WHOLE, _LEVEL, _NULL = {str}, {int}, {str, int, float, bool}, {type(None)}
_VARIABLE = {
    "name": _TEXT,
    "levels": (_NULL, [_LEVEL]),
    "declared": [_LEVEL],
    "unit": _TEXT | _NULL,
    "learned": [{float}],
}
_HEADER = {
    "variables": [_VARIABLE],
    "terms": [[_TEXT]],
    "weighting": _TEXT,
    "weight_name": _TEXT | _NULL,
    "by": [{"name": _TEXT, "keys": [_LEVEL]}],
    "keyless": _WHOLE,
    "missing": [{"name": _TEXT, "rows": _WHOLE}],
    "stated": (_NULL, {flag: {bool} for flag in _STATED}),
    "notes": [_TEXT],
    "inputs": [dict.fromkeys(_ENTRY, _TEXT)],
}
_MOST_ROWS, _MOST_EXPONENT = 2**62, 4096


def encode(moments: Moments) -> tuple[dict[str, Any], np.ndarray]:
    """The header, and the doubles that follow it."""
    sums, stated = moments.sums, moments.stated
    keys: Any = moments.keys if len(moments.by) > 1 else zip(moments.keys)
    header = {
        "variables": [
            {
                "name": name,
                "levels": variable.levels,
                "declared": variable.declared,
                "unit": variable.unit,
                "learned": list(map(float, variable.learned)),
            }
            for name, variable in moments.layout.variables.items()
        ],
        "terms": moments.layout.terms,
        "weighting": next(word for word, code in _WEIGHTINGS.items() if code == moments.weights.kind),
        "weight_name": moments.weights.column,
        "by": [
            {"name": name, "keys": column}
            for name, column in itertools.zip_longest(moments.by, zip(*keys), fillvalue=())
        ],
        "keyless": int(moments.keyless),
        "missing": [{"name": name, "rows": int(rows)} for name, rows in moments.missing.items()],
        "stated": stated and {flag: bool(getattr(stated, flag)) for flag in _STATED},
        "notes": moments.notes,
        "inputs": [{field: getattr(entry, field) for field in _ENTRY} for entry in moments.inputs],
    }
    lower = np.tri(len(moments.precision), dtype=bool)
    arrays = [moments.precision, sums.tally[:, _TALLY], sums.centre[..., _CENTRE], sums.cross[:, lower]]
    return header, np.concatenate(arrays + ([stated.slack] if stated else []), axis=None, dtype="<f8")


def decode(header: Any, doubles: memoryview) -> Moments:
    _require(type(header) is dict, "header")
    for field, form in _HEADER.items():
        _require(field in header and _fits(header[field], form), field)
    layout, (by, keys) = _layout(header), _groups(header["by"])
    missing = {item["name"]: item["rows"] for item in header["missing"]}
    _require(all(0 <= rows <= _MOST_ROWS for rows in [header["keyless"], *missing.values()]), "dropped rows")
    _require(header["weighting"] in _WEIGHTINGS, "weighting")
    _require(not (by and header["stated"]), "stated")

    groups, k = len(keys) if by else 1, sum(map(len, layout.spans.values()))
    sizes = [k, groups * 5, groups * k * 4, groups * k * (k + 1), k * k if header["stated"] else 0]
    _require(doubles.nbytes == 8 * sum(sizes), "length")  # Nothing large is allocated before this.
    values = np.frombuffer(doubles, "<f8")
    # Columns are scaled to within 2^±100 and weights to 1e±150, so no true figure comes near this.
    _require((np.abs(values) < 1e250).all(), "figures")
    precision, tally, centre, triangle, slack = np.split(values, list(itertools.accumulate(sizes[:-1])))
    sums = Sums.empty(groups, k)
    sums.tally[:, _TALLY] = tally.reshape(groups, 5)
    sums.centre[..., _CENTRE] = centre.reshape(groups, k, 4)
    larger, smaller = np.maximum.outer(*[np.arange(k)] * 2), np.minimum.outer(*[np.arange(k)] * 2)
    triangle = triangle.reshape(groups, k * (k + 1) // 2, 2)
    triangle.take(larger * (larger + 1) // 2 + smaller, axis=1, out=sums.cross, mode="clip")
    _check_ranges(sums, header["weighting"] != "none")
    _require(((precision >= 0) & (precision < 1)).all() and (slack >= 0).all(), "precision")

    flags = {flag: header["stated"][flag] for flag in _STATED if header["stated"]}
    return Moments(
        layout=layout,
        sums=sums,
        precision=precision.astype(float),
        missing=missing,
        weights=Weights(_WEIGHTINGS[header["weighting"]], header["weight_name"]),
        by=by,
        keys=keys,
        keyless=header["keyless"],
        stated=Stated(**flags, slack=slack.reshape(k, k).astype(float)) if flags else None,
        notes=tuple(header["notes"]),
        inputs=tuple(Entry(**{field: item[field] for field in _ENTRY}) for item in header["inputs"]),
    )


def _require(holds: object, field: str) -> None:
    if not holds:
        raise ValueError(f"its record of {field} is not valid")


def _fits(value: Any, form: Any) -> bool:
    if type(form) is set:
        return type(value) in form
    if type(form) is tuple:
        return any(_fits(value, choice) for choice in form)
    if type(value) is not type(form):
        return False
    if type(form) is dict:
        return all([field in value and _fits(value[field], inner) for field, inner in form.items()])
    if type(form[0]) is set:  # a million keys are checked at once
        return bool(set(map(type, value)) <= form[0])
    return all([_fits(item, form[0]) for item in value])


def _layout(header: dict[str, Any]) -> Layout:
    variables = {}
    for item in header["variables"]:
        levels = None if item["levels"] is None else tuple(item["levels"])
        _require(not levels or len(set(levels)) == len(set(map(str, levels))) == len(levels), "levels")
        variables[item["name"]] = Variable(
            levels=levels, declared=tuple(item["declared"]), unit=item["unit"], learned=tuple(item["learned"])
        )
    terms = tuple(map(tuple, header["terms"]))
    used = {name for term in terms for name in term}
    _require(len(variables) == len(header["variables"]) and used == variables.keys(), "variables")
    _require(terms and all(terms) and len(set(terms)) == len(terms), "terms")
    return Layout(variables, terms).checked()


def _groups(columns: list[dict[str, Any]]) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    by, parts = tuple(column["name"] for column in columns), [column["keys"] for column in columns]
    _require(len(set(by)) == len(by) and len(set(map(len, parts))) <= 1, "groups")
    for types in [set(map(type, part)) for part in parts]:
        _require(types == {str} or str not in types, "groups")
    keys = tuple(parts[0] if len(by) == 1 else zip(*parts))
    _require(all(a < b for a, b in itertools.pairwise(keys)), "groups")
    return by, keys


def _check_ranges(sums: Sums, weighted: bool) -> None:
    counts, exponents = sums.tally[:, [f.ROWS, f.DROPPED]], sums.centre[..., f.EXPONENT]
    rows, weight = sums.tally[:, f.ROWS], sums.tally[:, f.WEIGHT]
    _require((np.abs(sums.centre) < 1e60).all() and (np.abs(sums.tally) < 1e170).all(), "figures")
    _require(((counts >= 0) & (counts <= _MOST_ROWS) & (counts == np.floor(counts))).all(), "rows")
    _require((np.sign(weight) == np.sign(rows) if weighted else weight == rows).all(), "weights")
    _require(((np.abs(exponents) <= _MOST_EXPONENT) & (exponents == np.floor(exponents))).all(), "exponents")

"""The forms of a formula's variables and of a condition.

They are saved as trees, with their learned constants, so no later change to the parser can change a saved model.
"""

from comoment._design.contrasts import Deviation
from comoment._design.formula.conditions import Condition
from comoment._design.formula.expressions import CategoryOptions, Expression
from comoment._design.formula.functions import FUNCTIONS
from comoment._design.formula.nodes import Apply, Constant, Fold, GroupConstants, Learn, Read
from comoment._design.formula.spelling import ComparedLabels
from comoment._design.formula.transforms import Binning, OrthogonalPolynomial, Scaling, Spline, SplineBasis
from comoment._design.stacking import StackedValue
from comoment._design.study import InGroup
from comoment._moments.container import UnknownPartError
from comoment._regression.saved import agreement
from comoment._regression.saved.codec import (
    FLAG,
    LEVEL,
    LEVELS,
    NUMBER,
    TEXT,
    TEXTS,
    WHOLE,
    Form,
    converted,
    many,
    mapping,
    one_of,
    optional,
    pair,
    record,
)
from comoment._regression.saved.sums import KEY

_NUMBERS = many(NUMBER)
_HIGHEST_SPLINE_DEGREE = 10

_SPLINE_BASIS = record(
    SplineBasis,
    {
        "is_natural": FLAG,
        "degree": WHOLE,
        "has_intercept": FLAG,
        "inner_count": WHOLE,
        "inner": optional(_NUMBERS),
        "boundary": pair(optional(NUMBER), optional(NUMBER)),
    },
    is_valid=lambda basis: (
        (basis.degree == 3 if basis.is_natural else 0 < basis.degree <= _HIGHEST_SPLINE_DEGREE)
        and basis.inner_count >= 0
    ),
)
_SPLINE = record(
    Spline,
    {"basis": _SPLINE_BASIS, "column": WHOLE},
    is_valid=lambda spline: 0 <= spline.column < spline.basis.width,
)
_BINNING = record(
    Binning, {"count": WHOLE, "closes_right": FLAG, "closes_both_ends": FLAG, "labels": optional(LEVELS)}
)
_TRANSFORM = one_of(
    {
        "scale": (Scaling, record(Scaling, {"centres": FLAG, "scales": FLAG, "ddof": WHOLE})),
        "poly": (OrthogonalPolynomial, record(OrthogonalPolynomial, {"degree": WHOLE, "highest": WHOLE})),
        "spline": (Spline, _SPLINE),
        "cut": (Binning, _BINNING),
    }
)
_CONSTANTS = one_of(
    {
        "shared": (tuple, _NUMBERS),
        "by_group": (
            GroupConstants,
            record(GroupConstants, {"by": TEXTS, "by_key": mapping(TEXTS, _NUMBERS)}),
        ),
    }
)


def _known_function(name: str) -> str:
    if name not in FUNCTIONS:
        raise UnknownPartError(name)
    return name


_FUNCTION = converted(TEXT, str, _known_function)
_NODES: dict[str, tuple[type, Form]] = {}
_NODE = one_of(_NODES)
_APPLY = record(
    Apply, {"function": _FUNCTION, "arguments": many(_NODE)}, is_valid=agreement.takes_its_arguments
)
_FOLD = record(
    Fold,
    {"functions": many(_FUNCTION), "arguments": many(_NODE)},
    is_valid=agreement.is_valid_fold,
)
_LEARN = record(
    Learn,
    {"transform": _TRANSFORM, "argument": _NODE, "constants": _CONSTANTS},
    is_valid=agreement.has_its_constants,
)
_NODES |= {
    "read": (Read, record(Read, {"column": TEXT, "as_labels": FLAG})),
    "constant": (Constant, record(Constant, {"value": optional(LEVEL)})),
    "apply": (Apply, _APPLY),
    "fold": (Fold, _FOLD),
    "learn": (Learn, _LEARN),
}

_COMPARED = converted(mapping(pair(TEXT, TEXT), FLAG), lambda compared: compared.is_unmatched, ComparedLabels)
_CATEGORY = record(
    CategoryOptions,
    {
        "order": LEVELS,
        "lists_every_level": FLAG,
        "new_names": LEVELS,
        "baseline": optional(LEVEL),
        "sums_to_zero": FLAG,
        "baseline_may_be_place": FLAG,
    },
)
_EXPRESSION = record(
    Expression,
    {
        "name": TEXT,
        "node": _NODE,
        "category": optional(_CATEGORY),
        "is_boolean": FLAG,
        "learned": _NUMBERS,
        "offset": optional(TEXT),
        "compared": _COMPARED,
    },
    is_valid=lambda expression: expression.columns,
)
_STACKED_VALUE = record(StackedValue, {"columns": TEXTS, "offset": optional(TEXT), "labels": TEXTS})
RECIPE = one_of(
    {
        "expression": (Expression, _EXPRESSION),
        "deviation": (Deviation, record(Deviation, {"category": _EXPRESSION, "level": LEVEL, "last": LEVEL})),
        "stacked": (StackedValue, _STACKED_VALUE),
    }
)

_FILTERS: dict[str, tuple[type, Form]] = {}
FILTER = optional(one_of(_FILTERS))
_FILTERS |= {
    "condition": (Condition, record(Condition, {"text": TEXT, "node": _NODE, "compared": _COMPARED})),
    "group": (InGroup, record(InGroup, {"groups": TEXTS, "key": KEY, "where": FILTER})),
}

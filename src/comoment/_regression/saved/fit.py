"""The form of a fit, and of the fits of several responses.

The names in this package's forms are those in the file, and are fixed for ever. If one changes in memory, its form
must convert it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from comoment._design.spec import Spec
from comoment._design.stack import Stack
from comoment._regression.fit import Fit
from comoment._regression.least_squares import Estimates
from comoment._regression.model import Model
from comoment._regression.records import Penalty, Sandwich
from comoment._regression.responses import ResponseFits, SameRowFits, SeparateFits
from comoment._regression.saved import agreement
from comoment._regression.saved.codec import (
    FLAG,
    NOTES,
    NUMBER,
    TERMS,
    TEXT,
    TEXT_SET,
    TEXTS,
    WHOLE,
    array,
    converted,
    many,
    mapping,
    one_of,
    optional,
    record,
)
from comoment._regression.saved.study import SPEC, STACK, STUDY
from comoment._regression.saved.sums import twofold
from comoment._regression.stacked import StackedFits


def _axes_of(model: Model) -> dict[str, int]:
    return {"responses": len(model.y), "p": len(model.x), "p+1": len(model.x) + 1, "terms": len(model.labels)}


_MODEL = record(
    Model,
    {
        "study": STUDY,
        "written_terms": TERMS,
        "terms": TERMS,
        "reductions": mapping(TEXTS, TEXT_SET),
        "responses": TERMS,
        "intercept": FLAG,
        "x": many(WHOLE, list),
        "y": many(WHOLE, list),
        "ridge": optional(array("groups")),
        "level": optional(NUMBER),
    },
    is_valid=agreement.is_valid_model,
    sizes=_axes_of,
)
_EACH_FIT = array("groups responses")
_ESTIMATES = record(
    Estimates,
    {
        "slopes": twofold("groups p 2 responses"),
        "intercepts": _EACH_FIT,
        "coordinates": array("groups responses _"),
        "rss": _EACH_FIT,
        "has_residual": array("groups responses", bool),
        "rounding": _EACH_FIT,
        "spreads": _EACH_FIT,
        "kept": array("groups p", bool),
        "unit_variances": array("groups p+1"),
    },
    is_valid=agreement.are_valid_estimates,
)
_PENALTY = record(
    Penalty,
    {
        "size": _EACH_FIT,
        "df": _EACH_FIT,
        "cost": _EACH_FIT,
        "held_out_errors": optional(array("groups responses _")),
        "df_resid": optional(_EACH_FIT),
        "lasso": optional(_EACH_FIT),
        "lasso_tried": optional(array("groups responses _")),
        "lasso_errors": optional(array("groups responses _")),
    },
    is_valid=agreement.is_valid_penalty,
)
_SANDWICH = record(
    Sandwich,
    {
        "name": TEXT,
        "root": array("groups responses terms terms"),
        "df": array("groups"),
        "blind": array("groups terms _"),
        "clusters": optional(array("groups", int)),
        "notes": NOTES,
        "treated": optional(array("groups responses terms", int)),
        "lags": optional(array("groups", int)),
        "facts": NOTES,
        "unrepaired": optional(array("groups responses terms terms")),
    },
)
_FIT = record(
    Fit,
    {
        "model": _MODEL,
        "estimates": _ESTIMATES,
        "penalty": optional(_PENALTY),
        "sandwich": optional(_SANDWICH),
        "held_out_squares": optional(_EACH_FIT),
    },
    is_valid=agreement.is_valid_fit,
)


class _StackedInFile(NamedTuple):
    fit: Fit
    stack: Stack


class _SeparateInFile(NamedTuple):
    fits: Sequence[Fit]
    spec: Spec


_STACKED = record(
    _StackedInFile,
    {"fit": _FIT, "stack": STACK},
    is_valid=lambda found: len(found.fit.model.summary.counts) == len(found.stack.study.summary.counts),
)
_SEPARATE = record(_SeparateInFile, {"fits": many(_FIT), "spec": SPEC}, is_valid=lambda found: found.fits)
RESPONSE_FITS = one_of(
    {
        "shared": (ResponseFits, converted(_FIT, lambda each: each.fit, ResponseFits)),
        "same_rows": (SameRowFits, converted(_FIT, lambda each: each.fit, SameRowFits)),
        "stacked": (StackedFits, converted(_STACKED, lambda each: each, lambda found: StackedFits(*found))),
        "separate": (
            SeparateFits,
            converted(_SEPARATE, lambda each: each, lambda found: SeparateFits(*found)),
        ),
    }
)

"""Save the fits of a result, and load them."""

import contextlib
import dataclasses
import os
from typing import Any

import numpy as np

from comoment._design.report import provenance
from comoment._design.sample import has_rows
from comoment._design.stacking import Responses
from comoment._errors import ComomentError
from comoment._moments.container import MODEL, check_is_model
from comoment._moments.forms import require
from comoment._reading import Kind
from comoment._regression.fit import Fit
from comoment._regression.responses import ResponseFits
from comoment._regression.saved.codec import DoublesIn, DoublesOut
from comoment._regression.saved.fit import RESPONSE_FITS
from comoment._regression.saved.lone_rows import moved_alike, without_lone_rows
from comoment._regression.saved.unfitted import (
    study_without,
    unfitted_groups,
    unlearned,
    without_unfitted_groups,
)
from comoment._regression.stacked import StackedFits


def _decode_version1(header: Any, doubles: memoryview) -> ResponseFits:
    require(doubles.nbytes % 8 == 0, "length")
    fits: ResponseFits = RESPONSE_FITS.read(header, DoublesIn(np.frombuffer(doubles, "<f8"), {}))
    return fits


_DECODERS = {1: _decode_version1}


def load(path: str | os.PathLike[str]) -> ResponseFits:
    return MODEL.read(path, _DECODERS)


def save(fits: ResponseFits, path: str | os.PathLike[str], overwrite: bool) -> None:
    inputs, doubles = provenance(fits.study).paths, DoublesOut()
    header = RESPONSE_FITS.write(_ready_to_leave_rows(fits), doubles)
    MODEL.write(
        path, header, doubles.joined(), _DECODERS, overwrite=overwrite, inputs=inputs, guard=check_is_model
    )


def _ready_to_leave_rows(fits: ResponseFits) -> ResponseFits:
    fits = fits.changed(_with_column_means).changed(without_lone_rows)
    if not isinstance(fits, StackedFits):
        return fits.changed(without_unfitted_groups)
    # Each response's own study is taken from the stack's.
    coded, stack = fits.fit.model.study, fits.stack
    study = dataclasses.replace(moved_alike(stack.study, coded), column_means=coded.column_means)
    groups = unfitted_groups(fits.fit)
    responses = Responses(unlearned(stack.responses.predictors, study.summary, groups), stack.responses.names)
    stack = dataclasses.replace(stack, study=study_without(study, groups), responses=responses)
    return StackedFits(without_unfitted_groups(fits.fit), stack)


def _with_column_means(fit: Fit) -> Fit:
    """`means` holds x at its mean, which the moments of log(x) do not give. That takes one more pass."""
    model, study = fit.model, fit.model.study
    if fit.penalty or not has_rows(study) or (study.summary.layout.is_plain and not study.spec.recipes):
        return fit
    from comoment._regression.interpret.column_means import mean_from_moments, means_from_rows
    from comoment._regression.interpret.grid import GridAxes

    largest = model.of_group(int(study.summary.counts.argmax())) if study.summary.by else model
    axes = GridAxes(largest)
    columns = [
        name
        for name, axis in axes.all.items()
        if axis.levels is None
        and axes.kinds.get(name, Kind.NUMBER).is_numeric
        and mean_from_moments(largest.study, name, axes.recipes) is None
    ]
    # If the rows have gone or changed since the fit, it has no such means either, and is still worth saving.
    with contextlib.suppress(ComomentError):
        if columns:
            study = dataclasses.replace(study, column_means=means_from_rows(study, columns))
    return dataclasses.replace(fit, model=dataclasses.replace(model, study=study))

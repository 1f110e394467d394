"""Deal rows, or whole groups of them, into folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment._cca.holdout import FEWEST_ROWS, Folds
from comoment._cca.options import Options
from comoment._cca.pairs import Sets
from comoment._cca.roots import Sample, summary_root
from comoment._design.batching import batch_size, over_batches
from comoment._design.encoding import labels_of
from comoment._design.spec import Spec
from comoment._errors import ComomentError, counted
from comoment._moments.summary import Moments
from comoment._sources.base import Source

DEFAULT_FOLDS = 5


def read_groups(source: Source, name: str) -> np.ndarray:
    """Each row's group, numbered in the order of the labels as text."""
    spec = Spec((), clusters=(name,))
    parts = list(
        over_batches(source, spec, lambda batch, _: labels_of(batch, name), batch_size(source, spec))
    )
    check_labelled(sum(int((part.codes < 0).sum()) for part in parts), name)
    numbers = _numbered([level for part in parts for level in part.levels])
    starts = np.cumsum([0] + [len(part.levels) for part in parts])
    return np.concatenate([numbers[start:][part.codes] for start, part in zip(starts, parts)])


def check_labelled(unlabelled: int, name: str) -> None:
    if unlabelled:
        raise ComomentError(
            f'groups= needs a label for every row, and "{name}" is missing in {counted(unlabelled, "row")}. '
            "Give a row that belongs to no group a label of its own."
        )


def _numbered(labels: Sequence[Any]) -> np.ndarray:
    return np.unique(np.array(list(map(str, labels)), str), return_inverse=True)[1].astype(np.int32)


def dealt(groups: np.ndarray, options: Options) -> np.ndarray:
    """The fold of each of some group numbers. The folds get equal numbers of groups."""
    count = int(groups.max(initial=-1)) + 1
    if count < (needed := options.folds or 2 + options.tuned):
        raise ComomentError(
            f"{needed} folds need as many groups, and there {'is' if count == 1 else 'are'} {count}. "
            "Ask for fewer folds, or use finer groups."
        )
    turns = np.random.default_rng(options.seed).permutation(count) % (options.folds or DEFAULT_FOLDS)
    return turns.astype(np.uint8)[groups]  # type: ignore[no-any-return]


def group_folds(sets: Sets, grouped: Moments, options: Options) -> Folds:
    return summary_folds(sets, grouped, dealt(_numbered(grouped.keys), options))


def summary_folds(sets: Sets, grouped: Moments, folds: np.ndarray) -> Folds:
    """`folds` has the fold of each of the summary's groups."""
    sums = grouped.sums.combined(int(folds.max(initial=0)) + 1, folds)
    sizes = np.bincount(folds, grouped.counts).astype(np.int64)
    return Folds(sizes, lambda chosen: summary_root(sets, sums.pooled(chosen)))


def sample_folds(sample: Sample, folds: np.ndarray) -> Folds:
    """`folds` has the fold of each of the sample's rows."""
    return Folds(np.bincount(folds), lambda chosen: sample.root(chosen[folds]))


def are_enough(folds: Folds, options: Options) -> bool:
    """Whether there are folds to test on, and to tune on. If none were asked for, that is no fault."""
    if (folds.sizes >= FEWEST_ROWS).sum() >= max(2 + options.tuned, len(folds.sizes) / 2):
        return True
    if options.folds or options.tuned:
        raise ComomentError(
            f"A held-out correlation needs {FEWEST_ROWS} rows in a fold, and too few folds have them: there are "
            f"{counted(folds.sizes.sum(), 'complete row')} in all. Ask for fewer folds, or use more rows."
        )
    return False

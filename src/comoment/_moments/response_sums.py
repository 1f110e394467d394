"""`ResponseSums`: the running sums of many responses, each on its own complete rows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from comoment._moments.keys import stacked_keys
from comoment._moments.layout import Layout
from comoment._moments.limits import check_responses
from comoment._moments.merging import RunningTotal, merged
from comoment._moments.summary import Moments
from comoment._numerics.bordered import BorderedSums, Bordering, Borders
from comoment._numerics.sums import Sums


class ResponseSums:
    """Responses share the predictors' sums until they lack one of their rows. Then they get a whole matrix."""

    def __init__(self, key: str, frame: Moments, borders: Borders, is_apart: np.ndarray) -> None:
        self._key = key
        self.frame = frame
        """The predictors' summary, with a last column of zeros."""
        self._borders, self._is_apart = borders, is_apart
        self.apart = RunningTotal()
        """The summaries of the responses that `is_apart` marks, kept by response and then as the frame is."""

    def add(self, part: "ResponseSums") -> None:
        """The part is used up."""
        is_apart = self._is_apart | part._is_apart
        frame = merged([self.frame, part.frame])
        check_responses(len(is_apart), int(is_apart.sum()), len(frame.counts), frame.sums.width)
        for side in (self, part):
            if len(places := np.flatnonzero(is_apart & ~side._is_apart)):
                self.apart.add(side._whole(places))
        if part._is_apart.any():
            self.apart.add(part.apart.result())

        targets = np.zeros(1, np.int64)
        if frame.by:
            targets = frame.places_of(part.frame.keys)
            self._arrange(frame.layout, frame.places_of(self.frame.keys), len(frame.keys))
        else:
            self.arranged(frame.layout)
        part.arranged(frame.layout)
        if not is_apart.all():
            self._borders.add(self.frame.sums, part._borders, part.frame.sums, targets)
        self.frame, self._is_apart = frame, is_apart

    def arranged(self, layout: Layout) -> "ResponseSums":
        """Itself, with its columns in another order."""
        self._arrange(layout, np.arange(len(self.frame.counts)), len(self.frame.counts))
        return self

    def _arrange(self, layout: Layout, targets: np.ndarray, groups: int) -> None:
        """Make room for more columns and more groups. Its own groups go where `targets` says."""
        if layout == self.frame.layout and np.array_equal(targets, np.arange(groups)):
            return
        origins = np.full(groups, -1)
        origins[targets] = np.arange(len(targets))
        self._borders = self._borders.arranged(layout.places_in(self.frame.layout), origins)
        frame = self.frame.arranged(layout)
        self.frame = dataclasses.replace(frame, sums=frame.sums.combined(groups, targets))

    def _whole(self, places: np.ndarray) -> Moments:
        groups = len(self.frame.counts)
        sums = self._borders.on(
            self.frame.sums, places.repeat(groups), np.tile(np.arange(groups), len(places))
        )
        return self._stacked(places.tolist(), sums)

    def _stacked(self, places: Sequence[int], sums: Sums) -> Moments:
        frame = self.frame
        keys = stacked_keys(places, frame.by, frame.keys)
        return dataclasses.replace(frame, sums=sums, by=(self._key, *frame.by), keys=keys)

    def result(self) -> Moments:
        """Kept by response, and then as the frame is."""
        frame, is_apart = self.frame, self._is_apart
        own = (
            self.apart.result().arranged(frame.layout).sums
            if is_apart.any()
            else frame.sums.of_groups(slice(0))
        )
        places = np.where(is_apart, np.cumsum(is_apart) - 1, -1)
        sums = BorderedSums.of(Bordering(frame.sums, self._borders, own, places))
        return self._stacked(range(len(places)), sums)

"""The table that the command prints for `adjusted_p`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment._inference.adjusting import ADJUSTMENTS, read_adjustment
from comoment._language import joined, phrase
from comoment._moments.keys import spelled
from comoment._regression.result import fits_in
from comoment._regression.several import MultiRegression
from comoment._report.document import Block, Document, count, p_value, table
from comoment._result import Result

_MOST_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class AdjustedP(Result):
    method: str
    responses: Sequence[str]
    terms: Sequence[str]
    p: np.ndarray
    _shown_terms: Sequence[str]
    _keys: Sequence[Hashable]

    _exported = ("method", "responses", "terms", "p")

    @staticmethod
    def of(fits: MultiRegression[Any], method: str) -> "AdjustedP":
        model = fits_in(fits).fit.model
        shown, keys = model.shown(fits.terms), model.summary.keys if model.summary.by else ()
        return AdjustedP(
            read_adjustment("method", method),
            fits.responses,
            fits.terms,
            fits.adjusted_p(method),
            shown,
            keys,
        )

    def _document(self) -> Document:
        p = self.p.reshape(-1, len(self.terms))
        totals = {
            phrase("Fits with p < .05"): map(count, (p < 0.05).sum(axis=0)),
            phrase("Least p"): map(p_value, np.fmin.reduce(p)),
        }
        blocks: list[Block] = [table("", {phrase("Term"): self._shown_terms}, totals)]
        slopes = p[:, [term != "Intercept" for term in self.terms]]
        shown = np.sort(np.argsort(np.fmin.reduce(slopes, axis=1, initial=1), kind="stable")[:_MOST_SHOWN])
        responses, groups = np.divmod(shown, len(p) // len(self.responses))
        labels = {phrase("Response"): [self.responses[place] for place in responses]}
        if self._keys:
            labels[phrase("Group")] = [", ".join(spelled(self._keys[place])) for place in groups]
        figures = {
            joined("", [term, " "]): map(p_value, own) for term, own in zip(self._shown_terms, p[shown].T)
        }
        if len(shown) == len(p):
            caption = ""
        elif self._keys:
            caption = phrase("The {count} fits with the least p; all are in --json", count=len(shown))
        else:
            caption = phrase("The {count} responses with the least p; all are in --json", count=len(shown))
        blocks.append(table(caption, labels, figures))
        facts = [
            phrase(
                "Each term's are adjusted across {count:,} responses by {method}.",
                count=len(self.responses),
                method=ADJUSTMENTS[self.method],
            )
        ]
        return Document(phrase("Adjusted p-values"), facts, blocks)

"""A selection for each response."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

from comoment._design.coding import model_columns
from comoment._design.groups import Keys
from comoment._design.result_set import FromEachResult, ResultSet, each_of
from comoment._design.study import Study
from comoment._language import phrase
from comoment._names import resolve
from comoment._numerics.subsets import SearchTooLong
from comoment._regression.independent_folds import with_independent_folds
from comoment._regression.selection.choosing import SelectionPlan, too_long
from comoment._regression.selection.result import GroupedSubsetSelection, SubsetSelection
from comoment._report.document import Document


class SubsetSelections(ResultSet[Any]):
    """Each response chooses its own terms, on its own complete rows. The lists have None for one that cannot."""

    n = FromEachResult()

    @property
    def chosen(self) -> list[Any]:
        return [getattr(part, "chosen", None) for part in self._parts]

    @property
    def subsets(self) -> list[Any]:
        return [getattr(part, "subsets", None) for part in self._parts]

    @property
    def fits(self) -> list[Any]:
        return [getattr(part, "fits", None) or getattr(part, "fit", None) for part in self._parts]

    def _name(self, key: Hashable) -> str:
        return phrase("response = {name}", name=key)

    def _title(self, first: Document) -> str:
        return phrase("A selection for each response")


def selections(
    studies: Sequence[Study], plans: Sequence[SelectionPlan]
) -> SubsetSelection | GroupedSubsetSelection | SubsetSelections:
    """There is a study and a plan for each response."""

    def of_response(place: int) -> SubsetSelection | GroupedSubsetSelection:
        kind = GroupedSubsetSelection if studies[place].spec.groups else SubsetSelection
        study, plan = studies[place], plans[place]
        if study.spec.folding:
            x, y = (model_columns(study.summary, terms) for terms in (plan.terms, [plan.response]))
            study = with_independent_folds(study, x, y)
        return kind.of(study, plan)

    try:
        if len(plans) == 1:
            return of_response(0)
        parts = each_of(len(plans), of_response)
    except SearchTooLong:  # It stops the whole call, since the other groups would each take as long.
        raise too_long(plans[0]) from None
    names = [":".join(plan.response) for plan in plans]
    return SubsetSelections(["response"], Keys(names), parts, functools.partial(_place_of, names))


def _place_of(responses: list[str], name: object) -> int:
    return responses.index(resolve(name, responses, phrase("the responses")))

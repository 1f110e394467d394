"""A model's terms as a reader counts them: a category, a polynomial or a spline is one."""

import re

from comoment._moments.layout import Term
from comoment._regression.model import Model


def written_variables(model: Model) -> dict[str, str]:
    """For each variable as it is coded, the one that was written: "t" for "t[True]", as contr.sum has too."""
    written = {name: name for term in model.written_terms for name in term}
    coded = {name for term in model.terms for name in term} - written.keys()
    return written | {
        name: max((other for other in written if name.startswith(f"{other}[")), key=len) for name in coded
    }


def whole_terms(model: Model) -> dict[Term, list[int]]:
    """The places of each term's columns among the predictors."""
    written, cells = written_variables(model), model.summary.layout.cells
    whole = {name: re.sub(r"(?<=\))\[\d+\]$", "", variable) for name, variable in written.items()}
    places: dict[Term, list[int]] = {tuple(whole[name] for name in term): [] for term in model.written_terms}
    for place, column in enumerate(model.x):
        places[tuple(whole[name] for name, _ in cells[column])].append(place)
    return places


def containing(terms: list[Term]) -> dict[Term, list[Term]]:
    """For each term, the interactions that it is part of."""
    products = [term for term in terms if len(term) > 1]
    return {term: [other for other in products if set(term) < set(other)] for term in terms}

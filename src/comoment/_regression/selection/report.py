"""The report and the plots of a selection."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from comoment._design.study import Study
from comoment._language import phrase
from comoment._moments.layout import Term
from comoment._regression.fit import Fit
from comoment._regression.notes import within_levels_note
from comoment._regression.report import facts, fit_blocks, title
from comoment._regression.selection.choosing import Judged, SelectionPlan, whole_term
from comoment._report.document import Block, Document, count, fixed, number, series, share, table

if TYPE_CHECKING:
    from comoment._report.plots.request import Kinds, Request

_SCORES = {"bic": ("bic", "BIC"), "aic": ("aic", "AIC"), "cv": ("held_out_rmse", phrase("Held-out RMSE"))}
_MOST_SIZES, _PAST_CHOSEN = 20, 5  # rows of a long table
_FEWEST_DF_EACH = 4  # residual df for each slope; with fewer, the criteria's charges are far too low
_MOST_CHANGES = 4


def _candidates(plan: SelectionPlan) -> list[Term]:
    return [term for term in dict.fromkeys(map(whole_term, plan.terms)) if term not in plan.keep]


def _heading(plan: SelectionPlan) -> str:
    response = ":".join(plan.response)
    return {
        "best": phrase("Best subsets for {response}", response=response),
        "forward": phrase("Forward selection for {response}", response=response),
        "backward": phrase("Backward selection for {response}", response=response),
    }[plan.method]


def _plan_facts(plan: SelectionPlan) -> list[str]:
    criterion = phrase("held-out error") if plan.criterion == "cv" else plan.criterion.upper()
    lines = [
        phrase(
            "Candidates: {count:,}. Criterion: {criterion}.",
            criterion=criterion,
            count=len(_candidates(plan)),
        )
    ]
    if plan.keep:
        lines.append(phrase("In every model: {names}.", names=series([":".join(term) for term in plan.keep])))
    return lines


def search_notes(study: Study, plan: SelectionPlan, judged: Judged, size: int) -> list[str]:
    notes, largest = [], len(judged.subsets) - 1
    if size == 0:
        notes.append(phrase("No candidate improves the criterion, so none was chosen."))
    slopes = judged.df_model[size]
    if size and plan.criterion != "cv" and judged.df_resid[size] < _FEWEST_DF_EACH * slopes:
        notes.append(
            phrase(
                "The chosen model leaves {df_resid:,} residual df for its {slopes:,} {slopes:slope|slopes}. With so "
                'few rows, AIC and BIC take terms that fit by chance. Prefer criterion="cv" (--criterion cv).',
                df_resid=int(judged.df_resid[size]),
                slopes=int(slopes),
            )
        )
    possible = len(set(map(whole_term, plan.terms))) - len(judged.forced)
    if largest < possible and largest == plan.max_size:
        if size == largest:
            notes.append(
                phrase("The chosen subset is the largest that max_size allows. A larger one may be better.")
            )
    elif largest < possible:
        notes.append(
            phrase(
                "The subsets stop at size {largest:,}: in these rows, any further candidate is determined by "
                "those terms, or would leave no residual.",
                largest=largest,
            )
        )
    if any(len(term) > 1 for term in plan.terms):
        notes.append(
            phrase("An interaction is in a subset only with those of its margins that are in the formula.")
        )
    if study.spec.folding:
        notes.append(
            phrase(
                "Held-out error repeats the search without each fold, so it judges a size, and not the "
                "subset shown."
            )
        )
    if study.spec.folding and study.effect:
        notes.append(within_levels_note(study.spec))
    if not study.summary.has_spreads:
        notes.append(
            phrase(
                "Without SDs, AIC and BIC are those of the standardized variables. Their gaps are the same."
            )
        )
    return notes


def _changes(before: Sequence[Term], after: Sequence[Term]) -> str:
    added = [f"+ {':'.join(term)}" for term in after if term not in before]
    removed = [f"− {':'.join(term)}" for term in before if term not in after]
    return series(added + removed, _MOST_CHANGES)


def document(
    plan: SelectionPlan,
    judged: Judged,
    size: int,
    figures: Mapping[str, np.ndarray],
    fit: Fit,
    notes: list[str],
) -> Document:
    subsets = judged.subsets
    end = min(len(subsets), max(_MOST_SIZES, size + _PAST_CHOSEN) + 1)
    first = 0 if fit.model.intercept or judged.forced else 1
    sizes = range(first, end)
    labels: dict[str, list[str]] = {
        phrase("Size"): [f"{at} *" if at == size else str(at) for at in sizes],
        phrase("Change from the size before"): [
            _changes(subsets[at - 1], subsets[at]) if at else "" for at in sizes
        ],
    }
    shown = {name: own[first:end] for name, own in figures.items()}
    has_wide_terms = (np.diff(figures["df_model"]) != 1).any()
    columns = {
        phrase("df"): map(count, shown["df_model"]) if has_wide_terms else [],
        "R²": map(share, shown["r2"]),
        phrase("Adj. R²"): map(share, shown["adj_r2"]),
        "AIC": map(fixed(2), shown["aic"]),
        "BIC": map(fixed(2), shown["bic"]),
        phrase("Held-out RMSE"): [number(value, 5) for value in shown["held_out_rmse"]],
    }
    blocks: list[Block] = [table(phrase("A subset of each size; * marks the chosen one"), labels, columns)]
    if end < len(subsets):
        blocks.append(
            phrase("The sizes up to {count:,} are in to_frame() and -o FILE.csv.", count=len(subsets) - 1)
        )
    return Document(
        _heading(plan), facts(fit) + _plan_facts(plan), [*blocks, title(fit), *fit_blocks(fit)], notes
    )


def apa_document(report: Document, fit: Fit) -> Document:
    """The table of sizes, and then the chosen fit as any regression's."""
    from comoment._regression.apa import regression
    from comoment._report.apa import restyled

    sizes = restyled(report._replace(blocks=report.blocks[:1]))
    return sizes._replace(blocks=[*sizes.blocks, *regression(fit).blocks])


def kinds(
    plan: SelectionPlan, size: int, figures: Mapping[str, np.ndarray], fit: Fit, request: "Request"
) -> "Kinds":
    from comoment._regression.plots import panels
    from comoment._report.plots.chart import Chart, Line
    from comoment._report.plots.marks import scatter
    from comoment._report.plots.request import WhenNamed

    name, label = _SCORES[plan.criterion]
    sizes, scores = np.arange(len(figures[name])), figures[name]
    chart = Chart(
        phrase("Choice of size"),
        phrase("Terms chosen"),
        label,
        [Line(sizes, scores)],
        (sizes[[size]], scores[[size]]),
    )
    of_fit = panels.kinds(fit, request)
    others = {kind: WhenNamed(draw) for kind, draw in of_fit.items() if kind != "coefficients"}
    return {"sizes": lambda: [scatter(chart)], "coefficients": of_fit["coefficients"], **others}

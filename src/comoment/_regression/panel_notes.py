"""What a report says of fixed effects and clusters."""

import numpy as np

from comoment._design.effects import FixedEffects
from comoment._language import phrase, sentences
from comoment._regression.fit import Fit
from comoment._report.document import series

_FEW_CLUSTERS = 20


def effect_facts(effect: FixedEffects) -> list[str]:
    return [
        phrase("Fixed effect: {part}, {levels:,} levels.", part=part.name, levels=part.level_counts.sum())
        for part in effect.parts
    ]


def cluster_fact(fit: Fit) -> str:
    names, clusters = fit.model.study.spec.clusters, fit.clusters.sum()
    if len(names) == 1:
        return phrase(
            "Standard errors: {se_type}, {clusters:,} clusters.", se_type=fit.se_type, clusters=clusters
        )
    return phrase(
        "Standard errors: {se_type}, clustered by {first} and by {second}; the coarser has {clusters:,} clusters.",
        se_type=fit.se_type,
        first=names[0],
        second=names[1],
        clusters=clusters,
    )


def effect_notes(effect: FixedEffects) -> list[str]:
    notes, singletons = [], effect.singletons.sum()
    if singletons and effect.crossing is None:
        notes.append(
            phrase(
                "Levels of {effect} with a single row ({singletons:,}) say nothing about the slopes.",
                effect=effect.name,
                singletons=singletons,
            )
        )
    elif singletons:
        notes.append(
            phrase(
                "Rows that are alone in a level, or that are left alone once those are set aside "
                "({singletons:,}), say nothing about the slopes.",
                singletons=singletons,
            )
        )
    if effect.crossing is None:
        return notes
    for place, part in enumerate(effect.parts[1:], 1):
        references = effect.crossing.linked_sets(0, place).references[effect.rows_left[place] > 0]
        sets = np.bincount(part.group_of_level[np.unique(references)]).max(initial=0)
        if sets > 1:
            notes.append(
                phrase(
                    "The levels of {first} and {second} fall into as many as {sets:,} sets that no row "
                    "links, so their effects can be compared only within a set. The degrees of freedom allow "
                    "for one reference level and not one in each set, as in fixest, which errs towards "
                    "larger standard errors.",
                    first=effect.parts[0].name,
                    second=part.name,
                    sets=sets,
                )
            )
    if len(effect.parts) > 2 and effect.crossing.is_confounded():
        notes.append(
            phrase(
                "The effects of {effect} overlap, as when one lies within another. The degrees of freedom "
                "still count every level, as in fixest, which errs towards larger standard errors.",
                effect=effect.name,
            )
        )
    return notes


def leverage_notes(fit: Fit) -> list[str]:
    effect = fit.model.study.effect
    if effect is None or effect.crossing is None or effect.crossing.has_leverage:
        return []
    return [
        phrase(
            "Besides the largest, the fixed effects have {most_unknowns:,} levels. With so many there is no "
            "leverage, and so no standardized residual or Cook's distance.",
            most_unknowns=effect.crossing.system.most_unknowns,
        )
    ]


def condition_with_effects(fit: Fit) -> np.ndarray:
    """The κ of the accuracy promise for a single fit, which with several effects uses the columns' whole norms."""
    model, factor, effect = fit.model, fit.model.factor, fit.model.study.effect
    if effect is None or effect.crossing is None:
        return factor.condition
    norms = np.sqrt(effect.total.sums.squares()[0])
    of_predictors = norms[model.x] @ np.abs(factor.whitening().single)
    spreads = norms[model.x] @ np.abs(factor.slopes().single) + norms[model.y]
    residuals = np.sqrt(np.where(fit.estimates.has_residual[0], fit.estimates.rss[0], np.inf))
    return np.concatenate([of_predictors, spreads / residuals])


def cluster_notes(fit: Fit) -> list[str]:
    if fit.sandwich is None or fit.clusters is None:
        return []
    notes, counts = _few_treated(fit), np.atleast_1d(fit.clusters)
    few = counts[(counts > 1) & (counts < _FEW_CLUSTERS)]
    if few.size and fit.se_type != "CR3":
        if fit.model.summary.by:
            note = phrase(
                "With only {count} clusters in some groups, these standard errors may be too small.",
                count=few.min(),
            )
        else:
            note = phrase(
                "With only {count} clusters, these standard errors may be too small.", count=few.min()
            )
        notes.append(
            sentences(note, phrase('Those of se="CR3" (--se CR3) are safer.') if _may_take_cr3(fit) else "")
        )
    return notes + repair_notes(fit)


def repair_notes(fit: Fit) -> list[str]:
    if fit.sandwich is None or fit.sandwich.unrepaired is None:
        return []
    if not (fit.sandwich.unrepaired.any(axis=(1, 2, 3)) & ~fit.has_too_few_rows).any():
        return []
    return [
        phrase(
            "Clustering two ways gave some combination of the coefficients a negative variance. As in "
            "fixest, the negative eigenvalues were set to 0, which enlarges the other errors by amounts "
            "that depend on the predictors' units. Clustering by one column avoids this."
        )
    ]


def _may_take_cr3(fit: Fit) -> bool:
    return fit.se_type == "CR1" and len(fit.model.study.spec.clusters) == 1


def _few_treated(fit: Fit) -> list[str]:
    assert fit.sandwich is not None
    if fit.sandwich.treated is None:
        return []
    counts, clusters = fit.model.by_fit(fit.sandwich.treated), np.asarray(fit.clusters)[..., None]
    # The other column may have more clusters than the count that is kept, which is the lesser.
    is_minority = (2 * counts < clusters) | (len(fit.model.study.spec.clusters) > 1)
    is_few = (counts > 1) & is_minority & (counts < clusters) & ~np.isnan(fit.p)
    if not is_few.any():
        return []
    somewhere = is_few.reshape(-1, is_few.shape[-1]).any(axis=0)
    names = series([name for name, is_wanted in zip(fit.model.shown_labels, somewhere) if is_wanted])
    least, most = counts[is_few].min(), counts[is_few].max()
    number = least if least == most else phrase("{least} to {most}", least=least, most=most)
    if fit.model.summary.by:
        names = phrase("{names} in some groups", names=names)
    if fit.se_type == "CR3":
        return [
            phrase(
                "Only {number} clusters carry the effect of {names}, so even this standard error is too "
                "small: at the 5% level, about a fifth of true nulls are rejected with two treated clusters, "
                "and a tenth with five. Use randomization inference, or more treated clusters.",
                number=number,
                names=names,
            )
        ]
    note = phrase(
        "Only {number} clusters carry the effect of {names}, so the standard error is probably far too "
        "small: with two treated clusters, a third or more of true nulls are rejected at the 5% level. Use "
        "randomization inference, or more treated clusters.",
        number=number,
        names=names,
    )
    if _may_take_cr3(fit):
        note = sentences(note, phrase('se="CR3" (--se CR3) removes about half of the excess.'))
    return [note]

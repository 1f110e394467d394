"""The flags of `comoment regress` that interpret the fit."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any

import comoment as cm
from comoment._errors import ComomentError
from comoment.cli.flags import Option
from comoment.cli.inputs import DataOptions, Figures, Text, Texts

_VALUE = r"(?:[(\[][^)\]]*[)\]]|[^,])+"  # a comma in brackets is part of a level, such as cut's (0,5]


@dataclass(frozen=True)
class Interpreting:
    heading = "Interpreting the fit"

    anova: Annotated[bool, Option("--anova", "--term-tests", help="Also test each whole term.")] = False
    manova: Annotated[
        bool,
        Option("--manova", "--multivariate-tests", help="Also test each term against all the responses."),
    ] = False
    type: Annotated[
        int | None, Option(metavar="1|2|3", help="The sums of squares of --anova and --manova. Default: 2.")
    ] = None
    estimate: Annotated[
        Texts, Option(metavar="TEXT", help='Also estimate a combination, as in "a + 2*b".')
    ] = None
    marginal_means: Annotated[
        Text, Option(metavar="TERMS", help="Also give the fitted mean at each level. With DATA: --means.")
    ] = None
    slopes: Annotated[Text, Option(metavar="COLUMN", help="Also give the slope in a column.")] = None
    within: Annotated[Texts, Option(metavar="TERMS", help="Give means or slopes at each level of these.")] = (
        None
    )
    at: Annotated[
        Texts,
        Option(
            metavar="NAME=A,B",
            help="Values for those means or slopes, or for --plot. With --explain, where to predict: --at 6.",
        ),
    ] = None
    pairs: Annotated[bool, Option("--pairs", help="Also compare those means or slopes, two at a time.")] = (
        False
    )
    adjust: Annotated[
        Text, Option(metavar="METHOD", help="For --pairs: tukey, holm, bonferroni or none.")
    ] = None
    importance: Annotated[bool, Option("--importance", help="Also divide R² among the terms.")] = False
    adjusted_p: Annotated[
        Text, Option(metavar="METHOD", help="Adjust p-values across responses: fdr, by, holm or bonferroni.")
    ] = None

    def check(self, is_at_plotted: bool) -> None:
        """Refuse a flag that would be ignored, before the data is read."""
        has_grid = self.marginal_means is not None or self.slopes is not None
        needs = [
            ("--type", self.type is not None, "--anova or --manova", self.anova or self.manova),
            ("--within", self.within, "--means or --slopes", has_grid),
            ("--at", self.at, "--means, --slopes or --panels effects", has_grid or is_at_plotted),
            ("--pairs", self.pairs, "--means or --slopes", has_grid),
            ("--adjust", self.adjust, "--pairs", self.pairs),
        ]
        for flag, is_given, needed, is_met in needs:
            if is_given and not is_met:
                raise ComomentError(f"{flag} belongs to {needed}. Add that, or leave it out.")
        self.values_at()

    def values_at(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for text in self.at or []:
            name, equals, listing = text.partition("=")
            if not equals:
                raise ComomentError(f'--at is "{text}". Write a name and its values, as in --at age=30,60.')
            values.setdefault(name.strip(), []).extend(value.strip() for value in re.findall(_VALUE, listing))
        return values

    def results(self, fit: Any) -> dict[str, Any]:
        found = {}
        if self.anova:
            found["term_tests"] = fit.term_tests(2 if self.type is None else self.type)
        if self.manova:
            if not isinstance(fit, cm.MultiRegression):
                raise ComomentError("--manova tests several responses at once. Name them with -y.")
            found["multivariate_tests"] = fit.multivariate_tests(2 if self.type is None else self.type)
        if self.estimate:
            found["estimate"] = fit.estimate(self.estimate)
        for name, term, pairs in (
            ("means", self.marginal_means, "pairs"),
            ("slopes", self.slopes, "slope_pairs"),
        ):
            if term is not None:
                found[name] = getattr(fit, name)(term, by=self.within, at=self.values_at())
                if self.pairs:
                    found[pairs] = found[name].pairs(self.adjust or "tukey")
        if self.importance:
            found["importance"] = fit.importance()
        if self.adjusted_p is not None:
            from comoment._regression.interpret.adjusted import AdjustedP

            if not isinstance(fit, cm.MultiRegression):
                raise ComomentError("--adjusted-p adjusts across responses. Name several with -y.")
            found["adjusted_p"] = AdjustedP.of(fit, self.adjusted_p)
        return found


def sharing_means(flags: Interpreting, rows: DataOptions, figures: Figures) -> tuple[Interpreting, Figures]:
    """--means states the variables' means. Rows have their own, so beside rows it asks for fitted ones."""
    if figures.means is None or flags.marginal_means is not None or not (rows.data or rows.sql):
        return flags, figures
    return replace(flags, marginal_means=figures.means), replace(figures, means=None)

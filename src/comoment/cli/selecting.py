"""`comoment select`."""

from dataclasses import dataclass
from typing import Annotated

import comoment as cm
from comoment._errors import ComomentError
from comoment.cli.analyses import Cases, Number
from comoment.cli.flags import Option
from comoment.cli.inputs import DataOptions, Figures, FileOptions, Text, Texts, given, open_input
from comoment.cli.outputs import Output, show
from comoment.cli.plotting import Plotting


@dataclass(frozen=True)
class SelectionOptions:
    heading = "The search"

    y: Annotated[Texts, Option("-y", metavar="COLUMNS", help="The response, or several.")] = None
    x: Annotated[
        Texts, Option("-x", metavar="COLUMNS", help="Candidates: names or patterns. Default: all others.")
    ] = None
    formula: Annotated[Text, Option(help='In place of -y and -x: "mpg ~ (wt + hp + C(cyl))^2".')] = None
    method: Annotated[
        Text,
        Option(
            metavar="best|forward|backward", help="Default: best, which is exact, for up to 60 candidates."
        ),
    ] = None
    criterion: Annotated[
        Text, Option(metavar="bic|aic|cv", help="What chooses the size; cv is held-out error. Default: bic.")
    ] = None
    keep: Annotated[Texts, Option(metavar="TERMS", help="Terms that are in every model.")] = None
    max_size: Annotated[Number, Option(metavar="N", help="The most terms to choose, besides those.")] = None
    folds: Annotated[
        Number,
        Option(metavar="K", help="Report held-out error from this many folds. --criterion cv uses 10."),
    ] = None
    seed: Annotated[Number, Option(metavar="N", help="How rows are dealt into folds.")] = None


@dataclass(frozen=True)
class ChosenFitOptions:
    heading = "The fits"

    no_intercept: Annotated[bool, Option("--no-intercept", help="Fit through the origin.")] = False
    absorb: Annotated[Texts, Option(metavar="COLUMNS", help="Fixed effects, in every model.")] = None
    se: Annotated[Text, Option(metavar="HC0..HC3|HAC", help="Robust errors for the chosen fit.")] = None
    lags: Annotated[Number, Option(metavar="N", help="The lags of HAC.")] = None
    time: Annotated[
        Text,
        Option(metavar="COLUMN", help="Count lags in steps of this, and make each fold a stretch of it."),
    ] = None
    panel: Annotated[Texts, Option(metavar="COLUMNS", help="Take lags within each of these units.")] = None
    level: Annotated[float | None, Option(metavar="0.95", help="The coverage of its intervals.")] = None
    save: Annotated[Text, Option(metavar="FILE", help="Save it, for comoment predict and table.")] = None
    cluster: Annotated[
        Texts, Option(metavar="COLUMNS", help="Cluster its errors, and keep each cluster in one fold.")
    ] = None


def select(
    search: SelectionOptions,
    fits: ChosenFitOptions,
    cases: Cases,
    output: Output,
    plotting: Plotting,
    rows: DataOptions,
    reading: FileOptions,
    figures: Figures,
) -> None:
    """Choose among predictors: best subsets, forward or backward.

    \b
    Examples:
      comoment select cars.csv -y mpg
      comoment select sales.parquet -y units -x 'promo_*' --keep price --method forward --criterion cv
      comoment select --stats table.txt --n 301 -y rating --criterion aic
    """
    output.check(rows, figures, {"--plot": plotting.plot}, model=fits.save)
    plotting.check()
    if fits.save and cases.by:
        raise ComomentError(
            "--save keeps one model, and each group chooses its own. Pick a group with --where."
        )
    options = given(search) | given(fits) | given(cases)
    intercept = not options.pop("no_intercept", False)
    options.pop("save", None)
    selection = cm.select(open_input(rows, reading, figures), intercept=intercept, **options)
    if fits.save:
        if isinstance(selection, cm.SubsetSelections):
            raise ComomentError(
                "--save keeps one model, and each response chooses its own. Name one with -y."
            )
        selection.fit.save(fits.save, overwrite=output.overwrite)
    plotting.write(selection, output.overwrite)
    show(selection, output)

"""`comoment regress`, `comoment cca` and `comoment describe`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

import comoment as cm
from comoment.cli.inputs import Figures, Reading, Rows, Text, Texts, given, open_input
from comoment.cli.outputs import Output, show


@dataclass(frozen=True)
class Cases:
    weights: Annotated[Text, Option(metavar="COLUMN", help="Analytic weights: how precise each row is.")] = (
        None
    )
    counts: Annotated[Text, Option(metavar="COLUMN", help="Frequencies: how many times each row occurs.")] = (
        None
    )
    by: Annotated[Texts, Option(metavar="COLUMNS", help="Treat each group of rows separately.")] = None


def regress(
    cases: Cases,
    output: Output,
    rows: Rows,
    reading: Reading,
    figures: Figures,
    y: Annotated[Texts, Option("-y", metavar="COLUMNS", help="The response.")] = None,
    x: Annotated[
        Texts, Option("-x", metavar="COLUMNS", help="Predictors: names or patterns. Default: all others.")
    ] = None,
    formula: Annotated[Text, Option(help='In place of -y and -x: "mpg ~ wt * hp + C(cyl)".')] = None,
    no_intercept: Annotated[bool, Option("--no-intercept", help="Fit through the origin.")] = False,
) -> None:
    """Fit a linear regression."""
    show(
        cm.regress(
            open_input(rows, reading, figures),
            formula,
            y=y or None,
            x=x or None,
            intercept=not no_intercept,
            **given(cases),
        ),
        output,
    )


def cca(
    cases: Cases,
    output: Output,
    rows: Rows,
    reading: Reading,
    figures: Figures,
    x: Annotated[Texts, Option("-x", metavar="COLUMNS", help="The first set: names or patterns.")] = None,
    y: Annotated[Texts, Option("-y", metavar="COLUMNS", help="The second set.")] = None,
) -> None:
    """Find the canonical correlations of two sets of variables."""
    show(cm.cca(open_input(rows, reading, figures), x=x or None, y=y or None, **given(cases)), output)


def describe(cases: Cases, output: Output, rows: Rows, reading: Reading, figures: Figures) -> None:
    """Show what was read and how, with n, missing values, means, SDs and correlations."""
    show(cm.moments(open_input(rows, reading, figures), **given(cases)), output)

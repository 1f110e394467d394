"""`comoment rolling`."""

from dataclasses import dataclass, replace
from typing import Annotated

import comoment as cm
from comoment.cli.analyses import Cases
from comoment.cli.flags import Option
from comoment.cli.inputs import DataOptions, Figures, FileOptions, Text, Texts, given, open_input
from comoment.cli.outputs import Output, show
from comoment.cli.plotting import Plotting


@dataclass(frozen=True)
class RollingOptions:
    heading = "The model"

    y: Annotated[Texts, Option("-y", metavar="COLUMNS", help="The response, or several.")] = None
    x: Annotated[
        Texts, Option("-x", metavar="COLUMNS", help="Predictors: names or patterns. Default: all others.")
    ] = None
    formula: Annotated[Text, Option(help='In place of -y and -x: "stock ~ market".')] = None
    no_intercept: Annotated[bool, Option("--no-intercept", help="Fit through the origin.")] = False
    se: Annotated[Text, Option(metavar="HC0..HC3|HAC", help="Robust errors, as for regress.")] = None
    lags: Annotated[int | None, Option(metavar="N", help="The lags of HAC.")] = None


@dataclass(frozen=True)
class WindowOptions:
    heading = "The windows"

    window: Annotated[str, Option(metavar="ROWS|SPAN|expanding", help="As in 250, 90d, 12h or 6mo.")]
    time: Annotated[Text, Option(metavar="COLUMN", help="Order the rows by this. A span needs it.")] = None
    min_rows: Annotated[
        int | None, Option(metavar="N", help="The fewest complete rows to fit. Default: a whole window.")
    ] = None


def rolling(
    model: RollingOptions,
    windows: WindowOptions,
    cases: Cases,
    output: Output,
    plotting: Plotting,
    rows: DataOptions,
    reading: FileOptions,
) -> None:
    """Fit a regression in each window of a series.

    It prints a digest. -o FILE.csv or -o FILE.parquet writes a line for each row of the data.

    \b
    Examples:
      comoment rolling returns.csv -y stock -x market --window 250 --time date --by ticker -o betas.parquet
      comoment rolling sales.csv --formula 'log(units) ~ log(price)' --window 90d --time day --se HC3
    """
    is_table = (output.output or "").lower().endswith((".csv", ".parquet"))
    printed = replace(output, output=None) if is_table else output
    printed.check(rows, Figures(), {"--plot": plotting.plot} | ({"-o": output.output} if is_table else {}))
    plotting.check()
    options = given(model) | given(windows) | given(cases)
    intercept = not options.pop("no_intercept", False)
    fits = cm.rolling(open_input(rows, reading, Figures()), intercept=intercept, **options)
    plotting.write(fits, output.overwrite)
    if is_table and output.output:
        fits.write(output.output, overwrite=output.overwrite)
    show(fits, printed)

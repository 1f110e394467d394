"""`comoment regress` and `comoment describe`."""

from dataclasses import dataclass
from typing import Annotated, Any

import comoment as cm
from comoment._errors import ComomentError
from comoment.cli.flags import Option
from comoment.cli.inputs import DataOptions, Figures, FileOptions, Text, Texts, allow, given, open_input
from comoment.cli.interpreting import Interpreting, sharing_means
from comoment.cli.outputs import Output, show
from comoment.cli.plotting import Plotting
from comoment.cli.teaching import LineTeaching, check_no_level, explain, line_arguments

Number = int | None

_WORKED = ("x", "y", "counts", "where", "no_intercept", "at")  # the flags that a worked solution takes


@dataclass(frozen=True)
class Cases:
    heading = "Rows, weights and groups"

    weights: Annotated[Text, Option(metavar="COLUMN", help="Analytic weights: how precise each row is.")] = (
        None
    )
    counts: Annotated[Text, Option(metavar="COLUMN", help="Frequencies: how many times each row occurs.")] = (
        None
    )
    by: Annotated[Texts, Option(metavar="COLUMNS", help="Treat each group of rows separately.")] = None
    where: Annotated[
        Text, Option(metavar="CONDITION", help="""Keep only some rows: 'price > 0 & g == "web"'.""")
    ] = None


@dataclass(frozen=True)
class ModelOptions:
    heading = "The model"

    y: Annotated[Texts, Option("-y", metavar="COLUMNS", help="The response, or several.")] = None
    x: Annotated[
        Texts, Option("-x", metavar="COLUMNS", help="Predictors: names or patterns. Default: all others.")
    ] = None
    formula: Annotated[Text, Option(help='In place of -y and -x: "mpg ~ wt * hp + C(cyl)".')] = None
    step: Annotated[
        Texts, Option(metavar="COLUMNS", help="In place of -x: one step of a hierarchical model. Repeat it.")
    ] = None
    no_intercept: Annotated[bool, Option("--no-intercept", help="Fit through the origin.")] = False
    se: Annotated[
        Text,
        Option(
            metavar="HC0..HC3|HAC|CR3",
            help="Robust errors: HAC for series, CR3 for few clusters.",
        ),
    ] = None
    lags: Annotated[
        Number, Option(metavar="N", help="The lags of HAC, or else those that --diagnostics tests.")
    ] = None
    time: Annotated[
        Text,
        Option(metavar="COLUMN", help="Count lags in steps of this, and make each fold a stretch of it."),
    ] = None
    panel: Annotated[Texts, Option(metavar="COLUMNS", help="Take lags within each of these units.")] = None
    cluster: Annotated[
        Texts, Option(metavar="COLUMNS", help="Cluster the errors by one or two. Folds keep clusters whole.")
    ] = None
    absorb: Annotated[Texts, Option(metavar="COLUMNS", help="Take columns as fixed effects.")] = None
    ridge: Annotated[Text, Option(metavar="SIZE|cv", help="Penalize the slopes.")] = None
    lasso: Annotated[
        Text,
        Option(metavar="SIZE|cv", help="Penalize them so that some are 0. With --ridge, the elastic net."),
    ] = None
    folds: Annotated[
        Number, Option(metavar="K", help="Report held-out error from this many folds. A cv penalty uses 10.")
    ] = None
    seed: Annotated[Number, Option(metavar="N", help="How rows are dealt into folds.")] = None
    level: Annotated[float | None, Option(metavar="0.95", help="The coverage of the intervals.")] = None


@dataclass(frozen=True)
class Afterwards:
    heading = "Tests and diagnostics"

    test: Annotated[Texts, Option(metavar="TEXT", help='Also test linear restrictions, as in "wt = hp".')] = (
        None
    )
    diagnostics: Annotated[
        bool, Option("--diagnostics", help="Also find influential rows, and test the residuals.")
    ] = False
    partials: Annotated[
        bool, Option("--partials", help="Also show partial and semipartial correlations.")
    ] = False
    residuals: Annotated[
        Text, Option(metavar="FILE.csv", help="Write each row's residual, leverage and Cook's distance.")
    ] = None
    save: Annotated[Text, Option(metavar="FILE", help="Save the model, for comoment predict and table.")] = (
        None
    )
    fixed_effects: Annotated[
        Text, Option(metavar="FILE.csv", help="Write the estimate for each level of the absorbed columns.")
    ] = None


def regress(
    model: ModelOptions,
    cases: Cases,
    after: Afterwards,
    interpreting: Interpreting,
    output: Output,
    plotting: Plotting,
    teaching: LineTeaching,
    rows: DataOptions,
    reading: FileOptions,
    figures: Figures,
) -> None:
    """Fit a linear regression.

    \b
    Examples:
      comoment regress cars.csv -y mpg -x wt,hp
      comoment regress 'sales/*.parquet' --formula 'log(units) ~ price * channel' --cluster store
      comoment regress --stats table.txt --n 301 -y rating --step age,tenure --step pay
      comoment regress --corr 0.8 --means '3 4' --sds '1 2' --names x,z -y z --explain --lang ja
    """
    output.check(
        rows,
        figures,
        {"--residuals": after.residuals, "--fixed-effects": after.fixed_effects, "--plot": plotting.plot},
        model=after.save,
    )
    interpreting, figures = sharing_means(interpreting, rows, figures)
    _check_fixed_effects(after.fixed_effects, model)
    options = given(model) | given(cases)
    if given(teaching):
        check_no_level(options)
        allow(options | given(after) | given(interpreting) | given(plotting), _WORKED, "--explain")
        arguments = line_arguments(options, interpreting.at)
        return explain(cm.worked.regress, teaching, output, (rows, reading, figures), arguments)
    plotting.check()
    interpreting.check(plotting.takes_at)
    data, intercept = open_input(rows, reading, figures), not options.pop("no_intercept", False)
    if steps := options.pop("step", None):
        allow(options | given(after) | given(interpreting), ("y", "weights", "counts", "where"), "--step")
        options.setdefault("y", [])
        comparison = cm.compare(data, steps=steps, intercept=intercept, **options)
        plotting.write(comparison, output.overwrite)
        return show(comparison, output)
    if after.diagnostics or after.residuals:
        serial = _serial_options(options, ("lags", "time", "panel"))
    else:
        serial = _serial_options(options, ("time",) if plotting.takes_time else ())
    fit = cm.regress(data, intercept=intercept, **options)
    tables = interpreting.results(fit)  # These may be refused, so they come before any file.
    plotting.write(fit, output.overwrite, interpreting.values_at(), serial.get("time"))
    show(fit, output, tables | _extras(fit, after, serial, output.overwrite))


def _serial_options(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Unless the errors are HAC, those flags are for the diagnostics or the plot, and are taken out of `options`."""
    if str(options.get("se")).upper() == "HAC":
        return {}
    serial: dict[str, Any] = {name: options.pop(name) for name in names if name in options}
    has_folds = "folds" in options or "cv" in (options.get("ridge"), options.get("lasso"))
    if has_folds and "time" in serial and not options.keys() & {"cluster", "absorb"}:
        options["time"] = serial["time"]  # The folds follow it too.
    return serial


def _extras(fit: Any, after: Afterwards, serial: dict[str, Any], overwrite: bool) -> dict[str, Any]:
    extras = {"test": fit.test(after.test)} if after.test else {}
    if after.partials:
        extras["partials"] = fit.partials()
    if after.residuals and not after.residuals.lower().endswith(".csv"):
        raise ComomentError(f"--residuals writes CSV, so name a .csv file, not {after.residuals}.")
    if after.diagnostics or after.residuals:
        extras["diagnostics"] = fit.diagnostics(**serial)
    if after.save:
        fit.save(after.save, overwrite=overwrite)
    if after.residuals:
        extras["diagnostics"].write(after.residuals, overwrite=overwrite)
    if after.fixed_effects:
        extras["fixed_effects"] = fit.fixed_effects
        fit.fixed_effects.write(after.fixed_effects, overwrite=overwrite)
    return extras


def _check_fixed_effects(path: str | None, model: ModelOptions) -> None:
    if path and not model.absorb:
        raise ComomentError(
            "--fixed-effects writes the levels of the absorbed columns. Name those with --absorb."
        )
    if path and not path.lower().endswith((".csv", ".json")):
        raise ComomentError(f"--fixed-effects writes CSV or JSON, so name a .csv or .json file, not {path}.")


def describe(
    cases: Cases,
    output: Output,
    rows: DataOptions,
    reading: FileOptions,
    figures: Figures,
    columns: Annotated[
        Texts, Option("--columns", metavar="COLUMNS", help="Names or patterns. Default: all.")
    ] = None,
) -> None:
    """Show what was read and how, with n, missing values, means, SDs and correlations.

    \b
    Examples:
      comoment describe survey.xlsx --sheet 2024 --na -99
      comoment describe --stats table.txt
    """
    output.check(rows, figures)
    show(cm.describe(open_input(rows, reading, figures), columns or None, **given(cases)), output)

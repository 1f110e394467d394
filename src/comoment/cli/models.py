"""`comoment table` and `comoment predict`."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

import comoment as cm
from comoment._errors import ComomentError
from comoment.cli.analyses import Cases
from comoment.cli.flags import Argument, Option
from comoment.cli.inputs import DataOptions, Figures, FileOptions, Text, Texts, allow, given, open_input
from comoment.cli.outputs import Output, print_json, show
from comoment.cli.plotting import Plotting


@dataclass(frozen=True)
class TableOptions:
    heading = "The table"

    formulas: Annotated[
        Texts,
        Option("--formula", metavar="FORMULA", help="A model to fit to DATA. Repeat it for each column."),
    ] = None
    names: Annotated[Texts, Option("--name", metavar="TEXT", help="A column's heading. Repeat it.")] = None
    terms: Annotated[Texts, Option(metavar="TERMS", help="The coefficients to show: names or patterns.")] = (
        None
    )
    no_stars: Annotated[bool, Option("--no-stars", help="Do not mark small p-values.")] = False
    fragment: Annotated[
        bool, Option("--fragment", help="Only the LaTeX table, for \\input: in -o FILE.tex, or printed.")
    ] = False


@dataclass(frozen=True)
class Estimation:
    heading = "How to fit each formula"

    se: Annotated[Text, Option(metavar="KIND", help="The kind of standard errors, as in regress.")] = None
    lags: Annotated[int | None, Option(metavar="N", help="The lags of --se HAC.")] = None
    time: Annotated[Text, Option(metavar="COLUMN", help="Count lags in steps of this, not in rows.")] = None
    panel: Annotated[Texts, Option(metavar="COLUMNS", help="Take lags within each of these units.")] = None
    cluster: Annotated[Texts, Option(metavar="COLUMNS", help="Cluster the errors.")] = None
    absorb: Annotated[Texts, Option(metavar="COLUMNS", help="Take columns as fixed effects.")] = None


@dataclass(frozen=True)
class ModelsOrData(DataOptions):
    data: Annotated[
        Texts, Argument(metavar="MODEL|DATA", help="Saved models or, with --formula, the data to fit.")
    ] = None


def table(
    options: TableOptions,
    estimation: Estimation,
    cases: Cases,
    output: Output,
    plotting: Plotting,
    rows: ModelsOrData,
    reading: FileOptions,
) -> None:
    """Show saved models, or several formulas, side by side.

    \b
    Examples:
      comoment table simple.model full.model -o models.tex --fragment
      comoment table cars.csv --formula 'mpg ~ wt' --formula 'mpg ~ wt + hp' --se HC3
    """
    from comoment._regression.model_table import check_fragment
    from comoment._sources.files.paths import expand_paths

    output.check(rows, Figures(), {"--plot": plotting.plot})
    plotting.check()
    if options.fragment and output.output:
        check_fragment(output.output)
    elif options.fragment and output.as_json:
        raise ComomentError(
            "--fragment and --json would both be printed. Give -o FILE.tex, or leave one out."
        )
    fitting = given(estimation) | given(cases)
    if options.formulas:
        data = open_input(rows, reading)
        fits: list[Any] = [cm.regress(data, formula, **fitting) for formula in options.formulas]
    elif rows.data and not rows.sql:
        allow(fitting | given(reading), (), "saved models")
        fits = expand_paths(rows.data)
    else:
        raise ComomentError(
            "Give saved models, or data and a --formula for each model. See --help for examples."
        )
    models = cm.table(fits, names=options.names, terms=options.terms, stars=not options.no_stars)
    plotting.write(models, output.overwrite)
    if not options.fragment:
        return show(models, output)
    if not output.output:
        return print(models.to_latex(style=output.style, fragment=True), end="")
    models.write(output.output, style=output.style, fragment=True, overwrite=output.overwrite)
    show(models, Output(as_json=output.as_json))


@dataclass(frozen=True)
class ModelAndData(DataOptions):
    data: Annotated[
        Texts,
        Argument(metavar="MODEL DATA", help="A saved model, then files, globs, or - for standard input."),
    ] = None


@dataclass(frozen=True)
class PredictOptions:
    heading = "The predictions"

    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The .csv or .parquet file to write.")
    ]
    keep: Annotated[
        Texts, Option(metavar="COLUMNS", help="Columns to carry over unchanged: names or patterns, or '*'.")
    ] = None
    interval: Annotated[Text, Option(metavar="KIND", help="Add bounds: confidence or prediction.")] = None
    level: Annotated[float | None, Option(metavar="0.95", help="The coverage of that interval.")] = None
    weights: Annotated[
        Text, Option(metavar="COLUMN", help="Each new row's weight, for a prediction interval.")
    ] = None
    unseen: Annotated[
        Text, Option(metavar="refuse|nan", help="What to do with a level that the model was not fitted on.")
    ] = None
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a file that comoment did not write, or that was edited.")
    ] = False
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the report.")] = False


def predict(options: PredictOptions, rows: ModelAndData, reading: FileOptions) -> None:
    """Apply a saved model to new rows, and write the predictions to a file.

    Cells are read by the model's own --na, decimal and date rules, unless others are given here.

    \b
    Examples:
      comoment regress sales.csv --formula 'units ~ price * channel' --save sales.model
      comoment predict sales.model new.csv -o scored.csv --keep id --interval prediction
      comoment predict sales.model 'days/*.parquet' -o scored.parquet --keep '*' --unseen nan
    """
    from comoment._api.models import load_model
    from comoment._files import check_destination

    path, *data = rows.data or [""]
    if not path or bool(data) == bool(rows.sql):
        raise ComomentError(
            "Give a saved model, and then either files of new rows or --sql. See --help for examples."
        )
    check_destination(options.output, overwrite=True, inputs=[path, *filter(None, [rows.db])])
    model, arguments = load_model(path), given(options)
    destination, as_json = arguments.pop("output"), arguments.pop("as_json", False)
    source = open_input(dataclasses.replace(rows, data=data), reading)
    scoring = model.write_predictions(source, destination, **arguments)
    if as_json:
        print_json(scoring.to_dict())
    else:
        print(scoring)

"""`comoment summarize`."""

import dataclasses
import sys
from typing import Annotated

from comoment._errors import counted
from comoment.cli.analyses import Cases
from comoment.cli.flags import Option
from comoment.cli.inputs import FileOptions, Rows, Text, Texts, given, open_input


def summarize(
    cases: Cases,
    rows: Rows,
    reading: FileOptions,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The summary, as in sales.moments.")
    ],
    columns: Annotated[
        Texts, Option("--columns", metavar="COLUMNS", help="Names or patterns. Default: all but text.")
    ] = None,
    formula: Annotated[Text, Option(help='In place of --columns: "y ~ log(x) + a * b".')] = None,
    append: Annotated[
        bool, Option("--append", help="Add to the summary, and skip inputs that it holds already.")
    ] = False,
    label: Annotated[
        Text, Option(metavar="NAME", help="Record the input under this name, not its path or query.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the file, even if it holds other inputs.")
    ] = False,
) -> None:
    """Save a summary, from which any regression or CCA of its columns follows at once.

    \b
    Examples:
      comoment summarize 'sales/*.parquet' -o sales.moments --columns units,price,channel --by store
      comoment summarize today.csv -o sales.moments --append
      comoment regress sales.moments -y units -x price,channel
    """
    from comoment._api.summarize import update
    from comoment._report.escape import terminal

    # Bare paths may mix summaries and rows.
    data = rows.data if rows.data and not rows.sql and not given(reading) else open_input(rows, reading)
    options = {"columns": columns, "formula": formula, **dataclasses.asdict(cases)}
    summary, added, skipped = update(
        data, output, {name: value or None for name, value in options.items()}, append, label, overwrite
    )
    total = summary.counts.sum()
    size = [counted(total, "row")] * bool(total == total) + [counted(len(summary.names), "column")]
    size += [counted(len(summary.keys), "group")] * bool(summary.by)
    for line in skipped:
        print(terminal(line), file=sys.stderr)
    print(terminal(f"{output}: {', '.join(size)}." + f" Added {counted(added, 'row')}." * append))
    for line in filter(None, [summary.why_dropped(), *summary.notes]):
        print(terminal(line))

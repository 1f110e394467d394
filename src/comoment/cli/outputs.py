"""The options that say how to show a result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from comoment.cli.flags import Option
from comoment.cli.inputs import Figures, Rows


@dataclass(frozen=True)
class Output:
    heading = "Output"

    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the report.")] = False
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Also write .html, .md, .tex, .csv, .json or .txt."),
    ] = None
    style: Annotated[str, Option(metavar="full|apa", help="The style of the file's tables.")] = "full"

    def check(self) -> None:
        """Refuse a file that cannot be written before the data is read."""
        if self.output:
            from comoment._report.formats import check_target

            check_target(self.output, self.style)


def protect(rows: Rows, figures: Figures, *targets: str | None) -> None:
    """Refuse to write over an input."""
    for target in filter(None, targets):
        from comoment._files import check_not_an_input
        from comoment._sources.files.paths import expand_paths

        check_not_an_input(
            target, [*(expand_paths(rows.data) if rows.data else ()), figures.stats or "", rows.db or ""]
        )


def emit(result: Any, output: Output, extras: Mapping[str, Any] | None = None) -> None:
    if output.as_json:
        from comoment._report.export import as_json
        from comoment._result import WithExtras

        print(as_json(WithExtras(result, extras or {}).to_dict()), end="")
    else:
        print(result, *(extras or {}).values(), sep="\n\n")


def show(result: Any, output: Output, extras: Mapping[str, Any] | None = None) -> None:
    if output.output:
        from comoment._result import WithExtras

        WithExtras(result, extras or {}).write(output.output, style=output.style)
    emit(result, output, extras)

"""The options that say how to show a result."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option


@dataclass(frozen=True)
class Output:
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


def emit(result: Any, output: Output, extras: Mapping[str, Any] | None = None) -> None:
    extras = extras or {}
    if output.as_json:
        figures = result.to_dict() | {name: extra.to_dict() for name, extra in extras.items()}
        print(json.dumps(figures, ensure_ascii=False, allow_nan=False))
    else:
        print(result, *extras.values(), sep="\n\n")


def show(result: Any, output: Output, extras: Mapping[str, Any] | None = None) -> None:
    if output.output:
        result.write(output.output, style=output.style)
    emit(result, output, extras)

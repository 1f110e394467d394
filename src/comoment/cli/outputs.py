"""The options that say how to show a result."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option


@dataclass(frozen=True)
class Output:
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the report.")] = False
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="Also write a .html, .md, .tex, .csv, .json or .txt file."
        ),
    ] = None
    style: Annotated[str, Option(help="The file's tables: full, or apa to paste into a paper.")] = "full"


def show(result: Any, output: Output) -> None:
    if output.output:
        result.write(output.output, style=output.style)
    print(json.dumps(result.to_dict(), ensure_ascii=False, allow_nan=False) if output.as_json else result)

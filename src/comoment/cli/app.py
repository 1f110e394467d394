"""The commands, and options that several of them share."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import comoment
from comoment.cli import analyses, summarize
from comoment.cli.progress import progress_bar

# Plain help needs no Rich, which would double its time and read [web] as markup.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"comoment {comoment.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Linear regression and canonical correlation analysis, from one pass over data or from a printed table.

    \b
    Examples:
      comoment regress cars.csv -y mpg -x wt,hp
      comoment cca scores.parquet -x 'roi_*' -y reading,maths
      comoment regress --stats table.txt --n 301 -y rating
      comoment describe 'sales/*.csv'
    """


def _register(function: Callable[..., None]) -> None:
    """Add a command. A parameter whose type is a dataclass stands for that class's fields as options."""
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)}
    shared = [field for group in groups.values() for field in inspect.signature(group).parameters.values()]
    flat = [p.replace(kind=p.KEYWORD_ONLY) for p in [*(p for p in own if p.name not in groups), *shared]]

    def command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        with progress_bar():
            function(**given)

    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in flat}
    app.command(function.__name__, help=inspect.getdoc(function))(command)


for _function in (analyses.regress, analyses.cca, analyses.describe, summarize.summarize):
    _register(_function)

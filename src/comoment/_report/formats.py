"""A result in each output format."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import comoment._report.cca
import comoment._report.extras
import comoment._report.regression
from comoment._errors import ComomentError, listed
from comoment._files import check_not_an_input, replace_atomically
from comoment._report import export, page, typeset
from comoment._report.apa import apa
from comoment._report.layouts import document, origin, study_of

_STYLES = {"full": document, "apa": apa}
_TYPESET = {".md": typeset.markdown, ".tex": typeset.latex, ".txt": typeset.text}
_EXPORTS = (".csv", ".json")
_NO_EXTRAS: Mapping[str, Any] = {}
_EXTENSIONS = (".html", *_TYPESET, *_EXPORTS)
_ALIASES = {".htm": ".html", ".markdown": ".md"}


def text(result: Any) -> str:
    return render(result, ".txt").removesuffix("\n")


def notebook(result: Any) -> str:
    return page.notebook(document(result))


def render(result: Any, extension: str, style: str = "full", extras: Mapping[str, Any] = _NO_EXTRAS) -> str:
    """What a file with that extension would hold. `extras` are more results, to follow the first."""
    style = _checked_style(style, extension)
    if extension in _EXPORTS:
        return export.as_json(result, extras) if extension == ".json" else export.as_csv(result)
    report = _STYLES[style](result)
    for extra in map(document, extras.values()):
        more = [extra.title, *extra.facts, *extra.blocks]
        report = report._replace(blocks=[*report.blocks, *more], notes=[*report.notes, *extra.notes])
    if extension in _TYPESET:
        return _TYPESET[extension](report)
    if style == "apa":
        return page.page(report, None, {}, comoment.__version__)
    from comoment._report import plots

    return page.page(report, plots.picture(result), origin(result), comoment.__version__)


def check_target(path: str | os.PathLike[str], style: str = "full") -> str:
    """The format that `path` names. It refuses what `write` would, so a command can ask before a long pass."""
    target = Path(path).expanduser()
    extension = _ALIASES.get(target.suffix.lower(), target.suffix.lower())
    if extension not in _EXTENSIONS:
        hints = {
            ".doc": " For Word, write .html in the apa style (--style apa), and paste its tables.",
            ".xls": " Excel opens the .csv.",
            ".pdf": " For a PDF, print the .html page or compile the .tex file.",
        } | dict.fromkeys(
            [".png", ".svg", ".jpg"], " The .html page has the plots; in Python, use plot().savefig()."
        )
        raise ComomentError(
            f"Cannot tell what to write to {os.fspath(path)}. End its name with one of {', '.join(_EXTENSIONS)}."
            + hints.get(extension[:4], "")
        )
    _checked_style(style, extension)
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise ComomentError(f"Cannot write {os.fspath(path)}: {cause}. Choose another path.")
    return extension


def _checked_style(style: str, extension: str) -> str:
    if (name := str(style).lower()) not in _STYLES:
        raise ComomentError(f'There is no style "{style}". The styles are {listed(_STYLES)}.')
    if name != "full" and extension in _EXPORTS:
        raise ComomentError(
            f"A {extension} file holds every digit, so it has no {name} style. Write .html, .md, .tex or .txt, "
            "or leave the style out."
        )
    return name


def write(
    result: Any, path: str | os.PathLike[str], style: str = "full", extras: Mapping[str, Any] = _NO_EXTRAS
) -> None:
    extension, study = check_target(path, style), study_of(result)
    check_not_an_input(path, study.source.paths if study and study.source else ())
    content = render(result, extension, style, extras).encode()
    replace_atomically(path, lambda draft: draft.write_bytes(content))

"""Which format a path and a style ask for."""

import os
from pathlib import Path

from comoment._errors import ComomentError, listed

_STYLES = ("full", "apa")
_EXPORTS = (".csv", ".json")
_EXTENSIONS = (".html", ".md", ".tex", ".txt", *_EXPORTS)
_ALIASES = {".htm": ".html", ".markdown": ".md"}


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
    checked_style(style, extension)
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise ComomentError(f"Cannot write {os.fspath(path)}: {cause}. Choose another path.")
    return extension


def checked_style(style: str, extension: str) -> str:
    if (name := str(style).lower()) not in _STYLES:
        raise ComomentError(f'There is no style "{style}". The styles are {listed(_STYLES)}.')
    if name != "full" and extension in _EXPORTS:
        raise ComomentError(
            f"A {extension} file holds every digit, so it has no {name} style. Write .html, .md, .tex or .txt, "
            "or leave the style out."
        )
    return name

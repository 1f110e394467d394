"""Which format a path and a style ask for, and a document in that format."""

import importlib
import os
from collections.abc import Sequence

from comoment._errors import ComomentError, listed
from comoment._report.document import Document

STYLES = ("full", "apa")
_RENDERERS = {".html": "html", ".md": "markdown", ".tex": "latex", ".txt": "text"}
DOCUMENTS = tuple(_RENDERERS)
EXPORTS = (".csv", ".json")
_ALIASES = {".htm": ".html", ".markdown": ".md"}
_WORD = "For Word, write .html in the apa style (--style apa), and paste its tables."
_EXCEL = "Excel opens the .csv."
_PICTURE = "The .html page has the plots; in Python, use plot().savefig()."
_INSTEAD = {
    ".doc": _WORD,
    ".docx": _WORD,
    ".xls": _EXCEL,
    ".xlsx": _EXCEL,
    ".pdf": "For a PDF, print the .html page or compile the .tex file.",
    ".png": _PICTURE,
    ".svg": _PICTURE,
    ".jpg": _PICTURE,
}


def render(document: Document, extension: str) -> str:
    """What a file with that extension holds. Only its own renderer is imported."""
    renderer = importlib.import_module(f"comoment._report.{_RENDERERS[extension]}")
    return str(renderer.render(document))


def extension_of(path: str | os.PathLike[str], offered: Sequence[str] = DOCUMENTS + EXPORTS) -> str:
    """The format that `path` names, which must be one of those offered."""
    suffix = os.path.splitext(path)[1].lower()
    extension = _ALIASES.get(suffix, suffix)
    if extension in offered:
        return extension
    message = (
        f"Cannot tell what to write to {os.fspath(path)}. End its name with one of {', '.join(offered)}."
    )
    raise ComomentError(f"{message} {_INSTEAD[extension]}" if extension in _INSTEAD else message)


def checked_style(style: str, extension: str) -> str:
    name = str(style).lower()
    if name not in STYLES:
        raise ComomentError(f'There is no style "{style}". The styles are {listed(STYLES)}.')
    if name != "full" and extension in EXPORTS:
        raise ComomentError(
            f"A {extension} file holds every digit, so it has no {name} style. Write .html, .md, .tex or .txt, "
            "or leave the style out."
        )
    return name

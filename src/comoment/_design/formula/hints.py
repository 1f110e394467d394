"""Advice for text that could not be read."""

import re
from collections.abc import Collection

from comoment._design.formula.tokens import NAME_CHARACTER, shortened

_PLAIN_NAME = re.compile(f"{NAME_CHARACTER}+")


def backtick_hint(text: str, columns: Collection[str] | None) -> str:
    """The likeliest cause: a column whose name has spaces or signs, typed as it is."""
    bare = re.sub(r"`[^`]*`", " ", text).casefold()
    typed = [
        name
        for name in columns or ()
        if name.casefold() in bare and _PLAIN_NAME.search(name) and not _PLAIN_NAME.fullmatch(name)
    ]
    if not typed:
        return ""
    return f"Write the column's name in backticks: `{shortened(max(typed, key=len))}`."

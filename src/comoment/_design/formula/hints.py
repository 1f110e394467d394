"""Advice for text that could not be read."""

import re
from collections.abc import Collection

from comoment._design.formula.tokens import NAME_CHARACTER, shortened

_PLAIN_NAME = re.compile(f"{NAME_CHARACTER}+")
_HABITS = {
    r"\w\$\w|\w\[[\"']": "Name each column alone, without its table.",
    r"@\w": "Write the variable's value into the text.",
    r"\bis (not )?(null|none|na)\b": "For missing values, write is.na(x) or !is.na(x).",
}


def hint(text: str, columns: Collection[str] | None) -> str:
    """The likeliest cause: a column whose name has spaces or signs, or a habit from another language."""
    bare = re.sub(r"`[^`]*`", " ", text).casefold()
    typed = [
        name
        for name in columns or ()
        if name.casefold() in bare and _PLAIN_NAME.search(name) and not _PLAIN_NAME.fullmatch(name)
    ]
    if not typed:
        return next((advice for habit, advice in _HABITS.items() if re.search(habit, bare)), "")
    return f"Write the column's name in backticks: `{shortened(max(typed, key=len))}`."

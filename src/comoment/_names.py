"""Match the column names that a user types to the ones that the data has."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from comoment._errors import ComomentError, listed

_MANY = 1000  # names, which are quicker to check all at once


def folded(name: str) -> str:
    """A name without the differences that people do not see: case, width and spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def resolve(name: object, available: Collection[str], where: str = "the data") -> str:
    """The one column that `name` means. An exact match wins over one that ignores case and spaces."""
    name = str(name)
    if name in available:
        return name
    matches = _similar(name, available)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ComomentError(f'"{name}" could mean {listed(matches)} in {where}. Spell it exactly.')
    import difflib

    spellings = {folded(other): other for other in available}
    nearest = [spellings[match] for match in difflib.get_close_matches(folded(name), spellings)]
    hint = f"The nearest: {listed(nearest)}." if nearest else f"It has {listed(available, 20) or 'none'}."
    raise ComomentError(f'There is no column "{name}" in {where}. {hint}')


def expand(
    names: object, available: Collection[str], where: str = "the data", taken: Collection[str] = ()
) -> list[str]:
    """The columns meant by a name, a comma-separated list, a pattern such as `roi_*`, or several of those.

    A value that is itself a column name is never split or read as a pattern. Patterns pass over `taken`.
    """
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    wanted = list(map(str, names.tolist() if hasattr(names, "tolist") else names))
    if len(wanted) > _MANY and set(available).issuperset(wanted):
        return list(dict.fromkeys(wanted))
    found: list[str] = []
    for name in wanted:
        if name in available:
            found.append(name)
        elif _similar(name, available) or not re.search(r"[,*?]", name):
            found.append(resolve(name, available, where))
        elif "," in name:
            found += expand(_split(name, available), available, where, taken)
        else:
            found += _matching(name, [other for other in available if other not in taken], where)
    return list(dict.fromkeys(found))


def _similar(name: str, available: Collection[str]) -> list[str]:
    wanted = folded(name)
    return [other for other in available if folded(other) == wanted]


def _split(text: str, available: Collection[str]) -> list[str]:
    """Split at commas, except those inside a column's own name."""
    pieces, names = text.split(","), []
    while pieces:
        runs = (size for size in range(len(pieces), 1, -1) if ",".join(pieces[:size]).strip() in available)
        size = next(runs, 1)
        names.append(",".join(pieces[:size]).strip())
        del pieces[:size]
    return [name for name in names if name]


def _matching(pattern: str, available: Collection[str], where: str) -> list[str]:
    import fnmatch

    # Brackets stand for themselves, as in the term name channel[web].
    matches = list(filter(re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match, available))
    if not matches:
        raise ComomentError(f'No column in {where} matches "{pattern}". It has {listed(available, 20)}.')
    return matches

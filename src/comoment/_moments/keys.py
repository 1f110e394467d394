"""Number the keys of groups as they turn up in one batch after another."""

import contextlib
import itertools
import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

_BOOLEANS = {"False": False, "True": True}


class CombinedKey(str):
    """The name of a key, such as "state:year", that has a level for each combination of some columns' labels."""

    columns: tuple[str, ...]

    def __new__(cls, columns: Sequence[str]) -> "CombinedKey":
        name = super().__new__(cls, ":".join(columns))
        name.columns = tuple(columns)
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return CombinedKey, (self.columns,)


def key_columns(names: Iterable[str]) -> tuple[str, ...]:
    """The columns that some keys are read from."""
    each = (name.columns if isinstance(name, CombinedKey) else [name] for name in names)
    return tuple(dict.fromkeys(itertools.chain.from_iterable(each)))


def combined_levels(columns: Iterable[Sequence[Any]]) -> list[str]:
    """Such as "Ohio:2010". A label with a colon of its own is quoted, so that no two combinations are alike."""

    def quoted(label: object) -> str:
        return repr(label) if isinstance(label, str) and (":" in label or label[:1] in "'\"") else str(label)

    return list(map(":".join, zip(*[map(quoted, labels) for labels in columns])))


class KeyIndex:
    """Store 7 in one file is store "7" in another that also has a store "7b", so text wins where types differ."""

    def __init__(self) -> None:
        self._first: Sequence[Hashable] = ()
        # Every batch may have the same keys, and then comparing them is ten times as quick as looking them up.
        self._places: dict[Hashable, int] | None = None

    def __len__(self) -> int:
        return len(self._first if self._places is None else self._places)

    @property
    def keys(self) -> Sequence[Hashable]:
        """In the order of their numbers."""
        return self._first if self._places is None else list(self._places)

    def numbered(self, keys: Sequence[Hashable]) -> np.ndarray:
        """Each key's number. A new key gets the next one."""
        if not len(self):
            self._first, self._places = keys, None
        if self._are_the_first(keys):
            return np.arange(len(keys))
        places = self._lookup()
        if len(keys) and _are_text(keys[0]) != _are_text(known := next(iter(places))):
            texts = [ours or theirs for ours, theirs in zip(_are_text(known), _are_text(keys[0]))]
            places = self._places = {_as_text(key, texts): place for key, place in places.items()}
        numbers = places_in(places, keys)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(places), len(places) + len(new))
        keys = _spelled_like(keys, places)
        places.update(zip([keys[at] for at in new.tolist()], numbers[new].tolist()))
        return numbers

    def found(self, keys: Sequence[Hashable]) -> np.ndarray:
        """Each key's number, or −1."""
        return np.arange(len(keys)) if self._are_the_first(keys) else places_in(self._lookup(), keys)

    def in_order(self) -> tuple[Sequence[Any], np.ndarray | None]:
        """The keys sorted, and the number of each; None if that is their order already."""
        keys: Sequence[Any] = self.keys
        if (ordered := tuple(sorted(keys))) == tuple(keys):
            return ordered, None
        return ordered, places_in(self._lookup(), ordered)

    def _are_the_first(self, keys: Sequence[Hashable]) -> bool:
        first = self._first
        if len(keys) != len(first):
            return False
        return keys is first or (keys == first if type(keys) is type(first) else tuple(keys) == tuple(first))

    def _lookup(self) -> dict[Hashable, int]:
        if self._places is None:
            self._places = dict(zip(self._first, range(len(self._first))))
        return self._places


def places_in(places: dict[Hashable, int], keys: Sequence[Hashable]) -> np.ndarray:
    """Each key's place, or −1."""
    return np.fromiter(
        map(places.get, _spelled_like(keys, places), itertools.repeat(-1)), np.int64, len(keys)
    )


def key_part(by: Sequence[str], keys: Sequence[Any], name: str) -> Sequence[Any]:
    """Each key's value of one of the `by` columns."""
    place = by.index(name)
    return keys if len(by) == 1 else list(map(operator.itemgetter(place), keys))


def stacked_keys(places: Sequence[int], by: Sequence[str], keys: Sequence[Hashable]) -> Sequence[Hashable]:
    """Each key, after the number of each of some responses."""
    if not by:
        return places
    if len(by) == 1:
        return tuple(itertools.product(places, keys))
    return tuple([(place, *key) for place in places for key in keys])  # type: ignore[misc]


def spelled(key: Hashable) -> tuple[str, ...]:
    """A key in a form that does not depend on its type."""
    return tuple(map(str, _parts(key)))


def _spelled_like(keys: Sequence[Hashable], places: dict[Hashable, int]) -> Sequence[Hashable]:
    if not (len(keys) and places) or (texts := _are_text(next(iter(places)))) == _are_text(keys[0]):
        return keys
    # One new store "7b" makes text of the other stores' numbers too, and they must still be found.
    return [_with_parts(key, map(_as_type, _parts(key), texts)) for key in keys]


def _as_type(part: Hashable, is_text: bool) -> Hashable:
    """As text, or else as the number or boolean that is spelled just so, if there is one."""
    if is_text:
        return str(part)
    if isinstance(part, str):
        for read in (int, float, _BOOLEANS.get):
            with contextlib.suppress(ValueError):
                if str(value := read(part)) == part:
                    return value
    return part


def _parts(key: Hashable) -> tuple[Hashable, ...]:
    return key if isinstance(key, tuple) else (key,)


def _are_text(key: Hashable) -> list[bool]:
    return [isinstance(part, str) for part in _parts(key)]


def _as_text(key: Hashable, texts: list[bool]) -> Hashable:
    return _with_parts(key, (str(part) if is_text else part for part, is_text in zip(_parts(key), texts)))


def _with_parts(key: Hashable, parts: Iterable[Hashable]) -> Hashable:
    return tuple(parts) if isinstance(key, tuple) else next(iter(parts))

"""Number the keys of groups as they turn up in one batch after another."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np


class KeyIndex:
    """Store 7 in one file is store "7" in another that also has a store "7b", so text wins where types differ."""

    def __init__(self) -> None:
        self.places: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.places)

    def numbered(self, keys: Sequence[Hashable]) -> np.ndarray:
        """Each key's number. A new key gets the next one."""
        if len(keys) and self.places and _are_text(keys[0]) != _are_text(known := next(iter(self.places))):
            texts = [ours or theirs for ours, theirs in zip(_are_text(known), _are_text(keys[0]))]
            self.places = {_as_text(key, texts): place for key, place in self.places.items()}
        numbers = self.found(keys)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(self), len(self) + len(new))
        keys = _spelled_like(keys, self.places)
        self.places.update(zip([keys[at] for at in new.tolist()], numbers[new].tolist()))
        return numbers

    def found(self, keys: Sequence[Hashable]) -> np.ndarray:
        return places_in(self.places, keys)


def places_in(places: dict[Hashable, int], keys: Sequence[Hashable]) -> np.ndarray:
    """Each key's place, or −1."""
    return np.fromiter(
        map(places.get, _spelled_like(keys, places), itertools.repeat(-1)), np.int64, len(keys)
    )


def spelled(key: Hashable) -> tuple[str, ...]:
    """A key in a form that does not depend on its type."""
    return tuple(map(str, _parts(key)))


def _spelled_like(keys: Sequence[Hashable], places: dict[Hashable, int]) -> Sequence[Hashable]:
    if not (len(keys) and places) or (texts := _are_text(next(iter(places)))) == _are_text(keys[0]):
        return keys
    return [_as_text(key, texts) for key in keys]


def _parts(key: Hashable) -> tuple[Hashable, ...]:
    return key if isinstance(key, tuple) else (key,)


def _are_text(key: Hashable) -> list[bool]:
    return [isinstance(part, str) for part in _parts(key)]


def _as_text(key: Hashable, texts: list[bool]) -> Hashable:
    parts = tuple(str(part) if is_text else part for part, is_text in zip(_parts(key), texts))
    return parts if isinstance(key, tuple) else parts[0]

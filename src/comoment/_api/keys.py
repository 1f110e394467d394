"""Fixed effects and clusters whose levels are combinations of columns, as in absorb="state:year"."""

import dataclasses
import re
from collections.abc import Collection, Sequence

from comoment._moments.keys import CombinedKey, combined_levels
from comoment._moments.summary import Moments
from comoment._names import expand, folded, resolve

_JOINING = "[:^]"  # as in a formula, and as in fixest


def key_names(argument: str | Sequence[str], columns: Collection[str], label: str) -> list[str]:
    """`expand`, where a name that is not itself a column may also join some."""
    texts = [argument] if isinstance(argument, str) else argument
    texts = [text for text in texts if re.search(_JOINING, text) and text not in columns]
    if not texts:
        return expand(argument, columns, label)
    known, combined = set(map(folded, columns)), {}
    for entry in (entry.strip() for text in texts for entry in text.split(",")):
        if re.search(_JOINING, entry) and folded(entry) not in known:
            parts = dict.fromkeys(resolve(part.strip(), columns, label) for part in re.split(_JOINING, entry))
            combined[entry] = CombinedKey(list(parts)) if len(parts) > 1 else next(iter(parts))
    names = expand(argument, dict.fromkeys([*columns, *combined]), label, taken=combined)
    return [combined.get(name, name) for name in names]


def with_combined_keys(summary: Moments, names: Sequence[str]) -> Moments:
    """The same groups, whose keys also have the level of each of these that combines their columns."""
    for name in names:
        if isinstance(name, CombinedKey) and name not in summary.by:
            levels = combined_levels(map(summary.key_part, name.columns))
            keys = tuple((*key, level) for key, level in zip(summary.keys, levels))
            summary = dataclasses.replace(summary, by=(*summary.by, name), keys=keys)
    return summary

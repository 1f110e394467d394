"""A Dask frame: each partition is summarized on its worker."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from comoment._moments.layout import Layout, ordered
from comoment._moments.summary import Moments
from comoment._sources.arrow import check_distinct
from comoment._sources.base import Distributed, Part, Source
from comoment._sources.memory import TableSource

_FAN_IN = 8


class DaskSource(Distributed):
    label = "the Dask frame"

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.schema = _source(frame._meta_nonempty, self.label).schema

    def reduce(
        self, names: Sequence[str], work: Callable[[Source], Part], combine: Callable[[list[Part]], Part]
    ) -> Part:
        from dask.delayed import delayed

        check_distinct(list(map(str, self._frame.columns)), names, self.label)
        own = {str(column): column for column in self._frame.columns}
        frame = self._frame[[own[name] for name in names]]
        # Dask would take the dataclasses inside `work` apart, and mistake their strings for task names.
        job = delayed(_Job(work), traverse=False)
        parts = [job(partition, number) for number, partition in enumerate(frame.to_delayed())]
        while len(parts) > 1:
            parts = [delayed(combine)(parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
        total = parts[0].compute()
        unknown = [name for name in names if frame[own[name]].dtype == "category"]
        unknown = [name for name in unknown if not frame[own[name]].cat.known]
        return cast(Part, _sort_levels(total, unknown) if isinstance(total, Moments) else total)


class _Job:
    __name__ = "summarize"

    def __init__(self, work: Callable[[Source], Any]) -> None:
        self._work = work

    def __call__(self, partition: Any, number: int) -> Any:
        return self._work(_source(partition, f"Partition {number} of the Dask frame"))


def _source(table: Any, label: str) -> TableSource:
    source = TableSource(table.columns.tolist(), table.__getitem__, table.index)
    source.label = label
    return source


def _sort_levels(summary: Moments, columns: list[str]) -> Moments:
    """Categories that each partition found for itself have no declared order, and partitions must not give one."""
    variables = dict(summary.layout.variables)
    for name in variables.keys() & {*columns, *[f"C({column})" for column in columns]}:
        levels, declared = variables[name].levels or (), variables[name].declared
        variables[name] = variables[name]._replace(levels=ordered(levels, ()), declared=ordered(declared, ()))
    return summary.arranged(Layout(variables, summary.layout.terms))

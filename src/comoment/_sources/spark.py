"""A Spark frame: each partition is summarized on its executor, from Arrow batches."""

import functools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

from comoment._errors import ComomentError, import_extra
from comoment._sources.arrow import ArrowSource, check_distinct
from comoment._sources.base import Distributed, Kind, Part, Source
from comoment._sources.series import is_from

_FAN_IN = 32  # Each level of the tree is a Spark stage, which costs far more than a merge.

Outcome = tuple[int, bytes]  # a partition's number, and its pickled result or refusal


class SparkSource(Distributed):
    label = "the Spark frame"

    def __init__(self, frame: Any) -> None:
        import_extra("pyarrow", "spark", "Summarizing a Spark frame")
        self._frame = frame
        self.schema = {field.name: _kind(field.dataType) for field in frame.schema}

    def reduce(
        self, names: Sequence[str], work: Callable[[Source], Part], combine: Callable[[list[Part]], Part]
    ) -> Part:
        from pyspark.sql.pandas.types import to_arrow_schema
        from pyspark.sql.types import StructType

        columns = self._frame.columns
        check_distinct(columns, names, self.label)
        # By position, since Spark reads dots in a name as nesting, and ignores its case.
        frame = self._frame.toDF(*[f"c{place}" for place in range(len(columns))])
        frame = frame.select([f"c{columns.index(name)}" for name in names])
        fields = to_arrow_schema(StructType([self._frame.schema[name] for name in names]))
        parts = frame.mapInArrow(functools.partial(_summarize, work, fields), "number long, outcome binary")
        # Spark Connect has no RDDs, so there the driver merges every partition's summary.
        count = (
            parts.rdd.getNumPartitions()
            if is_from(parts, "pyspark.sql.classic.dataframe", "DataFrame")
            else 1
        )
        merge = functools.partial(_merge, combine)
        parts = parts.rdd if count > _FAN_IN else parts
        while count > _FAN_IN:
            count = -(-count // _FAN_IN)
            parts = parts.groupBy(lambda outcome: outcome[0] // _FAN_IN, count).mapValues(merge)
        outcomes = parts.collect()
        if not outcomes:  # Spark skips partitions without rows, and there were no others.
            return work(ArrowSource(fields, lambda _: (), self.label))
        total = pickle.loads(merge(outcomes))
        if isinstance(total, ComomentError):
            raise total
        return cast(Part, total)


def _kind(dtype: Any) -> Kind:
    from pyspark.sql import types as t

    classes = {
        Kind.NUMBER: t.NumericType,
        Kind.BOOLEAN: t.BooleanType,
        Kind.TIME: (t.DateType, t.TimestampType, t.TimestampNTZType, t.DayTimeIntervalType),
        Kind.TEXT: (t.StringType, t.CharType, t.VarcharType, t.NullType),
    }
    return next((kind for kind in classes if isinstance(dtype, classes[kind])), Kind.OTHER)


def _summarize(work: Callable[[Source], Any], fields: Any, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow as pa
    from pyspark import TaskContext

    def chosen(names: list[str]) -> Iterator[Any]:
        return (batch.rename_columns(fields.names).select(names) for batch in batches)

    number = TaskContext.get().partitionId()
    outcome = _attempt(work, ArrowSource(fields, chosen, f"Partition {number} of the Spark frame"))
    yield pa.record_batch({"number": [number], "outcome": [outcome]})


def _merge(combine: Callable[[list[Any]], Any], outcomes: Iterable[Outcome]) -> bytes:
    parts = [pickle.loads(outcome) for _, outcome in sorted(outcomes, key=lambda outcome: outcome[0])]
    refusals = [part for part in parts if isinstance(part, ComomentError)]
    return pickle.dumps(refusals[0]) if refusals else _attempt(combine, parts)


def _attempt(function: Callable[[Any], Any], argument: Any) -> bytes:
    """A refusal travels as a value. Raised, it would be retried, and arrive as the text of a Java trace."""
    try:
        return pickle.dumps(function(argument))
    except ComomentError as refusal:
        return pickle.dumps(refusal)

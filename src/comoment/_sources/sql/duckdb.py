"""DuckDB, through its Arrow stream."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from comoment._errors import ComomentError
from comoment._sources.arrow import CELLS, gathered
from comoment._sources.dates import FIRST_CELLS
from comoment._sources.series import kind_of
from comoment._sources.series.convert import from_arrow
from comoment._sources.sql.reader import QueryColumn, QueryReader, Wanted

# For the types that Arrow or Polars would not carry as they are.
_CASTS = {
    **dict.fromkeys(["bignum", "uhugeint"], "{}::DOUBLE"),
    **dict.fromkeys(["uuid", "bit", "time with time zone"], "{}::VARCHAR"),
    **dict.fromkeys(["list", "array", "struct", "map", "union", "variant", "geometry"], "[]::INTEGER[]"),
    "timestamp_s": "{}::TIMESTAMP",
    "interval": "round(epoch({}) * 1e6)::BIGINT",
}


class DuckDB(QueryReader):
    """The connection may also be a relation, which is its own query."""

    def describe(self) -> list[QueryColumn]:
        import pyarrow as pa

        relation = self._relation()
        fields = _selected(relation, range(len(relation.columns))).limit(0).to_arrow_reader().schema
        return [
            QueryColumn(name, kind_of(_series(pa.nulls(0, field.type), dtype)))
            for name, field, dtype in zip(relation.columns, fields, relation.types)
        ]

    def first_texts(self, place: int, width: int) -> list[Any]:
        present = _selected(self._relation(), [place]).filter(f"c{place} IS NOT NULL")
        return [value for (value,) in present.limit(FIRST_CELLS).fetchall()]

    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        relation = self._relation()
        types, rows = relation.types, max(CELLS // len(wanted) + 1, 2048)
        with contextlib.closing(_selected(relation, wanted).to_arrow_reader(rows)) as reader:
            for table in gathered(reader, reader.schema):
                yield {
                    name: _series(column, types[place])
                    for (place, (name, _)), column in zip(wanted.items(), table.columns)
                }

    def _relation(self) -> Any:
        if hasattr(self.connection, "project"):
            return self.connection
        # DuckDB runs any other statement as soon as it is given one.
        statements = self.connection.extract_statements(self.query)
        if [statement.type.name for statement in statements] != ["SELECT"]:
            raise ComomentError("The query must be one SELECT. Run any other statements first.")
        return self.connection.sql(self.query)


def _selected(relation: Any, places: Iterable[int]) -> Any:
    types = relation.types
    values = {place: _CASTS.get(types[place].id, "{}").format(f"#{place + 1}") for place in places}
    return relation.project(", ".join(f"{value} AS c{place}" for place, value in values.items()))


def _series(values: Any, dtype: Any) -> Any:
    if dtype.id == "interval":
        values = values.cast("duration[us]")
    return from_arrow(values, is_ordered=True)  # An enum's dictionary is in its declared order.

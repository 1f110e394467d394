"""DuckDB, through its Arrow stream."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

from comoment._errors import ComomentError, import_extra
from comoment._sources.arrow import CELLS, gathered
from comoment._sources.base import Kind
from comoment._sources.series import as_series
from comoment._sources.sql.reader import Reader, Wanted

_KINDS = {
    "u?(tiny|small|big|huge)int|u?integer|float|double|decimal|bignum": Kind.NUMBER,
    "boolean": Kind.BOOLEAN,
    "date|time|time_ns|timestamp.*|interval": Kind.TIME,
    "enum": Kind.CATEGORY,
    "varchar|uuid": Kind.TEXT,
}
# For the types that Arrow or Polars would not carry as they are.
_CASTS = {
    "bignum": "{}::DOUBLE",
    "uhugeint": "{}::DOUBLE",
    "uuid": "{}::VARCHAR",
    "interval": "round(epoch({}) * 1e6)::BIGINT",
}


class DuckDB(Reader):
    """The connection may also be a relation, which is its own query."""

    def describe(self) -> list[tuple[str, Kind | None]]:
        relation = self._relation()
        return [
            (name, next((kind for ids, kind in _KINDS.items() if re.fullmatch(ids, dtype.id)), Kind.OTHER))
            for name, dtype in zip(relation.columns, relation.types)
        ]

    def read(self, wanted: Wanted, width: int, labels: Collection[str]) -> Iterator[Any]:
        import_extra("pyarrow", "sql", "Reading from DuckDB")
        relation = self._relation()
        types, chosen = relation.types, []
        for place, (_, kind) in wanted.items():
            cast = "{}::VARCHAR" if kind is Kind.OTHER else _CASTS.get(types[place].id, "{}")
            chosen.append(f"{cast.format(f'#{place + 1}')} AS c{place}")
        rows = max(CELLS // len(wanted) + 1, 2048)
        with contextlib.closing(relation.project(", ".join(chosen)).to_arrow_reader(rows)) as reader:
            for table in gathered(reader, reader.schema):
                yield {
                    name: _typed(as_series(column, name), types[place])
                    for (place, (name, _)), column in zip(wanted.items(), table.columns)
                }

    def _relation(self) -> Any:
        if hasattr(self.connection, "project"):
            return self.connection
        # DuckDB runs any other statement as soon as it is given one.
        if [statement.type.name for statement in self.connection.extract_statements(self.query)] != [
            "SELECT"
        ]:
            raise ComomentError("The query must be one SELECT. Run any other statements first.")
        return self.connection.sql(self.query)


def _typed(series: Any, dtype: Any) -> Any:
    import polars as pl

    if dtype.id == "enum":
        return series.cast(pl.String).cast(pl.Enum(dict(dtype.children)["values"]))
    return pl.Series(series).cast(pl.Duration("us")) if dtype.id == "interval" else series

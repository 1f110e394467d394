"""Parquet and Arrow files, which Polars scans."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from comoment._sources.files.options import Options
from comoment._sources.files.paths import Input, damaged
from comoment._sources.files.table import Cells, Styles, Table
from comoment._sources.polars import stream

_SLICE_CELLS = 2**22


class Columnar(Table):
    """A file that states its columns and their types."""

    declared = True

    def __init__(self, file: Input, options: Options, format: str) -> None:
        super().__init__(file, options)
        self._format = format
        source = file.whole()
        with self._refusing():
            if format == "parquet":
                self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            elif file.start.startswith(b"\xff"):
                self._scan = pl.read_ipc_stream(source).lazy()
            else:
                self._scan = pl.scan_ipc(source, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
        self.names = self._schema.names()

    def sample(self, name: str) -> pl.Series:
        return pl.Series(name, [], self._schema[name])

    def cells(self, styles: Styles, *, peek: bool = False) -> Iterator[Cells]:
        # By position, since Polars takes a name such as "^a$" or "*" for a pattern.
        positions = {name: at for at, name in enumerate(self.names)}
        row = 1
        scan = self._scan.select(pl.nth([positions[name] for name in styles]))
        with self._refusing():
            for frame in stream(scan) if self._format == "parquet" else self._slices(scan, len(styles)):
                yield Cells(frame, row.__add__)
                row += frame.height

    def expected_rows(self) -> int:
        with self._refusing():
            return int(self._scan.select(pl.len()).collect().item())

    def _slices(self, scan: pl.LazyFrame, width: int) -> Iterator[pl.DataFrame]:
        """One query would keep every page of an Arrow file mapped until its end."""
        size = max(_SLICE_CELLS // width, 2**16)
        return (scan.slice(start, size).collect() for start in range(0, self.expected_rows(), size))

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(self.label, self._format.title(), error) from None

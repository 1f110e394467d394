"""Open a file with the reader of its format. Only that reader's library is loaded."""

from dataclasses import replace
from typing import TYPE_CHECKING

from comoment._errors import ComomentError, counted
from comoment._sources.files.options import ReadOptions, option
from comoment._sources.files.paths import Input
from comoment._sources.files.table import TextTable
from comoment._sources.files.typed import TypedFile

if TYPE_CHECKING:
    from comoment._sources.files.delimited import Delimited
    from comoment._sources.files.excel import Sheet

Opened = TextTable | TypedFile
"""A file whose cells are text, or one that states its types and so reads itself."""


def opened(file: Input, options: ReadOptions) -> Opened:
    """The table in a file."""
    format = options.format or file.format()
    if format == "csv":
        from comoment._sources.files.delimited import Delimited

        return _numbered_table(Delimited, file, options)
    if format == "xlsx":
        from comoment._sources.files.excel import Sheet

        return _numbered_table(Sheet, file, options)
    if options.table not in (None, 1, "all"):
        raise _no_such_table(file, 1)
    if format == "jsonl":
        from comoment._sources.files.jsonl import JsonLines

        return JsonLines(file, options)
    if format in ("parquet", "arrow"):
        from comoment._sources.files.columnar import ColumnarFile

        return ColumnarFile(file, options, format)
    from comoment._sources.files.statistical import StatisticalFile

    return StatisticalFile(file, options, format)


def _numbered_table(reader: "type[Delimited | Sheet]", file: Input, options: ReadOptions) -> TextTable:
    """Each table is read to its end, which shows where the next starts."""
    number, line = options.table if isinstance(options.table, int) else 1, 1
    for count in range(1, number):
        table = reader(file, replace(options, header=None), line)
        for _ in table.cells(dict.fromkeys(table.names[:1]), peek=True) if table.names else ():
            continue
        if table.next_table is None:
            raise _no_such_table(file, count)
        line = table.next_table.line
    return reader(file, options, line)


def _no_such_table(file: Input, count: int) -> ComomentError:
    return ComomentError(
        f"{file.label} holds {counted(count, 'table')}. Give {option('table')} no more than {count}."
    )

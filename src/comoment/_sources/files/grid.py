"""What delimited text and spreadsheets share: a table laid out for people to read."""

from collections.abc import Sequence

import polars as pl

from comoment._errors import ComomentError, counted
from comoment._sources.files import layout, numbers
from comoment._sources.files.layout import Layout, Row, filled, is_blank
from comoment._sources.files.options import option
from comoment._sources.files.table import Table, shown


class GridTable(Table):
    """A table that may have titles, several header rows, totals and footnotes."""

    layout: Layout
    header_cells: list[str]

    def recognize(
        self, grid: Sequence[Row], lines: Sequence[int], header: int | None, row_labels: bool
    ) -> None:
        """Find the table in the first rows. `header` is the line that the user gave, as `lines` count."""
        self.header_cells, self._top = [], []
        if all(map(is_blank, grid)):
            self.layout, self.names = Layout({}, 0, None, len(grid)), []
            return
        if header is not None and (header not in lines or is_blank(grid[lines.index(header)])):
            raise ComomentError(
                f"{self.label} has no names on {self.where(header)}. "
                f"Give {option('header')} the line of the names, counted from 1."
            )
        given = self.options.header if header is None else lines.index(header)
        self.layout = found = layout.recognize(grid, given, row_labels=row_labels)
        self.names, self._top = list(found.columns), list(grid[found.start :])
        if found.header is None:
            self.details["header"] = "none"
            if given is None:
                self.label += " (read without a header)"
                self.notes["header"] = (
                    f"{self.file.label} seems to have no header, so its columns are called x0, x1 and so on. "
                    f"If it has one, give its line with {option('header')}."
                )
            return
        self.header_cells = filled(grid[found.header])
        self.details["header"] = self.where(lines[found.header]) if found.header else "the first row"
        if found.start > 1 and found.start < len(grid):
            self.details["first data"] = self.where(lines[found.start])
        below = [at for at in range(found.header + 1, found.start) if not is_blank(grid[at])]
        above = [at for at in range(found.header) if _holds_values(filled(grid[at]), len(self.names))]
        self.skipped("as part of the header", [(lines[at], grid[at]) for at in above + below])

    def skipped(self, reason: str, rows: Sequence[tuple[int, Row]], remedy: str = "") -> None:
        """Tell the reader of a result about rows that are not data."""
        if rows:
            line, row = rows[0]
            more = f" and {counted(len(rows) - 1, 'more row')}" if len(rows) > 1 else ""
            text = shown(", ".join(filled(row)), 40)
            self.notes.setdefault(
                reason, f'{self.label}: skipped {self.where(line)} ("{text}"){more} {reason}.{remedy}'
            )

    def data_end(self, rows: Sequence[Row], lines: Sequence[int], *, whole: bool) -> int:
        """How many of the last `rows` are data, before any totals and footnotes."""
        firsts = [cell for row in self._top[:50] if len(filled(row)) > 1 and (cell := row[0].strip())]
        labelled = 2 * sum(map(layout.is_value, firsts)) < len(firsts) or not firsts
        end = layout.footer_start(rows, self.layout.width, labelled)
        # A file of nothing but short rows is to be refused, not skipped.
        if whole and not end:
            return len(rows)
        notes = [(lines[at], rows[at]) for at in range(end, len(rows)) if not is_blank(rows[at])]
        self.skipped("as a footnote", notes)
        kept = [at for at in range(end) if not is_blank(rows[at])]
        totals: list[tuple[int, Row]] = []
        while len(kept) > 2 and len(totals) < 3 and not self.options.keep_totals:
            earlier = [rows[at] for at in kept[:-1]]
            if not _is_total(rows[kept[-1]], earlier if whole else self._top + earlier, whole):
                break
            end = kept.pop()
            totals.insert(0, (lines[end], rows[end]))
        self.skipped("as a total", totals, f" To keep it, use {option('keep_totals', True)}.")
        return end


def _holds_values(cells: list[str], width: int) -> bool:
    return sum(map(layout.is_value, cells)) > (len(cells) < width)


def _is_total(row: Row, earlier: Sequence[Row], whole: bool) -> bool:
    labelled = layout.is_total(row, earlier)
    if not whole or not (labelled or len(filled(row)) < len(filled(earlier[-1]))):
        return labelled
    earlier = [other for other in earlier if not layout.is_total(other, ())]
    sums, beyond = [], False
    for column in [at for at, cell in enumerate(row) if numbers.looks_numeric(cell.strip())][:20]:
        cells = pl.Series([other[column].strip() for other in [*earlier, row] if len(other) > column])
        values = numbers.plain(cells, numbers.decimal_mark(cells, None) or ".", None).cast(pl.Float64)
        *parts, total = values.fill_null(0).to_list()
        if total and sum(map(bool, parts)) > 1:
            sums.append(abs(total - sum(parts)) <= (1e-2 if labelled else 1e-9) * abs(total))
            beyond |= (
                abs(total) > max(map(abs, parts)) or abs(total * len(parts) / sum(parts, 1e-300) - 1) < 1e-2
            )
    # A row called Total whose figures are like the others' is the company of that name.
    return (any(sums) or beyond or not sums) if labelled else len(sums) > 1 and all(sums) and len(earlier) > 3

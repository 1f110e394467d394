"""The cells of one sheet of a workbook, as text."""

import io
import zipfile
from typing import Any

from comoment._errors import ComomentError, listed

MOST_CELLS = 1_000_000
MOST_UNPACKED_BYTES = 100_000_000


def is_workbook(data: bytes) -> bool:
    """Whether the file is a ZIP archive (xlsx, ods) or an old Excel file."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheet_cells(data: bytes, sheet: str | int | None) -> tuple[str, list[list[str]]]:
    """The name and the rows of the sheet asked for, or of the only one that is not empty."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                    raise _too_large()
        book = fastexcel.read_excel(data)
        title = _chosen(book, sheet)
        as_text = book.load_sheet(title, header_row=None, dtypes="string")
        if as_text.height * as_text.width > MOST_CELLS:
            raise _too_large()
        # As text, numbers are cut to nine decimals; as numbers, text such as ".30" loses its zero.
        numbers = book.load_sheet(title, header_row=None, dtypes="float").to_polars().rows()
        return title, [list(map(_shown, *row)) for row in zip(as_text.to_polars().rows(), numbers)]
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError):
        raise ComomentError(
            "This is not a workbook that can be read. Save it again as xlsx, or paste the table as text."
        ) from None


def _shown(text: str | None, number: float | None) -> str:
    if (
        text is not None
        and number is not None
        and text.lstrip("-") == f"{abs(number):.9f}".rstrip("0").rstrip(".")
    ):
        return f"{number:.15g}"
    return text or ""


def _chosen(book: Any, sheet: str | int | None) -> str:
    titles: list[str] = book.sheet_names
    if sheet is None:
        filled = [title for title in titles if book.load_sheet(title, header_row=None, n_rows=1).width]
        if len(filled) > 1:
            raise ComomentError(
                f"The sheets {listed(filled)} all have cells. Choose one with sheet= (--sheet)."
            )
        sheet = filled[0] if filled else 1
    by_name = {str(k): title for k, title in enumerate(titles, 1)} | {title: title for title in titles}
    if str(sheet) not in by_name:
        raise ComomentError(
            f'There is no sheet "{sheet}". Choose from {listed(titles, 20)}, or count from 1.'
        )
    return by_name[str(sheet)]


def _too_large() -> ComomentError:
    return ComomentError("The workbook is too large for a printed table. Copy the table into a new workbook.")

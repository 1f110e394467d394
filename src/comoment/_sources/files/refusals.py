"""Say why a cell cannot be read, and which option reads it rightly."""

from comoment._cells.numbers import is_number
from comoment._cells.styles import Style, Trouble
from comoment._reading import Kind
from comoment._sources.files.options import option


def shown(cell: str, most: int = 60) -> str:
    """A cell or a line, short and printable enough for a message."""
    text = "".join(char if char.isprintable() else " " for char in cell[: 4 * most]).strip()
    return text if len(text) <= most else text[: most - 3] + "..."


def explained(name: str, cell: str, style: Style, trouble: Trouble) -> str:
    """The rest of a sentence that starts with the column's name."""
    if trouble is Trouble.CENTURY:
        return (
            f'holds "{shown(cell)}", and nothing shows its century. Give the earliest year that two digits '
            f"may stand for, as in {option('first_year', 1930)}."
        )
    return _ambiguity(cell, style) if trouble is Trouble.FORM else _misfit(name, cell, style)


def _ambiguity(cell: str, style: Style) -> str:
    start = f'holds "{shown(cell)}", and nothing shows whether'
    if style.is_clock:
        return (
            f"{start} that is hours and minutes or minutes and seconds, since other times there have three "
            "parts. Write them all as hours:minutes:seconds."
        )
    if style.kind is Kind.TIME:
        return (
            f"{start} the day, the month or the year comes first. "
            f"Say which with {option('date_order', 'dmy')}, mdy or ymd."
        )
    mark = "," if "," in cell else "."
    return (
        f'{start} "{mark}" separates thousands or decimals. '
        f"Say which with {option('thousands', mark)} or {option('decimal', mark)}."
    )


def _misfit(name: str, cell: str, style: Style) -> str:
    as_labels = f"If the column holds labels, say so with {option('text', name)}."
    if style.only_label:
        marker = shown(style.only_label)
        return (
            f'holds the number {shown(cell)}, below rows that hold only "{marker}". '
            f"If that means missing, use {option('na', marker)}. {as_labels}"
        )
    if style.kind is Kind.NUMBER and "%" in cell and style.unit != "%":
        return f'holds "{shown(cell)}", where other numbers have no percent sign. Write them all in one way.'
    if style.kind is Kind.NUMBER and style.unit and is_number(cell):
        return f'holds "{shown(cell)}", where other numbers are in {style.unit}. Write them all in one way.'
    if style.respelled and cell.strip().isdecimal():
        return (
            f'holds "{shown(cell)}", which is not a date like the others. Correct the cell, or treat it as missing '
            f"with {option('na', shown(cell))}. If none are dates, use {option('numbers', name)}."
        )
    if style.kind is Kind.BOOLEAN:
        wanted = "true or false"
    elif style.kind is Kind.TIME:
        wanted = "a date or time like the others"
    elif style.unit:
        wanted = f"a number in {style.unit} like the others"
    else:
        wanted = "a number"
        if ("," if style.form == "." else ".") in cell and not any(map(str.isalpha, cell)):
            wanted += f' with the decimal mark "{style.form or "."}" (see {option("decimal")})'
    return (
        f'holds "{shown(cell)}", which is not {wanted}. Correct the cell, or treat it as missing with '
        f"{option('na', shown(cell))}. {as_labels}"
    )

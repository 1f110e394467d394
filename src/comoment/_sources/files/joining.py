"""Read many small files that start like the first as if they were one, which spares each its own inference."""

from collections.abc import Iterator, Sequence
from typing import Any

from comoment._cells.styles import Style, Unreadable
from comoment._sources.base import original_of
from comoment._sources.files import blocks, total_labels
from comoment._sources.files.delimited import Delimited
from comoment._sources.files.table import Cells
from comoment._sources.files.watching import any_has_sign, watched_figures

_SMALL_FILE = 2**20
_JOINED_BYTES = 2**22


def joined(
    model: Delimited, styles: dict[str, Style], originals: Sequence[str], paths: Sequence[str]
) -> Iterator[dict[str, Any] | str]:
    """The values in these files, in order. A file that is not plainly like the model comes as its path."""
    bodies: list[tuple[str, bytes]] = []
    size = 0
    for path in paths:
        body = _body(path, model)
        if body:
            bodies.append((path, body))
            size += len(body)
        if not body or size >= _JOINED_BYTES:
            yield from _parsed(model, styles, originals, bodies)
            bodies, size = [], 0
        if not body:
            yield path
    yield from _parsed(model, styles, originals, bodies)


def _body(path: str, model: Delimited) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.read(2**16)
            data += file.read(_SMALL_FILE) if len(data) == 2**16 else b""
    except OSError:
        return None  # Opening it in the usual way will say why.
    body = data.removeprefix(b"\xef\xbb\xbf")
    if len(data) >= _SMALL_FILE or not body.startswith(model.top):
        return None
    if not body.isascii() and not (model.encoding and model.encoding.name.startswith("utf-8")):
        return None
    body = body[len(model.top) :].rstrip(b"\r\n") + b"\n"
    may_be_total = body.startswith(str(model.delimiter).encode(), body.rfind(b"\n", 0, -1) + 1)
    return body if model.ends_cleanly(body) and not may_be_total and body.count(b'"') % 2 == 0 else None


def _parsed(
    model: Delimited, styles: dict[str, Style], originals: Sequence[str], bodies: list[tuple[str, bytes]]
) -> Iterator[dict[str, Any] | str]:
    """Halving finds the files that have anything odd in them."""
    block = blocks.Block(b"".join(body for _, body in bodies))
    if len(bodies) < 2 or len(block.data) < blocks.SMALL_BLOCK // 8:
        yield from (path for path, _ in bodies)
    elif (values := _values(model, styles, originals, block, bodies)) is not None:
        yield values
    else:
        yield from _parsed(model, styles, originals, bodies[: len(bodies) // 2])
        yield from _parsed(model, styles, originals, bodies[len(bodies) // 2 :])


def _values(
    model: Delimited,
    styles: dict[str, Style],
    originals: Sequence[str],
    block: blocks.Block,
    bodies: list[tuple[str, bytes]],
) -> dict[str, Any] | None:
    if block.has_lone_return():
        return None
    wanted = total_labels.with_labels(model, {**styles, **dict.fromkeys(originals)})
    columns = model.block_parser(wanted).columns(block)
    if columns is None:
        return None
    cells = Cells(columns, len(next(iter(columns.values()))), int)
    if not model.options.keep_totals and total_labels.first_called(model, cells) is not None:
        return None
    try:
        values = {name: model.converted(cells, name, style) for name, style in styles.items()}
    except Unreadable:
        return None
    values |= {original_of(name): model.as_typed(cells, name) for name in originals}
    figures = watched_figures(values, styles)
    if model.options.keep_totals or not figures:
        return values
    heights = [body.count(b"\n") for _, body in bodies]
    # With a line break inside a cell, the heights do not show where each file ends.
    return None if sum(heights) != cells.height or any_has_sign(figures, heights) else values

"""Guard a destination, and replace it wholly or not at all."""

import contextlib
import csv
import functools
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from comoment._errors import ComomentError
from comoment._files import authorship

Guard = Callable[[Path], None]
"""Raises a `ComomentError` if the file, which exists and is not empty, must not be replaced unasked."""

_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1


@contextlib.contextmanager
def writing(
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    inputs: Sequence[str] = (),
    input_columns: Collection[str] = (),
    guard: Guard | None = None,
) -> Iterator[BinaryIO]:
    """A new file to stream into, which takes the name `path` in one step if the block ends without an error.

    Without `overwrite`, it replaces only an empty file or comoment's own unedited output. A format that has a
    signature brings its own `guard` in place of that rule. None of the `inputs` is ever replaced. For data whose
    files are not known, `input_columns` names its columns, and own output that has them all is kept.
    A symbolic link is followed, and a file that is replaced keeps its permissions.
    """
    target = _resolved(path)
    checked = stamp(target)
    own_rule = functools.partial(_check_own_output, input_columns=input_columns)
    check = functools.partial(
        check_destination, path, overwrite=overwrite, inputs=inputs, guard=guard or own_rule
    )
    check()
    draft = target.with_name(f".comoment-{os.urandom(8).hex()}{target.suffix}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())  # Without this, a power cut could leave the name on an empty file.
        if stamp(target) != checked:  # Another program wrote there while the draft was being filled.
            check()
        if guard is None:
            authorship.remember(draft)
        os.replace(draft, target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def check_destination(
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    inputs: Iterable[str] = (),
    guard: Guard | None = None,
) -> None:
    """Refuse what `writing` would refuse, so that a caller can ask before a long pass over the data."""
    name, target = os.fspath(path), _resolved(path)
    try:
        _check_writable(name, target)
        if not target.exists():
            return
        if _is_same_file(target, _STANDARD_INPUT) or any(_is_same_file(target, source) for source in inputs):
            raise ComomentError(f"{name} is the data itself. Write to another file.")
        if _is_same_file(target, _STANDARD_OUTPUT):
            raise ComomentError(f"{name} is also where standard output goes. Give each its own file.")
        if target.stat().st_size > 0 and not overwrite:
            (guard or _check_own_output)(Path(name).expanduser())
    except OSError as error:
        raise _unwritable(path, error) from None


def check_distinct(outputs: Mapping[str, str]) -> None:
    """Refuse two outputs to one file. `outputs` gives the path that each option names."""
    options_by_file: dict[str, str] = {}
    for option, path in outputs.items():
        file = str(_resolved(path)).casefold()  # On Windows and macOS, Out.csv is out.csv.
        if file in options_by_file:
            raise ComomentError(
                f"{options_by_file[file]} and {option} both name {path}. Give each its own file."
            )
        options_by_file[file] = option


def stamp(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    """What changes whenever a file is written or replaced; None if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _resolved(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _check_writable(name: str, target: Path) -> None:
    if target.is_dir():
        cause = "it is a folder"
    elif not target.parent.is_dir():
        cause = f"there is no folder {target.parent}"
    elif target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        cause = "it is not a writable file"
    else:
        return
    raise ComomentError(f"Cannot write {name}: {cause}. Choose another path.")


def _is_same_file(target: Path, path_or_descriptor: str | int) -> bool:
    try:
        return os.path.samestat(target.stat(), os.stat(path_or_descriptor))
    except (OSError, ValueError):  # a closed stream, or an input that is not a file
        return False


def _check_own_output(path: Path, input_columns: Collection[str] = ()) -> None:
    if not authorship.is_own_output(path):
        raise ComomentError(
            f"{path} exists, and is not known to be comoment's own unedited output, so it was left as it is. "
            "Choose another path, or replace it with overwrite=True (--overwrite)."
        )
    if input_columns and path.suffix.lower() == ".csv" and set(input_columns) <= set(_header(path)):
        raise ComomentError(
            f"{path} has every column that was analysed, so it may be the data itself, and was left as it is. "
            "Choose another path, or replace it with overwrite=True (--overwrite)."
        )


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return next(csv.reader(file))


def _unwritable(path: str | os.PathLike[str], error: OSError) -> ComomentError:
    return ComomentError(
        f"Cannot write {os.fspath(path)}: {error.strerror or error}. Nothing was changed. "
        "Check that the folder exists, is writable and has room, or choose another path."
    )

"""Writing a file so that it is either wholly replaced or left as it was."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from comoment._errors import ComomentError


def replace_atomically(path: str | os.PathLike[str], write: Callable[[Path], object]) -> None:
    """Have `write` fill a new file beside `path`, then give that file the name in one step.

    A symbolic link is followed, and a file that is replaced keeps its permissions.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    draft = target.with_name(f".comoment-{secrets.token_hex(8)}{target.suffix}")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError("it is not a writable file")
        with draft.open("xb") as held:
            if target.exists():
                shutil.copymode(target, draft)
            write(draft)
            os.fsync(held.fileno())  # Without this, a power cut could leave the name on an empty file.
        os.replace(draft, target)
    except OSError as error:
        raise ComomentError(
            f"Cannot write {os.fspath(path)}: {error.strerror or error}. Nothing was changed. "
            "Check that the folder exists, is writable and has room, or choose another path."
        ) from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def check_not_an_input(path: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    target = Path(path).expanduser()
    if target.exists() and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise ComomentError(f"{os.fspath(path)} is the data itself. Write the report to another file.")

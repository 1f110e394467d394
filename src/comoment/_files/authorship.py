"""Tell a file that comoment wrote, and that nobody has edited since, from any other.

A mark inside the file would not do: CSV, JSON and text have no place for one that other programs would pass
over, and a file that merely looks like a report may hold the user's edits. So each output's size and digest
are kept outside it, in two places. A list in the user's own folder knows the file under any name. An extended
attribute, where the system has them, stays with the file for another user, or a container with a new home.
"""

import contextlib
import hashlib
import os
import sys
from pathlib import Path

_ATTRIBUTE = "user.comoment.output"


def remember(path: Path) -> None:
    """Record a file as comoment's own. If that fails, the only cost is that replacing it must be asked for."""
    receipt = _receipt(path)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.setxattr(path, _ATTRIBUTE, receipt)
    with contextlib.suppress(OSError):
        outputs = _list_of_outputs()
        outputs.parent.mkdir(parents=True, exist_ok=True)
        with outputs.open("ab") as file:
            file.write(receipt)


def is_own_output(path: Path) -> bool:
    receipts = b""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            receipts += os.getxattr(path, _ATTRIBUTE)
    with contextlib.suppress(OSError):
        receipts += _list_of_outputs().read_bytes()
    # The size is tried first, so that a huge data file is refused without being read.
    return _size_field(path) in receipts and _receipt(path) in receipts


def _receipt(path: Path) -> bytes:
    # It tells accidents, not forgeries, and SHA-256 would take a tenth of the time of scoring a file.
    from xxhash import xxh3_128

    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxh3_128).hexdigest()
    return _size_field(path) + f"{digest}\n".encode()


def _size_field(path: Path) -> bytes:
    return f"size {path.stat().st_size} ".encode()


def _list_of_outputs() -> Path:
    import platformdirs

    return platformdirs.user_state_path("comoment") / "outputs.txt"

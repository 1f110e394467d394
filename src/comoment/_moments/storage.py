"""A summary as a file: a signature, a version, a JSON header, doubles and a checksum. See docs/summaries.md."""

import hashlib
import json
import os
import struct
from pathlib import Path

from comoment._errors import ComomentError
from comoment._files import replace_atomically
from comoment._moments import version1
from comoment._moments.summary import Moments

# As in PNG, a transfer that strips the eighth bit or converts line ends spoils the signature.
SIGNATURE = b"\x89COMOMENT\r\n\x1a"
VERSION = 1
_START = struct.Struct("<12sIQ")  # the signature, the version, and the header's length
_CHECKSUM = 32


def has_signature(path: str | os.PathLike[str]) -> bool:
    """Whether a file was saved as a summary, even if it has been damaged since. A pipe is left unread."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(9) == SIGNATURE[:9]


def check_replaceable(path: str | os.PathLike[str]) -> None:
    if os.path.isfile(path) and os.path.getsize(path) and not has_signature(path):
        raise ComomentError(
            f"{os.fspath(path)} exists and is not a saved summary, so it is not replaced. "
            "Choose another path, such as sales.moments."
        )


def save(moments: Moments, path: str | os.PathLike[str]) -> None:
    """Write a summary, or leave the file as it was."""
    check_replaceable(os.path.expanduser(path))
    fields, doubles = version1.encode(moments)
    header = json.dumps(fields, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    try:  # A file that could not be loaded must not take the place of one that can.
        version1.decode(json.loads(header), doubles.data)
    except ValueError as error:
        raise ComomentError(f"The summary cannot be saved: {error}. Summarize the rows again.") from None

    def write(draft: Path) -> None:
        checksum = hashlib.sha256()
        with draft.open("wb") as file:
            for piece in (_START.pack(SIGNATURE, VERSION, len(header)), header, doubles.data):
                checksum.update(piece)
                file.write(piece)
            file.write(checksum.digest())

    replace_atomically(path, write)


def load(path: str | os.PathLike[str]) -> Moments:
    """Read one saved summary."""
    name = os.fspath(path)
    try:
        with open(path, "rb", buffering=0) as file:
            if not (start := file.read(9)) or not SIGNATURE.startswith(start):
                raise ComomentError(
                    f"{name} is not a saved summary, or its start is damaged. Make one with comoment summarize "
                    "or Moments.save, or restore it from a copy."
                )
            file.seek(0)
            content = memoryview(file.readall())
    except OSError as error:
        raise ComomentError(f"{name} cannot be read: {error.strerror or error}. Check the path.") from None
    body = content[:-_CHECKSUM]
    if len(body) < _START.size:
        raise _damaged(name, "it is cut short")
    signature, version, length = _START.unpack_from(body)
    if version > VERSION and signature == SIGNATURE:
        raise ComomentError(
            f"{name} is marked as format version {version}, which is newer than this comoment reads "
            f"(version {VERSION}). Upgrade comoment; if it is up to date, the file is damaged."
        )
    if hashlib.sha256(body).digest() != content[-_CHECKSUM:]:
        raise _damaged(name, "its checksum does not match, so it was cut short or altered")
    end = _START.size + length
    if (signature, version) != (SIGNATURE, VERSION) or end > len(body):
        raise _damaged(name, "its first bytes are not valid")
    try:
        return version1.decode(json.loads(str(body[_START.size : end], "utf-8")), body[end:])
    except (ValueError, RecursionError) as error:
        raise _damaged(name, str(error).partition(". ")[0]) from None


def _damaged(name: str, reason: str) -> ComomentError:
    return ComomentError(f"{name} is damaged: {reason}. Restore it from a copy, or summarize the rows again.")

"""A summary as a file: a signature, a version, a JSON header, doubles and a checksum. See docs/summaries.md."""

import functools
import hashlib
import json
import os
import struct
from pathlib import Path

from comoment._errors import ComomentError, listed
from comoment._moments import ledger, version1, version2
from comoment._moments.summary import Moments

# As in PNG, a transfer that strips the eighth bit or converts line ends spoils the signature.
_NAME = b"\x89COMOMENT"
SIGNATURE = _NAME + b"\r\n\x1a"
VERSION = 2
_DECODERS = {1: version1.decode, 2: version2.decode}
_START = struct.Struct("<12sIQ")  # the signature, the version, and the header's length
_CHECKSUM = 32


def has_signature(path: str | os.PathLike[str]) -> bool:
    """Whether a file was saved as a summary, even if it has been damaged since. A pipe is left unread."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(len(_NAME)) == _NAME


def check_is_summary(path: Path) -> None:
    if not has_signature(path):
        raise ComomentError(
            f"{path} exists and is not a saved summary, so it was left as it is. Choose another path, "
            "such as sales.moments, or replace it with overwrite=True (--overwrite)."
        )


def _check_nothing_lost(replacement: Moments, path: Path) -> None:
    """One forgotten --append must not erase a feed whose rows may be long gone."""
    check_is_summary(path)
    try:
        old = load(path)
    except DamagedSummaryError:  # Summarizing again is the remedy for that.
        return
    if old.inputs and (lost := ledger.dropped(old.inputs, ledger.entries_of(replacement))):
        raise ComomentError(
            f"Replacing {path} would lose the rows of {listed(lost, 3)}, so it was left as it is. Add to it "
            "with summarize and append=True (--append), or replace it with overwrite=True (--overwrite)."
        )


def save(moments: Moments, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a summary, or leave the file as it was."""
    from comoment._files import writing  # Every analysis of a file imports this module, and few of them save.

    fields, doubles = version2.encode(moments)
    header = json.dumps(fields, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    try:  # A file that could not be loaded must not take the place of one that can.
        version2.decode(json.loads(header), doubles.data)
    except ValueError as error:
        raise ComomentError(f"The summary cannot be saved: {error}. Summarize the rows again.") from None

    guard = functools.partial(_check_nothing_lost, moments)
    inputs = moments.reading.paths if moments.reading else ()
    with writing(path, overwrite=overwrite, inputs=inputs, guard=guard) as file:
        checksum = hashlib.sha256()
        for piece in (_START.pack(SIGNATURE, VERSION, len(header)), header, doubles.data):
            checksum.update(piece)
            file.write(piece)
        file.write(checksum.digest())


def load(path: str | os.PathLike[str]) -> Moments:
    """Read one saved summary."""
    name = os.fspath(path)
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(len(_NAME))
            if not start or not SIGNATURE.startswith(start):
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
    if signature != SIGNATURE or version not in _DECODERS or end > len(body):
        raise _damaged(name, "its first bytes are not valid")
    try:
        return _DECODERS[version](json.loads(str(body[_START.size : end], "utf-8")), body[end:])
    except (ValueError, RecursionError) as error:
        raise _damaged(name, str(error).partition(". ")[0]) from None


class DamagedSummaryError(ComomentError):
    """A file with a summary's signature whose content is not valid."""


def _damaged(name: str, reason: str) -> ComomentError:
    return DamagedSummaryError(
        f"{name} is damaged: {reason}. Restore it from a copy, or summarize the rows again."
    )

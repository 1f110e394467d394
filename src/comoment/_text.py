"""Turn the bytes of a user's file into text."""

import codecs
import re
from typing import NamedTuple

from comoment._errors import ComomentError

NEXT_STEP = "Name the file's encoding with encoding= (--encoding), such as utf-8, cp1252 or cp932."
_NEARLY_AS_LIKELY = 0.6  # a share of chardet's confidence in its first choice
_LIKE_CP932 = ["shift_jis_2004"]  # It always ties with cp932, and differs only in the shape of a few signs.


class Encoding(NamedTuple):
    """Python's name for an encoding, and for those that chardet found nearly as likely."""

    name: str
    rivals: tuple[str, ...] = ()

    def other_reading(self, text: str) -> str | None:
        """What a rival makes of the bytes behind this text, if that differs."""
        data = text.encode(self.name, "replace")
        readings = (data.decode(rival, "replace") for rival in self.rivals)
        return next((other for other in readings if other != text), None)


def named_encoding(name: str) -> Encoding:
    """The encoding that the user named."""
    try:
        "".encode(name)  # also refuses codecs that are not for text, such as zip
    except (LookupError, ValueError):
        raise ComomentError(f'There is no encoding "{name}". {NEXT_STEP}') from None
    return Encoding(codecs.lookup(name).name)


def likely_encoding(data: bytes) -> Encoding | None:
    """The encoding that chardet finds in some whole lines. None if they are not text."""
    import chardet

    if not (b"\0" in data or data.isascii()):
        # A table is mostly digits, which would drown the few words that there are to judge by.
        data = b" ".join(dict.fromkeys(word for word in re.split(rb'[\s,;"]', data) if not word.isascii()))
    # With so few words, the encodings of old machines are not candidates.
    era = chardet.EncodingEra.MODERN_WEB
    best, *others = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=era,
        exclude_encodings=_LIKE_CP932,
        prefer_superset=True,
        compat_names=False,
    )
    if best["encoding"] is None:
        return None
    least = _NEARLY_AS_LIKELY * best["confidence"]
    rivals = tuple(other["encoding"] for other in others if other["encoding"] and other["confidence"] > least)
    return Encoding(codecs.lookup(best["encoding"]).name, rivals)


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a whole file, without a byte order mark."""
    found = likely_encoding(data) if encoding is None else named_encoding(encoding)
    if found is None:
        raise ComomentError(f"The file does not look like text. {NEXT_STEP}")
    try:
        return data.decode(found.name).removeprefix("\ufeff")
    except UnicodeError:
        raise ComomentError(f"The file is not {found.name} text. {NEXT_STEP}") from None

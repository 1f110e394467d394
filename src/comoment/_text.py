"""Turn the bytes of a user's file into text."""

import codecs

from comoment._errors import ComomentError

NEXT_STEP = "Name the file's encoding with encoding= (--encoding), such as utf-8, cp1252 or cp932."


def encoding_of(data: bytes, encoding: str | None = None) -> str:
    """Python's name for `encoding` or, without one, for the encoding that `data` appears to have."""
    if encoding is None:
        import chardet

        # A table holds few words to judge by, so the encodings of old machines are not candidates.
        era = chardet.EncodingEra.MODERN_WEB
        encoding = chardet.detect(data, encoding_era=era, prefer_superset=True, compat_names=False)[
            "encoding"
        ]
    if encoding is None:
        raise ComomentError(f"The file does not look like text. {NEXT_STEP}")
    try:
        "".encode(encoding)  # also refuses codecs that are not for text, such as zip
    except LookupError:
        raise ComomentError(f'There is no encoding "{encoding}". {NEXT_STEP}') from None
    return codecs.lookup(encoding).name


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a whole file, without a byte order mark."""
    encoding = encoding_of(data, encoding)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise ComomentError(f"The file is not {encoding} text. {NEXT_STEP}") from None

"""Keep passwords out of messages, and out of the parsers that would quote them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_PARAMETER = re.compile(r"(?<=[?&])(?:password|passwd|pwd)=(.*?)(?:&(?=\w+=)|$)", re.IGNORECASE | re.DOTALL)
# Up to the last @, since people paste passwords without escaping them. An @ in a parameter is not that one.
_USER = re.compile(r"(?<=://)([^:/?]*):(?!\d+(?:/[^?@]*)?\?\w+=)(.*)@", re.DOTALL)
_IN_TEXT = re.compile(
    r"""((?:password|passwd|pwd|secret|token)\s*=\s*)(?:'[^']*'|"[^"]*"|[^\s&;'"]+)|(://[^:/\s]*:)\S*(?=@)""",
    re.IGNORECASE,
)


def split_password(url: str) -> tuple[str, str | None]:
    """A URL without its password, and the password."""
    password = None
    if found := _USER.search(url):
        url, password = f"{url[: found.start()]}{found[1]}@{url[found.end() :]}", found[2]
    if found := _PARAMETER.search(url):
        url, password = (url[: found.start()] + url[found.end() :]).rstrip("?&"), found[1]
    return url, password and unquote(password)


def masked(text: str, passwords: Iterable[str]) -> str:
    for password in filter(None, passwords):
        text = text.replace(password, "***")
    return _IN_TEXT.sub(lambda found: f"{found[1] or found[2]}***", text)

"""Keep passwords out of messages, and out of the parsers that would quote them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, unquote_plus

_SECRET_NAME = r"(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?(?:_base64)?)"
_PASSWORD = re.compile(r"(?<=[?&])(?:password|passwd|pwd)=(.*?)(?:&(?=\w+=)|$)", re.IGNORECASE | re.DOTALL)
_PARAMETER = re.compile(rf"{_SECRET_NAME}=([^&;]+)", re.IGNORECASE)
# Up to the last @, since people paste passwords without escaping them. An @ in a parameter is not that one.
_USER = re.compile(r"(?<=://)([^:/?]*):(?!\d+(?:/[^?@]*)?\?\w+=)(.*)@", re.DOTALL)
_HOST = re.compile(r"(?:\[[^]]*\]|[^:]*)(?::\d*)?")
# A query's identity in saved summaries is a hash of its masked text, so this pattern must stay as it is.
_IN_TEXT = re.compile(
    r"""((?:password|passwd|pwd|secret|token)\s*=\s*)(?:'[^']*'|"[^"]*"|[^\s&;'"]+)|(://[^:/\s]*:)\S*(?=@)""",
    re.IGNORECASE,
)


def split_password(url: str) -> tuple[str, str | None]:
    """A URL without its password, and the password."""
    password = None
    if found := _USER.search(url):
        url, password = f"{url[: found.start()]}{found[1]}@{url[found.end() :]}", found[2]
    if found := _PASSWORD.search(url):
        url, password = (url[: found.start()] + url[found.end() :]).rstrip("?&"), found[1]
    return url, password and unquote(password)


def has_sound_hosts(url: str) -> bool:
    """Whether a URL without its password has only digits for ports. Anything else there is a stray password."""
    authority = re.split("[/?]", url.partition("://")[2], maxsplit=1)[0]
    return all(_HOST.fullmatch(host) for host in re.split("[@,]", authority))


def secrets_in(url: str) -> tuple[str, ...]:
    """The password, and any tokens or keys among the parameters, each as written and as decoded."""
    bare, password = split_password(url)
    found = [password or "", *_PARAMETER.findall(bare), *_PARAMETER.findall(unquote_plus(bare))]
    return tuple(sorted({*found, *map(unquote, found)} - {""}, key=len, reverse=True))


def masked(text: str, passwords: Iterable[str]) -> str:
    for password in filter(None, passwords):
        text = text.replace(password, "***")
    return _IN_TEXT.sub(lambda found: f"{found[1] or found[2]}***", text)

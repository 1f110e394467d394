"""The sentences of worked solutions, with a catalogue for each language."""

import functools
import tomllib
from importlib import resources

LANGUAGES = ("en", "ja")


@functools.cache
def catalogue(lang: str) -> dict[str, str]:
    return tomllib.loads(resources.files(__package__).joinpath(f"{lang}.toml").read_text("utf-8"))

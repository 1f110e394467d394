"""Tables in files, as people save them."""

from comoment._sources.files.paths import expand_paths
from comoment._sources.files.source import FileSource, file

__all__ = ["FileSource", "expand_paths", "file"]

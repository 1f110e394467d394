import pytest

from comoment._sources.batches import tables
from comoment._sources.files import blocks, file, paths
from comoment._sources.series import python_values


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a new file, and give its path."""

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def columns():
    """Read a source or a path into a dict of lists."""

    def columns(source, names=None, labels=(), **options):
        source = source if hasattr(source, "tables") else file(source, **options)
        names = list(names or source.schema)
        batches = [batch for _, batch in tables(source, names, labels)]
        return {name: [value for batch in batches for value in python_values(batch[name])] for name in names}

    return columns


@pytest.fixture
def read(save, columns):
    """Read text as a file would be read."""
    return lambda content, *selection, **options: columns(save(content), *selection, **options)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few thousand rows take every path that a large one takes."""
    monkeypatch.setattr(paths, "HEAD_BYTES", 2**10)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**12)
    monkeypatch.setattr(blocks, "SMALL_BLOCK", 2**7)

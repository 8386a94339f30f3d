import pytest

from streamhawkes_connectors.files import runs, sources
from streamhawkes_connectors.files.formats import documents


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few kilobytes take the paths of one that is larger than memory."""
    monkeypatch.setattr(sources, "HEAD_BYTES", 200)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 300)
    monkeypatch.setattr(documents, "BLOCK_BYTES", 50)
    monkeypatch.setattr(runs, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(runs, "SLAB_BYTES", 1000)
    monkeypatch.setattr(runs, "_STEP", 4)

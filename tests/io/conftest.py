import itertools

import pytest

from basketry.io import reading


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""
    numbers = itertools.count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"file{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts even a short file into many blocks."""
    monkeypatch.setattr(reading.Reading, "block_size", lambda self, size: 37)

import pytest

from basketry.cats import holder, pieces, structure


@pytest.fixture
def small_limits(monkeypatch):
    """So that a few baskets are built in pieces, and a few unused labels are let go."""
    monkeypatch.setattr(structure, "_ROWS_WORTH_PIECES", 6)
    monkeypatch.setattr(pieces, "_CELLS_PER_PIECE", 20)
    monkeypatch.setattr(holder, "_LABELS_NOT_WORTH_FREEING", 2)
    monkeypatch.setattr(holder, "_NODES_NOT_WORTH_FREEING", 4)

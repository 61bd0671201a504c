"""Exact frequent itemsets and association rules, on data that can change while it is mined."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from basketry import forks  # noqa: F401  It must hear of every fork, whatever has been loaded by then.
from basketry.errors import BasketryError, InputError, LimitError

if TYPE_CHECKING:
    from basketry.association.mining import rules as rules
    from basketry.association.table import Rules as Rules
    from basketry.baskets import Baskets as Baskets
    from basketry.cats.tree import CatsTree as CatsTree
    from basketry.cats.window import Window as Window
    from basketry.io.sources import Source as Source
    from basketry.io.sources import read as read
    from basketry.itemsets import Itemsets as Itemsets
    from basketry.live.watch import Watch as Watch
    from basketry.mining import count as count
    from basketry.mining import mine as mine
    from basketry.quest import generate as generate
    from basketry.report.making import write_report as write_report
    from basketry.saved_results import read_itemsets as read_itemsets
    from basketry.saved_results import read_rules as read_rules
    from basketry.store.store import Store as Store

__version__ = "0.1.0"

# Names load on first use, so that importing the package (and `basketry --help`) does not load Numba.
_HOMES = {
    "Baskets": "baskets",
    "CatsTree": "cats.tree",
    "Itemsets": "itemsets",
    "Rules": "association.table",
    "Source": "io.sources",
    "Store": "store.store",
    "Watch": "live.watch",
    "Window": "cats.window",
    "count": "mining",
    "generate": "quest",
    "mine": "mining",
    "read": "io.sources",
    "read_itemsets": "saved_results",
    "read_rules": "saved_results",
    "rules": "association.mining",
    "write_report": "report.making",
}

__all__ = ["BasketryError", "InputError", "LimitError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'basketry' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"basketry.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)

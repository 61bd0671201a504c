"""`basketry store`: baskets that are kept in a file, and change there."""

import json
import os
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from basketry.cli.messages import remark, show
from basketry.cli.shared import Input, add_command

if TYPE_CHECKING:
    from basketry.store.store import Store

StorePath = Annotated[str, Argument(metavar="STORE", help="The store's file.")]
OtherStore = Annotated[str, Argument(metavar="OTHER_STORE", help="Another store, which is left as it is.")]


def _open(path: str, *, create: bool = False) -> "Store":
    from basketry.store.store import Store

    return Store(path, create=create)


def _report(store: "Store", path: str) -> None:
    from basketry.results import counted

    remark(f"{path} now holds {counted(len(store), 'baskets')}.")


def _add(path: str, source: Any) -> None:
    from basketry.io.sources import read

    if not os.path.exists(os.path.expanduser(path)):
        source = read(source)  # First, so that a source that cannot be read leaves no empty store behind.
    with _open(path, create=True) as store:
        store.add_many(source)
        _report(store, path)


def _remove(path: str, source: Any) -> None:
    with _open(path) as store:
        store.remove_many(source)
        _report(store, path)


def add(store: StorePath, data: Input) -> None:
    """Add baskets, all or none. The store is made if it is missing."""
    _add(store, data.source())


def remove(store: StorePath, data: Input) -> None:
    """Remove baskets. If one of them is not there, none is removed."""
    _remove(store, data.source())


def merge(store: StorePath, other_store: OtherStore) -> None:
    """Add the baskets of another store."""
    _open(other_store).close()
    _add(store, other_store)


def subtract(store: StorePath, other_store: OtherStore) -> None:
    """Remove the baskets of another store. If one of them is not there, none is removed."""
    _open(other_store).close()
    _remove(store, other_store)


def compact(store: StorePath) -> None:
    """Fold the log into the snapshot now. A store also does this by itself."""
    with _open(store) as opened:
        opened.compact()
        _report(opened, store)


def info(store: StorePath, as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False) -> None:
    """Check a store, and say what it holds."""
    with _open(store) as opened:
        facts = opened.info()
    lines = (f"{name.replace('_', ' ') + ':':<18}{value:,}" for name, value in facts.items())
    show(json.dumps(facts) if as_json else "\n".join(lines))


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (add, remove, merge, subtract, compact, info):
        add_command(group, command)
    app.add_typer(group, name="store", help="Keep baskets in a file that can change. It is a SOURCE for every command.")

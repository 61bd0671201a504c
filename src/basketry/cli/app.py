"""The commands. Each is a module with `register(app)`, and loads the library only when it runs."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from basketry import __version__
from basketry.cli.messages import in_command_line_words, remark, show, write_line
from basketry.cli.signals import KILLED_BY_SIGNAL
from basketry.errors import BasketryError

# In the order of `--help`: mine, rules, inspect, report, store, watch, generate.
COMMAND_MODULES = [
    "mine",
    "rules",
    "inspect",
    "report",
    "store",
    "watch",
    "generate",
]

_FAILED = 1
_BROKEN_PIPE = KILLED_BY_SIGNAL + 13


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"basketry {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Exact frequent itemsets and association rules."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMAND_MODULES:
        import_module(f"basketry.cli.{name}").register(app)
    return app


def status_of(arguments: Sequence[str]) -> int:
    try:
        command = typer.main.get_command(build_app())
        with command.make_context("basketry", list(arguments)) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except KeyboardInterrupt:
        return KILLED_BY_SIGNAL + signal.SIGINT
    except BrokenPipeError:
        return _BROKEN_PIPE
    except typer.TyperException as mistake:
        message = mistake.format_message()
        # A command that needs a subcommand answers with its whole help.
        write_line(message, sys.stderr) if message.startswith("Usage:") else remark(f"error: {message}")
        return mistake.exit_code
    except BasketryError as error:
        return _fail(in_command_line_words(str(error)))
    except MemoryError:
        return _fail("The machine ran out of memory. Try a higher threshold, or --memory-limit.")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    return 0


def _fail(message: str) -> int:
    remark(f"error: {message}")
    return _FAILED

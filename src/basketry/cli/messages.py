"""What the command line says on standard error."""

import re
import sys
from typing import TextIO

from basketry.output.terminal import printable

_WITH_UNDERSCORES = (
    "min_support|min_count|top_k|min_len|max_len|max_results|memory_limit|min_confidence|min_lift|"
    "max_antecedent_len|max_consequent_len|n_baskets|n_items|basket_len|pattern_len|n_patterns|"
    "input_format|skip_rows|time_format|item_sep|max_rules|rank_by|max_ahead"
)
_SINGLE_WORDS = (
    "kind|layout|basket|item|weight|time|sep|encoding|format|algorithm|threads|include|exclude|sheet|ignore|bins|header"
)
_REST_OF_A_PATH = r"""[^\s'"\[]*(?:[/\\]|\.[a-z])"""
# Text in quotes is the user's own, and stays as it is.
_PYTHON_WORDS = re.compile(
    rf"""(?P<quoted>(?<!\w)'[^']*'|"[^"]*")"""
    rf"|(?<![\w/.-])(?:(?P<assigned>{_WITH_UNDERSCORES}|{_SINGLE_WORDS})=(?!{_REST_OF_A_PATH})"
    rf"|(?P<named>{_WITH_UNDERSCORES})(?![\w/]|\.\w))"
)


_QUOTED = "'[^']*'|\"[^\"]*\""
_LISTED = re.compile(rf"(--[a-z-]+) \[((?:{_QUOTED})(?:, (?:{_QUOTED}))*)\]")
_COMMA_BETWEEN_OPTIONS = re.compile(rf"(--[a-z-]+ (?:{_QUOTED})), (?=--)")


def _repeated(match: re.Match[str]) -> str:
    return " ".join(f"{match[1]} {value}" for value in re.findall(_QUOTED, match[2]))


def _as_option(match: re.Match[str]) -> str:
    if match["quoted"]:
        return match[0]
    option = "--" + (match["assigned"] or match["named"]).replace("_", "-")
    return f"{option} " if match["assigned"] else option


def in_command_line_words(message: str) -> str:
    """`min_count` becomes `--min-count`, and `kind='closed'` becomes `--kind 'closed'`."""
    spelled = _LISTED.sub(_repeated, _PYTHON_WORDS.sub(_as_option, message))
    spelled = _COMMA_BETWEEN_OPTIONS.sub(r"\1 ", spelled)
    return spelled.replace("--header True", "--header").replace("--header False", "--no-header")


def write_line(text: str, stream: TextIO) -> None:
    """In one write, since Ctrl-C can come between those of `print`."""
    stream.write(f"{text}\n")
    stream.flush()


def remark(message: str) -> None:
    """Say something on standard error. The text may hold users' labels."""
    write_line("basketry: " + "\n".join(map(printable, message.split("\n"))), sys.stderr)


def show(text: str) -> None:
    """Print for a person on standard output, whose encoding may lack some of the characters."""
    encoding = sys.stdout.encoding or "utf-8"
    write_line(text.encode(encoding, "backslashreplace").decode(encoding), sys.stdout)


def explain(message: str) -> None:
    """Pass on a message of the library's, with options spelled as they are typed here."""
    remark(in_command_line_words(message))

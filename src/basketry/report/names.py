"""What the report and the charts call items: their labels as typed, cut short only in ways that keep them apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from basketry.output.labels import plain
from basketry.output.terminal import printable
from basketry.vocabulary import Label

_JOINERS = (" + ", " · ", " | ")
_TRIES_TO_SHOW_A_DIFFERENCE = 2


def names_of(labels: Sequence[Label]) -> list[str]:
    """Only a blank label, or those that would look the same, such as 1 and "1", are put in quotes."""
    names = [printable(str(label)) for label in labels]
    looks = [" ".join(name.split()) for name in names]
    unclear = {place for twins in _twins(looks) for place in twins}
    return [
        printable(repr(plain(label))) if place in unclear or not looks[place] else names[place]
        for place, label in enumerate(labels)
    ]


def joiner_for(names: Sequence[str]) -> str:
    """What to put between items on one line of plain text, so that no name can be taken for two."""
    return next((joiner for joiner in _JOINERS if not any(joiner in name for name in names)), _JOINERS[0])


def shortened(names: Sequence[str], width: int) -> list[str]:
    """A long name keeps its two ends. Those that then look the same show where they differ, or else get a number."""
    short = [_both_ends(name, width) for name in names]
    for _ in range(_TRIES_TO_SHOW_A_DIFFERENCE):
        for twins in _twins(short):
            difference = _first_difference([names[place] for place in twins])
            for place in twins:
                short[place] = _around(names[place], difference, width)
    numbered = (place for twins in _twins(short) for place in twins)
    for number, place in enumerate(numbered, 1):
        suffix = f" #{number}"
        short[place] = _both_ends(names[place], width - len(suffix)) + suffix
    return short


def _twins(texts: Iterable[str]) -> list[list[int]]:
    """The places of each text that occurs more than once."""
    places = defaultdict(list)
    for place, text in enumerate(texts):
        places[text].append(place)
    return [found for found in places.values() if len(found) > 1]


def _first_difference(names: list[str]) -> int:
    columns = enumerate(zip(*names, strict=False))
    return next((place for place, letters in columns if len(set(letters)) > 1), min(map(len, names)))


def _head(text: str, width: int) -> str:
    return set_cell_size(text, width).rstrip()


def _tail(text: str, width: int) -> str:
    """It starts with a whole word, unless that would waste half of the width."""
    tail = text[-width:]
    while cell_len(tail) > width or (tail and not cell_len(tail[0])):
        tail = tail[1:]
    return tail if text.endswith(f" {tail}") else tail[tail.find(" ", 0, len(tail) // 2) + 1 :]


def _both_ends(name: str, width: int) -> str:
    if cell_len(name) <= width:
        return name
    tail = _tail(name, 2 * width // 5)
    return f"{_head(name, width - 1 - cell_len(tail))}…{tail}"


def _around(name: str, place: int, width: int) -> str:
    """The start of a name, the word at a place in it, and its end."""
    if cell_len(name) <= width:
        return name
    head, tail = _head(name, width // 4), _tail(name, width // 4)
    earliest = max(place - width // 6, len(head))
    rest = name[max(name.rfind(" ", earliest, place) + 1, earliest) :]
    room = width - 1 - cell_len(head)
    return f"{head}…{rest}" if cell_len(rest) <= room else f"{head}…{_head(rest, room - 1 - cell_len(tail))}…{tail}"

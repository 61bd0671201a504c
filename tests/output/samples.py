"""Results to write, and labels that try to be more than text."""

import basketry as bk
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary

AWKWARD = [
    "=1+1",
    "+cmd|' /C calc'!A0",
    "-2+3",
    "@SUM(A1)",
    "a;=1+1;",
    "a, b",
    "a b",
    ' padded "quote" ',
    "back\\slash\\",
    "line\nbreak\r\t",
    "\x1b[31mred\x9b\x00",
    "\u202egnirts\u2028",
    "</script><img src=x onerror=document.title='run'>",
    "<r><t>markup</t></r>",
    "<!--<script>",
    "$x$ and $y$ %{x} &amp;",
    "(12)",
    "#SUP:",
    "==>",
    "->",
    '"], "count": 5, "items": ["x',
    "007",
    "7",
    "null",
    "牛奶 🥛",
    "_x0041_",
    "long " * 40,
]


def itemsets_of(counts, n_baskets=100, **facts):
    """From `{items: count}`, in that order."""
    vocabulary = Vocabulary()
    rows = Rows.of([vocabulary.add_all(items).tolist() for items in counts], counts.values())
    return bk.Itemsets(rows, vocabulary, n_baskets, **{"min_count": 1} | facts)


def awkward_itemsets():
    singles = {(label,): 50 + place for place, label in enumerate(AWKWARD)}
    return itemsets_of(singles | {tuple(AWKWARD[start::3]): 1 + start for start in range(3)})

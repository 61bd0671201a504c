"""One hash table finds a basket's leaf, and the child of a wide node that an item leads to.

A slot is a 31-bit key above a node's number, or 0 when empty. Keys may repeat, so a caller checks the node it finds.
"""

from basketry.jit import inlined, kernel
from basketry.jit.machine import prefetch, shift_down
from basketry.rows import Int64s, scramble

_LOOK_AHEAD = 16


@inlined
def basket_key(hash_sum: int) -> int:
    """`hash_sum` adds up `scramble` over the basket's items. Baskets have the even keys."""
    return shift_down(hash_sum, 34) << 1


@inlined
def child_key(parent: int, item: int) -> int:
    return shift_down(scramble((parent << 32) + item), 33) | 1


@inlined
def entry_of(key: int, node: int) -> int:
    return (key << 32) | node


@inlined
def key_in(entry: int) -> int:
    return entry >> 32


@inlined
def node_in(entry: int) -> int:
    return entry & 0xFFFFFFFF


@inlined
def home(slots: Int64s, key: int) -> int:
    return shift_down(key * len(slots), 31)


@inlined
def following(slots: Int64s, slot: int) -> int:
    return slot + 1 if slot + 1 < len(slots) else 0


@inlined
def insert(slots: Int64s, entry: int) -> None:
    slot = home(slots, key_in(entry))
    while slots[slot]:
        slot = following(slots, slot)
    slots[slot] = entry


@inlined
def delete(slots: Int64s, entry: int) -> bool:
    """Whether the entry was there. Later entries move back into its place, so the table never silts up."""
    hole = home(slots, key_in(entry))
    while slots[hole] != entry:
        if not slots[hole]:
            return False
        hole = following(slots, hole)
    slot = following(slots, hole)
    while slots[slot]:
        wanted = home(slots, key_in(slots[slot]))
        stays = (hole < wanted <= slot) if hole < slot else (wanted > hole or wanted <= slot)
        if not stays:
            slots[hole], hole = slots[slot], slot
        slot = following(slots, slot)
    slots[hole] = 0
    return True


@kernel
def insert_all(slots: Int64s, entries: Int64s) -> None:
    """Zeros among the entries are skipped, so they may be another table."""
    for position in range(len(entries)):
        if position + _LOOK_AHEAD < len(entries):
            prefetch(slots, home(slots, key_in(entries[position + _LOOK_AHEAD])))
        if entries[position]:
            insert(slots, entries[position])

"""The way into the search."""

from collections.abc import Callable, Generator, Iterator, Sequence

from basketry.resources import MIB, Budget
from basketry.rows import Int64s, Rows
from basketry.search.bit_table import BitTable
from basketry.search.goal import ALL, CLOSED, MAXIMAL, Goal
from basketry.search.projections import Projections
from basketry.search.roots import root_of_bit_table, root_of_projections, root_of_rows
from basketry.search.team import Team
from basketry.search.trail import Trail
from basketry.search.walk import FINISHED
from basketry.search.worker import AT_ONCE, Task, Worker

# A search this small may end before threads could start, so its first steps are taken without them.
_SMALL_CELLS = 1 << 15
_STEPS_ALONE = 512


def search(
    work: Rows | BitTable | Projections,
    n_items: int,
    goal: Goal,
    *,
    threads: int,
    budget: Budget,
    in_order: bool = True,
    report: Callable[[float], None] = lambda _: None,
) -> Generator[Trail]:
    """The itemsets of all these rows of ranks, or those that the owners of a table or of projections answer for.

    Their order does not depend on `threads`, unless `in_order` is off. `report` hears the finished fraction.
    """
    if not n_items or goal.max_len < goal.min_len:
        return
    if isinstance(work, BitTable):
        root = root_of_bit_table(work)
    elif isinstance(work, Projections):
        root = root_of_projections(work, n_items)
    else:
        root = root_of_rows(work, n_items, threads)
    n_children, small = int(root.frame["stop"]), len(root.arena.words) + len(root.arena.items) < _SMALL_CELLS
    if not n_children:
        return

    def hire() -> Worker:
        return Worker(root, n_items, goal, budget)

    worker = hire()
    worker.begin(Task((), 0, n_children))
    if small:
        reason = worker.advance(_STEPS_ALONE, AT_ONCE)
        if (trail := worker.take_trail()) is not None:
            yield trail
        if reason == FINISHED:
            return
    team = Team(worker, hire, threads, max(min(budget.available() // 8, 1024 * MIB), MIB), in_order)
    yield from team.trails(lambda child: report(child / n_children))


def prefix_alone(prefix: Sequence[int], support: int, counts: Int64s, goal: Goal) -> Iterator[Trail]:
    """The itemset of these ranks, if it is wanted. `counts` are those of the other items in its baskets."""
    highest = counts.max(initial=0)
    of_its_kind = {ALL: True, CLOSED: highest < support, MAXIMAL: highest < goal.min_count}[goal.kind]
    if of_its_kind and goal.min_len <= len(prefix) <= goal.max_len:
        yield Trail.of_rows(Rows.of([prefix], [support]), goal)

"""The way into the search."""

from collections.abc import Callable, Generator, Iterator, Sequence

from basketry.resources import MIB, Budget
from basketry.rows import Int64s, Rows
from basketry.search.columns import root_suits_columns
from basketry.search.goal import ALL, CLOSED, MAXIMAL, Goal
from basketry.search.projections import Projections
from basketry.search.roots import Root, root_of_projections, root_of_rows, root_of_whole
from basketry.search.team import Team
from basketry.search.trail import Trail
from basketry.search.walk import FINISHED
from basketry.search.worker import AT_ONCE, Task, Worker

# A search this small may end before threads could start, so its first steps are taken without them.
_SMALL_CELLS = 1 << 15
_STEPS_ALONE = 4096


def search(
    work: Rows | Projections,
    n_items: int,
    goal: Goal,
    *,
    threads: int,
    budget: Budget,
    in_order: bool = True,
    report: Callable[[float], None] = lambda _: None,
) -> Generator[Trail]:
    """The itemsets of all these rows of ranks, or those that the owners of these projections answer for.

    Their order does not depend on `threads`, unless `in_order` is off. `report` hears the finished fraction.
    """
    rows = work.rows if isinstance(work, Projections) else work
    if not n_items or goal.max_len < goal.min_len or not rows.n_rows:
        return
    small = len(rows.items) + rows.n_rows < _SMALL_CELLS

    def hire() -> Worker:
        return Worker(root, n_items, goal, budget)

    root: Root
    if isinstance(work, Projections):
        root = root_of_projections(work, n_items)
    elif small or root_suits_columns(rows.n_rows, n_items, len(rows.items)):
        root = root_of_whole(rows, n_items)
        builder = hire()
        builder.begin(Task((), 0, 1))
        builder.advance(1, AT_ONCE)
        if (trail := builder.take_trail()) is not None:
            yield trail
        root = builder.first_child_as_root()
    else:
        root = root_of_rows(rows, n_items, threads)

    n_children = int(root.frame["stop"])
    if not n_children:
        return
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

"""A watch beside what it ought to say."""

from tests import oracle

KINDS = ("all", "closed", "maximal")


class Witness:
    def __init__(self, holder, mine=oracle.itemsets, **options):
        self.watch, self.mine, self.options = holder.watch(**options), mine, options
        self.reported, self.reported_size = {}, 0

    def check_itemsets(self, held):
        expected, found = self.mine(list(held), **self.options), self.watch.itemsets()
        assert found.to_dict() == expected
        is_complete = self.options.keys().isdisjoint({"min_len", "max_len", "include"})
        assert (len(found), found.n_baskets, found.complete) == (len(expected), len(held), is_complete)

    def check_changes(self, held):
        now, changes = self.mine(list(held), **self.options), self.watch.changes()
        appeared = {items: count for items, count in now.items() if items not in self.reported}
        vanished = {items: count for items, count in self.reported.items() if items not in now}
        assert changes.appeared.to_dict() == appeared
        assert changes.vanished.to_dict() == vanished
        assert (len(changes.appeared), len(changes.vanished)) == (len(appeared), len(vanished))
        assert (changes.appeared.n_baskets, changes.vanished.n_baskets) == (len(held), self.reported_size)
        assert bool(changes) == bool(appeared or vanished)
        self.reported, self.reported_size = now, len(held)

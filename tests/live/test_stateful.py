"""Watches of every kind on a tree, a window and a store, held to the brute-force oracle through random histories."""

import tempfile
from collections import deque
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import basketry as bk
from tests.live.witness import KINDS, Witness

baskets = st.frozensets(st.sampled_from("abcdefg"))
batches = st.lists(baskets, max_size=12)
thresholds = st.one_of(
    st.builds(dict, min_count=st.integers(1, 5)),
    st.builds(dict, min_support=st.sampled_from([0.05, 0.14, 0.25, 1 / 3, 0.5, 1])),
)


class Watched(RuleBasedStateMachine):
    def start(self, holder, held, threshold):
        self.holder, self.held = holder, held
        self.witnesses = [Witness(holder, kind=kind, **threshold) for kind in KINDS]

    @rule(basket=baskets)
    def add(self, basket):
        self.holder.add(basket)
        self.held.append(basket)

    @rule(batch=batches)
    def add_many(self, batch):
        self.holder.add_many(batch)
        self.held.extend(batch)

    @rule()
    def look(self):
        for witness in self.witnesses:
            witness.check_itemsets(self.held)

    @rule()
    def ask_for_changes(self):
        for witness in self.witnesses:
            witness.check_changes(self.held)

    def teardown(self):
        if hasattr(self, "witnesses"):
            self.ask_for_changes()
            self.look()


class WatchedWindow(Watched):
    @initialize(size=st.integers(1, 15), threshold=thresholds)
    def open(self, size, threshold):
        self.start(bk.Window(size=size), deque(maxlen=size), threshold)

    @rule(size=st.integers(1, 15))
    def resize(self, size):
        self.holder.size = size
        self.held = deque(self.held, maxlen=size)


class WatchedTree(Watched):
    def holder_of(self, batch):
        return bk.CatsTree(batch)

    @initialize(batch=batches, threshold=thresholds)
    def open(self, batch, threshold):
        self.start(self.holder_of(batch), list(batch), threshold)

    def take_out(self, position):
        return self.held.pop(position % len(self.held))

    @rule(basket=baskets, weight=st.integers(2, 40))
    def add_copies(self, basket, weight):
        self.holder.add_many(bk.read([basket], weight=[weight]))
        self.held.extend([basket] * weight)

    @precondition(lambda self: self.held)
    @rule(position=st.integers(0, 99))
    def remove(self, position):
        self.holder.remove(self.take_out(position))

    @precondition(lambda self: self.held)
    @rule(position=st.integers(0, 99), basket=baskets)
    def replace(self, position, basket):
        self.holder.replace(self.take_out(position), basket)
        self.held.append(basket)

    @rule(batch=batches)
    def merge(self, batch):
        self.holder.merge(bk.CatsTree(batch))
        self.held.extend(batch)

    @rule(positions=st.lists(st.integers(0, 99), max_size=20), as_tree=st.booleans())
    def remove_many(self, positions, as_tree):
        batch = [self.take_out(position) for position in positions[: len(self.held)]]
        self.holder.subtract(bk.CatsTree(batch)) if as_tree else self.holder.remove_many(batch)


class WatchedStore(WatchedTree):
    def holder_of(self, batch):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "watched.db"
        store = bk.Store(self.path)
        store.add_many(batch)
        return store

    @rule(batch=batches)
    def add_through_another_connection(self, batch):
        with bk.Store(self.path) as other:
            other.add_many(batch)
        self.held.extend(batch)

    def teardown(self):
        super().teardown()
        if hasattr(self, "folder"):
            self.holder.close()
            self.folder.cleanup()


TestTree, TestWindow, TestStore = WatchedTree.TestCase, WatchedWindow.TestCase, WatchedStore.TestCase
TestTree.settings = TestWindow.settings = settings(max_examples=60, stateful_step_count=40)
TestStore.settings = settings(max_examples=15, stateful_step_count=30)

"""Trees and windows, driven at random beside plain lists of baskets."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import basketry as bk
from basketry.baskets import labelled
from tests import oracle

baskets = st.frozensets(st.sampled_from("abcdefghijklmn"), max_size=5) | st.frozensets(st.sampled_from("abcd"))
batches = st.lists(baskets, max_size=25)
kinds = st.sampled_from(["all", "closed", "maximal"])
algorithms = st.sampled_from(["auto", "feline"])


class Machine(RuleBasedStateMachine):
    def start(self, subject):
        self.subject, self.subscription, self.followed = subject, subject.subscribe(), Counter()

    @invariant()
    def holds_the_same_baskets(self):
        self.subject.check()
        assert Counter(self.subject) == Counter(self.held)
        assert len(self.subject) == len(self.held)

    @rule()
    def the_feed_tells_every_change(self):
        update = self.subscription.pull()
        if update.restart:
            self.followed.clear()
        for basket, copies in labelled(update.rows, update.vocabulary):
            self.followed[basket] += copies
        assert self.followed == Counter(self.held)

    @rule(basket=baskets)
    def look_up(self, basket):
        assert self.subject.copies_of(basket) == self.held.count(basket)
        assert (basket in self.subject) == (basket in self.held)

    @rule()
    def go_on_from_a_pickle(self):
        self.start(pickle.loads(pickle.dumps(self.subject)))

    @rule(min_count=st.integers(1, 4), kind=kinds, algorithm=algorithms)
    def mine(self, min_count, kind, algorithm):
        found = bk.mine(self.subject, min_count=min_count, kind=kind, algorithm=algorithm)
        assert found.to_dict() == oracle.itemsets(self.held, min_count=min_count, kind=kind)


class TreeMachine(Machine):
    @initialize(batch=batches)
    def build(self, batch):
        self.start(bk.CatsTree(iter(batch)))
        self.held = list(batch)

    @rule(basket=baskets)
    def add(self, basket):
        self.subject.add(basket)
        self.held.append(basket)

    @rule(batch=batches, as_tree=st.booleans())
    def add_many(self, batch, as_tree):
        self.subject.merge(bk.CatsTree(batch)) if as_tree else self.subject.add_many(batch)
        self.held += batch

    @precondition(lambda self: self.held)
    @rule(place=st.integers(0, 1000), new=st.none() | baskets)
    def remove_or_replace(self, place, new):
        old = self.held.pop(place % len(self.held))
        if new is None:
            self.subject.remove(old)
        else:
            self.subject.replace(old, new)
            self.held.append(new)

    @rule(random=st.randoms(use_true_random=True), as_tree=st.booleans())
    def remove_many(self, random, as_tree):
        random.shuffle(self.held)
        cut = random.randint(0, len(self.held))
        batch, self.held = self.held[:cut], self.held[cut:]
        self.subject.subtract(bk.CatsTree(batch)) if as_tree else self.subject.remove_many(batch)

    @rule(basket=baskets)
    def remove_one_too_many(self, basket):
        with pytest.raises(bk.InputError, match="not there"):
            self.subject.remove_many([*self.held, basket])


class SizedWindowMachine(Machine):
    @initialize(size=st.integers(1, 30))
    def build(self, size):
        self.start(bk.Window(size=size))
        self.held = []

    def take(self, batch):
        self.held = (self.held + batch)[-self.subject.size :]

    @rule(basket=baskets)
    def add(self, basket):
        self.subject.add(basket)
        self.take([basket])

    @rule(batch=st.lists(st.tuples(baskets, st.integers(0, 4)), max_size=12))
    def add_weighted(self, batch):
        self.subject.add_many([basket for basket, _ in batch], weight=[copies for _, copies in batch])
        self.take([basket for basket, copies in batch for _ in range(copies)])

    @rule(batch=batches)
    def add_from_an_iterator(self, batch):
        self.subject.add_many(iter(batch))
        self.take(batch)

    @rule(size=st.integers(1, 30))
    def resize(self, size):
        self.subject.size = size
        self.take([])


class TimedWindowMachine(Machine):
    @initialize(seconds=st.integers(1, 20))
    def build(self, seconds):
        self.start(bk.Window(duration=seconds))
        self.seconds, self.now, self.timed, self.dropped = seconds, 0, [], 0
        self.subject.advance(0)

    @property
    def held(self):
        return [basket for _, basket in self.timed]

    def take(self, time, basket=None):
        self.now = max(self.now, time)
        if basket is not None:
            self.timed.append((time, basket))
            self.dropped += time <= self.now - self.seconds
        self.timed = [entry for entry in self.timed if entry[0] > self.now - self.seconds]

    @rule(basket=baskets, step=st.integers(-12, 4))
    def add(self, basket, step):
        self.subject.add(basket, self.now + step)
        self.take(self.now + step, basket)

    @rule(batch=st.lists(st.tuples(st.integers(-12, 8), baskets), max_size=12))
    def add_many(self, batch):
        batch = [(self.now + step, basket) for step, basket in batch]
        read = bk.read([basket for _, basket in batch])
        times = np.array([time * 10**6 for time, _ in batch], np.int64)
        self.subject.add_many(bk.Baskets(read.rows, read.vocabulary, times=times))
        for time, basket in batch:
            self.take(time, basket)

    @rule(step=st.integers(-3, 6))
    def advance(self, step):
        self.subject.advance(self.now + step)
        self.take(self.now + step)

    @rule(seconds=st.integers(1, 20))
    def change_duration(self, seconds):
        self.subject.duration = self.seconds = seconds
        self.take(self.now)

    @invariant()
    def counts_what_came_too_late(self):
        assert self.subject.n_dropped == self.dropped


@pytest.mark.parametrize("machine", [TreeMachine, SizedWindowMachine, TimedWindowMachine])
def test_random_steps(machine, small_limits):
    run_state_machine_as_test(machine, settings=settings(max_examples=30, stateful_step_count=30))

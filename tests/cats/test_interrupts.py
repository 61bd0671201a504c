"""Ctrl-C at the points where Python can deliver it: as a function starts, and as a call into C returns."""

import sys
from collections import Counter
from itertools import count

import pytest

import basketry as bk
from basketry.baskets import labelled
from tests.contract import random_baskets

OLD = random_baskets(1, 12, 10, 4)
NEW = [*random_baskets(2, 20, 25, 5), OLD[0]]


def tree():
    return bk.CatsTree(OLD, threads=1)


def window(**limit):
    made = bk.Window(**limit)
    for time, basket in enumerate(OLD):
        made.add([*basket, f"only at {time}"], time)
    return made


CHANGES = {
    "add": (tree, lambda subject: subject.add(range(100, 200))),
    "add_many": (tree, lambda subject: subject.add_many(NEW)),
    "remove_many": (tree, lambda subject: subject.remove_many(OLD[2:])),
    "replace": (tree, lambda subject: subject.replace(OLD[0], range(200))),
    "slide": (lambda: window(size=3), lambda subject: subject.add(range(200))),
    "slide_many": (lambda: window(size=25), lambda subject: subject.add_many(NEW)),
    "late": (lambda: window(duration=8), lambda subject: subject.add(["late"], 7)),
    "shrink": (lambda: window(duration=12), lambda subject: setattr(subject, "duration", 2)),
}


def run(change, subject, place=None):
    """Interrupt the change at one of its points. Returns how many it passed."""
    points = count()

    def profile(frame, event, _):
        is_point = event in ("call", "c_return")
        is_ours = any(part in frame.f_code.co_filename for part in ("/basketry/cats/", "/basketry/vocabulary"))
        if is_point and is_ours and next(points) == place:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        change(subject)
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
    return next(points)


@pytest.mark.parametrize("name", CHANGES)
def test_an_interrupted_change_is_all_or_nothing(name, small_limits):
    make, change = CHANGES[name]
    before, finished = Counter(make()), make()
    n_points = run(change, finished)
    after, outcomes = Counter(finished), []
    for place in range(0, n_points, 1 + n_points // 200):
        subject = make()
        subscription = subject.subscribe()
        subscription.pull()
        run(change, subject, place)
        subject.check()
        held, update = Counter(subject), subscription.pull()
        assert held in (before, after)
        outcomes.append(held == after)
        followed = Counter() if update.restart else before.copy()
        for basket, copies in labelled(update.rows, update.vocabulary):
            followed[basket] += copies
        assert followed == held
        if held == before:
            change(subject)
        assert Counter(subject) == after
        if isinstance(subject, bk.Window):
            subject.add_many([[]] * subject.size) if subject.size else subject.advance(1000)
            assert not subject.item_counts()
    # Only once the work is done can Ctrl-C come too late.
    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > len(outcomes) * (0.98 if name.endswith("many") else 0.5)

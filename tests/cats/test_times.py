"""No mistaken time empties a window."""

import os
import pickle
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import basketry as bk

HOUR = timedelta(hours=1)


@pytest.fixture(params=["WEST+8", "EAST-9", "NEAR-0:30"])
def away_from_utc(request, monkeypatch):
    if os.name != "posix":
        pytest.skip("needs tzset")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def add_rows(frame_type, spell=lambda moment: moment):
    def add(window, moment):
        window.add_many(frame_type({"items": [["b"]], "at": [spell(moment)]}), time="at")

    return add


WAYS_TO_ADD = {
    "add": lambda window, moment: window.add(["b"], time=moment),
    "pandas": add_rows(pd.DataFrame),
    "polars": add_rows(pl.DataFrame),
    "text": add_rows(pl.DataFrame, datetime.isoformat),
}
every_way = pytest.mark.parametrize("add", WAYS_TO_ADD.values(), ids=WAYS_TO_ADD)


@every_way
def test_local_times_are_not_mixed_with_the_clock(away_from_utc, add):
    window = bk.Window(duration=HOUR)
    add(window, datetime.now())
    for held in (window, pickle.loads(pickle.dumps(window))):
        for mix in (held.advance, lambda moment, held=held: held.add(["c"], moment)):
            for moment in (None, time.time(), datetime.now(UTC)):
                with pytest.raises(bk.InputError, match="no zone"):
                    mix(moment)
        held.advance(datetime.now())
        assert (list(held), held.n_dropped) == ([{"b"}], 0)

    window = bk.Window(duration=HOUR)
    window.add(["a"])
    with pytest.raises(bk.InputError, match="no zone"):
        add(window, datetime.now())
    window.advance()
    assert list(window) == [{"a"}]


@every_way
def test_times_that_leave_no_doubt_mix_with_the_clock(away_from_utc, add):
    window = bk.Window(duration=HOUR)
    add(window, datetime(2025, 3, 1))
    window.add(["a"])
    add(window, datetime.now(UTC))
    add(window, datetime.now(UTC).replace(tzinfo=None))
    window.advance()
    assert window.item_counts() == {"b": 2, "a": 1}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda window: window.add(["b"], time=datetime.now(UTC) + timedelta(days=365)),
        lambda window: window.add(["b"], time=time.time() * 1000),
        lambda window: window.add(["b"], time=np.datetime64("12000-01-01")),
        lambda window: window.advance(time.time_ns() // 10**6),
        lambda window: window.advance(time.time() + 3 * 86_400),
        lambda window: window.add_many(pl.DataFrame({"items": [["b"], ["c"]], "at": [time.time(), 4e9]}), time="at"),
    ],
)
def test_a_time_far_past_the_clock_is_refused(mistake):
    window = bk.Window(duration=HOUR)
    window.add(["a"])
    with pytest.raises(bk.InputError):
        mistake(window)
    window.add(["a"])
    assert (window.item_counts(), window.n_dropped) == ({"a": 2}, 0)


def test_a_window_may_run_ahead_of_the_clock():
    window = bk.Window(duration=7 * 24 * HOUR)
    window.add(["a"], time=time.time() + 60)
    window.advance(datetime.now(UTC) + window.duration + HOUR)
    assert not len(window)
    window = pickle.loads(pickle.dumps(bk.Window(duration=HOUR, max_ahead=timedelta(days=10**5))))
    window.add(["a"], time=datetime(2200, 1, 1))
    assert list(window) == [{"a"}]

"""The times that a window is given. One wrong time can push out every basket, so each is held against the clock."""

import time as clock
from datetime import date, timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io.times import MICROSECOND, has_zone, microseconds

_MOST_SECONDS = 2**62 / 1e6
DEFAULT_MAX_AHEAD = timedelta(days=1)
# A time with no zone that is this close to the clock's UTC is UTC, since no zone lies so near.
_SURELY_UTC = 5 * 60 * 10**6


def now() -> int:
    return clock.time_ns() // 1000


def span_of(duration: Any, option: str) -> int:
    if isinstance(duration, np.timedelta64):
        duration = duration.astype("timedelta64[us]").item()
    span = _from_seconds(duration.total_seconds() if isinstance(duration, timedelta) else duration)
    if span is None or span <= 0:
        raise InputError(f"{option} must be a timedelta or a number of seconds, above 0, not {duration!r}.")
    return span


def stamp_of(time: Any) -> tuple[int, bool]:
    """Microseconds since 1970, and whether the time said its zone. Without one it is UTC, as it is in a file."""
    if time is None:
        return now(), True
    moment = time.astype("datetime64[us]").item() if isinstance(time, np.datetime64) else time
    if isinstance(moment, date) and moment == moment:
        return microseconds(moment), has_zone(moment)
    if isinstance(time, np.datetime64) or (stamp := _from_seconds(moment)) is None:
        raise InputError(f"time must be a datetime or a number of seconds since 1970, not {time!r:.60}.")
    return stamp, True


def _from_seconds(seconds: Any) -> int | None:
    if type(seconds) in (int, float) and abs(seconds) < _MOST_SECONDS:
        return round(seconds * 10**6)
    if (
        isinstance(seconds, bool | np.timedelta64)
        or not isinstance(seconds, Real)
        or not abs(float(seconds)) < _MOST_SECONDS
    ):
        return None
    return int(seconds) * 10**6 if isinstance(seconds, Integral) else round(float(seconds) * 1e6)


def refuse_ahead(stamp: int, max_ahead: int) -> None:
    if stamp > now() + max_ahead:
        hint = "Is it in milliseconds? Numbers count seconds." if stamp > 100 * now() else "Check its clock and zone."
        raise InputError(
            f"The time {np.datetime64(stamp // 10**6, 's')} is more than {max_ahead * MICROSECOND} ahead of the clock, "
            f"so every basket would leave the window. {hint} A higher max_ahead allows it."
        )


class Zones(NamedTuple):
    """The latest time that said its zone, and the latest that did not, and so may well be local."""

    zoned: int | None = None
    zoneless: int | None = None

    def after(self, stamp: int, is_zoned: bool, span: int) -> Zones:
        """Refuses to mix the two kinds where this machine's distance from UTC could decide what the window holds."""
        if is_zoned:
            zones = Zones(stamp if self.zoned is None else max(stamp, self.zoned), self.zoneless)
        elif abs(stamp - now()) < _SURELY_UTC:
            return self
        else:
            zones = Zones(self.zoned, stamp if self.zoneless is None else max(stamp, self.zoneless))
        if zones.zoned is not None and zones.zoneless is not None:
            offset = abs(clock.localtime().tm_gmtoff) * 10**6
            if offset and min(zones.zoned, zones.zoneless) > now() - span - offset:
                raise InputError(
                    "This window has times with no zone, which count as UTC, beside the clock or times with a zone, "
                    "and this machine is not on UTC. Give every time its zone, as datetime.now(UTC) and "
                    "time.astimezone() do. Or give none a zone, and pass one to every add and advance."
                )
        return zones

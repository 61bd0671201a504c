"""Times, as microseconds since 1970. One that names no zone is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from basketry.errors import InputError
from basketry.io.cells import as_number
from basketry.rows import Int64s

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_DAY = 86_400 * 10**6
_SPREADSHEET_EPOCH = 25_569
_LATEST = 253_402_300_800 * 10**6
_UNITS = {"seconds": 10**6, "milliseconds": 10**3, "microseconds": 1, "spreadsheet": _DAY}
# Far below any real time. From here up stand the dates whose order of day and month is not yet known.
_UNDECIDED = -(2**63)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-/. 年]+(\d{1,2}|[a-z]{3,9})[-/., 月]+(\d{1,4})日?"
    r"(?:[ t,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)?)?(?: ?(?:utc|gmt|z))?",
    re.ASCII,
)


def has_zone(moment: date) -> bool:
    return isinstance(moment, datetime) and moment.utcoffset() is not None


def microseconds(moment: date) -> int:
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // MICROSECOND


class Clock:
    """Reads a column's times. A date such as 01/02/2024 waits until another shows whether the day comes first."""

    def __init__(self, time_format: str | None) -> None:
        self._format = time_format
        self._day_first: bool | None = None
        self._undecided: list[tuple[str, int, int]] = []
        self._seen_number = False
        self.all_zoned = True

    def read(self, value: Any) -> int:
        """A time, or a stand-in for it that `settle` replaces."""
        if isinstance(value, np.datetime64):
            self.all_zoned = False
            return int(value.astype("datetime64[us]").astype(np.int64))
        if isinstance(value, date):
            return self._from_moment(value)
        with suppress(ValueError, OverflowError):
            if self._format is not None and self._format not in _UNITS:
                return self._from_moment(datetime.strptime(str(value), self._format))
            if (number := as_number(value)) is not None:
                return self._from_number(value, number)
            with suppress(ValueError):
                return self._from_moment(datetime.fromisoformat(str(value)))
            if match := _DATE.fullmatch(str(value).casefold()):
                self.all_zoned &= match[0].endswith(("utc", "gmt", "z"))
                return self._from_parts(match)
        raise self._unreadable(value)

    def _from_moment(self, moment: date) -> int:
        self.all_zoned &= has_zone(moment)
        return microseconds(moment)

    def _unreadable(self, value: Any) -> InputError:
        how = f" with {self._format!r}" if self._format else ""
        return InputError(
            f"cannot read {value!r:.60} as a time{how}. Give time_format: "
            f"a pattern such as '%d/%m/%Y %H:%M', or for numbers one of {', '.join(_UNITS)}."
        )

    def _from_number(self, value: Any, number: float) -> int:
        if self._format is None and not self._seen_number:
            serial_day = 36_000 < number < 55_000 and isinstance(value, str)
            if serial_day or re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", str(value)):
                raise ValueError("a date or a number of seconds")
        self._seen_number = True
        self.all_zoned &= self._format != "spreadsheet"
        days_before = _SPREADSHEET_EPOCH if self._format == "spreadsheet" else 0
        unit = _UNITS[self._format or "seconds"]
        time = (int(number) - days_before) * unit + round(number % (1 if number >= 0 else -1) * unit)
        if abs(time) >= _LATEST:
            raise OverflowError
        return round(time, -3) if days_before else time

    def _from_parts(self, match: re.Match[str]) -> int:
        first, second, third, hour, minute, seconds, fraction, half = match.groups()
        hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)

        def moment(year: str, month: str, day: str) -> int:
            century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
            clock = hours, int(minute or 0), int(seconds or 0), int((fraction or "").ljust(6, "0")[:6])
            return microseconds(datetime(int(year) + century, number, int(day), *clock))

        if first.isalpha():
            return moment(third, first, second)
        if len(first) == 4:
            return moment(first, second, third)
        if second.isalpha() or int(first) == int(second):
            return moment(third, second, first)
        if self._day_first is None and max(int(first), int(second)) > 12:
            self._day_first = int(first) > 12
        if self._day_first is not None:
            return moment(third, second, first) if self._day_first else moment(third, first, second)
        self._undecided.append((match[0], moment(third, second, first), moment(third, first, second)))
        return _UNDECIDED + len(self._undecided) - 1

    def settle(self, times: Int64s) -> Int64s:
        """Replace the stand-ins, in place, now that no more dates will come."""
        waiting = times < _UNDECIDED + len(self._undecided)
        if waiting.any():
            if self._day_first is None:
                raise InputError(
                    f"The date {self._undecided[-1][0]!r} may have its day or its month first. "
                    "Give time_format, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'."
                )
            meant = np.array([readings[1 if self._day_first else 2] for readings in self._undecided])
            times[waiting] = meant[times[waiting] - _UNDECIDED]
        return times

    def read_now(self, value: Any) -> int:
        """For a stream, which cannot wait."""
        time = self.read(value)
        return time if time > -_LATEST else int(self.settle(np.array([time]))[0])

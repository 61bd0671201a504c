"""The errors that a user's mistake or a limit raises."""


class BasketryError(Exception):
    """Something that the user can put right. The message says how."""


class InputError(BasketryError, ValueError):
    """Data or an option that cannot be used as given."""


class LimitError(BasketryError):
    """The job needs more results, memory or disk than it is allowed."""


class TooManyResultsError(LimitError):
    """There are more results than `max_results`, or than fit in memory."""

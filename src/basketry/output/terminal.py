"""Text that is safe to print. Nothing here loads NumPy."""

import re

# Controls (which start terminal escapes), line breaks, overrides of the writing direction, and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

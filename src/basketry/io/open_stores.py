"""The files that this process has open as stores.

Closing any other handle on one would release the process's locks, so a reader asks here before it opens a file.
"""

import os
from contextlib import suppress
from weakref import WeakValueDictionary

OPEN_STORES: WeakValueDictionary[tuple[int, int, int], object] = WeakValueDictionary()
"""By the file's device and inode, and the id of the object that holds it open."""


def is_open(path: str) -> bool:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return any(key[:2] == (status.st_dev, status.st_ino) for key in OPEN_STORES.copy())
    return False

"""Who may use a file that holds another's data: those who may use that one, or fewer, and never more."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_ACCESS_LISTS = ("system.posix_acl_access", "system.nfs4_acl")
_LIST_FOR_NEW_FILES = "system.posix_acl_default"
_SECURITY_LABEL = "security.selinux"


def _attributes(file: Path | int) -> list[str]:
    with suppress(OSError, AttributeError):
        return os.listxattr(file)
    return []


def has_access_list(file: Path) -> bool:
    return not set(_attributes(file)).isdisjoint([*_ACCESS_LISTS, _LIST_FOR_NEW_FILES])


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def inherit_access(new: int, old: Path, status: os.stat_result) -> None:
    """`new` is open, and so far private. It stays so if a step fails."""
    with suppress(OSError, AttributeError):
        os.fchown(new, -1, status.st_gid)
    mode, same_group = status.st_mode & 0o777, os.fstat(new).st_gid == status.st_gid
    lists = [name for name in _attributes(old) if name in _ACCESS_LISTS]
    with suppress(OSError):
        if _ACCESS_LISTS[0] in _attributes(new):
            os.removexattr(new, _ACCESS_LISTS[0])  # It came from the folder.
        if same_group:
            # With a list, the group's bits are only a bound on its entries, so the list comes first.
            for name in lists:
                os.setxattr(new, name, os.getxattr(old, name))
        else:
            # People move between the group and the others, so each gets only what both had.
            shared = 0 if lists else mode >> 3 & mode & stat.S_IRWXO
            mode = mode & stat.S_IRWXU | shared << 3 | shared
        if not (same_group and lists):
            os.fchmod(new, mode)
    with suppress(OSError, AttributeError):
        os.setxattr(new, _SECURITY_LABEL, os.getxattr(old, _SECURITY_LABEL))
    with suppress(OSError, AttributeError):
        os.fchown(new, status.st_uid, -1)

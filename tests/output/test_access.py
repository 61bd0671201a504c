"""A file that is replaced is open to nobody who could not use it before."""

import os
import struct
import sys

import pytest

import basketry as bk
from basketry.output.files import replacing
from basketry.store.file import StoreFile

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"


def allow_one_user(path, attribute):
    """What `setfacl -m u:4242:rw` makes of mode 0600."""
    owner, user, group, mask, others, nobody = 1, 2, 4, 16, 32, 2**32 - 1
    entries = [(owner, 6, nobody), (user, 6, 4242), (group, 0, nobody), (mask, 6, nobody), (others, 0, nobody)]
    try:
        os.setxattr(path, attribute, struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *one) for one in entries))
    except OSError:
        pytest.skip("this file system has no access lists")


def access_to(path):
    return oct(path.stat().st_mode & 0o7777), os.getxattr(path, ACCESS) if ACCESS in os.listxattr(path) else None


def replaced(path):
    with replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"
    return access_to(path)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    return tmp_path / "out.csv"


def refuse(*_):
    raise PermissionError


def test_an_access_list_is_kept(old):
    allow_one_user(old, ACCESS)
    assert access_to(old) == replaced(old)


def test_a_list_that_cannot_be_copied_leaves_the_file_private(old, monkeypatch):
    allow_one_user(old, ACCESS)
    monkeypatch.setattr(os, "setxattr", refuse)
    assert replaced(old) == ("0o600", None)


def test_the_folders_default_list_is_not_taken_on(old):
    old.chmod(0o640)
    allow_one_user(old.parent, DEFAULT)
    assert replaced(old) == ("0o640", None)


@pytest.mark.parametrize(("before", "after"), [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_another_group_gains_nothing(old, monkeypatch, before, after):
    try:
        os.chown(old, -1, 4242)
    except PermissionError:
        pytest.skip("only root can give a file to any group")
    old.chmod(before)
    monkeypatch.setattr(os, "fchown", refuse)
    assert replaced(old) == (oct(after), None)


@pytest.mark.parametrize("attribute", [ACCESS, DEFAULT])
def test_the_journal_of_a_store_is_as_private_as_the_store(tmp_path, monkeypatch, attribute):
    path, seen = tmp_path / "shop.store", []
    with bk.Store(path) as store:
        path.chmod(0o640)
        allow_one_user(path if attribute == ACCESS else tmp_path, attribute)

        def save(file, head, save=StoreFile.save):
            save(file, head)
            seen.append(access_to(tmp_path / "shop.store-journal"))

        monkeypatch.setattr(StoreFile, "save", save)
        store.add(["tea"])
        store.compact()
    assert seen == [access_to(path)] * 2
    assert list(tmp_path.iterdir()) == [path]

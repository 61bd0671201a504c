import errno
import io
import os
import stat
from contextlib import contextmanager

import pytest

import basketry as bk
from basketry.output import files
from basketry.output.files import check_destination, replacing
from basketry.output.formats import FORMATS
from tests.output.samples import awkward_itemsets, itemsets_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("out.doc", None, "does not say which format"),
        ("out.csv", "yaml", "format must be one of"),
        ("absent/out.csv", None, "there is no folder"),
        ("", "csv", "Is a directory"),
    ],
)
def test_a_bad_destination_is_explained(tmp_path, name, format, message):
    with pytest.raises(bk.InputError, match=message):
        itemsets_of({(1,): 2}).write(tmp_path / name, format)
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
        assert (tmp_path / "real").read_text() == "old"
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


@posix_only
def test_an_open_descriptor_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "ab") as log:
        itemsets_of({(1,): 2}).write(f"/dev/fd/{log.fileno()}", "fimi")
    assert (tmp_path / "log").read_text() == "before\n1 (2)\n"


@posix_only
@pytest.mark.parametrize("source", ["data.csv", "*.csv", "alias"])
def test_an_input_is_never_the_output(tmp_path, source):
    (tmp_path / "data.csv").write_text("a,b\n")
    (tmp_path / "alias").symlink_to("data.csv")
    with pytest.raises(bk.InputError, match="also an input"):
        check_destination(tmp_path / "data.csv", [str(tmp_path / source)])


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_a_limit(tmp_path, monkeypatch, format):
    class FullDisk(io.RawIOBase):
        def write(self, _):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(files, "_in_place_of", contextmanager(lambda _: (yield FullDisk())))
    with pytest.raises(bk.LimitError, match="No space left"):
        awkward_itemsets().write(tmp_path / "out", format)

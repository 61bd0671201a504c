import pytest

import basketry as bk
from basketry import resources
from basketry.resources import MIB, Budget, parse_size


@pytest.mark.parametrize(("text", "size"), [("1GiB", 2**30), ("512 mib", 2**29), ("1.5GB", 1_500_000_000), (77, 77)])
def test_sizes(text, size):
    assert parse_size(text) == size


def test_the_default_limit_follows_a_container(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(f"{500 * MIB}\n")
    (tmp_path / "memory.current").write_text(f"{450 * MIB}\n")
    (tmp_path / "memory.stat").write_text(f"anon {400 * MIB}\ninactive_file {30 * MIB}\nactive_file {20 * MIB}\n")
    layout = (str(tmp_path), *resources._CGROUP_LAYOUTS[""][1:])
    monkeypatch.setattr(resources, "_CGROUP_LAYOUTS", {"": layout})
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_containers", resources._containers.__wrapped__)
    (tmp_path / "cgroup").write_text("1:cpu:/other\n0::/pod/box\n")
    assert Budget().limit == Budget("1TB").limit == 80 * MIB
    with pytest.raises(bk.LimitError, match="80 MiB that this machine has free"):
        Budget().require(100 * MIB, "for this")

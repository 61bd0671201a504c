import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, because the first example of a test may have to compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which belong to others and are not part of the project."""
    folder = Path(os.environ.get("BASKETRY_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir() and "BASKETRY_DATA" not in os.environ:
        pytest.skip("the public data sets are absent; set BASKETRY_DATA to their folder")
    assert folder.is_dir(), f"BASKETRY_DATA names {folder}, which is no folder"
    return folder

"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page, language):
    """The code of a page's blocks. One that is marked `no-run` needs something that a test does not have."""
    return [code for name, code in re.findall(r"^```(.*)\n((?:.*\n)*?)```", page.read_text(), re.M) if name == language]


def having(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", having("python"))
def test_python_examples(page, folder):
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", having("sh"))
def test_commands_on_the_example_files(page, folder):
    lines = (
        "".join(blocks(page, "sh")).replace("\\\n", " ").replace("python3 run.py mine", "basketry mine").splitlines()
    )
    for line in lines:
        if line.startswith("basketry ") and " examples/" in line and not set(line) & set("|<>"):
            done = subprocess.run([sys.executable, "-m", *shlex.split(line, True)], cwd=folder, capture_output=True)
            assert done.returncode == 0, (line, done.stderr.decode())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

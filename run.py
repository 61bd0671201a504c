"""Set up a private environment in .venv, then run basketry or its checks there. It needs only Python 3.15 or later.

python3 run.py mine examples/baskets.csv --min-support 5%     any basketry command
python3 run.py test [PYTEST OPTIONS]
python3 run.py lint
python3 run.py bench NAME [--record]                          a module of benchmarks/
"""

import hashlib
import os
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

OLDEST = (3, 15)
PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python(*arguments: object, folder: Path | None = PROJECT) -> None:
    with subprocess.Popen([PYTHON, *map(str, arguments)], cwd=folder) as child:
        while child.returncode is None:
            # Ctrl-C reaches the child too, which then ends in its own way.
            with suppress(KeyboardInterrupt):
                child.wait()
    if child.returncode:
        sys.exit(child.returncode if child.returncode > 0 else 128 - child.returncode)


def is_usable() -> bool:
    """An environment that an older Python made cannot take the project."""
    return PYTHON.exists() and not subprocess.call([PYTHON, "-c", f"import sys; sys.exit(sys.version_info < {OLDEST})"])


def install(*extras: str) -> None:
    """Install the project with these extras, unless that was done since pyproject.toml last changed."""
    wanted = f"{PROJECT}[{','.join(extras)}]" if extras else str(PROJECT)
    stamp = ENVIRONMENT / hashlib.sha256(wanted.encode() + (PROJECT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists():
        return
    print(f"Setting up {ENVIRONMENT} ...", file=sys.stderr)
    if not is_usable():
        venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=os.name != "nt")
    python("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", wanted)
    stamp.touch()


def main(command: str = "--help", *arguments: str) -> None:
    if sys.version_info < OLDEST:
        sys.exit("basketry needs Python 3.15 or later.")
    if command == "test":
        install("test", "spark")
        python("-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments)
    elif command == "lint":
        install("lint", "test", "spark")
        python("-m", "ruff", "check", ".")
        python("-m", "ruff", "format", "--check", ".")
        python("-m", "mypy")
    elif command == "bench" and arguments:
        install("bench", "test", "spark")
        python("-m", f"benchmarks.{arguments[0]}", *arguments[1:])
    else:
        install()
        python("-m", "basketry", command, *arguments, folder=None)


if __name__ == "__main__":
    main(*sys.argv[1:])

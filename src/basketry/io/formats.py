"""Which reader a file goes to."""

from collections.abc import Iterator

from basketry.io.files import open_file
from basketry.io.fimi import read_fimi
from basketry.io.reading import Batch, Reading


def read_files(paths: list[str], reading: Reading) -> Iterator[Batch]:
    for path in paths:
        with open_file(path) as file:
            file.decode(reading.options.encoding)
            yield from read_fimi(file, reading)

"""The SQLite file of a store: its transactions, and its checksummed chunks. docs/store-format.md describes it."""

import ctypes
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from basketry.access import has_access_list, inherit_access, open_private
from basketry.errors import BasketryError, InputError, LimitError
from basketry.forks import forked_while_busy
from basketry.io.open_stores import OPEN_STORES

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"bskt")

Table = Literal["labels", "snapshot", "log"]
TABLES: tuple[Table, ...] = ("labels", "snapshot", "log")

_BUSY_SECONDS = 0.005
# SQLite shares its locks within a process, so in a forked child it takes these files for locked for good.
_ABANDONED: set[tuple[int, int]] = set()
_OUT_OF_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC)


class Head(NamedTuple):
    """The state of a store. The last three fields are the numbers of chunks in the tables of those names."""

    generation: int = 0
    n_baskets: int = 0
    n_labels: int = 0
    snapshot_size: int = 0
    log_size: int = 0
    labels: int = 0
    snapshot: int = 0
    log: int = 0


_SCHEMA = [
    f"CREATE TABLE head ({', '.join(f'{field} INTEGER' for field in Head._fields)}, checksum INTEGER)",
    *(f"CREATE TABLE {table} (number INTEGER PRIMARY KEY, checksum INTEGER, data BLOB)" for table in TABLES),
]


class Damage(Exception):
    """What is wrong with a file's contents. A transaction turns it into an error that names the file."""


class DiskFull(LimitError):
    pass


def _checksum(*fields: object, data: bytes = b"") -> int:
    return zlib.crc32(data, zlib.crc32(" ".join(map(str, fields)).encode()))


class StoreFile:
    """One connection, for one thread at a time. A rollback journal keeps all that is committed in the file itself."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool, timeout: float) -> None:
        self.name, self.path = os.fspath(path), Path(os.path.expanduser(path)).absolute()
        self._timeout, self._process = timeout, os.getpid()
        self._connection: sqlite3.Connection | None = None
        self._identity = (0, 0, 0)
        if not self.path.is_file() and (self.path.exists() or not create):
            raise InputError(f"There is no store {self.name}.")
        try:
            self._open(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        OPEN_STORES.pop(self._identity, None)
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def abandon(self) -> None:
        """For a child forked in mid-transaction. To close the connection there would take back the parent's batch."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._connection))
        _ABANDONED.add(self._identity[:2])

    @contextmanager
    def reading(self) -> Iterator[Head]:
        with self._transaction("DEFERRED"):
            yield self._head()

    @contextmanager
    def writing(self) -> Iterator[Head]:
        """Other writers wait from here on. All that is written is on the disk when the block ends, or none is."""
        with self._transaction("IMMEDIATE"):
            yield self._head()

    def chunks(self, head: Head, table: Table, start: int = 0) -> Iterator[bytes]:
        for number in range(start, getattr(head, table)):
            found = self._run(f"SELECT checksum, data FROM {table} WHERE number = ?", number)
            if not found or not isinstance(data := found[0][1], bytes):
                raise Damage(f"part {number} of its {table} is missing")
            if found[0][0] != _checksum(table, head.generation, number, data=data):
                raise Damage(f"part {number} of its {table} fails its checksum")
            yield data

    def append(self, head: Head, table: Table, chunks: Iterable[bytes]) -> Head:
        self._guard_journal()
        number = getattr(head, table)
        for data in chunks:
            checksum = _checksum(table, head.generation, number, data=data)
            self._run(f"INSERT INTO {table} VALUES (?, ?, ?)", number, checksum, data)
            number += 1
        return head._replace(**{table: number})

    def cleared(self, head: Head) -> Head:
        """Empty the tables, for the next generation."""
        self._guard_journal()
        for table in TABLES:
            self._run(f"DELETE FROM {table}")
        return Head(generation=head.generation + 1)

    def shrink(self, free_share: float) -> None:
        """Give the free pages back to the system, if they are more than this share of the file.

        We blank a page as we free it, but one from a batch that was taken back, or from release 0.1, may hold labels.
        """
        with self._errors_explained():
            if self._value("PRAGMA freelist_count") > free_share * self._value("PRAGMA page_count"):
                self._guard_journal()
                self._run("VACUUM")

    def save(self, head: Head) -> None:
        self._run("DELETE FROM head")
        self._run(f"INSERT INTO head VALUES ({'?, ' * len(head)}?)", *head, _checksum(*head))

    def _guard_journal(self) -> None:
        """SQLite gives its journal the file's mode but not its access list, which would open it to the file's group."""
        if has_access_list(self.path) or has_access_list(self.path.parent):
            with suppress(OSError), open(f"{self.path.resolve()}-journal", "xb", opener=open_private) as journal:
                inherit_access(journal.fileno(), self.path, self.path.stat())

    def _connect(self, parameters: str) -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?{parameters}"
        connection = sqlite3.connect(
            uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.text_factory = bytes
        return connection

    def _use(self, mode: str) -> None:
        self._connection = self._connect(f"mode={mode}")
        status = self.path.stat()
        self._identity = (status.st_dev, status.st_ino, id(self))
        if self._identity[:2] in _ABANDONED:
            raise forked_while_busy()
        OPEN_STORES[self._identity] = self
        self._run("PRAGMA synchronous = EXTRA")
        self._run("PRAGMA fullfsync = ON")
        self._run("PRAGMA cell_size_check = ON")
        self._run("PRAGMA secure_delete = ON")

    def _open(self, create: bool) -> None:
        # An ordinary connection would recover another program's journal. This one writes nothing and takes no lock.
        with suppress(sqlite3.Error, UnicodeDecodeError), closing(self._connect("mode=ro&immutable=1")) as look:
            if look.execute("PRAGMA page_count").fetchone()[0]:
                self._require_ours(look.execute("PRAGMA application_id").fetchone()[0])
        with self._errors_explained():
            self._use("rwc" if create else "rw")
            if create and self._is_blank():
                self._create()
        with self._transaction("DEFERRED"):
            self._verify()

    def _is_blank(self) -> bool:
        """Reading a value first rolls back what a killed creator left."""
        return self._value("PRAGMA application_id") == 0 and self.path.stat().st_size == 0

    def _create(self) -> None:
        with self._transaction("IMMEDIATE"):
            if self._value("PRAGMA application_id") == 0:
                for statement in (f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"):
                    self._run(statement)
                for statement in _SCHEMA:
                    self._run(statement)
                self.save(Head())

    def _require_ours(self, application_id: int) -> None:
        if application_id != APPLICATION_ID:
            raise InputError(f"{self.name} is not a basketry store. It was left as it is.")

    def _verify(self) -> None:
        self._require_ours(self._value("PRAGMA application_id"))
        head = self._head()
        if self.path.stat().st_size < self._value("PRAGMA page_count") * self._value("PRAGMA page_size"):
            raise Damage("its end is cut off")
        if self._value("PRAGMA quick_check(1)") != b"ok":
            raise Damage("its pages do not fit together")
        for table in TABLES:
            if self._value(f"SELECT count(*) FROM {table}") != sum(1 for _ in self.chunks(head, table)):
                raise Damage(f"its {table} has parts that do not belong")

    def _head(self) -> Head:
        if (version := self._value("PRAGMA user_version")) > FORMAT:
            raise InputError(
                f"{self.name} is a store of format {version}, and this release of basketry reads up to format "
                f"{FORMAT}. Upgrade basketry. The file was left as it is."
            )
        schema = {sql for (sql,) in self._run("SELECT sql FROM sqlite_master")}
        if version != FORMAT or schema != set(map(str.encode, _SCHEMA)):
            raise Damage("its tables are not those of a store")
        found = self._run("SELECT * FROM head")
        if len(found) != 1 or not all(type(field) is int and field >= 0 for field in found[0]):
            raise Damage("its head is missing")
        *fields, checksum = found[0]
        if checksum != _checksum(*fields):
            raise Damage("its head fails its checksum")
        return Head(*fields)

    def _value(self, statement: str) -> Any:
        return self._run(statement)[0][0]

    def _run(self, statement: str, *parameters: Any) -> list[Any]:
        """The wait for a lock is here and not in SQLite, where Ctrl-C could not end it."""
        if self._connection is None:
            raise InputError(f"The store {self.name} is closed.")
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return self._connection.execute(statement, parameters).fetchall()
            except sqlite3.OperationalError as error:
                if _code_of(error) & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                    raise

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self._errors_explained():
            if self._process != os.getpid() and self._connection is not None:
                self.close()  # A connection must not be used on both sides of a fork.
                self._process = os.getpid()
                self._use("rw")
            try:
                self._roll_back()
                self._run(f"BEGIN {kind}")
                yield
                self._run("COMMIT")
            finally:
                self._roll_back()

    def _roll_back(self) -> None:
        if self._connection is not None and self._connection.in_transaction:
            self._run("ROLLBACK")

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (Damage, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> BasketryError:
        code = _code_of(error)
        if code in _OUT_OF_SPACE:
            return DiskFull(f"Cannot write to {self.name}: the disk is full or failing. Nothing was changed.")
        match code & 0xFF:
            case sqlite3.SQLITE_BUSY:
                return LimitError(
                    f"Another program kept {self.name} locked for {self._timeout:g} seconds. Nothing was changed. "
                    "A higher timeout waits longer."
                )
            case sqlite3.SQLITE_NOTADB:
                return InputError(f"{self.name} is not a basketry store, or is damaged. It was left as it is.")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return InputError(f"Cannot open {self.name}. Check that its folder exists, and its permissions.")
            case sqlite3.SQLITE_READONLY:
                return InputError(f"Cannot write to {self.name}: it or its folder is read-only, or it was moved.")
            case sqlite3.SQLITE_IOERR:
                return InputError(f"Cannot use {self.name}: {error}.")
        return InputError(f"The store {self.name} is damaged: {error}. It was left as it is; restore a copy.")


def _code_of(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0)

"""The finished rows of an unfinished dataset.

SQLite supplies what is hard here: a batch is stored whole or not at all, whatever kills the
process or fills the disk, and its lock keeps a second command out and dies with its owner.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from dcfsim.core import Bools, Floats
from dcfsim.errors import InputError


class Checkpoint:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.keep = False  # otherwise the file is deleted on closing

    def add(self, rows: Mapping[int, Floats]) -> None:
        self.keep |= bool(rows)
        with self._database:
            packed = ((number, np.asarray(row, "<f8").tobytes()) for number, row in rows.items())
            self._database.executemany("INSERT INTO rows VALUES (?, ?)", packed)

    def finished(self, size: int) -> Bools:
        done = np.zeros(size, bool)
        for (number,) in self._database.execute("SELECT number FROM rows"):
            done[number] = True
        return done

    def batches(self, size: int, width: int) -> Iterator[tuple[list[int], Floats]]:
        """The rows of `size` runs at a time, in order, and the number of each one's run."""
        cursor = self._database.execute("SELECT number, data FROM rows ORDER BY number")
        while batch := cursor.fetchmany(size):
            numbers, runs = zip(*batch, strict=True)
            counts = [len(run) // (width * np.dtype("<f8").itemsize) for run in runs]
            if any(counts):
                values = np.frombuffer(b"".join(runs), "<f8").reshape(-1, width)
                yield np.repeat(numbers, counts).tolist(), values

    def metadata(self, key: str) -> str | None:
        found = self._database.execute("SELECT value FROM metadata WHERE key = ?", (key,)).fetchone()
        return None if found is None else str(found[0])

    def set_metadata(self, key: str, value: str) -> None:
        with self._database:
            self._database.execute("REPLACE INTO metadata VALUES (?, ?)", (key, value))


@contextmanager
def open_checkpoint(path: Path | None, fingerprint: str, force: bool) -> Iterator[Checkpoint]:
    """Rows made under another fingerprint are refused or, by force, dropped. No path: in memory."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path or ":memory:", timeout=0)
    checkpoint, ours = Checkpoint(database), False
    try:
        database.executescript("""
            PRAGMA locking_mode = EXCLUSIVE;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS rows (number INTEGER PRIMARY KEY, data BLOB);
            CREATE TABLE IF NOT EXISTS metadata (key TEXT PRIMARY KEY, value TEXT);
            COMMIT;
        """)
        checkpoint.keep = bool(database.execute("SELECT 1 FROM rows LIMIT 1").fetchone())
        ours = True
        if checkpoint.metadata("fingerprint") != fingerprint:
            if not force and checkpoint.keep:
                raise InputError(
                    f"{path} holds unfinished work from another scenario, input file, seed, engine, row "
                    "count or version of dcfsim. Repeat that command, choose another --out, or add --force "
                    "to discard it."
                )
            database.executescript("BEGIN; DELETE FROM rows; DELETE FROM metadata; COMMIT;")
            checkpoint.set_metadata("fingerprint", fingerprint)
            checkpoint.keep = False
        yield checkpoint
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another command is making this dataset right now: {path} is in use.") from None
        if isinstance(error, sqlite3.OperationalError):
            raise OSError(f"{path}: {error}") from None
        raise InputError(f"{path} is damaged ({error}). Delete it to start afresh.") from None
    finally:
        database.close()
        if path and ours and not checkpoint.keep:
            path.unlink(missing_ok=True)

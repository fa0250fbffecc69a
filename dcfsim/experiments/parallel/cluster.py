"""The workers of a Dask cluster."""

import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from importlib.metadata import version
from math import inf
from platform import python_version

from dcfsim.errors import InputError

CONNECT_S = 10
NO_WORKERS_S = 60
RECOUNT_S = 1


class Cluster:
    """A Dask scheduler, which itself runs the tasks of a dead worker again."""

    retries = 0

    def __init__(self, address: str) -> None:
        try:
            distributed = import_module("distributed")
        except ImportError as error:
            raise InputError('A scheduler needs Dask. In the clone: pip install ".[cluster]"') from error
        if not address.strip():
            raise InputError("The scheduler's address is empty. It looks like tcp://HOST:8786.")
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        self._executor = self._client.get_executor(pure=False)
        self._software = _software(python_version(), version("dcfsim"))
        self._size = 1
        self._checked: set[str] = set()
        self._counted_at, self._staffed_at = -inf, time.monotonic()

    def count(self) -> int:
        """Workers come and go during a run."""
        if time.monotonic() - self._counted_at > RECOUNT_S:
            self._check_connection()
            self._count_workers()
        return self._size

    def _count_workers(self) -> None:
        threads: dict[str, int] = self._client.nthreads()
        self._counted_at = time.monotonic()
        if threads:
            self._size, self._staffed_at = sum(threads.values()), self._counted_at
        elif self._counted_at - self._staffed_at > NO_WORKERS_S:
            raise ConnectionError(
                f"No Dask workers for {NO_WORKERS_S} s. Start some with: dask worker {self._address}"
            )
        if new := list(threads.keys() - self._checked):
            pythons = self._client.run(python_version, workers=new, on_error="return")
            releases = self._client.run(version, "dcfsim", workers=new, on_error="return")
            for worker in new:
                found = pythons[worker], releases[worker]
                if not any(isinstance(each, OSError) for each in found):  # an OSError: it has just left
                    _check_software(f"The worker at {worker}", _software(*found), self._software)
            self._checked.update(new)

    def submit(self, function: Callable[..., bytes], *args: bytes) -> Future[bytes]:
        self._check_connection()
        future: Future[bytes] = self._executor.submit(_checked_call, self._software, function, *args)
        return future

    def result(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        self._check_connection(lost=future.cancelled())
        try:
            return future.result()
        except KilledWorker as error:
            raise BrokenExecutor(str(error)) from error

    def _check_connection(self, lost: bool = False) -> None:
        if lost or self._client.status != "running":
            raise ConnectionError(f"The connection to the Dask scheduler at {self._address} was lost.")

    def close(self) -> None:
        self._client.close()


def _software(python: object, release: object) -> str:
    """What client and workers must share. A class is sent as bytecode, which crashes another Python."""
    minor = str(python).rpartition(".")[0]
    return f"Python {minor} and " + (f"dcfsim {release}" if isinstance(release, str) else "no dcfsim")


def _check_software(worker: str, found: str, needed: str) -> None:
    if found != needed:
        raise InputError(f"{worker} needs {needed}, and has {found}.")


def _checked_call(needed: str, function: Callable[..., bytes], *args: bytes) -> bytes:
    """A worker that has just joined may get a task before the client has checked it."""
    _check_software("A Dask worker", _software(python_version(), version("dcfsim")), needed)
    return function(*args)

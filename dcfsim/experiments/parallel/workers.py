"""The two kinds of worker under the executor: local processes, and those of a Dask cluster."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from dcfsim.errors import InputError

CONNECT_S = 10
NO_WORKERS_S = 60


class WorkerLostError(OSError):
    """A task killed every worker that ran it."""


class Workers(Protocol):
    size: int

    def submit(self, function: Callable[..., bytes], *args: bytes) -> Future[bytes]: ...

    def wait(self, futures: Collection[Future[bytes]]) -> set[Future[bytes]]:
        """Those that have finished, if any."""

    def result(self, future: Future[bytes]) -> bytes:
        """Raises BrokenExecutor if the task should be tried again, WorkerLostError if not."""


class LocalPool:
    """The standard process pool, started again when a worker dies."""

    def __init__(self, size: int) -> None:
        self.size = size
        # Asking for the default context would fix the start method, which is the user's to set.
        method = (
            multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        )
        self._context = multiprocessing.get_context(method)
        self._stop_signal, self._stop = self._context.Pipe(duplex=False)
        self._pool = self._start()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self.size, self._context, _prepare_worker, (self._stop_signal,))

    def submit(self, function: Callable[..., bytes], *args: bytes) -> Future[bytes]:
        with _main_hidden():
            try:
                return self._pool.submit(function, *args)
            except BrokenExecutor:
                self._pool.shutdown()
                self._pool = self._start()
                return self._pool.submit(function, *args)

    def wait(self, futures: Collection[Future[bytes]]) -> set[Future[bytes]]:
        # The timeout lets Ctrl-C through on Windows.
        return wait(futures, timeout=1, return_when=FIRST_COMPLETED).done

    def result(self, future: Future[bytes]) -> bytes:
        return future.result()

    def close(self) -> None:
        self._stop.send_bytes(b"stop")
        self._pool.shutdown()
        self._stop.close()
        self._stop_signal.close()


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned process first runs the user's script again, unless it finds none."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _prepare_worker(stop_signal: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process; the parent answers it
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # a forked progress bar may hold a lock on these
    # The variables are for libraries yet to be loaded, the call for those that a fork brought along.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = "1"
    threadpool_limits(1)
    threading.Thread(target=_exit_with_parent, args=(stop_signal,), daemon=True).start()


def _exit_with_parent(stop_signal: Any) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    multiprocessing.connection.wait([parent.sentinel, stop_signal])
    os._exit(0)


class Cluster:
    """A Dask scheduler, which itself runs the tasks of a dead worker again."""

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
        self.size = 1
        self._checked: set[str] = set()
        self._counted_at = self._staffed_at = time.monotonic()
        try:
            self._count_workers()
        except BaseException:
            self.close()
            raise

    def _count_workers(self) -> None:
        """Workers come and go during a run."""
        threads: dict[str, int] = self._client.nthreads()
        self._counted_at = time.monotonic()
        if threads:
            self.size, self._staffed_at = sum(threads.values()), self._counted_at
        elif self._counted_at - self._staffed_at > NO_WORKERS_S:
            raise ConnectionError(
                f"No Dask workers for {NO_WORKERS_S} s. Start some with: dask worker {self._address}"
            )
        if new := list(threads.keys() - self._checked):
            ours = version("dcfsim")
            for worker, theirs in self._client.run(version, "dcfsim", workers=new, on_error="return").items():
                if theirs != ours and not isinstance(theirs, OSError):  # an OSError: it has just left
                    found = theirs if isinstance(theirs, str) else "none"
                    raise InputError(f"The worker at {worker} needs dcfsim {ours}, and has {found}.")
            self._checked.update(new)

    def submit(self, function: Callable[..., bytes], *args: bytes) -> Future[bytes]:
        self._check_connection()
        future: Future[bytes] = self._executor.submit(function, *args)
        return future

    def wait(self, futures: Collection[Future[bytes]]) -> set[Future[bytes]]:
        done = wait(futures, timeout=1, return_when=FIRST_COMPLETED).done
        if time.monotonic() - self._counted_at > 1:
            self._check_connection()
            self._count_workers()
        return done

    def result(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        self._check_connection(lost=future.cancelled())
        try:
            return future.result()
        except KilledWorker as error:
            raise WorkerLostError(str(error)) from error

    def _check_connection(self, lost: bool = False) -> None:
        if lost or self._client.status != "running":
            raise ConnectionError(f"The connection to the Dask scheduler at {self._address} was lost.")

    def close(self) -> None:
        self._client.close()

"""Worker processes on this machine: loky's pool, which never runs the user's script a second time."""

import gc
import multiprocessing.connection
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import loky
from threadpoolctl import threadpool_limits


class WorkerLostError(OSError):
    """A task killed every worker that ran it."""


class LocalPool:
    """Starts again when a worker dies. A task that was in flight then raises BrokenExecutor."""

    retries = 2

    def __init__(self, size: int) -> None:
        self._size = size
        # Where Python itself would fork, so does loky: that spares each worker half a second of imports.
        method = multiprocessing.get_start_method(True) or multiprocessing.get_all_start_methods()[0]
        context = multiprocessing.get_context("fork") if method == "fork" else None
        self._lifeline = multiprocessing.Pipe(duplex=False)
        self._start = partial(
            loky.ProcessPoolExecutor, size, context=context, initializer=_prepare, initargs=self._lifeline
        )
        self._pool = self._start()

    def submit(self, function: Callable[..., bytes], *args: bytes) -> Future[bytes]:
        with _interrupt_delayed():  # the first task starts the workers
            try:
                future: Future[bytes] = self._pool.submit(function, *args)
            except BrokenExecutor:
                self._pool.shutdown()
                self._pool = self._start()
                future = self._pool.submit(function, *args)
        return future

    def count(self) -> int:
        return self._size

    def result(self, future: Future[bytes]) -> bytes:
        return future.result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


@contextmanager
def _interrupt_delayed() -> Iterator[None]:
    """Ctrl-C takes effect after the block. Python would discard it in the hooks that run around a fork."""
    if threading.current_thread() is not threading.main_thread():  # only that one handles signals
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _prepare(lifeline: Any, parents_end: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process; the parent answers it
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # a forked progress bar may hold a lock on these
    # The variables are for libraries yet to be loaded, the call for those that a fork brought along.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = "1"
    threadpool_limits(1)
    gc.freeze()  # loky may collect garbage every second, which need not search the libraries
    parents_end.close()
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()


def _exit_with_parent(lifeline: Any) -> None:
    multiprocessing.connection.wait([lifeline])
    os._exit(0)

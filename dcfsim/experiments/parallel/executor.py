"""Runs independent tasks in this process, on the local cores, or on a Dask cluster."""

import multiprocessing
import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from dcfsim.errors import InputError
from dcfsim.experiments.parallel.workers import Cluster, LocalPool, WorkerLostError, Workers

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_JOBS = 1024
# With less work than this, starting processes costs more than it saves.
LITTLE_WORK_S = 1.0


class _Job(NamedTuple):
    position: int
    task: Any
    losses: int = 0  # how often a worker died while this was in flight


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cpu_s: float = float("inf"),
    on_lost: Callable[[Task], Result] | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Yields (index, function(task)) as each finishes. `tasks` is read only as workers come free.

    `jobs` is by default every core, or this process alone if `cpu_s`, a rough guess at the whole
    work, is small. An exception in a task is raised here. The tasks of a worker that dies are run
    again; one that keeps killing its worker gives `on_lost(task)`, or raises WorkerLostError.
    """
    check_workers(jobs, scheduler)
    remaining: Iterator[_Job] = (_Job(*numbered) for numbered in enumerate(tasks))
    if scheduler is not None:
        with closing(Cluster(scheduler)) as cluster:
            yield from _spread(function, remaining, cluster, on_lost)
        return

    if jobs is None:
        may_have_children = not multiprocessing.current_process().daemon
        jobs = cores() if cpu_s >= LITTLE_WORK_S and may_have_children else 1
    first = list(islice(remaining, jobs))
    remaining = chain(first, remaining)
    if len(first) > 1:
        with closing(LocalPool(len(first))) as pool:
            yield from _spread(function, remaining, pool, on_lost)
    else:
        # As in a worker: the number of threads can change the last bit of a sum.
        with threadpool_limits(1):
            yield from ((job.position, function(job.task)) for job in remaining)


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    if jobs is not None and scheduler is not None:
        raise InputError("Give jobs or a scheduler, not both: a cluster's own workers set its size.")
    if jobs is not None and not (hasattr(jobs, "__index__") and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}.")


def cores() -> int:
    # A batch system may allow fewer cores than the machine has. Windows waits on 61 processes at most.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else min(os.cpu_count() or 1, 61)


def _spread(
    function: Callable[[Task], Result],
    remaining: Iterator[_Job],
    workers: Workers,
    on_lost: Callable[[Task], Result] | None,
) -> Iterator[tuple[int, Result]]:
    pickled_function = _pickled(function)
    flying: dict[Future[bytes], _Job] = {}
    again: deque[_Job] = deque()
    # A death takes down every task in flight. One that was there twice runs alone, to find the culprit.
    suspects: deque[_Job] = deque()

    def launch(job: _Job) -> None:
        flying[workers.submit(_call, pickled_function, _pickled(job.task))] = job

    while True:
        if suspects and not flying:
            launch(suspects.popleft())
        while not suspects and len(flying) < 2 * workers.size and all(j.losses < 2 for j in flying.values()):
            job = again.popleft() if again else next(remaining, None)
            if job is None:
                break
            launch(job)
        if not flying:
            return
        for future in workers.wait(flying):
            job = flying.pop(future)
            try:
                result = pickle.loads(workers.result(future))
            except (BrokenExecutor, WorkerLostError) as error:
                if isinstance(error, BrokenExecutor) and job.losses < 2:
                    (suspects if job.losses else again).append(job._replace(losses=job.losses + 1))
                    continue
                if on_lost is None:
                    raise WorkerLostError(
                        f"Task {job.position} killed every worker that ran it. Is there enough memory?"
                    ) from error
                result = on_lost(job.task)
            yield job.position, result


def _pickled(value: object) -> bytes:
    """Unlike pickle, cloudpickle carries a class from a script or notebook that the worker cannot import."""
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The work cannot be sent to other processes: {error}. Use jobs=1.") from error


def _call(function: bytes, task: bytes) -> bytes:
    return _pickled(pickle.loads(function)(pickle.loads(task)))

"""Runs independent tasks in this process, on the local cores, or on a Dask cluster."""

import multiprocessing
import pickle
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from dcfsim.errors import InputError
from dcfsim.experiments.parallel.cluster import Cluster
from dcfsim.experiments.parallel.pool import LocalPool, WorkerLostError
from dcfsim.scenario.schema import Scenario

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Progress = Callable[[float], None]  # is told the share of the work that is done

MAX_JOBS = 1024
WINDOWS_JOBS = 60  # it waits on 63 handles at most, and the pool needs three
# With less work than this, starting processes costs more than it saves.
LITTLE_WORK_S = 1.0
TASKS_PER_WORKER = 2  # in flight, so that none waits for its next
WAIT_S = 1  # at a time, for a task to finish: that lets Ctrl-C through on Windows
CPU_PER_SIMULATED_S = 0.01
SINR_COST = 20  # times the cost of a run in which all hear all


class _Job(NamedTuple):
    position: int
    task: Any
    deaths: int = 0  # how often a worker died while this was in flight


def run_tasks(
    function: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cpu_s: float = float("inf"),
    split: Callable[[Task], Sequence[Task]] = lambda task: [task],
    on_lost: Callable[[Task], Outcome] | None = None,
) -> Generator[tuple[int, Outcome], None, None]:
    """Yields (index, function(task)) as each finishes. `tasks` is read only as workers come free.

    `jobs` is by default every core, or this process alone if `cpu_s`, a rough guess at the whole
    work, is small. An exception in a task is raised here. The tasks of a worker that dies are run
    again. One that keeps killing its worker is `split` into parts, which each give a result under its
    index; if it has only one part, it gives `on_lost(task)`, or raises WorkerLostError.
    """
    check_workers(jobs, scheduler)
    remaining: Iterator[_Job] = (_Job(*numbered) for numbered in enumerate(tasks))
    if scheduler is None:
        if jobs is None:
            may_have_children = not multiprocessing.current_process().daemon
            jobs = loky.cpu_count() if cpu_s >= LITTLE_WORK_S and may_have_children else 1
        first = list(islice(remaining, min(jobs, WINDOWS_JOBS) if sys.platform == "win32" else jobs))
        remaining = chain(first, remaining)
        if len(first) <= 1:
            with threadpool_limits(1):  # as in a worker: the number of threads can change a sum's last bit
                yield from ((job.position, function(job.task)) for job in remaining)
            return
    workers = LocalPool(len(first)) if scheduler is None else Cluster(scheduler)
    with closing(workers):
        yield from _distribute(function, remaining, workers, split, on_lost)


def map_tasks(
    function: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    count: int,
    progress: Progress | None = None,
    **options: Any,
) -> Generator[Outcome, None, None]:
    """The `count` results of `run_tasks` in their tasks' order, so that the workers change no digit."""
    early: dict[int, Outcome] = {}
    turn = 0
    with closing(run_tasks(function, tasks, **options)) as results:
        for done, (index, result) in enumerate(results, 1):
            early[index] = result
            if progress:
                progress(done / count)
            while turn in early:
                yield early.pop(turn)
                turn += 1


def rough_cpu_s(scenario: Scenario) -> float:
    """What one run costs. It only decides whether other processes are worth starting."""
    cpu_s = (scenario.warmup_s + scenario.duration_s) * CPU_PER_SIMULATED_S
    return cpu_s * SINR_COST if scenario.uses_sinr else cpu_s


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    if jobs is not None and scheduler is not None:
        raise InputError("Give jobs or a scheduler, not both: a cluster's own workers set its size.")
    if jobs is not None and not (hasattr(jobs, "__index__") and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}.")


def _distribute(
    function: Callable[[Task], Outcome],
    remaining: Iterator[_Job],
    workers: LocalPool | Cluster,
    split: Callable[[Task], Sequence[Task]],
    on_lost: Callable[[Task], Outcome] | None,
) -> Iterator[tuple[int, Outcome]]:
    pickled_function = _pickled(function)
    in_flight: dict[Future[bytes], _Job] = {}
    suspects: deque[_Job] = deque()
    while True:
        room = TASKS_PER_WORKER * workers.count() - len(in_flight)
        # A death takes down every task in flight. Those run again one at a time, to find the culprit.
        if suspects or any(job.deaths for job in in_flight.values()):
            starting = [] if in_flight else [suspects.popleft()]
        else:
            starting = list(islice(remaining, max(room, 0)))
        for job in starting:
            in_flight[workers.submit(_call, pickled_function, _pickled(job.task))] = job
        if not in_flight:
            return
        for future in wait(in_flight, WAIT_S, FIRST_COMPLETED).done:
            job = in_flight.pop(future)
            try:
                yield job.position, pickle.loads(workers.result(future))
            except BrokenExecutor as error:
                if job.deaths < workers.retries:
                    suspects.append(job._replace(deaths=job.deaths + 1))
                elif len(parts := split(job.task)) > 1:
                    suspects += [_Job(job.position, part) for part in parts]
                elif on_lost is not None:
                    yield job.position, on_lost(job.task)
                else:
                    raise WorkerLostError(
                        f"Task {job.position} killed every worker that ran it. Is there enough memory?"
                    ) from error


def _pickled(value: object) -> bytes:
    """Unlike pickle, cloudpickle carries a class from a script or notebook that the worker cannot import."""
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The work cannot be sent to other processes: {error}. Use jobs=1.") from error


def _call(function: bytes, task: bytes) -> bytes:
    return _pickled(pickle.loads(function)(pickle.loads(task)))

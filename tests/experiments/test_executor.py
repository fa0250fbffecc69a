import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from types import SimpleNamespace

import psutil
import pytest
from threadpoolctl import threadpool_info

from dcfsim.errors import InputError
from dcfsim.experiments.parallel import executor
from dcfsim.experiments.parallel.executor import run_tasks
from dcfsim.experiments.parallel.pool import LocalPool, WorkerLostError


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_task_comes_back_once_with_its_index(jobs):
    assert sorted(run_tasks(lambda x: x * x, range(20), jobs=jobs)) == [(x, x * x) for x in range(20)]


def test_little_work_stays_in_this_process_and_more_does_not():
    def processes(**options):
        return {pid for _, pid in run_tasks(lambda _: os.getpid(), range(4), **options)}

    assert processes(cpu_s=0.1) == {os.getpid()}
    assert os.getpid() not in processes(jobs=2, cpu_s=0.1)


def test_windows_gets_no_more_jobs_than_it_can_wait_on(monkeypatch):
    sizes = []
    monkeypatch.setattr(executor, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(executor, "LocalPool", lambda size: sizes.append(size) or LocalPool(1))
    assert len(list(run_tasks(abs, range(70), jobs=64))) == 70
    assert sizes == [60]


def test_workers_have_one_blas_thread():
    def threads(_):
        import numpy as np  # noqa: F401

        return {library["num_threads"] for library in threadpool_info()}

    assert all(found <= {1} for _, found in run_tasks(threads, range(2), jobs=2))


def test_tasks_are_read_only_as_workers_come_free():
    endless = count()
    results = run_tasks(abs, endless, jobs=2)
    assert len(list(islice(results, 5))) == 5
    results.close()
    assert next(endless) <= 5 + 4


def test_an_error_is_raised_without_waiting_for_the_other_tasks():
    def task(number):
        if number:
            time.sleep(600)
        raise InputError("no good")

    with pytest.raises(InputError, match="no good"):
        list(run_tasks(task, range(3), jobs=2))


def test_the_task_of_a_killed_worker_is_run_again(tmp_path):
    def task(number):
        if number == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGTERM)
        return number

    assert sorted(run_tasks(task, range(12), jobs=2)) == [(n, n) for n in range(12)]
    assert (tmp_path / "died").exists()


def test_only_the_task_that_always_kills_its_worker_is_lost():
    def task(number):
        time.sleep(0.01)
        return os._exit(1) if number == 2 else number

    found = dict(run_tasks(task, range(8), jobs=2, on_lost=lambda _: "lost"))
    assert found == {n: n for n in range(8)} | {2: "lost"}
    with pytest.raises(WorkerLostError, match="Task 2"):
        list(run_tasks(task, range(8), jobs=2))


def test_a_batch_that_kills_its_worker_loses_only_the_culprit():
    def task(numbers):
        return os._exit(1) if 4 in numbers else numbers

    batches = [[0, 1, 2], [3, 4, 5], [6]]
    found = run_tasks(task, batches, jobs=2, split=lambda ns: [[n] for n in ns], on_lost=lambda _: [])
    assert sorted(found) == [(0, [0, 1, 2]), (1, []), (1, [3]), (1, [5]), (2, [6])]


def test_spawn_works_from_a_script_without_a_guard_and_with_its_own_class(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing\n"
        "from dcfsim.experiments.parallel.executor import run_tasks\n"
        "multiprocessing.set_start_method('spawn')\n"
        "class Double:\n"
        "    def __call__(self, x): return 2 * x\n"
        "print(sorted(run_tasks(Double(), [1, 2, 3], jobs=2)))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("[(0, 2), (1, 4), (2, 6)]\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
@pytest.mark.parametrize("moment", ["before", "after_in_parent"])
def test_ctrl_c_while_the_workers_start_stops_the_work(moment):
    code = f"""
import multiprocessing, os, signal, time
from dcfsim.experiments.parallel.executor import run_tasks
multiprocessing.set_start_method("fork")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
once = iter([True])
os.register_at_fork({moment}=lambda: next(once, False) and os.killpg(0, signal.SIGINT))
try:
    list(run_tasks(time.sleep, [1, 1], jobs=2))
except KeyboardInterrupt:
    print("stopped")
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, start_new_session=True, timeout=60
    )
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_workers_can_be_started_from_another_thread():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(sorted, run_tasks(abs, [-1, -2], jobs=2)).result() == [(0, 1), (1, 2)]


def test_workers_die_with_their_parent(tmp_path):
    code = (
        "import os, pathlib, time\n"
        "from dcfsim.experiments.parallel.executor import run_tasks\n"
        "list(run_tasks(lambda _: (pathlib.Path(str(os.getpid())).touch(), time.sleep(60)), [1, 2], jobs=2))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        try:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
            workers = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
        finally:
            parent.kill()

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(ended, workers)), seconds=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "from 1 to"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"jobs": 2}, "cannot be sent"),
        ({"scheduler": " "}, "empty"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        list(run_tasks(id, [threading.Lock()] * 2, **options))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\[cluster\]"):
        list(run_tasks(abs, [1], scheduler="tcp://127.0.0.1:1"))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("dcfsim.experiments.parallel.cluster.CONNECT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            list(run_tasks(abs, [1], scheduler=address))

import os
import signal
import subprocess
import sys

import pytest

from depthwidth.core.errors import InputError
from depthwidth.core.pool import local, task_pool


def test_tasks_get_the_context_and_come_back_in_order():
    with task_pool(2) as pool:
        for context in (10, 20):
            pool.share(context)
            values = list(pool.map(lambda shared, item: shared + item, range(7)))
            assert values == list(range(context, context + 7))
        assert set(pool.map(lambda *_: local.worker_slot(), range(2))) == {0, 1}


def test_a_worker_that_lost_the_context_is_sent_it_again():
    with task_pool(1) as pool:
        pool.share("rows")
        assert list(pool.map(lambda shared, _: local._forget() or shared, range(3))) == ["rows"] * 3


def test_errors_and_repeated_deaths_reach_the_caller():
    with task_pool(1) as pool:
        with pytest.raises(ZeroDivisionError):
            next(pool.map(lambda _, item: 1 / item, [0]))
        with pytest.raises(InputError, match="died 3 times"):
            next(pool.map(lambda *_: os.kill(os.getpid(), signal.SIGKILL), [0]))


SCRIPT = """
import multiprocessing, os, signal
from depthwidth.core.pool import task_pool
multiprocessing.current_process().daemon = True
with task_pool(1) as pool:
    print(*pool.map(lambda *_: os.kill(os.getpid(), signal.SIGINT) or print("noise") or 7, [0]))
"""


def test_workers_ignore_ctrl_c_the_current_folder_and_stdout(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('run by mistake')")
    done = subprocess.run([sys.executable, "-P", "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"7\n", b"noise\n")

"""Real processes, real signals and a real Dask cluster on loopback."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest
from distributed import Client, LocalCluster

from depthwidth.core.errors import InputError
from depthwidth.core.pool import cluster, task_pool
from depthwidth.training.state import State
from depthwidth.training.sweeps import schedule, sweep

SPEC = """
version = 2
formula = "sin(3*x) * y"
box = { x = "-1:1", y = [0, 2] }
hidden = [[24], [8, 8]]
seeds = 1
rates = [0.01]
steps = 80_000
train_size = 2000
val_size = 300
test_size = 300
"""
# A script with no __main__ guard, which checkpoints as often as it can.
SCRIPT = """
import signal, sys
from depthwidth.cli.main import main
from depthwidth.training.sweeps import schedule
schedule.CHECKPOINT_SECONDS = 0
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spec")
    (folder / "script.py").write_text(SCRIPT)
    (folder / "study.toml").write_text(SPEC)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def uninterrupted(spec):
    return sweep(spec, workers=1)


def steps_saved(folder):
    return sum(State.from_bytes(p.read_bytes()).step for p in folder.glob("checkpoints/*.npz"))


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_then_sigkill_then_resuming_gives_the_same_bits(spec, uninterrupted, tmp_path):
    command = [sys.executable, spec.with_name("script.py"), "sweep", spec, "-o", tmp_path]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    saved = 0
    for ending, workers in ((signal.SIGINT, "2"), (signal.SIGKILL, "1")):
        with subprocess.Popen([*command, "--workers", workers], **piped) as process:
            wait_until(lambda before=saved: steps_saved(tmp_path) > before + 2000)
            process.send_signal(signal.SIGSTOP)
            children = psutil.Process(process.pid).children()
            with pytest.raises(InputError, match="Another sweep is running"):
                sweep(spec, output=tmp_path)
            process.send_signal(ending)
            process.send_signal(signal.SIGCONT)
            out, err = process.communicate()
        expected = (130, "", "Interrupted. Run the same command to resume.\n")
        assert (process.returncode, out, err) == (expected if workers == "2" else (-9, "", ""))
        wait_until(lambda children=children: all(map(has_ended, children)))
        saved = steps_saved(tmp_path)
        assert saved < 160_000

    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"left" in shown
    for name in ("results.json", *(run.file for run in uninterrupted.runs)):
        assert (tmp_path / name).read_bytes() == (uninterrupted.folder / name).read_bytes()


def test_a_killed_local_worker_is_replaced(spec, uninterrupted, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
    with task_pool(1) as pool:
        worker = psutil.Process(*pool.map(lambda *_: os.getpid(), [None]))

    def kill_midway(progress):
        if progress.done > progress.total / 3 and not has_ended(worker):
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()

    result = sweep(spec, output=tmp_path, workers=1, progress=kill_midway)
    assert has_ended(worker)
    assert result.runs == uninterrupted.runs


def test_a_cluster_that_loses_a_worker_gives_the_same_bits(
    spec, uninterrupted, tmp_path, monkeypatch
):
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0.05)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as dask,
        Client(dask, set_as_default=False) as client,
    ):
        killed = threading.Event()
        victim = next(iter(client.run(os.getpid).values()))

        def kill_midway(progress):
            if progress.done > progress.total / 10 and not killed.is_set():
                assert progress.finished_trials < 2
                os.kill(victim, signal.SIGKILL)
                killed.set()

        address = dask.scheduler_address
        result = sweep(spec, output=tmp_path, scheduler=address, progress=kill_midway)
    assert killed.is_set()
    assert result.runs == uninterrupted.runs


def test_an_absent_scheduler_is_explained(spec, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            sweep(spec, output=tmp_path, scheduler=f"127.0.0.1:{unused.getsockname()[1]}")

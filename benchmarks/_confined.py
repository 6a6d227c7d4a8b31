"""Measures a function of the running script in a new process, confined to some cores."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time

import psutil

from depthwidth.core.pool.local import ONE_THREAD


def measure(cores, function, *arguments):
    """The function's value, its wall seconds, and the peak GB of its process tree."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, sys.argv[0], "--call", json.dumps([function.__name__, *arguments])],
        env=os.environ | ONE_THREAD | {"JAX_PLATFORMS": "cpu"},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    ) as process:
        while True:
            with contextlib.suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                # The proportional set size counts shared pages once.
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.5)
                break
        return json.loads(process.stdout.read()), time.perf_counter() - start, peak / 1e9


def ratio(top, bottom, unit):
    return f"{top / bottom:.2f} ({top:.3g} {unit} over {bottom:.3g} {unit})"


def main(script, comparisons):
    """Run the comparisons that the command line names, or all. `script` is its globals."""
    named = {comparison.__name__: comparison for comparison in comparisons}
    parser = argparse.ArgumentParser(description=script["__doc__"].partition("\n")[0])
    parser.add_argument("only", nargs="?", choices=named)
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        name, *given = json.loads(options.call)
        print(json.dumps(script[name](*given)))
    else:
        for name in [options.only] if options.only else named:
            named[name]()

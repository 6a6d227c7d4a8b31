"""Runs the command as a user would, and measures it."""

import json
import os
import subprocess
import sys
import time


def run(*words: str) -> tuple[dict, float, float]:
    """The command's JSON, its seconds from start to exit, and its peak memory in MiB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "depthwidth", *words, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return json.loads(output), time.perf_counter() - start, mebibytes

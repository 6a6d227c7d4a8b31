"""The program that a local worker runs: it answers requests until its input closes."""

import os
import pickle
import sys
import traceback
from dataclasses import replace
from typing import Any

import numpy as np

from depthwidth.training.engine import Rows, accelerators
from depthwidth.training.jobs import use_one_thread


class _Session:
    """The requests that a worker understands."""

    rows: Rows | None = None

    def accelerators(self) -> int:
        return accelerators()

    def load(self, dataset: Any, files: dict[str, str], slot: int) -> None:
        mapped = {name: np.load(path, mmap_mode="r") for name, path in files.items()}
        self.rows = Rows(replace(dataset, **mapped), slot)

    def unload(self) -> None:
        self.rows = None

    def run(self, job: Any) -> Any:
        return job.run(self.rows)


def serve(reply_descriptor: int) -> None:
    use_one_thread()
    session = _Session()
    replies = os.fdopen(reply_descriptor, "wb")
    try:
        while True:
            request, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = (True, getattr(session, request)(*arguments))
            except Exception:
                reply = (False, traceback.format_exc())
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    except (EOFError, OSError, pickle.UnpicklingError):
        # The parent has gone, and nothing here needs saving.
        os._exit(0)

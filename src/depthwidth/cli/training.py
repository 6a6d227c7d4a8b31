"""What the commands that train have in common: flags, progress bars and Ctrl-C."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag

if TYPE_CHECKING:
    from depthwidth.training.sweeps.schedule import Listener, Progress

FolderFlag = Annotated[
    Path | None, flag("Save here. The same command resumes from it.", "FOLDER", *options.OUTPUT)
]
WorkersFlag = Annotated[
    int | None, flag("Local worker processes. Default: one a core, or one a GPU.")
]
SchedulerFlag = Annotated[str | None, flag("Train on the Dask cluster at this address.", "ADDRESS")]


@contextmanager
def watched(resumable: bool) -> Iterator["Listener | None"]:
    """Progress bars on a terminal, and a last word if the user interrupts."""
    try:
        if sys.stderr.isatty():
            with _bars() as listener:
                yield listener
        else:
            yield None
    except KeyboardInterrupt:
        advice = "Run the same command to resume." if resumable else "With -o, it could resume."
        print(f"Interrupted. {advice}", file=sys.stderr)
        raise typer.Exit(130) from None


@contextmanager
def _bars() -> Iterator["Listener"]:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[count]} trained,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    current: list[progress.TaskID] = []

    def show(now: "Progress") -> None:
        count = f"{now.finished_trials}/{now.trials}"
        if not current:
            name = "".join(filter(str.isprintable, now.name))[:28]
            current.append(display.add_task(name, total=now.total, completed=now.done, count=count))
        display.update(current[0], completed=now.done, total=now.total, count=count)
        if now.finished_trials == now.trials:
            display.remove_task(current.pop())

    with display:
        yield show

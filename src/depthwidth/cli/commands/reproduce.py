from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.cli.training import FolderFlag, SchedulerFlag, WorkersFlag, watched
from depthwidth.studies.paper import NAMES, reproduce


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"{NAMES}.")],
    output: FolderFlag = None,
    quick: Annotated[bool, typer.Option("--quick", help="Run at reduced size.")] = False,
    steps: Annotated[int | None, flag("Batches for every training.")] = None,
    seeds: Annotated[int | None, flag("Seeds for every shape.")] = None,
    workers: WorkersFlag = None,
    scheduler: SchedulerFlag = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Run a part of the paper, and judge its claims by the results."""
    with watched(resumable=output is not None) as progress:
        result = reproduce(
            name,
            output=output,
            quick=quick,
            steps=steps,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    options.show(result, as_json)

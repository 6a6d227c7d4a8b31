from typing import Annotated

import typer

from depthwidth.cli.options import JsonFlag, print_json
from depthwidth.cli.training import FolderFlag, SchedulerFlag, WorkersFlag, watched
from depthwidth.studies.paper import NAMES, reproduce


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"{NAMES}.")],
    output: FolderFlag = None,
    quick: Annotated[bool, typer.Option("--quick", help="Run at reduced size.")] = False,
    steps: Annotated[int | None, typer.Option(help="Batches for every training.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Seeds for every shape.")] = None,
    workers: WorkersFlag = None,
    scheduler: SchedulerFlag = None,
    as_json: JsonFlag = False,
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
    if as_json:
        print_json(result.summary())
    else:
        print(result)

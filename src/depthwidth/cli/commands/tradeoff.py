from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli.options import (
    BoxFlags,
    ConstFlags,
    DtypeFlag,
    Formulas,
    JsonFlag,
    MethodFlag,
    PreferFlag,
    depth_ranges,
    named,
    print_json,
)
from depthwidth.cli.training import WorkersFlag, watched
from depthwidth.core.errors import InputError


def command(
    formulas: Formulas,
    box: BoxFlags = None,
    eps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="The largest error allowed. Several, as 1e-2,1e-4,1e-6, show how size grows.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Save the networks, table, pictures and page."
        ),
    ] = None,
    const: ConstFlags = None,
    depths: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST", help="As 2-6,10,20. Default: from 2 until depth saves no more neurons."
        ),
    ] = None,
    dtype: DtypeFlag = "float64",
    method: MethodFlag = "auto",
    prefer: PreferFlag = "size",
    max_neurons: Annotated[
        int | None, typer.Option(help="Save time: leave larger rows unbuilt. Default: 200000.")
    ] = None,
    narrow_seconds: Annotated[
        float | None,
        typer.Option(help="CPU time to seek narrower networks. Default: 10, or 0 for several eps."),
    ] = None,
    train: Annotated[
        bool, typer.Option("--train", help="Also train at the layer sizes that were built.")
    ] = False,
    seeds: Annotated[int | None, typer.Option(help="With --train. Default: 3.")] = None,
    steps: Annotated[int | None, typer.Option(help="With --train. Default: 10000.")] = None,
    workers: WorkersFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the smallest network that we can build at each depth, beside the proven floor."""
    from depthwidth.studies.tradeoffs import tradeoff

    training = {"seeds": seeds, "steps": steps, "workers": workers}
    if not train and any(value is not None for value in training.values()):
        raise InputError("--seeds, --steps and --workers are for training. Add --train.")
    with watched(resumable=output is not None) if train else nullcontext() as progress:
        result = tradeoff(
            formulas,
            named("--box", box),
            list(_accuracies(eps)) if eps else None,
            const=named("--const", const),
            depths=depth_ranges(depths) if depths else None,
            dtype=dtype,
            method=method,
            prefer=prefer,
            max_neurons=max_neurons,
            narrow_seconds=narrow_seconds,
            train=training if train else False,
            output=output,
            progress=progress,
        )
    if as_json:
        print_json(result.summary())
    else:
        print(result)
        if output is None:
            print("\nNothing was written: name a folder with -o for the networks and the picture.")


def _accuracies(texts: list[str]) -> Iterator[float]:
    for text in texts:
        try:
            yield from map(float, text.split(","))
        except ValueError:
            raise InputError(
                f"Cannot read --eps {text.strip()!r}. Give a number, as 1e-6, or several, as "
                "1e-2,1e-4,1e-6."
            ) from None

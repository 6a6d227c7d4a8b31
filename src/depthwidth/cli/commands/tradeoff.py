from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.cli.training import WorkersFlag, watched
from depthwidth.core.errors import InputError


def command(
    formulas: options.Formulas = None,
    box: options.BoxFlags = None,
    eps: Annotated[
        list[str] | None,
        flag("The largest error allowed. Several, as 1e-2,1e-4,1e-6, show how size grows.", "LIST"),
    ] = None,
    rtol: Annotated[
        list[str] | None, flag("Also allow this share of the value: 0.1%, or several.", "LIST")
    ] = None,
    output: Annotated[
        Path | None, flag("Save the networks, table, pictures and page.", "FOLDER", *options.OUTPUT)
    ] = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    depths: Annotated[
        list[str] | None,
        flag("As 2-6,10,20. Default: from 2 until depth saves no more neurons.", "LIST"),
    ] = None,
    dtype: options.DtypeFlag = "float64",
    method: options.MethodFlag = "auto",
    prefer: options.PreferFlag = "size",
    max_neurons: Annotated[
        int | None, flag("Save time: leave larger rows unbuilt. Default: 200000.")
    ] = None,
    narrow_seconds: Annotated[
        float | None,
        flag("Steps for narrower networks, in typical seconds. Default: 10, or 0 for several eps."),
    ] = None,
    train: Annotated[
        bool, typer.Option("--train", help="Also train at the layer sizes that were built.")
    ] = False,
    seeds: Annotated[int | None, flag("With --train. Default: 3.")] = None,
    steps: Annotated[int | None, flag("With --train. Default: 10000.")] = None,
    fit: Annotated[
        bool, typer.Option("--fit", help="Also show the smallest networks that fit can prove.")
    ] = False,
    effort: Annotated[float | None, flag("With --fit: multiplies its steps. Default: 1.")] = None,
    workers: WorkersFlag = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Show the smallest network that we can build at each depth, beside the proven floor."""
    from depthwidth.studies.tradeoffs import tradeoff

    training = {"seeds": seeds, "steps": steps, "workers": workers}
    if not train and any(value is not None for value in (seeds, steps, None if fit else workers)):
        raise InputError("--seeds, --steps and --workers are for training. Add --train.")
    if effort is not None and not fit:
        raise InputError("--effort is for fitting. Add --fit.")
    with watched(resumable=output is not None) if train else nullcontext() as progress:
        result = tradeoff(
            formulas,
            options.named("--box", box),
            _series(eps),
            rtol=_series(rtol),
            const=options.named("--const", const),
            model=model,
            net=options.named("--net", net),
            unroll=unroll,
            depths=options.depth_ranges(depths) if depths else None,
            dtype=dtype,
            method=method,
            prefer=prefer,
            max_neurons=max_neurons,
            narrow_seconds=narrow_seconds,
            train=training if train else False,
            fit={"effort": effort, "workers": workers} if fit else False,
            output=output,
            progress=progress,
        )
    options.show(result, as_json)
    if output is None and not as_json:
        print("\nNothing was written: name a folder with -o for the networks and the picture.")


def _series(texts: list[str] | None) -> list[str] | None:
    return ",".join(texts).split(",") if texts else None

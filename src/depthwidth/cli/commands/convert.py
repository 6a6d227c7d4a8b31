from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag


def command(
    source: Annotated[str, typer.Argument(help="An ONNX or NNet file.")],
    destination: Annotated[str, typer.Argument(help="The file to write: .onnx or .nnet.")],
    box_file: Annotated[
        str | None, typer.Argument(help="With --vnnlib, its file. Default: DESTINATION.vnnlib.")
    ] = None,
    dtype: Annotated[str | None, flag("Store the weights as float32 or float64.", "TYPE")] = None,
    bounds: Annotated[
        bool,
        typer.Option("--bounds", help="Also write OMLT's input bounds and proven neuron bounds."),
    ] = False,
    vnnlib: Annotated[
        bool, typer.Option("--vnnlib", help="Also write the box as VNN-LIB, for a verifier.")
    ] = False,
    box: options.BoxFlags = None,
    normalise: Annotated[
        bool, flag("Fold an NNet source's normalisation into the weights.")
    ] = True,
    clip: Annotated[
        bool, typer.Option("--clip", help="Keep an NNet source's input clipping, as a layer.")
    ] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Rewrite a network as plain ONNX or NNet, with bounds for solvers if asked."""
    from depthwidth.exchange.conversion import convert

    result = convert(
        source,
        destination,
        dtype=dtype,
        box=options.named("--box", box),
        bounds=bounds,
        normalise=normalise,
        clip=clip,
        vnnlib=box_file or vnnlib,
    )
    options.show(result, as_json)

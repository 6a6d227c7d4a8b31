from typing import Annotated

import typer

from depthwidth.cli.options import BoxFlags, JsonFlag, named, print_json


def command(
    source: Annotated[str, typer.Argument(help="An ONNX or NNet file.")],
    destination: Annotated[str, typer.Argument(help="The file to write: .onnx or .nnet.")],
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Store the weights as float32 or float64.")
    ] = None,
    bounds: Annotated[
        bool,
        typer.Option("--bounds", help="Also write OMLT's input bounds and proven neuron bounds."),
    ] = False,
    box: BoxFlags = None,
    normalise: Annotated[
        bool, typer.Option(help="Fold an NNet source's normalisation into the weights.")
    ] = True,
    clip: Annotated[
        bool, typer.Option("--clip", help="Keep an NNet source's input clipping, as a layer.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Rewrite a network as plain ONNX or NNet, with bounds for solvers if asked."""
    from depthwidth.exchange.conversion import convert

    result = convert(
        source,
        destination,
        dtype=dtype,
        box=named("--box", box),
        bounds=bounds,
        normalise=normalise,
        clip=clip,
    )
    if as_json:
        print_json(result.summary())
    else:
        print(result)

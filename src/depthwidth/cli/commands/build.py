from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.core.files import sparing_inputs

_INDICATOR = "For an indicator: "


def command(
    formulas: options.Formulas = None,
    box: options.BoxFlags = None,
    eps: options.EpsFlags = None,
    rtol: options.RtolFlags = None,
    exact_at: Annotated[
        list[str] | None, flag('Leave only rounding at this point, as "x=0,v=0".', "POINT")
    ] = None,
    output: Annotated[Path | None, flag("The ONNX file to write.", "FILE", *options.OUTPUT)] = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    max_depth: Annotated[int | None, flag("Hidden layers plus the output layer, at most.")] = None,
    max_width: Annotated[int | None, flag("Neurons in a layer, at most.")] = None,
    dtype: options.DtypeFlag = "float64",
    method: options.MethodFlag = "auto",
    prefer: options.PreferFlag = "size",
    dist: options.DistFlags = None,
    margin: Annotated[
        float | None, flag(_INDICATOR + "be exact outside this share of the radius.")
    ] = None,
    mse: Annotated[float | None, flag(_INDICATOR + "the mean squared error under --dist.")] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help=_INDICATOR + "fit the knots to --dist or --sample.")
    ] = False,
    sample: Annotated[Path | None, flag(_INDICATOR + "a table of points to tune on.")] = None,
    activation: Annotated[str, flag(_INDICATOR + "relu, sigmoid or threshold.")] = "relu",
    seed: Annotated[int, flag(_INDICATOR + "the seed of --tune.")] = 0,
    as_json: options.JsonFlag = False,
) -> None:
    """Compile a formula into a network with a proven error."""
    from depthwidth.cli.networks import check_destination, deliver

    check_destination(output)
    with sparing_inputs(output):
        network = depthwidth.build(
            formulas,
            options.named("--box", box),
            eps or None,
            rtol=rtol or None,
            exact_at=",".join(exact_at) if exact_at else None,
            dist=options.named("--dist", dist),
            const=options.named("--const", const),
            model=model,
            net=options.named("--net", net),
            unroll=unroll,
            max_depth=max_depth,
            max_width=max_width,
            dtype=dtype,
            method=method,
            prefer=prefer,
            margin=margin,
            mse=mse,
            tune=tune,
            sample=sample,
            activation=activation,
            seed=seed,
        )
    deliver(network, output, as_json)

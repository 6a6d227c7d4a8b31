from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli.options import (
    BoxFlags,
    ConstFlags,
    DistFlags,
    DtypeFlag,
    Formulas,
    JsonFlag,
    MethodFlag,
    PreferFlag,
    named,
    print_json,
)
from depthwidth.core.printing import abridged

_INDICATOR = "For an indicator: "


def command(
    formulas: Formulas,
    box: BoxFlags = None,
    eps: Annotated[float | None, typer.Option(help="The largest error allowed.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")
    ] = None,
    const: ConstFlags = None,
    max_depth: Annotated[
        int | None, typer.Option(help="Hidden layers plus the output layer, at most.")
    ] = None,
    max_width: Annotated[int | None, typer.Option(help="Neurons in a layer, at most.")] = None,
    dtype: DtypeFlag = "float64",
    method: MethodFlag = "auto",
    prefer: PreferFlag = "size",
    dist: DistFlags = None,
    margin: Annotated[
        float | None, typer.Option(help=_INDICATOR + "be exact outside this share of the radius.")
    ] = None,
    mse: Annotated[
        float | None, typer.Option(help=_INDICATOR + "the mean squared error under --dist.")
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help=_INDICATOR + "fit the knots to --dist or --sample.")
    ] = False,
    sample: Annotated[
        Path | None, typer.Option(help=_INDICATOR + "a table of points to tune on.")
    ] = None,
    activation: Annotated[
        str, typer.Option(help=_INDICATOR + "relu, sigmoid or threshold.")
    ] = "relu",
    seed: Annotated[int, typer.Option(help=_INDICATOR + "the seed of --tune.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Compile a formula into a network with a proven error."""
    from depthwidth.checker.kinds import claimed
    from depthwidth.exchange.solvers import weight_range

    if output is not None and output.suffix.lower() == ".nnet":
        raise depthwidth.InputError(
            "NNet cannot hold the certificate. Build a .onnx file, then use `depthwidth convert`."
        )
    network = depthwidth.build(
        formulas,
        named("--box", box),
        eps,
        dist=named("--dist", dist),
        const=named("--const", const),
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
    if output is not None:
        network.save(output)
    figures = {**claimed(network), "weight_range": weight_range(network) or (0.0, 0.0)}
    if as_json:
        print_json({**network.summary(), **figures, "file": output and str(output)})
        return
    smallest, largest = figures["weight_range"]
    hidden = abridged(network.hidden, 16, ",") or "none"
    print(
        f"Depth {network.depth}, width {network.width:,}, {network.neurons:,} neurons "
        f"(hidden layers: {hidden}), {network.parameters:,} parameters."
    )
    print(f"Nonzero weights range from {smallest:.3g} to {largest:.3g} in size.")
    print(figures["statement"])
    print(f"Wrote {output}." if output else "Nothing was written: name a file with -o.")

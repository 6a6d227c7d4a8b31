from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.core.printing import abridged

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
    from depthwidth.checker.kinds import claimed
    from depthwidth.exchange.solvers import weight_range

    if output is not None and output.suffix.lower() == ".nnet":
        raise depthwidth.InputError(
            "NNet cannot hold the certificate. Build a .onnx file, then use `depthwidth convert`."
        )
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
    if output is not None:
        network.save(output)
    figures = {**claimed(network), "weight_range": weight_range(network) or (0.0, 0.0)}
    if as_json:
        options.print_json({**network.summary(), **figures, "file": output and str(output)})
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

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.core.files import sparing_inputs


def command(
    formulas: options.Formulas = None,
    box: options.BoxFlags = None,
    eps: options.EpsFlags = None,
    rtol: options.RtolFlags = None,
    hidden: Annotated[
        str | None, flag("Seek the least error with these hidden layers, as 16,16.", "SIZES")
    ] = None,
    start: Annotated[Path | None, flag("A network to improve.", "FILE")] = None,
    output: Annotated[Path | None, flag("The ONNX file to write.", "FILE", *options.OUTPUT)] = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    max_depth: Annotated[int | None, flag("Hidden layers plus the output layer, at most.")] = None,
    max_width: Annotated[int | None, flag("Neurons in a layer, at most.")] = None,
    dtype: Annotated[
        str | None,
        flag(
            "The type that the bound is proven for. Default: the start's, or float64.",
            "float64|float32",
        ),
    ] = None,
    seed: Annotated[int, flag("The same seed gives the same network.")] = 0,
    effort: Annotated[float, flag("Multiplies the steps of training and of the search.")] = 1,
    max_work: Annotated[int | None, flag("The most boxes that one proof may bound.")] = None,
    workers: Annotated[int | None, flag("Processes for long proofs. Default: one a core.")] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Train a small network for a formula, and prove its largest error."""
    from depthwidth.cli.networks import check_destination, deliver

    check_destination(output)
    with sparing_inputs(output, start), _status() as progress:
        network = depthwidth.fit(
            formulas,
            options.named("--box", box),
            eps or None,
            rtol=rtol or None,
            hidden=None if hidden is None else options.hidden_sizes(hidden),
            start=start,
            const=options.named("--const", const),
            model=model,
            net=options.named("--net", net),
            unroll=unroll,
            max_depth=max_depth,
            max_width=max_width,
            dtype=dtype,
            seed=seed,
            effort=effort,
            max_work=max_work,
            workers=workers,
            progress=progress,
        )
    deliver(network, output, as_json)


@contextmanager
def _status() -> Iterator[Callable[[str], None] | None]:
    """A line on a terminal that names the present stage, and a last word on Ctrl-C."""
    try:
        if sys.stderr.isatty():
            from rich.console import Console

            with Console(stderr=True).status("Reading the formula") as status:
                yield status.update
        else:
            yield None
    except KeyboardInterrupt:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        raise typer.Exit(130) from None

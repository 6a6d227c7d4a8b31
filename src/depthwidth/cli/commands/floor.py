from typing import Annotated

import typer

from depthwidth.cli.options import (
    BoxFlags,
    ConstFlags,
    DistFlags,
    Formulas,
    JsonFlag,
    hidden_sizes,
    named,
    print_json,
)


def command(
    formulas: Formulas,
    box: BoxFlags = None,
    dist: DistFlags = None,
    const: ConstFlags = None,
    hidden: Annotated[
        str | None,
        typer.Option(metavar="SIZES", help="Hidden layers, as 20,20: prove their least error."),
    ] = None,
    eps: Annotated[
        float | None, typer.Option(help="An error to reach: prove the least size.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(help="With --eps: hidden layers plus the output layer.")
    ] = None,
    norm: Annotated[
        str | None,
        typer.Option(metavar="sup|mse", help="The default is sup on a box, and mse with --dist."),
    ] = None,
    radius: Annotated[
        str | None, typer.Option(metavar="R", help="For Theorem 3: the inner L1 radius.")
    ] = None,
    shell: Annotated[
        str | None,
        typer.Option(metavar="EPSILON", help="For Theorem 3: the shell runs to (1+EPSILON)·R."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove an error, or a width, that no network can go under."""
    from depthwidth.floors import floor

    result = floor(
        formulas,
        named("--box", box),
        dist=named("--dist", dist),
        const=named("--const", const),
        hidden=None if hidden is None else hidden_sizes(hidden),
        eps=eps,
        depth=depth,
        norm=norm,
        radius=radius,
        shell=shell,
    )
    if as_json:
        print_json(result.summary())
    else:
        print(result)

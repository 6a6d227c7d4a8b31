from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli.options import BoxFlags, ConstFlags, JsonFlag, named, print_json


def command(
    network: Annotated[Path, typer.Argument(help="An ONNX or NNet file.")],
    box: BoxFlags = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="Prove the error against this. One for each output."),
    ] = None,
    const: ConstFlags = None,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Hold an input of the box still, as x[2]=0.5."),
    ] = None,
    through: Annotated[
        list[str] | None,
        typer.Option(
            metavar="POINT",
            help="A point, as 0,1,0.5, or a CSV file of points. Two make a segment, three a plane.",
        ),
    ] = None,
    max_regions: Annotated[
        int | None,
        typer.Option(help="Stop past this many: 2,000,000 on a line and 500,000 in a plane."),
    ] = None,
    max_work: Annotated[
        int | None,
        typer.Option(help="The extra cells to spend on narrowing the error: 3,000,000."),
    ] = None,
    floors: Annotated[
        bool, typer.Option(help="Show the least error that any network of this shape can have.")
    ] = True,
    seed: Annotated[int, typer.Option(help="Chooses the samples, where errors are estimated.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the page, pictures and regions."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count any network's linear pieces exactly, and prove its error against a formula."""
    from depthwidth.inspection import inspect

    result = inspect(
        network,
        named("--box", box),
        against or None,
        const=named("--const", const),
        fix=named("--fix", fix),
        through=through or None,
        max_regions=max_regions,
        max_work=max_work,
        floors=floors,
        seed=seed,
        output=output,
    )
    if as_json:
        print_json(result.summary())
    else:
        print(result)

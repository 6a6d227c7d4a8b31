from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag


def command(
    network: Annotated[Path, typer.Argument(help="An ONNX or NNet file.")],
    box: options.BoxFlags = None,
    against: Annotated[
        list[str] | None, flag("Prove the error against this. One for each output.", "FORMULA")
    ] = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    fix: Annotated[
        list[str] | None, flag("Hold an input of the box still, as x[2]=0.5.", "NAME=VALUE")
    ] = None,
    through: Annotated[
        list[str] | None,
        flag(
            "A point, as 0,1,0.5, or a CSV of them. Two make a segment, three a plane.",
            "POINT",
        ),
    ] = None,
    max_regions: Annotated[
        int | None, flag("Stop past this many: 2,000,000 on a line and 500,000 in a plane.")
    ] = None,
    max_work: Annotated[
        int | None, flag("The extra cells to spend on narrowing the error: 3,000,000.")
    ] = None,
    floors: Annotated[
        bool, flag("Show the least error that any network of this shape can have.")
    ] = True,
    seed: Annotated[int, flag("Chooses the samples, where errors are estimated.")] = 0,
    output: Annotated[
        Path | None, flag("A folder for the page, pictures and regions.", "PATH", *options.OUTPUT)
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Count any network's linear pieces exactly, and prove its error against a formula."""
    from depthwidth.inspection import inspect

    result = inspect(
        network,
        options.named("--box", box),
        against or None,
        const=options.named("--const", const),
        model=model,
        net=options.named("--net", net),
        unroll=unroll,
        fix=options.named("--fix", fix),
        through=through or None,
        max_regions=max_regions,
        max_work=max_work,
        floors=floors,
        seed=seed,
        output=output,
    )
    options.show(result, as_json)

import sys
from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag


def command(
    network: Annotated[Path, typer.Argument(help="An ONNX or NNet file.")],
    table: Annotated[Path, typer.Argument(help="A CSV file with a column for each input.")],
    output: Annotated[
        Path | None, flag("Write the CSV here, not to standard output.", "PATH", *options.OUTPUT)
    ] = None,
    decimal: Annotated[
        str | None, flag("The table's decimal mark, . or , if it is ambiguous.", "MARK")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Run a network on each row of a table."""
    from depthwidth.exchange.evaluation import evaluate

    result = evaluate(network, table, output=output, decimal=decimal)
    if as_json:
        options.print_json(result.summary())
    elif output is None:
        sys.stdout.write(result.to_csv())
    else:
        print(result)
    for note in result.notes():
        print(f"Warning: {note}", file=sys.stderr)

from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli import options


def command(
    network: Annotated[Path, typer.Argument(help="An ONNX file that `build` wrote.")],
    as_json: options.JsonFlag = False,
) -> None:
    """Prove a saved network's bound again, from the file alone."""
    try:
        verdict = depthwidth.check(network)
    except depthwidth.CheckFailed as failure:
        if as_json:
            options.print_json({"valid": False, "reason": str(failure)})
        raise
    options.show(verdict, as_json)

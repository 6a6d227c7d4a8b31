from pathlib import Path
from typing import Annotated

import typer

import depthwidth
from depthwidth.cli.options import JsonFlag, print_json


def command(
    network: Annotated[Path, typer.Argument(help="An ONNX file that `build` wrote.")],
    as_json: JsonFlag = False,
) -> None:
    """Prove a saved network's bound again, from the file alone."""
    try:
        verdict = depthwidth.check(network)
    except depthwidth.CheckFailed as failure:
        if as_json:
            print_json({"valid": False, "reason": str(failure)})
        raise
    if as_json:
        print_json(verdict.summary())
    else:
        print(verdict)

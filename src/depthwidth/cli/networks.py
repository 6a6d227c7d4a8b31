"""What the commands that make a certified network have in common: its file and its report."""

from pathlib import Path

from depthwidth.checker.kinds import claimed
from depthwidth.cli import options
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged
from depthwidth.exchange.solvers import weight_range
from depthwidth.network import Network
from depthwidth.network.saving import format_of


def check_destination(output: Path | None) -> None:
    """Refuse a file that cannot be written, before any time goes into its network."""
    if output is None:
        return
    if format_of(output, ".onnx") == ".nnet":
        raise InputError(
            "NNet cannot hold the certificate. Write a .onnx file, then use `depthwidth convert`."
        )
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InputError(f"Cannot write {output}. Name a file in an existing, writable folder.")


def deliver(network: Network, output: Path | None, as_json: bool) -> None:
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

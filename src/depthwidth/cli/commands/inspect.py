import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.core.errors import InputError
from depthwidth.core.files import sparing_inputs
from depthwidth.core.printing import rounded_down, rounded_up

if TYPE_CHECKING:
    from depthwidth.inspection import Progress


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
    eps: Annotated[
        list[str] | None,
        flag("Ask only whether the error is within this. Once, or once for each output.", "ERROR"),
    ] = None,
    rtol: options.RtolFlags = None,
    certify: Annotated[
        Path | None, flag("Write the network here, with a proof that check repeats.", "FILE")
    ] = None,
    gap: Annotated[
        str, flag("How far apart a proof on boxes may leave the error's ends.", "SHARE")
    ] = "1%",
    max_regions: Annotated[
        int | None, flag("Stop past this many: 2,000,000 on a line and 500,000 in a plane.")
    ] = None,
    max_work: Annotated[
        int | None, flag("The cells or boxes to spend on narrowing the error: up to 3,000,000.")
    ] = None,
    workers: Annotated[int | None, flag("Processes for a long proof. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, flag("Bound the boxes on the Dask cluster at this address.", "ADDRESS")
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
    """Prove any network's worst error against a formula, and count its linear pieces."""
    from depthwidth.inspection import inspect

    with sparing_inputs(certify, network), _progress_line() as progress:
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
            eps=eps or None,
            rtol=rtol or None,
            certify=certify,
            gap=gap,
            max_regions=max_regions,
            max_work=max_work,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            floors=floors,
            seed=seed,
            output=output,
        )
    options.show(result, as_json)
    if result.was_interrupted:
        raise typer.Exit(130)
    if certify and not result.certified:
        cause = "exceeds" if result.holds is False else "is not proven to be within"
        ran_out = result.search and result.search.limited_by == "work"
        raise InputError(
            f"{certify} was not written: the error {cause} the tolerance. "
            + ("Raise --max-work, or allow a larger error." if ran_out else "Allow a larger one.")
        )


@contextmanager
def _progress_line() -> Iterator[Callable[["Progress"], None]]:
    """The ends so far: in place on a terminal, and as a line every ten seconds in a log."""
    in_place = sys.stderr.isatty()
    pause, clear = (0.5, "\r\x1b[K") if in_place else (10, "")
    due = time.monotonic() + pause

    def show(now: "Progress") -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + pause
            ends = f"{rounded_down(now.lower, 4)} to {rounded_up(now.upper, 4)}"
            line = f"Error {ends} so far. Work: {now.boxes:,} of at most {now.most_boxes:,}"
            print(clear + line, end="" if in_place else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    except KeyboardInterrupt:
        print(f"{clear}Interrupted.", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        print(clear, end="", file=sys.stderr)

from typing import Annotated

from depthwidth.cli import options
from depthwidth.cli.options import flag


def command(
    formulas: options.Formulas = None,
    box: options.BoxFlags = None,
    dist: options.DistFlags = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    hidden: Annotated[
        str | None, flag("Hidden layers, as 20,20: prove their least error.", "SIZES")
    ] = None,
    eps: Annotated[
        list[str] | None, flag("An error to reach: prove the least size.", "ERROR")
    ] = None,
    rtol: options.RtolFlags = None,
    depth: Annotated[int | None, flag("With an error: hidden layers plus the output.")] = None,
    norm: Annotated[
        str | None, flag("The default is sup on a box, and mse with --dist.", "sup|mse")
    ] = None,
    radius: Annotated[str | None, flag("For Theorem 3: the inner L1 radius.", "R")] = None,
    shell: Annotated[
        str | None, flag("For Theorem 3: the shell runs to (1+EPSILON)·R.", "EPSILON")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Prove an error, or a width, that no network can go under."""
    from depthwidth.floors import floor

    result = floor(
        formulas,
        options.named("--box", box),
        dist=options.named("--dist", dist),
        const=options.named("--const", const),
        model=model,
        net=options.named("--net", net),
        unroll=unroll,
        hidden=None if hidden is None else options.hidden_sizes(hidden),
        eps=eps or None,
        rtol=rtol or None,
        depth=depth,
        norm=norm,
        radius=radius,
        shell=shell,
    )
    options.show(result, as_json)

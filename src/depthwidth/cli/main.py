"""The `depthwidth` command: finds the subcommand, and turns errors into exit statuses."""

import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from depthwidth import __version__
from depthwidth.cli import commands
from depthwidth.core.arguments import speaking_in_flags
from depthwidth.core.errors import CheckFailed, InputError

_FLAG = re.compile(r"--.*|-o|-h", re.DOTALL)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"depthwidth {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """How deep and how wide must a ReLU network be for this function, to this accuracy?"""


def _application(first_word: str | None) -> typer.Typer:
    application = typer.Typer(
        callback=_overview,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [first_word] if first_word in names else names:
        command = import_module(f"{commands.__name__}.{name}").command
        application.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return application


def _shield_leading_minus(words: Sequence[str]) -> list[str]:
    """A space keeps a formula such as -x^2 from being read as a cluster of short flags."""
    return [
        f" {word}" if len(word) > 1 and word[0] == "-" and not _FLAG.fullmatch(word) else word
        for word in words
    ]


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 on success, 1 for a false certificate, 2 for bad input."""
    words = _shield_leading_minus(sys.argv[1:] if arguments is None else arguments)
    try:
        with speaking_in_flags(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _application(words[0] if words else None)(words, prog_name="depthwidth")
    except CheckFailed as error:
        print(f"Check failed: {error}", file=sys.stderr)
        sys.exit(1)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: Memory ran out. Ask for a smaller network or fewer rows.", file=sys.stderr)
        sys.exit(2)

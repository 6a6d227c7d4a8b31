"""Reading a sweep from a TOML file, whose keys are the keywords of `sweep`."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from depthwidth.core.arguments import shown
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, as_text, read_limited
from depthwidth.core.stamps import stamp, stamped_version
from depthwidth.training.sweeps.options import VERSION, names_its_grid

MAX_SPEC_BYTES = 1 << 18

_SINCE_VERSION_2 = frozenset(
    """model net unroll categories missing split split_by goal_rmse size_by polish extend_rates
    baselines""".split()  # noqa: SIM905
)
# A spec may come from anyone, so it cannot name a scheduler to send the data to.
KEYS = _SINCE_VERSION_2 | frozenset(
    """formula box dist const data target features ignore decimal hidden depths widths
    budgets seeds rates steps batch activation optimizer momentum schedule decay decay_every
    min_rate init keep scale train_size val_size test_size data_seed output workers""".split()  # noqa: SIM905
)
# The TOML reader's time and memory are quadratic in the parts of a dotted key.
_MAX_DOTS_IN_A_LINE = 2000


def names_a_spec(formula: object) -> bool:
    if isinstance(formula, str):
        return formula.strip().lower().endswith(".toml")
    return isinstance(formula, os.PathLike)


def rules_for(options: Mapping[str, Any], version: int) -> int:
    """A spec of version 1 that names its shapes and rates keeps training what it did."""
    is_old = version == 1 and names_its_grid(options) and not options.keys() & _SINCE_VERSION_2
    return 1 if is_old else VERSION


def read_spec(path: PathLike) -> tuple[dict[str, Any], int]:
    """The spec's options, with paths taken from its own folder, and its version."""
    path = Path(path.strip() if isinstance(path, str) else path)
    options = _parse(path)
    version = stamped_version(options, "spec", VERSION, path)
    options = {key: value for key, value in options.items() if key not in stamp("spec", 1)}
    for key in options:
        if key not in KEYS:
            raise InputError(f"{path} has the unknown key {shown(key)}. {_suggestion(key)}")
    for key in ("box", "dist", "const", "net"):
        _check_table(path, key, options.get(key, {}))
    formula = options.get("formula", "")
    if not all(isinstance(text, str) for text in (formula if type(formula) is list else [formula])):
        raise InputError(f'{path}: formula must be text. Write it as formula = "x*y".')
    options.setdefault("output", path.stem if path.suffix else f"{path.name}-sweep")
    for key in options.keys() & {"data", "output", "model"}:
        options[key] = _beside(path, key, options[key])
    for name, value in options.get("net", {}).items():
        options["net"][name] = _beside(path, name, value)
    for name, value in options.get("const", {}).items():
        if isinstance(value, str) and re.search(r"\.(csv|tsv|txt)$", value, re.IGNORECASE):
            options["const"][name] = str(_beside(path, name, value))
    return options, version


def _parse(path: Path) -> dict[str, Any]:
    text = as_text(read_limited(path, MAX_SPEC_BYTES)).read()
    for number, line in enumerate(text.split("\n"), start=1):
        if line.count(".") > _MAX_DOTS_IN_A_LINE:
            raise InputError(f"Line {number} of {path} is too long. Break it up.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} nests too deeply. Lists go two deep at most.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error


def _check_table(path: Path, key: str, table: Any) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{path}: {key} must be a table. Write it as {key} = {{ x = ... }}.")
    for name, value in table.items():
        if name in ("hidden", "seeds", "steps", "rates", "formula", "output"):
            raise InputError(f"{path}: {name} stands inside [{key}]. Move it above that line.")
        if not (isinstance(value, str) or (key != "dist" and _is_numeric(value))):
            raise InputError(
                f"{path}: cannot read {key} {shown(name)} = {shown(value)}. Give text."
            )


def _is_numeric(value: Any, depth: int = 0) -> bool:
    if isinstance(value, list):
        return depth < 2 and all(isinstance(v, str) or _is_numeric(v, depth + 1) for v in value)
    return type(value) in (int, float)


def _beside(spec: Path, key: str, value: Any) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise InputError(f"{spec}: {key} is {shown(value)}. Give a path, in quotes.")
    return spec.parent / value


def _suggestion(key: str) -> str:
    if key == "scheduler":
        return "Give the scheduler on the command line, or as a keyword."
    close = difflib.get_close_matches(key[:40], sorted(KEYS), n=1)
    return f"Did you mean {close[0]}?" if close else f"Use {', '.join(sorted(KEYS))}."

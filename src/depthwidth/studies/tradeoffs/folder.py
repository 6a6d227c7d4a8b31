"""The files that a trade-off leaves in its output folder."""

import json
from pathlib import Path
from typing import Any

from depthwidth.core.files import write_atomically
from depthwidth.core.tables import write_csv
from depthwidth.studies.tradeoffs.result import Tradeoff

_COLUMNS = (
    *("eps", "depth", "width", "neurons", "bound", "min_width", "min_neurons", "built_depth"),
    *("hidden", "parameters", "file", "narrower_width", "narrower_neurons", "narrower_bound"),
    *("narrower_file", "error_floor", "trained_error", "trained_rmse", "trained_file"),
    *("ratio", "fitted_width", "fitted_neurons", "fitted_bound", "fitted_file"),
    *("rtol", "relative_bound"),
)


def write_folder(result: Tradeoff, folder: Path) -> None:
    """Save everything, the networks first, so that no table names a missing file."""
    for network, name in result.files.items():
        network.save(folder / name)
    summary = result.summary()
    write_csv(folder / "tradeoff.csv", _COLUMNS, map(_cells, summary["rows"]))
    write_atomically(
        folder / "tradeoff.json", json.dumps(summary, indent=1, allow_nan=False) + "\n"
    )
    result.write_report(folder)


def _cells(row: dict[str, Any]) -> list[object]:
    # A spreadsheet would read 68,350 as one number.
    flat = row | {"hidden": "x".join(map(str, row["hidden"] or ()))}
    flat |= {
        key: " ".join(map(repr, row[key])) for key in ("eps", "rtol") if isinstance(row[key], list)
    }
    for group in ("narrower", "trained", "fitted"):
        flat |= {f"{group}_{key}": value for key, value in (row[group] or {}).items()}
    return [flat.get(column) for column in _COLUMNS]

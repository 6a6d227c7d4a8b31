"""The pieces or regions as data."""

import json
from pathlib import Path

import numpy as np

from depthwidth.core.files import write_atomically
from depthwidth.core.tables import write_csv
from depthwidth.inspection.regions import Partition
from depthwidth.inspection.result import Inspection

FORMAT_VERSION = 1


def write_data(result: Inspection, folder: Path) -> None:
    found = result.partition
    if found and result.scope and found.dimension == 1:
        _write_pieces(found, folder / "pieces.csv")
    elif found and result.scope:
        regions = [
            {"corners": corners.tolist(), "slopes": slopes.tolist(), "offsets": offsets.tolist()}
            for corners, slopes, offsets in zip(
                found.polygons(), found.slopes, found.offsets, strict=True
            )
        ]
        data = {"format": FORMAT_VERSION, **result.scope.summary()["slice"], "regions": regions}
        write_atomically(folder / "regions.json", json.dumps(data, separators=(",", ":")) + "\n")
    summary = {"format": FORMAT_VERSION, **result.summary()}
    write_atomically(folder / "summary.json", json.dumps(summary, indent=2) + "\n")


def _write_pieces(found: Partition, path: Path) -> None:
    assert found.begins_piece is not None
    first = np.flatnonzero(found.begins_piece)
    stop = np.append(first[1:], found.regions)
    columns = {
        "start": found.corners[2 * first, 0],
        "end": found.corners[2 * stop - 1, 0],
        "regions": stop - first,
    }
    outputs = found.values.shape[1]
    for output in range(outputs):
        suffix = f"[{output}]" if outputs > 1 else ""
        columns[f"slope{suffix}"] = found.slopes[first, output, 0]
        columns[f"offset{suffix}"] = found.offsets[first, output]
        columns[f"start_value{suffix}"] = found.values[2 * first, output]
        columns[f"end_value{suffix}"] = found.values[2 * stop - 1, output]
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_csv(path, list(columns), rows)

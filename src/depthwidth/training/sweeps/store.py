"""A sweep's folder. One process writes in it at a time, and replaces each file atomically."""

import contextlib
import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from depthwidth import __version__
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, make_folder, read_limited, write_atomically
from depthwidth.core.stamps import stamp, stamped_version
from depthwidth.core.tables import format_csv
from depthwidth.exchange import load, to_onnx_bytes
from depthwidth.training.dataset import PerTarget
from depthwidth.training.recipe import Trial
from depthwidth.training.state import State
from depthwidth.training.sweeps.options import VERSION
from depthwidth.training.sweeps.results import RECOMMENDED_FILE, SweepResult
from depthwidth.training.sweeps.runs import FIGURES
from depthwidth.training.sweeps.shapes import stem

_FORMAT = "depthwidth sweep"
_LIBRARIES = ("jax", "jaxlib", "optax", "llvmlite", "numpy", "scikit-learn")
_MAX_JSON_BYTES = 1 << 28
_OUR_NAMES = (
    *("results.json", "results.csv", "curves.csv", "report.html", "checkpoints", "networks"),
    *("baselines.json", RECOMMENDED_FILE),
)
_COLUMNS = ("depth", *FIGURES, "network")
_TARGET_COLUMNS = ("val_rmse", "test_rmse", "val_r2", "test_r2")


def environment() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "depthwidth": __version__,
        "python": platform.python_version(),
        **versions,
        "platform": f"{platform.system()} {platform.machine()}",
    }


class Store:
    def __init__(self, folder: Path, study: Mapping[str, Any], version: int) -> None:
        self.folder, self._version = folder, version
        self._study = json.loads(json.dumps(study))
        self._environments: list[Any] = []
        if (folder / "spec.json").exists():
            self._check_same_study(_read(folder / "spec.json"))
        elif taken := [name for name in _OUR_NAMES if (folder / name).exists()]:
            raise InputError(
                f"{folder} holds {taken[0]}, but not a sweep. Choose another output folder."
            )

    def begin(self, trials: Sequence[Trial]) -> None:
        """Write spec.json, which marks the folder as this study's."""
        current = environment()
        spec = {
            "study": self._study,
            "hidden": list(dict.fromkeys(trial.hidden for trial in trials)),
            "seeds": sorted({trial.seed for trial in trials}),
            "rates": sorted({trial.rate for trial in trials}),
            "environments": [*(e for e in self._environments if e != current), current],
        }
        self._write("spec.json", _stamped(spec, self._version))
        for name in ("checkpoints", "networks"):
            make_folder(self.folder / name)
            for draft in (self.folder / name).glob(".depthwidth-*.tmp"):
                draft.unlink(missing_ok=True)

    def has_results(self) -> bool:
        return (self.folder / "results.json").exists()

    def baselines(self) -> dict[str, PerTarget] | None:
        """None if they are missing or damaged, so that they are fitted again."""
        try:
            return dict(_read(self.folder / "baselines.json")["baselines"])
        except (ValueError, KeyError, TypeError):
            return None

    def save_baselines(self, baselines: Mapping[str, PerTarget]) -> None:
        self._write("baselines.json", _stamped({"baselines": baselines}))

    def load(self, trial: Trial) -> State:
        """A missing or damaged checkpoint starts its trial again, to the same result."""
        try:
            return State.from_bytes(self._checkpoint(trial).read_bytes())
        except Exception:  # A damaged archive can raise nearly anything.
            return State()

    def save(self, trial: Trial, state: State) -> None:
        try:
            write_atomically(self._checkpoint(trial), state.to_bytes())
        except InputError as error:
            reason = getattr(error.__cause__, "strerror", error)
            raise InputError(
                f"Cannot write a checkpoint in {self.folder}: {reason}. Earlier ones are safe. "
                "Make room, and run the same command to resume."
            ) from error

    def finish(self, result: SweepResult) -> None:
        for run in result.runs:
            if run.network is None:
                # Other rates may have left one.
                (self.folder / run.file).unlink(missing_ok=True)
            else:
                self._write(run.file, to_onnx_bytes(run.network))
        if result.recommended and result.network:
            self._write(RECOMMENDED_FILE, to_onnx_bytes(result.network))
        else:
            # One for an earlier goal would mislead, and networks/ still holds it.
            (self.folder / RECOMMENDED_FILE).unlink(missing_ok=True)
        self._write("results.json", _stamped(result.to_json(), indent=None))
        # Shapes are written 40x10: in much of the world a spreadsheet reads 40,10 as a number.
        runs = [("x".join(map(str, run.hidden)), run, run.summary()) for run in result.runs]
        own = list(product(result.targets, _TARGET_COLUMNS))
        rows = (
            [shape, *map(facts.get, _COLUMNS), *(run.per_target.get(t, {}).get(k) for t, k in own)]
            for shape, run, facts in runs
        )
        self._write("results.csv", format_csv(["hidden", *_COLUMNS, *map(" ".join, own)], rows))
        points = (
            [shape, run.seed, *point]
            for shape, run, _ in runs
            for point in zip(run.curve.steps, run.curve.train, run.curve.val, strict=True)
        )
        header = ["hidden", "seed", "step", "train_rmse", "val_rmse"]
        self._write("curves.csv", format_csv(header, points))
        self._write("report.html", result.to_html())

    def _check_same_study(self, saved: Mapping[str, Any]) -> None:
        if saved.get("study") != self._study:
            difference = _difference(saved.get("study"), self._study)
            raise InputError(
                f"{self.folder} holds a different study: {difference}. "
                "Choose another output folder. Only shapes, seeds, rates, the goal and the polish "
                "may change in one."
            )
        if isinstance(saved.get("environments"), list):
            self._environments = saved["environments"]

    def _checkpoint(self, trial: Trial) -> Path:
        name = f"{stem(trial.hidden)}-seed{trial.seed}-rate{trial.rate!r}"
        name += "-polished.npz" if trial.polish else ".npz"
        return self.folder / "checkpoints" / name

    def _write(self, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        with contextlib.suppress(OSError):
            if (self.folder / name).read_bytes() == data:
                return
        write_atomically(self.folder / name, data)


@contextlib.contextmanager
def locked_store(
    path: PathLike, study: Mapping[str, Any], version: int = VERSION
) -> Iterator[Store]:
    """The folder, locked against other sweeps until the block or the process ends."""
    folder = make_folder(path)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another sweep is running in {folder}. Wait for it, or choose another output folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose another output folder."
        ) from error
    try:
        yield Store(folder, study, version)
    finally:
        lock.release()


def saved_version(folder: PathLike) -> int | None:
    """The version under whose rules the folder's study was begun, if it holds one."""
    path = Path(folder) / "spec.json"
    return int(_read(path).get("version", 1)) if os.path.exists(path) else None


def open_sweep(folder: PathLike) -> SweepResult:
    """The result that a finished sweep left in its folder, with its networks."""
    path = Path(folder) / "results.json"
    if not path.exists():
        raise InputError(f"{folder} holds no finished sweep. Run the sweep, or check the path.")
    data = _read(path)
    try:
        result = SweepResult.from_json(data)
        str(result)
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Run the sweep again to rewrite it.") from error
    runs = tuple(
        run if run.status == "diverged" else replace(run, network=load(path.parent / run.file))
        for run in result.runs
    )
    return replace(result, runs=runs, folder=path.parent)


def _stamped(data: Mapping[str, Any], version: int = VERSION, indent: int | None = 1) -> str:
    stamped = {**stamp("sweep", version), "format": _FORMAT, **data}
    return json.dumps(stamped, indent=indent, allow_nan=False) + "\n"


def _read(path: Path) -> dict[str, Any]:
    content = read_limited(path, _MAX_JSON_BYTES)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.get("format") != _FORMAT:
        raise InputError(f"{path} is damaged, or is not a sweep's. Choose another folder.")
    stamped_version(data, "sweep", VERSION, path)
    return data


def _difference(saved: Any, wanted: Mapping[str, Any]) -> str:
    saved = saved if isinstance(saved, dict) else {}
    if saved.get("source") != wanted["source"]:
        return "its target or data differ"
    for name in {**wanted, **saved}:
        if saved.get(name) != wanted.get(name):
            return f"it has {name} = {saved.get(name)}, not {wanted.get(name)}"
    return "its settings differ"

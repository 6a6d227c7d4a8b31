"""What a caller asks about the worst error, and the search on boxes that answers it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from depthwidth.checker.boxes.bounds import refusal
from depthwidth.core.arguments import number, option
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.core.tolerance import Tolerance, share
from depthwidth.inspection.enclosure import ProvenError
from depthwidth.inspection.result import Inspection
from depthwidth.inspection.scope import Scope
from depthwidth.inspection.search import Effort, ErrorSearch, Search
from depthwidth.network import Network
from depthwidth.network.saving import format_of
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges


@dataclass(frozen=True)
class Question:
    """With neither field set, it asks for the two ends of the worst error."""

    tolerance: Tolerance | None = None
    certify: Path | None = None

    @staticmethod
    def read(
        network: Network,
        scope: Scope | None,
        target: Target | None,
        eps: object,
        rtol: object,
        certify: PathLike | None,
    ) -> "Question":
        """The caller's arguments, refused before any work if they cannot be served."""
        given = {"eps": eps, "rtol": rtol, "certify": certify}
        asked = [option(name) for name, value in given.items() if value is not None]
        if not asked:
            return Question()
        if scope is None or target is None:
            raise InputError(
                f"{asked[0]} needs a formula. Add {option('against')} or {option('model')}."
            )
        tolerance = None
        if eps is not None or rtol is not None:
            tolerance = target.tolerance(eps, rtol)
        if certify is None:
            return Question(tolerance)
        if not scope.is_whole_box:
            raise InputError(
                f"A certificate is about a whole box. Give each input a range with some width, "
                f"and leave out {option('fix')} and {option('through')}."
            )
        if reason := refusal(network, network.inputs):
            raise InputError(f"Cannot certify this network. {reason}")
        if format_of(certify, ".onnx") != ".onnx":
            raise InputError(f"Only ONNX holds a certificate. Write {option('certify', 'a.onnx')}.")
        if Path(certify).is_dir() or not Path(certify).parent.is_dir():
            raise InputError(f"Cannot write {certify}. Name a file in a folder that exists.")
        return Question(tolerance, Path(certify))


def read_gap(gap: object) -> float:
    """0.1 from 0.1, "0.1" or "10%"."""
    with suppress(InputError):
        gap = share(gap)
    return number("gap", gap, f"a share, as {option('gap', '10%')}", lambda x: 1e-9 <= x <= 1000)


def answered(result: Inspection, ranges: Ranges, question: Question, effort: Effort) -> Inspection:
    """The result with a search, unless the regions have answered. Writes any certificate."""
    network, scope, target, error = result.network, result.scope, result.target, result.error
    assert scope and target and error
    result = replace(result, tolerance=question.tolerance)
    is_decided = question.tolerance is None or result.holds is not None
    if isinstance(error, ProvenError) and is_decided and not question.certify:
        return result
    if result.was_interrupted:
        return result.noting(*[_unwritten(question)] * bool(question.certify))
    try:
        to_certify = question.certify is not None
        search = Search(network, target, scope, ranges, question.tolerance, effort, to_certify)
    except InputError as refused:
        if question.certify:
            raise
        return result.noting(str(refused))
    search.know(error.worst)
    try:
        search.run()
        found = search.result()
    except KeyboardInterrupt:
        found = search.result(interrupted=True)
    result = replace(result, search=found)
    if found.limited_by:
        result = result.noting(_why_open(found))
    if question.certify is None:
        return result
    if found.limited_by == "interrupt" or (question.tolerance and not found.holds):
        return result.noting(_unwritten(question))
    certified = found.certified()
    certified.save(question.certify)
    return replace(result, certified=certified, certified_file=question.certify)


def _unwritten(question: Question) -> str:
    return f"No certificate was written to {question.certify}."


def _why_open(found: ErrorSearch) -> str:
    aim = "the tolerance was decided" if found.tolerance else "the error's ends met"
    if found.limited_by == "interrupt":
        return f"The proof was interrupted before {aim}. Both ends still hold."
    if found.limited_by == "work":
        boxes = "1 box" if found.boxes == 1 else f"{found.boxes:,} boxes"
        return (
            f"The work limit was reached after {boxes}, before {aim}. Both ends "
            f"still hold. Raise {option('max_work')}, or inspect a smaller box."
        )
    return (
        f"Rounding, or a jump in the formula, stopped the proof before {aim}. Both ends still hold."
    )

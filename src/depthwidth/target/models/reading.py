"""From the text of a model file to a `Model`. Formulas stay text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, as_text, read_limited
from depthwidth.core.printing import shortened
from depthwidth.target.formula.limits import MAX_MODEL_BYTES, MAX_STEPS
from depthwidth.target.formula.tokens import NAME, plain_name
from depthwidth.target.models.model import Model, NetworkSource

_DECLARED = rf"({NAME})\s*+(\[\s*[0-9]+\s*\])?"
_INPUT = re.compile(
    rf"(?:(?i:inputs?)\s+(?!in\b))?(?P<names>{_DECLARED}(?:\s*,\s*{_DECLARED})*+)\s*"
    r"(?:(?<!\w)in(?!\w)|∈|(?=~))(?P<domain>[^=~].*|~.*)",
    re.S,
)
_INTERVAL = re.compile(r"\[([^,:\[\]]+),([^,:\[\]]+)\]")
_STEP = re.compile(rf"(?P<name>{NAME})\s*:?=(?!=)(?P<formula>.*)", re.S)
_OUTPUT = re.compile(r"(?i:outputs?)\b[\s:]+(?![\s=])(?P<rest>.*)", re.S)
# After an operator, "eps" is a name in the formula.
_TOLERANCE = re.compile(
    r"(?<=[^-+*/^@=<>(\s,])[\s,]++(?i:(eps|rtol))(?:\s*[=:]\s*|\s+)(?=[-+]?[0-9.])"
)
_UNFINISHED = re.compile(r"(?:\\|\.\.\.|(?<=[-+*/^@=]))$")
_QUOTED = '["\'“‘](?P<path>[^"“”\0]+)["\'”’]'
_FILE = re.compile(rf"(?P<kind>network|table)\s*\(\s*{_QUOTED}\s*\)")
_BEFORE_COMMENT = re.compile("""(?:[^#"']|"[^"]*"|'[^']*'|["'])*+""")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\x1a"))
_FORMS = 'Write "NAME in LOW:HIGH", "NAME = FORMULA" or "output NAME eps 1e-6".'


def read_model(given: Model | PathLike) -> Model:
    """The model in a file, or in text of more than one line."""
    if isinstance(given, Model):
        return given
    if isinstance(given, str) and "\n" in given:
        return _Reader("the model", Path()).read(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"A {type(given).__name__} is not a model. Give a path, a model's text, or a Model."
        )
    text = as_text(read_limited(given, MAX_MODEL_BYTES)).read()
    if "\0" in text or text.startswith("{\\rtf"):
        raise InputError(f"{given} is not plain text. Give a model file, saved as text.")
    return _Reader(os.fspath(given), Path(given).parent).read(text)


def named_file(step: object, folder: Path) -> object:
    """The file of a step table("a.csv") or network("a.onnx"). Any other step is itself."""
    if isinstance(step, os.PathLike) and Path(step).suffix.lower() in (".onnx", ".nnet"):
        return NetworkSource(step)
    if isinstance(step, str) and (match := _FILE.fullmatch(step)):
        path = folder / os.path.expanduser(PureWindowsPath(match["path"]).as_posix())
        return NetworkSource(path) if match["kind"] == "network" else path
    return step


class _Reader:
    def __init__(self, source: str, folder: Path) -> None:
        self._source, self._folder = source, folder
        self._inputs: dict[str, str] = {}
        self._steps: dict[str, Any] = {}
        self._outputs: dict[str, dict[str, str]] = {}
        self._lines: dict[str, int] = {}

    def read(self, text: str) -> Model:
        for count, (line, statement) in enumerate(_statements(text), start=1):
            try:
                if count > MAX_STEPS:
                    raise InputError(f"The model is past the limit of {MAX_STEPS:,} lines.")
                self._take(statement, line)
            except InputError as error:
                raise InputError(f"{self._place(line)}: {error}") from None
        if not self._lines:
            raise InputError(f"There is no statement in {self._source}. {_FORMS}")
        places = {name: self._place(line) for name, line in self._lines.items()}
        return Model(self._inputs, self._steps, self._outputs, places)

    def _place(self, line: int) -> str:
        return f"In {self._source}, line {line}"

    def _take(self, statement: str, line: int) -> None:
        if match := _INPUT.fullmatch(statement):
            domain = match["domain"].strip()
            if ends := _INTERVAL.fullmatch(domain):
                domain = f"{ends[1].strip()}:{ends[2].strip()}"
            elif ":" not in domain and not domain.startswith("~"):
                raise InputError(
                    f"The range {shortened(domain)} is not LOW:HIGH. "
                    f'Write it as "{shortened(match["names"].strip())} in -1:1".'
                )
            for name, size in re.findall(_DECLARED, match["names"]):
                self._inputs[self._claim(plain_name(name), line) + size] = domain
        elif match := _OUTPUT.fullmatch(statement):
            self._take_output(match["rest"], line)
        elif match := _STEP.fullmatch(statement):
            name = self._claim(plain_name(match["name"]), line)
            self._steps[name] = self._value(name, match["formula"].strip())
        elif re.match(rf"{NAME}\s*[(\[][^=]*[)\]]\s*=(?!=)", statement):
            raise InputError(
                f"{shortened(statement.partition('=')[0])} cannot be assigned to. A step has a "
                "plain name and no arguments. Write a vector whole, as v = [a, b]."
            )
        else:
            raise InputError(f"Cannot read {shortened(statement)!r}. {_FORMS}")

    def _claim(self, name: str, line: int) -> str:
        if name in self._lines:
            raise InputError(
                f"{name} is given twice, here and on line {self._lines[name]}. "
                "Rename or remove one."
            )
        self._lines[name] = line
        return name

    def _value(self, name: str, formula: str) -> object:
        if (source := named_file(formula, self._folder)) is not formula:
            return source
        if re.search(r"""["“”]|'.*'|^(network|table)\s*\(.*\.[a-z]{3,4}\s*\)$""", formula):
            raise InputError(
                f'Give a file a line of its own, as {name} = table("map.csv") or '
                f'{name} = network("net.onnx").'
            )
        if re.fullmatch(r"[^\[\]:]+:[^\[\]:]+", formula):
            raise InputError(f"This looks like a range. Write {name} in {shortened(formula)}.")
        return formula

    def _take_output(self, text: str, line: int) -> None:
        """`text` is what follows the word: "a, b eps 1e-3", or "a = x*y rtol 1%"."""
        subject, *words = (part.strip().removesuffix(",") for part in _TOLERANCE.split(text))
        tolerance = dict(zip(map(str.lower, words[::2]), words[1::2], strict=True))
        if 2 * len(tolerance) < len(words):
            raise InputError("A tolerance is given twice. Give eps and rtol once each.")
        names = [plain_name(name.strip()) for name in subject.split(",")]
        if match := _STEP.fullmatch(subject):
            self._take(match.group(), line)
            names = [plain_name(match["name"])]
        for name in names:
            if not re.fullmatch(NAME, name):
                raise InputError(
                    f"Cannot read the output {shortened(text)!r}. Name a step and give numbers "
                    'for its tolerance, as "output rate eps 1e-6 rtol 0.1%".'
                )
            self._claim(f"output {name}", line)
            self._outputs[name] = tolerance


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement without its comment, and its first line.

    It goes on after an open bracket, an operator, a backslash or "...", and before a sign.
    """
    first, depth, is_unfinished = 0, 0, 0
    parts: list[str] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text.translate(_INVISIBLE)), start=1):
        match = _BEFORE_COMMENT.match(line)
        code = match.group().strip().removesuffix(";") if match else ""
        if not code:
            continue
        goes_on = depth > 0 or is_unfinished or (parts and code[0] in "+-")
        if not goes_on or any(form.match(code) for form in (_INPUT, _STEP, _OUTPUT)):
            if parts:
                yield first, " ".join(parts)
            first, depth, parts = number, 0, []
        code, is_unfinished = _UNFINISHED.subn("", code, count=1)
        parts.append(code.strip())
        depth += sum(map(code.count, "([")) - sum(map(code.count, ")]"))
    if parts:
        yield first, " ".join(parts)

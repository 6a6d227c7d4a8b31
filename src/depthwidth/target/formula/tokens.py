"""Splitting a formula into tokens, and pointing at a place in it."""

import re
import unicodedata
from fractions import Fraction
from typing import Literal, NamedTuple

from depthwidth.core.errors import InputError
from depthwidth.target.formula.limits import MAX_CHARACTERS, MAX_NUMBER_BITS

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FROM_SUPERSCRIPT = str.maketrans(_SUPERSCRIPTS + "⁻⁺", "0123456789-+")
_DIGITS = "[0-9]+(?:_[0-9]+)*"
NAME = rf"[^\W\d{_SUPERSCRIPTS}][^\W{_SUPERSCRIPTS}]*"
_MODULE = "np|numpy|math|mpmath|mp|scipy|special|linalg|sympy|sp|torch|nn|functional|F|jax|jnp"
_TOKEN = re.compile(
    r"(?P<space>[\s\u200b\u2060-\u2062\ufeff]+)"
    rf"|(?P<number>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+−]?[0-9]+)?)"
    rf"|(?P<superscript>[⁻⁺]?[{_SUPERSCRIPTS}]+)"
    rf"|(?:(?:{_MODULE})\.(?!T\b)){{1,3}}(?P<qualified>{NAME})"
    rf"|(?P<name>{NAME})"
    r"|(?P<symbol>\*\*|<=|>=|\.T\b|[-+*/@^()\[\],:<>√−–×·⋅∗÷≤≥])"
    r"|(?P<stray>.)",
    re.DOTALL,
)
_PLAIN_SYMBOLS = {"**": "^", "≤": "<=", "≥": ">=", **dict(zip("−–×·⋅∗÷", "--****/", strict=True))}
_STRAY_CURES = {
    "=": "Leave out a name before a formula or an argument; compare with <=, <, >= or >.",
    "|": "Write an absolute value as abs(x).",
    "‖": "Write a norm as norm2(x) or norm1(x).",
    "{": "Use round brackets.",
    "\\": "Write the formula in plain text, as sin(x)/2, without LaTeX.",
    ";": "Separate arguments with commas, and give each formula on its own.",
    ".": "Call a function by its plain name, as sin(x), and write a number as 0.5.",
}
_MAX_DIGITS = MAX_NUMBER_BITS * 3 // 10
_DECIMAL = re.compile(r"([-+]?)([0-9]*)\.?([0-9]*)(?:[eE]([-+]?[0-9]{1,9}))?")
_CONTEXT = 36


class Token(NamedTuple):
    kind: Literal["number", "superscript", "name", "qualified", "symbol", "end"]
    text: str
    """In plain spelling: ASCII symbols and digits, and no module before a qualified name."""
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`, closed by one of kind "end"."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The formula is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Shorten it with vectors, and move its numbers to --const."
        )
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup, match.group()
        if kind == "symbol":
            tokens.append(Token("symbol", _PLAIN_SYMBOLS.get(word, word), *match.span()))
        elif kind == "number":
            tokens.append(Token("number", word.replace("_", "").replace("−", "-"), *match.span()))
        elif kind == "name":
            tokens.append(Token("name", plain_name(word), *match.span()))
        elif kind == "qualified":
            tokens.append(Token("qualified", plain_name(match["qualified"]), *match.span()))
        elif kind == "superscript":
            tokens.append(Token("superscript", word.translate(_FROM_SUPERSCRIPT), *match.span()))
        elif kind == "stray":
            cure = _STRAY_CURES.get(word, "Remove it; the operators are + - * / ^ @ and <=.")
            raise error_at(text, match.start(), f"Unexpected character {word!r}. {cure}")
    return [*tokens, Token("end", "", len(text), len(text))]


def plain_name(name: str) -> str:
    """One spelling for names that look alike, as in Python: x₁ is x1."""
    return "pi" if (plain := unicodedata.normalize("NFKC", name)) == "π" else plain


def exact_decimal(text: str) -> Fraction:
    """The value of a decimal such as -1.5e-3, refused before a huge one is computed."""
    match = _DECIMAL.fullmatch(text)
    if match and len(text) <= _MAX_DIGITS and (match[2] or match[3]):
        sign, whole, decimals, exponent = match.groups()
        shift = int(exponent or 0) - len(decimals)
        if abs(shift) + len(whole) <= _MAX_DIGITS:
            digits = int(sign + whole + decimals)
            return Fraction(digits * 10**shift) if shift >= 0 else Fraction(digits, 10**-shift)
    raise InputError(
        f"{shortened(text)} is not a number within the limit of {_MAX_DIGITS:,} digits. "
        "Use a number of ordinary size."
    )


def shortened(text: str, start: int = 0, end: int | None = None) -> str:
    """A stretch of `text` on one line, without its middle if it is long."""
    end = len(text) if end is None else end
    if end - start <= 2 * _CONTEXT:
        return " ".join(text[start:end].split())
    return " ".join(f"{text[start : start + _CONTEXT]} ... {text[end - _CONTEXT : end]}".split())


def error_at(text: str, position: int, message: str) -> InputError:
    """An error that shows the formula around `position`, with a caret under it."""
    start, end = max(0, position - _CONTEXT), position + _CONTEXT
    before = ("..." if start else "") + text[start:position]
    line = before + text[position:end] + ("..." if end < len(text) else "")
    shown = "".join(character if character.isprintable() else " " for character in line)
    return InputError(f"{message}\n  {shown}\n  {' ' * len(before)}^")

"""Splitting a formula into tokens, and pointing at a place in it."""

import re
import unicodedata
from typing import Literal, NamedTuple

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened
from depthwidth.target.formula.limits import MAX_CHARACTERS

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
    r"|(?P<symbol>\*\*|[<>=!]=|&&|\|\||\.T\b|[-+*/@^()\[\],:<>&|~√−–×·⋅∗÷≤≥≠])"
    r"|(?P<stray>.)",
    re.DOTALL,
)
_PLAIN_SYMBOLS = {
    "**": "^",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "&&": "&",
    "||": "|",
    **dict(zip("−–×·⋅∗÷", "--****/", strict=True)),
}
_STRAY_CURES = {
    "=": "Leave out a name before a formula or an argument; compare with <=, <, >=, > or ==.",
    "%": "Write a remainder as mod(x, 2), and 5% as 0.05.",
    "?": "Write a branch as where(condition, a, b).",
    "‖": "Write a norm as norm2(x) or norm1(x).",
    "{": "Use round brackets.",
    "\\": "Write the formula in plain text, as sin(x)/2, without LaTeX.",
    ";": "Separate arguments with commas, and give each formula on its own.",
    ".": "Call a function by its plain name, as sin(x), and write a number as 0.5.",
}
_OTHER_SINC = re.compile(r"(mpmath|mp|sympy|sp)\.sinc")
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
            f"Shorten it with vectors, and move its numbers to {option('const')}."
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
            if _OTHER_SINC.fullmatch(word):
                cause = f"{word} is sin(x)/x, but sinc here is NumPy's sin(pi*x)/(pi*x)."
                raise error_at(text, match.start(), f"{cause} Write sin(x)/x.")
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


def excerpt(text: str, start: int, end: int) -> str:
    """text[start:end], shortened for a message without copying all of a long stretch."""
    middle = min(end, start + 2 * _CONTEXT)
    return shortened(text[start:middle] + text[max(middle, end - _CONTEXT) : end], 2 * _CONTEXT)


def error_at(text: str, position: int, message: str) -> InputError:
    """An error that shows the formula around `position`, with a caret under it."""
    start, end = max(0, position - _CONTEXT), position + _CONTEXT
    before = ("..." if start else "") + text[start:position]
    line = before + text[position:end] + ("..." if end < len(text) else "")
    shown = "".join(character if character.isprintable() else " " for character in line)
    return InputError(f"{message}\n  {shown}\n  {' ' * len(before)}^")

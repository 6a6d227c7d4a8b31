"""How far each output may be from its formula: |network − f| ≤ eps + rtol·|f|."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwidth.core.arguments import listed, number, option, shown
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged, counted, shortened

PerOutput = float | str | Iterable[float | str | None] | Mapping[str, float | str] | None
"""One value for all outputs, one for each in order, or each by name."""

_MAX_OUTPUTS = 1_000_000


@dataclass(frozen=True)
class Tolerance:
    """An `eps` and an `rtol` for each output. One of the two may be 0, which means absent."""

    eps: tuple[float, ...]
    rtol: tuple[float, ...]

    @staticmethod
    def read(
        eps: object,
        rtol: object,
        names: Sequence[str],
        stated_eps: Sequence[float | None] = (),
        stated_rtol: Sequence[float | None] = (),
        places: Mapping[str, str] | None = None,
    ) -> "Tolerance":
        """The tolerance of the outputs in `names`, from a caller's arguments or flags.

        Each is one value for all outputs, a list with one for each, or a mapping by name, which
        flags write as "heat=50". They override what a model has `stated`, at these
        `places` in its file.
        """
        absolute = _per_output("eps", eps, amount, names, stated_eps)
        relative = _per_output("rtol", rtol, share, names, stated_rtol)
        lacking = [
            name for name, *two in zip(names, absolute, relative, strict=True) if not any(two)
        ]
        if lacking and places and (stem := lacking[0].partition("[")[0]) in places:
            raise InputError(
                f"{places[stem]}: The accuracy of {stem} is missing. Add it, as "
                f'"output {stem} eps 1e-6" or "output {stem} rtol 0.1%", or give {option("eps")}.'
            )
        if lacking:
            which = f" of {abridged(lacking)}" if len(lacking) < len(names) else ""
            fault = "is missing" if eps is None and rtol is None else "is missing or zero"
            raise InputError(
                f"The accuracy{which} {fault}. Give the largest error allowed as a positive "
                f"number, as {option('eps', 1e-6)}, or as a share, as {option('rtol', '0.1%')}."
            )
        return Tolerance(absolute, relative)

    @property
    def is_relative(self) -> bool:
        return any(self.rtol)

    @property
    def single(self) -> float | None:
        """The one `eps` that all outputs share, if that is the whole tolerance."""
        return None if self.is_relative or len(set(self.eps)) > 1 else self.eps[0]

    def summary(self) -> dict[str, float | list[float] | None]:
        """For JSON: each of the two as one value, a list if outputs differ, or None if absent."""
        rows = {"eps": self.eps, "rtol": self.rtol}
        return {key: [*row] if len(set(row)) > 1 else row[0] or None for key, row in rows.items()}

    def in_words(self, *, exactly: bool = False) -> str:
        """As "1e-06 + 0.001·|f|", with a list for outputs that differ. A claim needs `exactly`."""

        def digits(value: float) -> str:
            return repr(float(value)).removesuffix(".0") if exactly else f"{value:.12g}"

        limits = [
            " + ".join([digits(eps)] * bool(eps) + [f"{digits(rtol)}·|f|"] * bool(rtol))
            for eps, rtol in zip(self.eps, self.rtol, strict=True)
        ]
        return limits[0] if len(set(limits)) == 1 else f"({abridged(limits)})"

    def allowed(self, values: ArrayLike) -> NDArray[np.float64]:
        """The error allowed where the formulas take these values, a column for each output."""
        allowed: NDArray[np.float64] = np.abs(np.asarray(values, np.float64)) * self.rtol + self.eps
        return allowed

    def __str__(self) -> str:
        """As the caller would give it: eps=1e-06 rtol=0.001, or --eps 1e-06 --rtol 0.001."""
        given = (option(key, value) for key, value in self.summary().items() if value)
        return " ".join(shortened(one, 200) for one in given)

    def scaled(self, factor: float) -> "Tolerance":
        return Tolerance(*(tuple(one * factor for one in row) for row in (self.eps, self.rtol)))


def share(value: object) -> float:
    """A relative tolerance as a number: 0.001 from 0.001, "0.001" or "0.1%"."""
    wanted = f"a share below 1, as {option('rtol', 0.001)} or {option('rtol', '0.1%')}"
    if isinstance(value, str):
        digits, percent, rest = value.partition("%")
        value = _parsed(digits, -2 if percent else 0, value) if not rest.strip() else value
    return number("rtol", value, wanted, lambda x: 0 <= x < 1)


def amount(value: object) -> float:
    if isinstance(value, str) and "%" in value:
        raise InputError(
            f"{option('eps')} is an amount, not a share. Write {option('rtol', value.strip())}."
        )
    value = _parsed(value, 0, value) if isinstance(value, str) else value
    wanted = f"a positive number, as {option('eps', 1e-6)}"
    return number("eps", value, wanted, lambda x: 0 <= x < math.inf)


def _parsed(text: str, power: int, otherwise: object) -> object:
    """text·10^power. Dividing a float by 100 would give 0.07% as 0.0007000000000000001."""
    try:
        return float(Decimal(text).scaleb(power))
    except (ArithmeticError, ValueError):
        return otherwise


def _per_output(
    keyword: str,
    given: object,
    read: Callable[[object], float],
    names: Sequence[str],
    stated: Sequence[float | None],
) -> tuple[float, ...]:
    values = [one or 0.0 for one in stated or [None] * len(names)]
    entries = listed(keyword, given, _MAX_OUTPUTS)
    named = [one.split("=", 1) for one in entries if isinstance(one, str) and "=" in one]
    if isinstance(given, Mapping):
        chosen = _by_name(keyword, list(given.items()), names)
    elif len(named) == len(entries):
        chosen = _by_name(keyword, [(name.strip(), value) for name, value in named], names)
    elif named or len(entries) not in (1, len(names)):
        raise InputError(
            f"{option(keyword)} has {counted(len(entries), 'value')} for "
            f"{counted(len(names), 'output')} ({abridged(names)}). Give one for all, one for each "
            f"in order, or each by name, as {option(keyword, {names[0]: 0.001})}."
        )
    else:
        chosen = dict(enumerate(entries * (len(names) // len(entries))))
    for at, value in chosen.items():
        values[at] = values[at] if value is None else read(value)
    return tuple(values)


def _by_name(
    keyword: str, pairs: Sequence[tuple[str, object]], names: Sequence[str]
) -> dict[int, object]:
    """A vector's name stands for all its entries."""
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        for key in {name, name.partition("[")[0]}:
            positions.setdefault(key, []).append(at)
    chosen: dict[int, object] = {}
    for name, value in pairs:
        if name not in positions or any(at in chosen for at in positions[name]):
            raise InputError(
                f"{option(keyword)} names {shown(name)}{' twice' * (name in positions)}. "
                f"Name each output once at most, from {abridged(names)}."
            )
        chosen |= dict.fromkeys(positions[name], value)
    return chosen

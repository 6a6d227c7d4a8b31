"""An oracle in mpmath that shares nothing with the package, and random formulas to try it on."""

import re
from fractions import Fraction

import mpmath

from depthwidth.core.rigor import Interval, Rational, rational

mp = mpmath.mp.clone()
mp.prec = 600

ORACLE = {
    **{
        name: getattr(mp, name)
        for name in ["exp", "log", "sin", "cos", "tan", "atan", "tanh", "erf", "sqrt"]
    },
    **{name: getattr(mp, name) for name in ["asin", "acos", "asinh", "acosh", "atanh"]},
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "gelu": lambda x: x * mp.ncdf(x),
    "abs": abs,
    "relu": lambda x: max(x, mp.zero),
}


def number(value):
    if isinstance(value, Rational):
        return mp.mpf(int(value.p)) / int(value.q)
    return mp.mpf(Fraction(value).numerator) / Fraction(value).denominator


def interval(lo, hi):
    return Interval(rational(Fraction(lo)), rational(Fraction(hi)))


def holds(enclosure, value):
    return number(enclosure.lo) <= value <= number(enclosure.hi)


def function_of(text, names="xy"):
    """Python's own reading of a test's formula, with exact literals."""
    source = re.sub(r"\d+\.?\d*(e-?\d+)?", r"mpf('\g<0>')", text).replace("^", "**")
    scope = {**ORACLE, "min": min, "max": max, "pi": mp.pi, "mpf": mp.mpf}
    return eval(f"lambda {','.join(names)}: {source}", scope)


UNARY = [
    *(
        f"{name}({{}})"
        for name in [
            "sin",
            "cos",
            "atan",
            "tanh",
            "sigmoid",
            "softplus",
            "erf",
            "gelu",
            "abs",
            "relu",
        ]
    ),
    "({})^2",
    "({})^3",
    "exp(sin({}))",
    "log(1 + ({})^2)",
    "1/(2 + cos({}))",
    "sqrt(abs({}))",
    "tan(sigmoid({}))",
]
BINARY = ["({} + {})", "({} - 0.75*{})", "({} * {})", "({} * {})", "max({}, {})", "min({}, {})"]


def random_formula(rng, names="xy", depth=3):
    """Defined everywhere. Its constants are dyadic, so the oracle is exact on its linear parts."""
    if depth == 0:
        name = rng.choice(names)
        return rng.choice([name, name, f"(2*{name} - 0.5)", f"(0.25 - {name})"])
    pattern = rng.choice(UNARY if rng.random() < 0.45 else BINARY)
    return pattern.format(*(random_formula(rng, names, depth - 1) for _ in range(2)))


def probes(rng, lo, hi, count=6):
    """Dyadic points of an interval with dyadic ends: the ends, the middle, zero and some more."""
    lo, hi = Fraction(lo), Fraction(hi)
    shares = [0, 1, Fraction(1, 2), *(Fraction(rng.randrange(1025), 1024) for _ in range(count))]
    return [min(max(Fraction(0), lo), hi), *(lo + share * (hi - lo) for share in shares)]


def without_dust(value):
    """Differences and numerical derivatives miss an exactly dyadic answer by a hair."""
    nearest = mp.nint(value * 2**40) / 2**40
    return nearest if abs(value - nearest) < 1e-50 else value

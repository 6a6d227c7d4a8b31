"""Products of sines and cosines, as sums of single ones.

sin a·cos b is (sin(a + b) + sin(a − b))/2: two curves and no product. In sin a·cos b + cos a·sin b
half of those cancel, and one curve is left.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce

from depthwidth.compiler.forms.rewriting import Recipe, Rewriting
from depthwidth.compiler.forms.survey import Survey, Term, times
from depthwidth.target.formula.builder import ONE, Scalar, number
from depthwidth.target.formula.graph import Call, Linear

_Items = tuple[tuple[int, Fraction], ...]
_Wave = tuple[str, _Items]
"""The name "sin" or "cos", and an angle as each node's weight. The node −1 is the number 1."""
_Waves = dict[_Wave, Fraction]

_MOST_FACTORS, _MOST_TERMS = 4, 64
# The product of two waves: the kind of the result, and its signs at a + b and at a − b.
_PRODUCTS = {
    ("sin", "sin"): ("cos", -1, 1),
    ("cos", "cos"): ("cos", 1, 1),
    ("sin", "cos"): ("sin", 1, 1),
    ("cos", "sin"): ("sin", 1, -1),
}


def summed_waves(survey: Survey) -> Iterator[tuple[int, Recipe]]:
    sums = [at for at, node in enumerate(survey.formula.nodes) if isinstance(node, Linear)]
    for position in (*sums, *survey.products):
        terms = [part for term in survey.terms(position) for part in _opened(survey, term)]
        if len(terms) <= _MOST_TERMS and (groups := _by_other_factors(survey, terms)):
            yield position, partial(_total, groups)


def _opened(survey: Survey, term: Term) -> list[Term]:
    """The term with its brackets of waves multiplied out, as (cos a + cos b)² needs."""
    found = [term]
    for base, exponent in term[1].items():
        inner = survey.terms(base)
        has_waves = any(_wave(survey, part) for _, powers in inner for part in powers)
        if len(inner) > 1 and has_waves and exponent in (1, 2):
            if len(found) * len(inner) ** exponent > _MOST_TERMS:
                return [term]
            found = reduce(times, [inner] * int(exponent), times(found, [(ONE, {base: -exponent})]))
    return found


def _by_other_factors(survey: Survey, terms: list[Term]) -> dict[_Items, _Waves] | None:
    """The sum of waves that multiplies each product of other factors. None if it is no use."""
    groups: defaultdict[_Items, _Waves] = defaultdict(dict)
    written: set[tuple[int, Fraction]] = set()
    multiplies = False
    for weight, powers in terms:
        waves: _Waves = {("cos", ()): weight}
        others, count = dict(powers), 0
        for base, exponent in powers.items():
            wave = _wave(survey, base)
            if wave and exponent.denominator == 1 and 0 < exponent <= _MOST_FACTORS - count:
                del others[base]
                written.update((node, abs(own)) for node, own in wave[1])
                for _ in range(int(exponent)):
                    waves, count = _times(waves, wave), count + 1
        multiplies |= count > 1
        for wave, own in waves.items():
            _add(groups[tuple(sorted(others.items()))], wave, own)
    angles = (angle for waves in groups.values() for _, angle in waves)
    # The checker knows the sine of a sum, but not that of a double angle.
    is_provable = all((node, abs(own)) in written for angle in angles for node, own in angle)
    return groups if multiplies and is_provable else None


def _wave(survey: Survey, position: int) -> _Wave | None:
    node = survey.formula.nodes[position]
    if not (isinstance(node, Call) and node.function in ("sin", "cos")):
        return None
    if isinstance(angle := survey.formula.nodes[node.argument], Linear):
        return node.function, ((-1, angle.constant), *angle.terms)
    return node.function, ((node.argument, ONE),)


def _times(waves: _Waves, factor: _Wave) -> _Waves:
    found: _Waves = {}
    for (kind, angle), weight in waves.items():
        result, *signs = _PRODUCTS[kind, factor[0]]
        for side, sign in zip((1, -1), signs, strict=True):
            joined = defaultdict(Fraction, angle)
            for node, own in factor[1]:
                joined[node] += side * own
            kept = tuple(sorted(item for item in joined.items() if item[1]))
            _add(found, (str(result), kept), weight * Fraction(sign) / 2)
    return found


def _add(waves: _Waves, wave: _Wave, weight: Fraction) -> None:
    """Adds a wave, turned so that sin(−a) and sin(a) meet."""
    kind, angle = wave
    if angle and angle[-1][1] < 0:
        wave = kind, tuple((node, -own) for node, own in angle)
        weight = -weight if kind == "sin" else weight
    if (total := waves.pop(wave, 0) + weight) and wave != ("sin", ()):
        waves[wave] = total


def _total(groups: dict[_Items, _Waves], new: Rewriting) -> Scalar:
    builder = new.builder

    def value(kind: str, angle: _Items) -> Scalar:
        parts = [(own, number(ONE) if node < 0 else new[node]) for node, own in angle]
        return builder.call(kind, builder.combine(parts)) if angle else number(ONE)

    return builder.total(
        [
            new.product(dict(others), builder.combine([(w, value(*k)) for k, w in waves.items()]))
            for others, waves in groups.items()
            if waves
        ]
    )

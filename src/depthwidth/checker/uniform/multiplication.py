"""The lemma for long multiplication. Its proof is in docs/proofs/uniform.md."""

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.core.affine import Form
from depthwidth.core.rigor import Interval, Rational, float_up, rational

_ONE = Rational(1)
_AT_ZERO = Rational(0)


def long_multiplication(
    wiring: Wiring,
    hint: Hint,
    folded: tuple[Signal, Interval],
    flipped: tuple[Signal, Interval],
    label: str,
) -> Signal:
    """The product of the computed values of t and s, each with an interval that holds it.

    A digit turns t·s into c·s′ + t′·s′, where t′ = |t| − c, and s′ is s with the sign of t.
    """
    (t, t_size), (s, s_size) = ((one.itself(), at.magnitude) for one, at in (folded, flipped))
    total = Signal(Form())
    for digit in hint["digits"].entries():
        centre, gate = digit["centre"].number(), digit["gate"].number()
        sign_bank, *gate_banks = digit["banks"].entries(3)
        t_range = Interval(-t_size, t_size)
        minus, plus = wiring.hinges(sign_bank, t, t_range, [(_AT_ZERO, -1), (_AT_ZERO, 1)], label)
        gates, gate_noise, least_gate = [], Error(), gate
        for sign, bank in zip((1, -1), gate_banks, strict=True):
            argument = mix([(sign * _ONE, s), (-gate, minus.signal.itself())])
            reach = Interval(-s_size - abs(gate) * (t_size + minus.noise.rounded), s_size)
            (hinge,) = wiring.hinges(bank, argument, reach, [(_AT_ZERO, 1)], label)
            noise, multiple = wiring.noise_apart_from(hinge, minus)
            gates.append((2 * sign * _ONE, hinge.signal.itself()))
            gate_noise, least_gate = gate_noise.joined(noise, max), min(least_gate, gate - multiple)
        if not least_gate > 0:
            raise malformed(f"a gate of {label} is not positive")
        sign_noise = minus.noise.joined(plus.noise, max)
        error = Error(
            _digit_error(sign_noise.real, gate_noise.real, t_size, s_size, least_gate),
            _digit_error(sign_noise.rounded, gate_noise.rounded, t_size, s_size, least_gate),
        )
        t = mix([(_ONE, minus.signal.itself()), (_ONE, plus.signal.itself())], -centre)
        s = mix([*gates, (-_ONE, s)])
        total = mix([(_ONE, total), (centre, s)]).loosened(error)
        t_size = rational(float_up(max(abs(centre), t_size - centre) + 2 * sign_noise.rounded))
        s_size = rational(float_up(s_size + 2 * gate_noise.rounded))
    total = Signal(total.form, total.error, max(total.layer, t.layer, s.layer))
    return total.loosened(Error.both(t_size * s_size))


def _digit_error(
    nu: Rational, mu: Rational, t_size: Rational, s_size: Rational, gate: Rational
) -> Rational:
    """Bounds |t·s − (t′ + c)·s′|, when the sign hinges have noise ν and the gates noise μ."""
    flipped_size = s_size + 2 * mu
    positive = 4 * mu * t_size
    undecided = nu * (s_size + flipped_size)
    negative = (s_size + mu + gate * nu) ** 2 / (2 * gate)
    return max(positive, undecided, negative) + 2 * nu * flipped_size

"""The published models against their equations in mpmath, and the solvers' examples on them."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from exact_values import mp, number
from model_oracle import network_at

import depthwidth
from depthwidth.exchange.targets import read_target

pytestmark = pytest.mark.filterwarnings("ignore")
EXAMPLES = Path(__file__).parents[2] / "examples"
D = mp.mpf


def reactor(T, c, Tc):
    rate = D("7.2e10") * mp.exp(-72750 / (D("8.314") * T)) * c
    return [1 - c - rate, 350 - T + (50000 * rate + 500 * (Tc - T)) / 239]


def haaland(Re, roughness):
    return [(D("1.8") * mp.log10((roughness / D("3.7")) ** D("1.11") + D("6.9") / Re)) ** -2]


def peng_robinson(T, v):
    R, Tc, Pc, w = map(D, ("8.314462618", "304.13", "7.3773e6", "0.22394"))
    kappa = mp.polyval([D("-0.26992"), D("1.54226"), D("0.37464")], w)
    a = D("0.45724") * (R * Tc * (1 + kappa - kappa * mp.sqrt(T / Tc))) ** 2 / Pc
    b = D("0.0778") * R * Tc / Pc
    return [R * T / (v - b) - a / (v * (v + b) + b * (v - b))]


def power_branch(Vi, Vj, angle):
    series, shunt, ends = (
        1 / mp.mpc("0.01938", "0.05917"),
        mp.mpc(0, "0.0264"),
        (Vi * mp.expj(angle), Vj),
    )
    powers = [a * mp.conj(series * (a - b) + shunt * a) for a, b in (ends, ends[::-1])]
    return [part for power in powers for part in (power.real, power.imag)]


def hodgkin_huxley(V, m, h, n):
    def ramp(u):
        return u / mp.expm1(u) if u else 1

    u = V + 65
    rates = [
        (m, ramp((25 - u) / 10), 4 * mp.exp(-u / 18)),
        (h, D("0.07") * mp.exp(-u / 20), 1 / (mp.exp((30 - u) / 10) + 1)),
        (n, ramp((10 - u) / 10) / 10, mp.exp(-u / 80) / 8),
    ]
    current = 120 * m**3 * h * (u - 115) + 36 * n**4 * (u + 12) + D("0.3") * (u - D("10.613"))
    return [-current, *(alpha - (alpha + beta) * gate for gate, alpha, beta in rates)]


@pytest.mark.parametrize(
    "truth",
    [reactor, peng_robinson, haaland, power_branch, hodgkin_huxley],
    ids=lambda f: f.__name__,
)
def test_a_model_is_within_its_tolerance_of_the_equations(truth):
    target = read_target(model=EXAMPLES / "models" / f"{truth.__name__}.txt")
    # The benchmark builds them all. Here the others are only read.
    network = depthwidth.build(target) if truth in (reactor, hodgkin_huxley) else target
    points = target.sample(np.random.default_rng(0), 60)
    if truth is hodgkin_huxley:
        points[:2, 0] = -40, -55
    for point, values in zip(points, network(points), strict=True):
        true = truth(*map(number, point))
        for value, wanted, eps in zip(values, true, target.stated_eps, strict=True):
            assert abs(value - wanted) <= eps


def test_the_vehicles_balance_where_they_should():
    car, quadrotor = (
        read_target(model=EXAMPLES / "models" / f"{name}.txt") for name in ("car", "quadrotor")
    )
    assert car([20, 0, 0, 0]).tolist() == [[0, 0]] and (car([20, 0, 0, 0.1]) > 0).all()
    assert quadrotor([0, 0, 1, 0, 0, 0, 1.4 * 9.81, 0, 0, 0]) == pytest.approx(0, abs=1e-14)


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


def test_marabou_proves_a_limit_of_the_true_loop_and_refutes_a_false_one(example, capsys):
    example("verify_closed_loop").main()
    true, false = capsys.readouterr().out.splitlines()[-2:]
    assert "0.425 after 4 steps: holds" in true
    theta, omega = map(D, re.search(r"0.41 after 4 steps: fails from (.*), (.*)", false).groups())
    controller = depthwidth.load(EXAMPLES / "models" / "controller.onnx")
    for _ in range(4):
        (torque,) = network_at(controller, [theta, omega])
        theta, omega = theta + omega / 20, omega + (D("9.81") * mp.sin(theta) + torque) / 20
    assert 0.41 <= theta < 0.425


def test_pyomo_bounds_the_temperature_of_ignition(example, capsys):
    example("reactor_in_pyomo").main()
    limit = float(re.search(r"Tc passes (\S+) K", capsys.readouterr().out)[1])

    def jacket(T):
        c = mp.findroot(lambda c: reactor(T, c, 0)[0], 1)
        return mp.findroot(lambda Tc: reactor(T, c, Tc)[1], 300)

    true = max(jacket(D(T) / 4) for T in range(4 * 330, 4 * 340))
    assert true <= limit <= true + 0.2

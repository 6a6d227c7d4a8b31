"""Tables, maps and splines: their meaning, their ranges, and the networks built for them."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from exact_values import holds, number
from hypothesis import given, settings
from hypothesis import strategies as st
from model_oracle import (
    EXACTLY,
    look_up,
    look_up2,
    node_values,
    outputs_at,
    points_of,
    spline_at,
    uneven_axis,
    worst_error,
)
from scipy.interpolate import CubicSpline, PchipInterpolator, PPoly, splrep

from depthwidth import InputError, build
from depthwidth.exchange.targets import read_target
from depthwidth.target import make_target
from depthwidth.target.formula.ranges import Ranges

SEEDS = st.integers(0, 2**32)
MAP = "rpm \\ load,0,1,2\n1000,0.5,1,4\n3000,2,3,5.5\n"


@settings(max_examples=8)
@given(SEEDS, st.integers(2, 12), st.sampled_from([1, -1]), st.sampled_from([1, 2, -3]))
def test_a_table_is_exact_and_so_is_its_range(seed, count, direction, scale):
    rng = np.random.default_rng(seed)
    xs, ys = uneven_axis(rng, count), rng.normal(size=count)
    const = {"xs": xs[::direction], "ys": ys[::direction]}
    target = make_target(f"interp({scale}*x, xs, ys)", {"x": (-32, 32)}, const=const)
    for (x,) in [*points_of(target, rng, 8), *(xs / 2).reshape(-1, 1)]:
        true = look_up(scale * number(x), xs, [*map(number, ys)])
        assert abs(outputs_at(target, [x])[0] - true) < EXACTLY
    found = Ranges(target.formula, target.box)[target.formula.outputs[0]]
    assert (number(found.lo), number(found.hi)) == (ys.min(), ys.max())


@settings(max_examples=8)
@given(SEEDS, st.integers(2, 9), st.integers(2, 9))
def test_a_map_is_bilinear_and_held_at_its_edges(seed, rows, columns):
    rng = np.random.default_rng(seed)
    xs, ys, Z = uneven_axis(rng, rows), uneven_axis(rng, columns), rng.normal(size=(rows, columns))
    box, const = dict.fromkeys("xy", (-4, 12)), {"xs": xs, "ys": ys[::-1], "Z": Z[:, ::-1]}
    target = make_target("interp2(x, y, xs, ys, Z)", box, const=const)
    for point in [*points_of(target, rng, 12), *product(xs, ys[::3])]:
        true = look_up2(*map(number, point), xs, ys, Z)
        assert abs(outputs_at(target, point)[0] - true) < EXACTLY


def test_the_ranges_of_tables_on_parts_of_their_axes_hold():
    rng = np.random.default_rng(0)
    const = {"xs": uneven_axis(rng, 8), "ys": rng.normal(size=8)}
    formula = "interp(x + y, xs, ys) - interp(-2*x - 2*y, xs, ys) + interp(x*y, xs, ys) + x"
    target = make_target(formula, {"x": (-1, 1.5), "y": (0.25, 1)}, const=const)
    ranges = Ranges(target.formula, target.box)
    for point in points_of(target, rng, 30):
        values = node_values(target.formula, point)
        assert all(
            holds(ranges[at], value)
            or min(abs(value - number(ranges[at].lo)), abs(value - number(ranges[at].hi))) < EXACTLY
            for at, value in enumerate(values)
        )


def test_a_table_takes_one_neuron_for_each_point():
    rng = np.random.default_rng(1)
    xs, ys = uneven_axis(rng, 20), rng.normal(size=20)
    network = build("interp(x, xs, ys)", {"x": (-5, 60)}, 1e-11, const={"xs": xs, "ys": ys})
    assert (network.depth, network.neurons) == (2, 20)
    points, values = [[x] for x in [-5, 60, *xs, *(xs + 1 / 32)]], [*map(number, ys)]
    assert worst_error(network, points, lambda x: [look_up(x, xs, values)]) <= network.bound


def test_a_tables_values_may_be_formulas():
    target = make_target("interp(x, [0, 1, 3], [pi, y, 1])", {"x": (0, 3), "y": (0, 1)})
    assert target([[0.5, 1], [2, 0]])[:, 0] == pytest.approx([(np.pi + 1) / 2, 0.5])


def test_a_rough_map_of_16_by_16_is_small():
    rng = np.random.default_rng(2)
    xs, ys, Z = uneven_axis(rng, 16), uneven_axis(rng, 16), rng.random((16, 16))
    box, const = {"x": xs[[0, -1]], "y": ys[[0, -1]]}, {"xs": xs, "ys": ys, "Z": Z}
    target = make_target("interp2(x, y, xs, ys, Z)", box, const=const)
    network = build(target, eps=np.ptp(Z) / 1000)
    points = [*points_of(target, rng, 40), *product(xs[::3], ys[::4])]
    assert network.neurons < 150
    assert worst_error(network, points, lambda x, y: [look_up2(x, y, xs, ys, Z)]) <= network.bound


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        MAP.replace("rpm \\ load", ""),
        MAP.replace("rpm \\ load", "0"),
        "Efficiency\n\n" + MAP.replace("\n", "\r\n"),
        MAP.replace(",", ";").replace(".", ","),
        MAP.replace(",", "\t"),
    ],
    ids=range(6),
)
def test_a_map_comes_from_a_file_beside_the_model(text, tmp_path):
    (tmp_path / "my map.csv").write_text(text)
    lines = (
        "n in 0:4000",
        "load in 0:2",
        'M = table("my map.csv")',
        "output z = interp2(n, load, M)",
    )
    (tmp_path / "m.txt").write_text("\n".join(lines))
    target = read_target(model=tmp_path / "m.txt")
    assert target([[0, 0], [2000, 1.5], [3000, 2]])[:, 0] == pytest.approx([0.5, 3.375, 5.5])


def test_a_transposed_map_keeps_its_axes(tmp_path):
    (tmp_path / "m.csv").write_text(",0,1,2\n0,1,2,3\n10,4,5,6\n20,7,8,10\n")
    box = {"x": (0, 20), "y": (0, 2)}
    target = read_target("interp2(y, x, M.T)", box, const={"M": tmp_path / "m.csv"})
    assert target([[0, 0], [15, 2]]).tolist() == [[1], [8]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3\n4,5,6\n7,8,9\n", "no axes"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\n", "is not a map"),
        ("0 1\n0 2 3\n1 4 5\n2 6 7\n", "after one cell that is empty or a label"),
        (MAP.replace("5.5", ""), "row 3, column 4: the value is missing"),
    ],
)
def test_a_file_that_is_no_map_is_refused(text, words, cli):
    Path("m.csv").write_text(text)
    flags = "--box", "x=0:1", "--box", "y=0:1", "--const", "M=m.csv", "--eps", 1
    outcome = cli("build", "interp2(x, y, M)", *flags)
    assert outcome.status == 2 and words in outcome.err


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("interp(x, [0, 1, 1], [0, 1, 2])", "xs has 1 after 1"),
        ("interp(x, [0, 2, 1], [0, 1, 2])", "xs has 1 after 2"),
        ("interp(x, [0, 10^400, 1], [0, 1, 2])", "xs has 1 after 1e.400"),
        ("interp(x, [0, 1], [0, 1, 2])", "one value for each point"),
        ("interp(x, [0, x], [0, 1])", "plain numbers"),
        ("interp(x, long, long)", "2 to 2,000 points"),
        ("interp(x)", "Write interp"),
        ("interp2(x, x, [0, 1], [0, 1, 2], [[1, 2], [3, 4], [5, 6]])", "Z.T swaps"),
    ],
)
def test_a_bad_table_is_refused(formula, words):
    with pytest.raises(InputError, match=words):
        make_target(formula, {"x": (0, 1)}, const={"long": np.arange(2001)})


@settings(max_examples=8)
@given(
    SEEDS,
    st.sampled_from([CubicSpline, PchipInterpolator, lambda *xy: PPoly.from_spline(splrep(*xy))]),
)
def test_a_spline_is_scipys_up_to_the_rounding_of_its_coefficients(seed, kind):
    rng = np.random.default_rng(seed)
    spline = kind(uneven_axis(rng, 6), rng.normal(size=6))
    target = make_target("s(x)", {"x": (-4, 12)}, const={"s": spline})
    for (x,) in points_of(target, rng, 8):
        assert float(outputs_at(target, [x])[0]) == pytest.approx(spline(float(x)), 1e-12, 1e-12)


def test_a_spline_builds():
    spline = CubicSpline([0, 1, 2.5, 4], [1, 0, 2, 1])
    network = build(spline, {"x": (-0.5, 4)}, 5e-2)
    points = [[x] for x in np.arange(-8, 65) / 16]
    assert worst_error(network, points, lambda x: [spline_at(spline, x)]) <= network.bound


def test_a_spline_that_jumps_or_ends_is_refused():
    with pytest.raises(InputError, match="jumps by 1 at 1"):
        build("s(x)", {"x": (0, 2)}, 0.1, const={"s": PPoly([[0.0, 1.0]], [0, 1, 2])})
    ending = CubicSpline([0, 1, 2], [0, 1, 0], extrapolate=False)
    with pytest.raises(InputError, match="last break of s"):
        build("s(x)", {"x": (0, 3)}, 0.1, const={"s": ending})
    assert build("s(x)", {"x": (0, 2)}, 0.1, const={"s": ending}).bound <= 0.1


def test_swapped_arguments_get_a_warning():
    box = {"x": (0, 1), "y": (100, 200)}
    with pytest.warns(UserWarning, match="never enters its axis"):
        read_target("interp2(y, x, [0, 1], [100, 200], [[1, 2], [3, 5]])", box)

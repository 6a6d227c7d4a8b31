"""Reading a model, overriding it, and what the commands do with it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from exact_values import mp, number
from model_oracle import EXACTLY, outputs_at, points_of, random_network, worst_error

import depthwidth
from depthwidth import CheckFailed, InputError, Model
from depthwidth.exchange.targets import read_target
from depthwidth.target import Target
from depthwidth.target.formula.graph import operands

TANK = """# Stirred tank
T in 300:450
c in 0:2
E = 72750
k = 7.2e10 * exp(-E / (8.314*T))
rate = k * c
heat = 5e4 * rate - 800 * (T - 300)
output rate  eps 1e-6  rtol 0.1%
output heat  eps 50
"""
SMALL = "x in 0:1\ny in 0:2\nhalf = x/2\narea = half*y\noutput area eps 1e-2\n"


def tank(T, c):
    rate = mp.mpf("7.2e10") * mp.exp(-72750 / (mp.mpf("8.314") * T)) * c
    return [rate, 50000 * rate - 800 * (T - 300)]


def test_a_model_keeps_its_names_order_and_tolerances():
    target = read_target(model=TANK)
    assert target.formula.input_names == ("T", "c")
    assert target.formula.output_names == ("rate", "heat")
    assert (target.stated_eps, target.stated_rtol) == ((1e-6, 50), (1e-3, None))
    for value, true in zip(outputs_at(target, [350, 1]), tank(350, 1), strict=True):
        assert abs(value / true - 1) < EXACTLY
    assert Target.from_json(target.to_json()) == target


def test_statements_come_in_any_order():
    target = read_target(model="\n".join(reversed(TANK.splitlines())))
    assert target.formula.input_names == ("c", "T")
    assert target([1, 350])[0, ::-1] == pytest.approx([*map(float, tank(350, 1))])


@pytest.mark.parametrize(
    "saved",
    [
        TANK.replace("\n", "\r\n").encode("utf-8-sig"),
        TANK.replace("\n", "\r\n").encode("utf-16"),
        TANK.replace("\n", "\r").encode(),
        TANK.replace("tank", "tank at 25 °C, Bob's").encode("cp1252"),
        TANK.replace(" ", "\t").encode(),
        TANK.replace("  ", "\u00a0").replace("0.1%", "0.1 %").encode(),
        TANK.replace("eps ", "eps=").replace("  rtol ", ", rtol = ").encode(),
        TANK.replace("\n", "  # note\n\n").rstrip().encode(),
        TANK.replace("\n", ";\n").encode(),
        TANK.replace("c in 0:2", "input c in [0, 2]").replace("eps", "EPS").encode(),
        TANK.replace("k * c", "k *  # per minute\n c").replace(" - 800", "\n - 800").encode(),
        TANK.replace("* exp", "\\\n * exp").replace("k * c", "k ...\n * c").encode(),
    ],
    ids=range(12),
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "tank.txt").write_bytes(saved)
    target, clean = read_target(model=tmp_path / "tank.txt"), read_target(model=TANK)
    assert (target.formula.nodes, target.box) == (clean.formula.nodes, clean.box)
    assert (target.stated_eps, target.stated_rtol) == (clean.stated_eps, clean.stated_rtol)


def test_python_says_the_same_without_a_file():
    model = Model(
        inputs={"x": (0, 1), "y": "0:2"},
        steps={"area": "half*y", "half": "x/2"},
        outputs={"area": 1e-2},
    )
    target = read_target(model=model)
    assert target == read_target(model=SMALL) and target.stated_eps == (1e-2,)
    named = read_target({"s": "x + 1", "t": "s^2"}, {"x": (0, 1)})
    assert named.formula.output_names == ("s", "t") and named([1]).tolist() == [[2, 4]]


def test_vectors_constant_steps_in_boxes_and_continued_lines():
    target = read_target(
        model="""
        x[2] in -reach:[1, 2]*reach
        reach = 2*third
        third = 1/3
        v = [
            x[0] + 1,  # the first
            x[1]
        ]
        output v, reach eps 0.1
        output total = sum(v) rtol 1%
        """
    )
    assert [[3 * end for end in ends] for ends in target.box.outer] == [[-2, 2], [-2, 4]]
    assert target.formula.output_names == ("v[0]", "v[1]", "reach", "total")
    assert target.stated_eps == (0.1, 0.1, 0.1, None)
    assert target([0, 1]).tolist() == [[1, 1, 2 / 3, 2]]


def test_inputs_share_a_line_and_eps_may_be_a_step():
    target = read_target(model="a, v[2] in 0:1\neps = 3\noutput y = a + eps -1 eps 0.5")
    assert target.formula.input_names == ("a", "v[0]", "v[1]") and target.stated_eps == (0.5,)
    assert target([1, 0, 0]).tolist() == [[3]]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("y = x^3\noutput y rtol 1%", "line 3: y reaches zero"),
        ("s = sign(x)\ny = s + x\noutput y eps 0.1", "line 2: y jumps by 2 at x = 0"),
    ],
)
def test_a_tolerance_that_cannot_be_met_is_refused_with_the_line(lines, words):
    with pytest.raises(InputError, match=words):
        depthwidth.build(model=f"x in -1:1\n{lines}")


@pytest.mark.parametrize("output", ["m.txt", "./t.csv", "u.onnx"])
@pytest.mark.parametrize(
    "command", [("build", "-o"), ("fit", "-o"), ("inspect", "a.onnx", "--certify")]
)
def test_a_network_never_replaces_a_file_of_its_model(command, output, cli):
    lines = "x in 0:1", 't = table("t.csv")', 'u = network("u.onnx")', "output y = t*u(x) eps 1"
    Path("m.txt").write_text("\n".join(lines))
    Path("t.csv").write_text("2\n")
    for name in ("u.onnx", "a.onnx"):
        random_network(0, (1, 2, 1)).save(name)
    before = Path(output).read_bytes()
    outcome = cli(*command, output, "--model", "m.txt")
    is_no_network = output.endswith(".csv") and command[0] != "inspect"
    cause = "networks are saved as" if is_no_network else "would replace the input"
    assert outcome.status == 2 and cause in outcome.err
    assert Path(output).read_bytes() == before


def test_python_names_files_as_a_model_file_does(tmp_path):
    network, path = random_network(0, (1, 2, 1)), tmp_path / "u.onnx"
    network.save(path)
    for step in (path, f'network("{path}")'):
        target = read_target(model=Model({"x": (0, 1)}, {"u": step, "y": "u(x)"}, ["y"]))
        assert target([0.5]) == pytest.approx(network([0.5]))


def test_arguments_override_the_file():
    narrowed = read_target(box={"T": (350, 360)}, const={"E": 70000}, model=TANK)
    assert narrowed.box.outer == ((350, 360), (0, 2))
    assert narrowed([350, 1])[0, 0] == pytest.approx(7.2e10 * np.exp(-70000 / 8.314 / 350))
    swapped = read_target(box={"E": (7e4, 8e4)}, const={"c": 1}, model=TANK)
    assert swapped.formula.input_names == ("T", "E")
    chosen = read_target(["heat", "k"], model=TANK)
    assert chosen.formula.output_names == ("heat", "k") and chosen.stated_eps == (50, None)
    assert read_target(box={"x": "0:2"}, model="x[3] in 0:1\noutput s = sum(x)").inputs == 3
    with pytest.raises(InputError, match=r"does not use t\. Did you mean T"):
        read_target(box={"t": (350, 360)}, model=TANK)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("E = 72750", "E = heat", ["depends on itself", "→ k → E", "line"]),
        ("E = 72750", "E = E + 1", ["line 4: E depends on itself"]),
        ("E = 72750", "c = 1", ["line 4: c is given twice, here and on line 3"]),
        ("output heat", "output rate", ["line 9: output rate is given twice"]),
        ("k * c", "k * C", ["line 6: C is not defined. Did you mean c?", "k * C"]),
        ("k * c", "k * (c", ["line 6: This bracket is never closed"]),
        ("k * c", "", ["line 6: The formula is empty"]),
        ("output heat", "output heet", ["line 9: No step is named heet. Did you mean heat?"]),
        ("output heat", "output T", ["line 9: T is an input"]),
        ("output heat", "output 2*heat", ["line 9: Cannot read the output"]),
        ("eps 50", "eps", ["line 9: Cannot read the output"]),
        ("eps 50", "eps -1", ["line 9", "positive"]),
        ("eps 50", "eps 0,5", ["line 9", "positive"]),
        ("eps 50", "eps 5%", ["line 9", "not a share"]),
        ("eps 50", "eps 5 eps 6", ["line 9", "twice"]),
        ("c in 0:2", "c = 0:2", ["line 3", "Write c in 0:2"]),
        ("c in 0:2", "c in 2:0", ["line 3", "reversed"]),
        ("c in 0:2", "c in 0..2", ["line 3", "LOW:HIGH", "c in -1:1"]),
        ("c in 0:2", "c, T in 0:2", ["line 3: T is given twice"]),
        ("k * c", "k *", ["line 6: The formula ends too early"]),
        ("rtol 0.1%", "rtol 5", ["line 8: The rtol of rate is '5'"]),
        ("c in 0:2", "c in 0:k", ["line 3", "k is not a constant"]),
        ("E = 72750", "f(x) = x", ["line 4", "cannot be assigned to"]),
        ("E = 72750", "pi = 3", ["line 4", "pi is already a constant"]),
        ("E = 72750", "E 72750", ["line 4: Cannot read 'E 72750'"]),
        ("E = 72750", 'E = table("none.csv")', ["line 4: Cannot read none.csv"]),
        ("E = 72750", 'E = 2*table("a.csv")', ["line 4", "a line of its own"]),
        ("output", "#", ["has no output"]),
    ],
)
def test_a_fault_is_refused_with_its_line(old, new, words):
    with pytest.raises(InputError) as refusal:
        read_target(model=TANK.replace(old, new))
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_a_pole_is_told_in_the_users_names():
    model = "x in 0:2\ngap = x - 1\n\nforce = 3 / gap\noutput force eps 1"
    with pytest.raises(InputError, match=r"line 4: 3 / gap has a pole .* where gap is 0"):
        depthwidth.build(model=model, eps=1)


@pytest.mark.parametrize("step", ["(a + a)/2 + y", "a + sin(a)/64", "0.9*a + 0.1*x"])
def test_a_reused_step_is_expanded_once(step):
    def chain(count):
        lines = [f"a{at + 1} = {step.replace('a', f'a{at}')}" for at in range(count)]
        return read_target(
            f"a{count}", model="\n".join(["x in 0:1", "y in 0:1", "a0 = x*y", *lines])
        )

    short, long = chain(150), chain(600)
    sizes = [sum(1 + len(operands(node)) for node in one.formula.nodes) for one in (short, long)]
    assert sizes[1] <= 4.5 * sizes[0]
    value = mp.mpf(3) / 8
    for _ in range(600):
        names = {"a": value, "x": mp.mpf(0.5), "y": mp.mpf(0.75), "sin": mp.sin, "mpf": mp.mpf}
        value = eval(step.replace("0.9", "mpf('0.9')").replace("0.1", "mpf('0.1')"), names)
    assert abs(outputs_at(long, [0.5, 0.75])[0] - value) < EXACTLY


def test_a_long_sum_that_stays_one_node_builds_soundly():
    terms = " + ".join(f"abs(x - {at}/64)" for at in range(60))
    model = f"x in 0:1\ns = {terms}\nt = 2*s + abs(x - 1/64) + relu(s - 20)\noutput t"
    network, target = depthwidth.build(model=model, eps=1e-6), read_target(model=model)

    def truth(x):
        total = sum(abs(x - mp.mpf(at) / 64) for at in range(60))
        return [2 * total + abs(x - number(1 / 64)) + max(total - 20, 0)]

    points = points_of(target, np.random.default_rng(0), 40)
    assert worst_error(network, points, truth) <= network.bound


def test_the_saved_file_alone_holds_the_model(cli):
    Path("tank.txt").write_text(TANK)
    built = cli("build", "--model", "tank.txt", "-o", "tank.onnx", "--json")
    Path("tank.txt").unlink()
    assert [one["name"] for one in built.json["outputs"]] == ["rate", "heat"]
    assert "k = 7.2e10 * exp(-E / (8.314*T))" in cli("check", "tank.onnx").out
    Path("points.csv").write_text("c,T\n1,350\n")
    assert cli("eval", "tank.onnx", "points.csv").out.splitlines()[0].endswith("rate,heat")
    network = depthwidth.load("tank.onnx")
    for point in points_of(read_target(model=TANK), np.random.default_rng(0), 40):
        (rate, heat), true = network([*map(float, point)])[0], tank(*map(number, point))
        assert abs(rate - true[0]) <= 1e-6 + true[0] / 1000 and abs(heat - true[1]) <= 50


def test_an_output_needs_a_tolerance_to_be_built(cli):
    Path("tank.txt").write_text(TANK.replace("eps 50", ""))
    outcome = cli("build", "--model", "tank.txt")
    assert outcome.status == 2 and "line 9: The accuracy of heat is missing" in outcome.err
    assert "--model tank.txt" in cli("build", "tank.txt").err


def test_each_command_takes_a_model(cli):
    Path("m.txt").write_text(SMALL)
    built = cli("build", "--model", "m.txt", "-o", "m.onnx", "--json").json
    plain = "x*y/2", "--box", "x=0:1", "--box", "y=0:2"
    floors = [
        cli("floor", *words, "--json").json
        for words in (["--model", "m.txt"], [*plain, "--eps", 1e-2])
    ]
    assert floors[0] == {**floors[1], "witness": {**floors[1]["witness"], "output": "area"}}
    quick = "--depths", 3, "--narrow-seconds", 0, "--json"
    assert cli("tradeoff", "--model", "m.txt", *quick).json["target"]["outputs"] == ["area"]
    for words in (["--model", "m.txt"], ["--against", "half*y"]):
        found = cli("inspect", "m.onnx", *words, "--no-floors", "--json").json
        assert 0 < found["sup_error_lower"] <= built["bound"]
    assert depthwidth.inspect(model="m.onnx").network.neurons == built["neurons"]


@pytest.fixture(scope="module")
def small():
    return depthwidth.build(model=SMALL, eps=1e-2)


@pytest.mark.parametrize(
    "change",
    [
        {"steps": [["half", "x/2.1"], ["area", "half*y"]]},
        {"steps": [["area", "half*y"], ["half", "x/2"]]},
        {"steps": [["half", "x/2"], ["half", "x"], ["area", "half*y"]]},
        {"steps": [["x", "y"], ["half", "x/2"], ["area", "half*y"]]},
        {"steps": {"half": "x/2"}},
        {"steps": [["half", 2]]},
        {"outputs": ["other"]},
        {"outputs": ["area", "more"]},
        {"unroll": {"count": 2, "state": ["x"]}},
        {"unroll": {"count": 10**9, "state": ["x"]}},
        {"unroll": {"count": 2, "state": ["z"]}},
        {"functions": {"f": {"kind": "network", "activation": "relu", "layers": [[1, 2]]}}},
    ],
    ids=str,
)
def test_a_changed_model_does_not_check(small, change):
    certificate = small.certificate.revised(target={**small.certificate.target, **change})
    with pytest.raises((CheckFailed, InputError)):
        depthwidth.check(replace(small, certificate=certificate))


def test_inspect_matches_outputs_by_name():
    lines = ["x in -1:1", "output a = abs(x)", "output b = 3*x"]
    network = depthwidth.build(model="\n".join(lines), eps=1e-9)
    found = depthwidth.inspect(network, model="\n".join(reversed(lines)), floors=False)
    assert found.summary()["sup_error"] < 1e-9
    assert "in output b" in str(depthwidth.inspect(network, against=["abs(x)", "x"], floors=False))


def test_a_step_need_only_be_defined_where_a_branch_takes_it():
    lines = "x in -1:2", "above = log(x)", "below = x - 1", "y = above if x > 1 else below"
    network = depthwidth.build("y", model="\n".join(lines), eps=1e-3)
    points = [[x] for x in np.arange(-16, 33) / 16]
    assert worst_error(network, points, lambda x: [mp.log(x) if x > 1 else x - 1]) <= network.bound

"""What a sweep makes of its options, specs and data, before any training."""

import contextlib
import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthwidth.core.errors import InputError
from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps import sweep
from depthwidth.training.sweeps.spec import KEYS, read_spec
from depthwidth.training.sweeps.study import Study

SQUARE = {"formula": "x^2", "box": {"x": (0, 1)}}


def shapes(**options):
    return list(Study(SQUARE | options).parameters)


def test_shapes_come_as_a_list_and_a_grid_without_repeats():
    expected = [(8,), (5, 3), (4,), (4, 4), (8, 8)]
    assert shapes(hidden=[8, [5, 3]], depths=[2, 3], widths=[4, 8]) == expected


def test_a_budget_gives_the_widest_shape_that_fits_at_each_depth():
    found = shapes(depths=[2, 3, 5], budgets=[1000])
    assert [len(hidden) for hidden in found] == [1, 2, 4]
    for hidden in found:
        wider = tuple(width + 1 for width in hidden)
        assert count_parameters(1, hidden, 1) <= 1000 < count_parameters(1, wider, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": [[0]]}, "hidden is 0"),
        ({"hidden": [[10**5, 10**5]]}, "past the limit"),
        ({"depths": [1]}, "counts the output layer"),
        ({"depths": [9], "budgets": [3]}, "at least 18"),
        ({"seeds": 0}, "seeds is 0"),
        ({"seeds": 5000}, "limit of 10,000 trainings"),
        ({"seeds": range(10**12)}, "from 1 to 10,000"),
        ({"rates": [float("nan")]}, "rates is nan"),
        ({"steps": True}, "steps is True"),
        ({"activation": "gelu"}, "relu, sigmoid, tanh"),
        ({"schedule": "cosine", "decay": 0.5}, "no effect"),
        ({"train_size": 10**9}, "past the limit"),
        ({"target": "price"}, "Give only one"),
        ({"workers": 0}, "workers is 0"),
        ({"scheduler": "nowhere"}, "Cannot read the scheduler"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        sweep(**SQUARE | options)


def test_a_formula_with_no_value_names_a_point():
    with pytest.raises(InputError, match="x=-0"):
        Study({"formula": "log(x)", "box": {"x": (-1, 1)}}).source.dataset()


def test_training_validation_and_test_points_are_distinct():
    data = Study({"formula": "sum(x)", "dist": {"x[3]": "normal()"}}).source.dataset()
    assert len(np.unique(data.inputs, axis=0)) == len(data.inputs) == 140_000


def test_a_table_is_split_whole_and_standardised_on_its_training_rows():
    values = np.arange(100.0) ** 3
    data = Study({"data": (np.c_[values, np.full(100, 0.1)], -values)}).source.dataset()
    assert (len(data.train), len(data.val), len(data.test)) == (70, 15, 15)
    restored = data.outputs[:, 0] / data.output_scaling.gain + data.output_scaling.centre
    assert np.sort(-restored) == pytest.approx(values, abs=0.1)
    for column in (data.inputs[:70, 0], data.outputs[:70, 0]):
        assert (column.mean(), column.std()) == pytest.approx((0, 1), abs=1e-6)
    assert abs(data.inputs[:, 0].mean()) > 1e-3
    assert not data.inputs[:, 1].any()


@pytest.mark.parametrize("cell", ["", "n/a", "nan", "inf"])
def test_a_bad_cell_is_named_by_row_and_column(cli, tmp_path, cell):
    rows = [f"{k},{cell if k == 4 else k % 3},{k * k}" for k in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["age,rooms,price", *rows]))
    outcome = cli("sweep", "--data", "t.csv", "--target", "price", "-o", "run")
    assert outcome.status == 2
    assert "row 6" in outcome.err.lower()
    assert "rooms" in outcome.err
    assert not (tmp_path / "run").exists()
    options = {"data": tmp_path / "t.csv", "target": "price", "ignore": ["rooms"]}
    assert Study(options).source.input_names == ("age",)


def test_row_labels_are_not_a_feature(tmp_path):
    (tmp_path / "t.csv").write_text(",a,y\n" + "".join(f"{k},{k % 3},{k}\n" for k in range(20)))
    assert Study({"data": tmp_path / "t.csv", "target": "y"}).source.input_names == ("a",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([[1, 2]] * 11 + [[1, None]], range(12)), "row 11, column 1"),
        ((np.ma.masked_equal(np.arange(12), 3), range(12)), "row 3, column 0"),
        ((np.ones(12) * 1j, range(12)), "row 0, column 0"),
        ((np.ones((12, 2)), np.ones(11)), "12 rows and y has 11"),
        ((np.ones((5, 2)), np.ones(5)), "at least 10"),
        (np.ones((12, 2)), "pair of arrays"),
    ],
)
def test_bad_arrays_are_explained(data, message):
    with pytest.raises(InputError, match=message):
        sweep(data=data)


def test_spec_keys_are_the_keywords_of_sweep():
    keywords = set(inspect.signature(sweep).parameters)
    assert keywords - {"scheduler", "progress"} == KEYS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_specs_paths_start_from_its_own_folder(tmp_path, encoding):
    text = 'schema = "depthwidth.spec"\r\ndata = "t.csv"\r\nsteps = 1e3\r\n'
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    expected = {"data": tmp_path / "t.csv", "steps": 1000, "output": tmp_path / "study"}
    assert read_spec(tmp_path / "study.toml") == (expected, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 3", "reads up to version 2"),
        ('schema = "depthwidth.sweep"', "not a spec"),
        ("step = 3", "Did you mean steps"),
        ("steps = ", "not valid TOML"),
        ('scheduler = "tcp://127.0.0.1:1"', "command line"),
        ('[box]\nx = "0:1"\nseeds = 3', "Move it above"),
        ("hidden = " + "[" * 5000 + "]" * 5000, "nests too deeply"),
        ("a" + ".a" * 50_000 + " = 1", "too long"),
        ("steps = " + "9" * 5000, "not valid TOML"),
        ("steps = 0x" + "f" * 5000, "Give a whole number"),
        ("steps = [0x" + "f" * 5000 + "]", "Give a whole number"),
        ('output = "a\\u0000b"', "Give a path"),
        ("#" * 2**19, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_specs_are_explained(cli, tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    outcome = cli("sweep", "study.toml")
    assert outcome.status == 2
    assert message in outcome.err


TOML_VALUES = st.recursive(
    st.sampled_from(
        [
            *("0", "1", "-1", "3", "0.5", "1e99", "nan", "-inf", "true", "2020-01-01", "07:00:00"),
            *('""', '"x"', '"0:1"', '"normal()"', '"sgd"', '"none"', "9" * 40, "0x" + "f" * 4000),
        ]
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda values: f"[{', '.join(values)}]"),
        inner.map(lambda value: f"{{ x = {value} }}"),
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.sampled_from(sorted(KEYS | {"version"})), TOML_VALUES, min_size=1, max_size=2
    )
)
def test_any_spec_is_understood_or_explained(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    lines = {"formula": '"x^2"', "box": '{ x = "0:1" }'} | changes
    path.write_text("\n".join(f"{key} = {value}" for key, value in lines.items()))
    with contextlib.suppress(InputError):
        assert Study(*read_spec(path)).trials

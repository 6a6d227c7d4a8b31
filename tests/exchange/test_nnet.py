import numpy as np
import pytest
from onnx_graphs import claimed_network, random_network, same_weights

from depthwidth.core.errors import InputError
from depthwidth.exchange import load
from depthwidth.exchange.reading import read
from depthwidth.network.saving import save

SAMPLE = """\
// Two inputs, three hidden neurons
2,2,1,3,
2,3,1,
0,
0.0,-4.0,
10.0,4.0,
5.0,1.0,7.5,
10.0,8.0,3.0,
1.0,-2.0,
0.5,0.25,
-1.5e+00,3.0,
0.125,
-0.25,
0.5,
2.0,-1.0,0.75,
0.375,
"""
POINTS = np.random.default_rng(0).uniform(-15, 15, (200, 2))
INSIDE = np.clip(POINTS, [0, -4], [10, 4])


def bare(points):
    hidden = np.maximum(points @ [[1, 0.5, -1.5], [-2, 0.25, 3]] + [0.125, -0.25, 0.5], 0)
    return hidden @ [[2], [-1], [0.75]] + 0.375


def physical(points):
    return bare((points - [5, 1]) / [10, 8]) * 3 + 7.5


@pytest.fixture
def write(tmp_path):
    def make(text=SAMPLE, encoding="utf-8", name="net.nnet"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return make


def test_normalisation_is_folded_and_inputs_are_not_clipped(write):
    reading = read(write())
    assert reading.network.hidden == (3,)
    assert reading.box == ((0, 10), (-4, 4))
    np.testing.assert_allclose(reading.network(POINTS), physical(POINTS), atol=1e-13)


def test_bare_layers_take_normalised_inputs(write):
    reading = read(write(), normalise=False)
    assert reading.box == ((-0.5, 0.5), (-0.625, 0.375))
    assert not reading.folded
    np.testing.assert_allclose(reading.network(POINTS), bare(POINTS), atol=1e-13)


def test_clipping_is_one_more_layer(write):
    network = read(write(), clip=True).network
    assert network.hidden == (4, 3)
    np.testing.assert_allclose(network(POINTS), physical(INSIDE), atol=1e-13)


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        (SAMPLE.replace("\n", "\r\n"), "utf-8-sig", "net.nnet"),
        (SAMPLE.replace("\n", "\r"), "utf-16", "NET.NNET"),
        (SAMPLE.replace("Two", "Twó"), "latin-1", "net.txt"),
        (SAMPLE.replace(",\n", "\n\n"), "utf-8", "net.nnet"),
        (SAMPLE.replace(",\n", ",,, // note\n"), "utf-8", "net.nnet"),
        (SAMPLE.replace(",", ", "), "utf-8", "net.nnet"),
        (SAMPLE.replace(",", "\t"), "utf-8", "net.nnet"),
        (SAMPLE.rstrip(), "utf-8", "net.nnet"),
    ],
)
def test_other_spellings_read_the_same(write, text, encoding, name):
    assert same_weights(load(write(text, encoding, name)), load(write(name="plain.nnet")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,2,1,3,", "2,3,1,3,", "Line 3 .*header"),
        ("2,2,1,3,", "2.5,2,1,3,", "Line 2 .*whole numbers"),
        ("2,2,1,3,", "2000000000,2,1,3,", "Line 3 "),
        ("2,3,1,\n", "2,2000000000,1,\n", "limit"),
        ("10.0,4.0,", "-1.0,4.0,", "Line 6 .*empty range"),
        ("10.0,8.0,", "0,8.0,", "Line 8 .*zero"),
        ("10.0,8.0,", "1e-320,8.0,", "beyond the range"),
        ("0.5,0.25,", "0.5,", "Line 10 .*layer 1's weights"),
        ("0.5,0.25,", "0,5,0,25,", "Line 10 "),
        ("0.5,0.25,", "0,5;0,25", "Line 10 .*semicolons"),
        ("0.5,0.25,", "0.5,nan,", "Line 10 has 'nan'"),
        ("0.5,0.25,", ",0.25,", "Line 10 has ''"),
        ("0.375,\n", "0.375,\n1.0,\n", "Line 17 .*after the last layer"),
    ],
)
def test_damage_is_refused_by_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load(write(SAMPLE.replace(old, new)))


def test_every_truncation_is_refused(write):
    for length in range(len(SAMPLE) - 1):
        with pytest.raises(InputError):
            load(write(SAMPLE[:length]))


@pytest.mark.parametrize("sizes", [(2, 1), (2, 4, 3, 1)])
def test_round_trip_keeps_every_bit_the_names_and_the_box(tmp_path, sizes):
    network = claimed_network(sizes=sizes)
    save(network, tmp_path / "net.nnet")
    reading = read(tmp_path / "net.nnet")
    assert same_weights(reading.network, network)
    assert reading.network.input_names == ("x", "y")
    assert reading.network.certificate is None
    assert reading.box == ((-1, 1), (0, 0.1))


def test_a_network_without_a_box_is_written_unbounded(tmp_path):
    network = random_network(dtype="float32")
    save(network, tmp_path / "net.nnet")
    reading = read(tmp_path / "net.nnet")
    assert reading.box is None
    assert np.array_equal(reading.network.layers[0].weights, network.layers[0].weights)
    with pytest.raises(InputError, match="does not bound every input"):
        load(tmp_path / "net.nnet", clip=True)


def test_other_activations_are_refused(tmp_path):
    with pytest.raises(InputError, match="ReLU networks only"):
        save(random_network(activation="tanh"), tmp_path / "net.nnet")


SHORT = "2 \n2, 3, 1 \n" + "0\n" * 5 + SAMPLE.split("3.0,\n", 1)[1].replace(",\n", " \n")


@pytest.mark.parametrize(
    "text", [SHORT, SHORT.rstrip(), "// A controller\n" + SHORT.replace("\n", "\r\n")]
)
def test_the_short_header_of_julia_means_no_box_and_no_scaling(write, text):
    reading = read(write(text))
    assert (reading.box, reading.folded) == (None, False)
    assert bool(reading.notes) == text.endswith("0.375")
    assert same_weights(reading.network, load(write(name="long.nnet"), normalise=False))


def test_a_short_header_never_hides_a_scaling_or_a_lost_line(write):
    with pytest.raises(InputError, match="Line 7 should be 0"):
        load(write(SHORT.replace("0\n" * 5, "0\n" * 4 + "2\n")))
    with pytest.raises(InputError, match="Line 7 should hold one of the five zeros"):
        load(write(SHORT.replace("0\n" * 5, "0\n" * 4)))

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from depthwidth.core.errors import InputError
from depthwidth.target.distributions.laws import Radial
from depthwidth.target.distributions.reading import parse_distribution


def draw(text, dimension, count=20_000):
    return parse_distribution(text, dimension).sample(np.random.default_rng(1), count)


def follows(sample, law):
    return stats.kstest(sample, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("dimension", [1, 3, 100])
def test_the_norm_is_uniform(p, dimension):
    points = draw(f"radial(p={p}, min=0.5, max=2)", dimension)
    assert follows(np.linalg.norm(points, p, axis=1), stats.uniform(0.5, 1.5))
    assert stats.binomtest(int((points[:, 0] > 0).sum()), len(points)).pvalue > 1e-3


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("dimension", [2, 5, 100])
def test_the_direction_is_uniform_on_the_sphere_and_independent_of_the_norm(p, dimension):
    points = draw(f"radial(p={p}, max=2)", dimension)
    norms = np.linalg.norm(points, p, axis=1)
    share = np.abs(points[:, -1] / norms) ** p
    law = stats.beta(1 / p, (dimension - 1) / p)
    assert follows(share[norms < 1], law)
    assert follows(share[norms >= 1], law)


def test_normal_coordinates_are_standard_and_independent():
    points = draw("normal()", 7)
    assert follows(points[:, 3], stats.norm())
    assert follows((points**2).sum(axis=1), stats.chi2(7))


def test_the_text_is_exact_and_reads_back():
    law = parse_distribution(" radial( max = 0.95, min=1/3,p=1 ) ", 4)
    assert law == Radial(4, 1, Fraction(1, 3), Fraction(19, 20))
    assert parse_distribution(law.text, 4) == law == pickle.loads(pickle.dumps(law))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("radial(p=3)", "p=1 or p=2"),
        ("radial(min=2, max=1)", "min < max"),
        ("radial(min=-1)", "min < max"),
        ("radial(max=1/0)", "Cannot read max"),
        ("radial(max=1e999999999)", "within the limit"),
        ("radial(max=1e99)", "Cannot read max"),
        ("radial(max=1, max=2)", "twice"),
        ("radial(r=1)", "no parameter"),
        ("normal(3)", "no parameter"),
        ("cauchy()", "Unknown distribution"),
        ("__import__('os').getcwd()", "Cannot read"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_distribution(text, 3)

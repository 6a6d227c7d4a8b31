"""The experiment of Figure 1 on the L1 ball. The design is ours."""

import math

from depthwidth.studies.paper import protocol
from depthwidth.studies.paper.section import Section, Settings

# A uniform point of the unit L1 sphere has mean squared Euclidean norm 2 / (d + 1).
INPUT_SCALE = math.sqrt((protocol.DIMENSION + 1) / 2)

_STATEMENT = (
    "The paper reports that depth 3 also learns the indicator of the unit L1 ball much better than "
    "a larger network of depth 2. Its details are in a supplement that we did not have, so this "
    "experiment is our own design."
)
_CHOICES = (
    "We repeat Figure 1 and our choices there, with directions uniform on the L1 sphere and an L1 "
    f"norm uniform on [0, 2]. Such points are short, so inputs are multiplied by "
    f"{INPUT_SCALE:.2f}, which gives them the mean squared length that they have in Figure 1. The "
    "saved networks take the raw points."
)


def section(settings: Settings) -> Section:
    result = protocol.train(settings, "l1", p=1, scale=INPUT_SCALE)
    tests = {
        "L1 experiment: depth gap": protocol.depth_gap,
        "L1 experiment: better with fewer parameters": protocol.fewer_parameters,
    }
    title = "The L1 experiment (our own design)"
    return protocol.experiment_section("l1", title, _STATEMENT, _CHOICES, result, tests)

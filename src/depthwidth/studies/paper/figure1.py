"""Section 3.1 and Figure 1: learning the indicator of the Euclidean ball."""

from depthwidth.studies.paper import protocol
from depthwidth.studies.paper.section import Section, Settings

_STATEMENT = (
    "Points in 100 dimensions have a uniform direction and a norm uniform on [0, 2], and the "
    "target is 1 inside the unit ball. The paper finds that hidden layers of 100 and 20 neurons "
    "learn this far better than one hidden layer of up to 800, and that extra width helps less "
    "and less."
)
_CHOICES = (
    "The paper leaves some things open, and we chose these: Glorot's uniform weights, which are "
    "TensorFlow's default, with zero biases; 140,000 batches at full size, just past the 135,000 "
    "at which the rate reaches its floor; a new order of the points on each pass; the mean of the "
    "loss over a batch; classical momentum; unscaled inputs; float32; the last weights; and three "
    "seeds. We also draw test points, which no verdict uses."
)


def section(settings: Settings) -> Section:
    result = protocol.train(settings, "figure1", p=2, scale="none")
    tests = {
        "Figure 1: depth gap": protocol.depth_gap,
        "Figure 1: better with fewer parameters": protocol.fewer_parameters,
        "Figure 1: diminishing returns from width": protocol.diminishing_returns,
        "Figure 1: matching it takes far more width": protocol.much_wider,
    }
    title = "Figure 1: learning the unit ball"
    return protocol.experiment_section("figure1", title, _STATEMENT, _CHOICES, result, tests)

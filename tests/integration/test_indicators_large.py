"""The figures that the manual states, which take too long for the quick tests."""

import subprocess
import sys

import pytest

import depthwidth

PEAK_AFTER_BUILDING = """
import resource, sys, depthwidth
network = depthwidth.build("norm2(x) <= 1", dist={"x[1000]": "radial(p=2, max=2)"}, mse=1e-3)
network.save(sys.argv[1])
print(depthwidth.check(sys.argv[1]).bound, network.width)
if sys.platform == "linux":  # There, getrusage would count the parent's memory too.
    print(1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.parametrize(("width", "rmse"), [(200, 0.065), (800, 0.025)])
def test_tuning_the_papers_ball(width, rmse):
    law = {"x[100]": "radial(p=2, max=2)"}
    network = depthwidth.build("norm2(x) <= 1", dist=law, tune=True, max_width=width)
    assert network.hidden == (width, 2)
    assert network.certificate["estimate"]["rmse_interval"][1] <= rmse
    assert network.certificate["estimate"]["mse"] < network.bound


def test_a_thousand_inputs_fit_in_half_a_gibibyte(tmp_path):
    command = [sys.executable, "-c", PEAK_AFTER_BUILDING, str(tmp_path / "ball.onnx")]
    bound, width, peak = map(float, subprocess.check_output(command, text=True).split())
    assert bound <= 1e-3
    assert width <= 4000
    assert peak < 2**29

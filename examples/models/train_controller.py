"""Train the pendulum's controller, controller.onnx, to imitate a law with a limited torque."""

from pathlib import Path

import depthwidth

if __name__ == "__main__":
    study = depthwidth.sweep(
        "clip(-9.81*sin(theta) - 16*theta - 8*omega, -15, 15)",
        box={"theta": (-1, 1), "omega": (-2, 2)},
        hidden=[[16, 16]],
        seeds=1,
    )
    study.network.save(Path(__file__).with_name("controller.onnx"))

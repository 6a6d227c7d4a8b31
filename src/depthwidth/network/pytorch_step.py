"""The threshold activation for PyTorch, in a module of its own because it needs the import."""

from typing import Any

import torch


class Step(torch.nn.Module):  # type: ignore[misc]
    """1 where the input is positive, else 0. `torch.nn.Threshold` is another function."""

    def forward(self, values: Any) -> Any:
        return (values > 0).to(values.dtype)

"""Boxes for the benchmarks of measures and losses."""

from collections.abc import Callable

import torch
from torch import Tensor

SIZES = {"64": 64, "1k": 1024, "16k": 16_384, "1M": 1_000_000}


def near_pairs(count: int) -> tuple[Tensor, Tensor]:
    """Targets of 8 to 128 px in a 1024 tile, and predictions that are about 10% off."""
    random = torch.Generator().manual_seed(count)
    target = torch.rand(count, 5, generator=random) * torch.tensor([1024, 1024, 120, 120, torch.pi])
    target += torch.tensor([0, 0, 8, 8, -torch.pi / 2])
    spread = torch.cat([target[:, 2:4], target[:, 2:4], torch.ones(count, 1)], 1)
    return target + 0.1 * spread * torch.randn(count, 5, generator=random), target


def step(loss: Callable[..., Tensor], pred: Tensor, *arguments: object, **options: object) -> Callable[[], object]:
    """One forward and backward pass."""
    pred = pred.clone().requires_grad_()

    def run() -> object:
        value = loss(pred, *arguments, **options)
        return torch.autograd.grad(value.mean() if value.dim() else value, pred)

    return run

"""Telling good samples from bad by a mixture of two Gaussians (Kim and Lee, 2020)."""

import math

import torch
from torch import Tensor


@torch.no_grad()
def low_component(costs: Tensor, tolerance: float = 1e-3, iterations: int = 100) -> Tensor:
    """Which samples of each row belong to the cheaper of two components, up to the likeliest one among them.

    ``costs`` is (rows, samples), ascending in each row and padded with infinity. Every row is fitted on its own, all at
    once, by expectation maximisation from means at its extremes, equal weights and unit variances, until its mean
    log-likelihood changes by less than ``tolerance``. The cheapest sample of a row is always kept.

    >>> low_component(torch.tensor([[0.1, 0.2, 0.25, 6.0, 7.0, torch.inf]])).int()
    tensor([[1, 1, 0, 0, 0, 0]], dtype=torch.int32)
    """
    real = costs.isfinite()
    x, count = costs.masked_fill(~real, 0), real.sum(1).clamp(min=1)
    mean = torch.stack([x[:, 0], x.gather(1, count[:, None] - 1)[:, 0]])[..., None]

    def log_density(state: Tensor) -> Tensor:
        weight, mean, variance = state
        return weight.log() - ((x - mean).square() / variance + (2 * math.pi * variance).log()) / 2

    state = torch.stack([torch.full_like(mean, 0.5), mean, torch.ones_like(mean)])
    likelihood, moving = torch.full_like(x[:, 0], -math.inf), torch.ones_like(real[:, 0])
    for _ in range(iterations):
        joint = log_density(state)
        total = joint.logsumexp(0)
        share = (joint - total).exp() * real
        mass = share.sum(2, keepdim=True) + 1e-15
        mean = (share * x).sum(2, keepdim=True) / mass
        variance = (share * (x - mean).square()).sum(2, keepdim=True) / mass + 1e-6
        state = torch.where(moving[:, None], torch.stack([mass / mass.sum(0), mean, variance]), state)
        before, likelihood = likelihood, (total * real).sum(1) / count
        moving &= (likelihood - before).abs() >= tolerance
        if not moving.any():
            break
    joint = log_density(state)
    low = real & (joint[0] >= joint[1])
    likeliest = joint.logsumexp(0).masked_fill(~low, -math.inf).argmax(1, keepdim=True)
    rank = torch.arange(costs.shape[1], device=costs.device)
    return (low & (rank <= likeliest)) | (real & (rank == 0))

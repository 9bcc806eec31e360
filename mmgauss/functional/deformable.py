"""A deformable convolution (Dai et al., 2017) at chosen locations."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, embedding_bag, pad

from .numerics import upcast


def _bags(pixels: Tensor, corners: Tensor, shares: Tensor, starts: Tensor | None = None) -> Tensor:
    return embedding_bag(corners, pixels, starts, per_sample_weights=shares, mode="sum")


class _Taps(torch.autograd.Function):
    """Sums of the four ``pixels`` at ``corner + steps``, weighted by ``shares``.

    ``embedding_bag``'s own backward pass sorts all four corners of every tap. They share one order, so one sort does.
    """

    @staticmethod
    def forward(ctx: Any, pixels: Tensor, shares: Tensor, corner: Tensor, steps: list[int]) -> Tensor:
        corners, ctx.steps = corner[:, None] + corner.new_tensor(steps), steps
        ctx.save_for_backward(pixels, shares, corner, corners)
        return _bags(pixels.detach(), corners, shares.detach())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pixels, shares, corner, corners = (tensor.detach() for tensor in ctx.saved_tensors)
        gradient, order, sizes = gradient.contiguous(), corner.argsort(), corner.bincount(minlength=len(pixels))
        starts, of_pixels = sizes.cumsum(0) - sizes, torch.zeros_like(pixels)
        for step, share in zip(ctx.steps, shares.index_select(0, order).T.contiguous(), strict=True):
            of_pixels[step:] += _bags(gradient, order, share, starts)[: len(pixels) - step]
        # PyTorch 2.0 fails unless the pixels require a gradient too; as it is not asked for, it is not computed.
        with torch.enable_grad():
            taps = _bags(pixels.requires_grad_(), corners, shares.requires_grad_())
        return of_pixels, *torch.autograd.grad(taps, shares, gradient), None, None


def deformable_at(features: Tensor, weight: Tensor, images: Tensor, points: Tensor) -> Tensor:
    """The (M, out) responses of an (out, C, k, k) kernel whose taps lie at ``points``, (M, k², 2) pixels ``(y, x)``.

    Row m reads image ``images[m]`` of the (N, C, H, W) ``features``, bilinearly and with zeros outside. Each tap is a
    weighted sum of four whole pixels, which ``embedding_bag`` computes along the channels without storing the four.
    """
    _, channels, height, width = features.shape
    pixels = pad(upcast(features, points).permute(0, 2, 3, 1), (0, 0, 1, 2, 1, 2)).reshape(-1, channels)
    y, x = upcast(points, features).nan_to_num().unbind(-1)
    y, x = y.clamp(-1, height), x.clamp(-1, width)
    top, left = y.detach().floor(), x.detach().floor()
    down, right, row = y - top, x - left, width + 3
    corner = ((images[:, None] * (height + 3) + top.long() + 1) * row + left.long() + 1).flatten()
    both, steps = down * right, [0, 1, row, row + 1]
    shares = torch.stack([1 - down - right + both, right - both, down - both, both], -1).view(-1, 4)
    kernel = weight.permute(0, 2, 3, 1).flatten(1)
    taps = _Taps.apply(pixels, shares, corner, steps).view(len(points), kernel.shape[1])
    if len(taps) < 1024 or not taps.is_cpu:
        return taps @ kernel.T
    # A CPU computes a long product faster as a 1 x 1 convolution.
    column = taps.view(1, len(taps), 1, -1).permute(0, 3, 1, 2)
    return conv2d(column, kernel[..., None, None]).permute(0, 2, 3, 1).flatten(0, 2)

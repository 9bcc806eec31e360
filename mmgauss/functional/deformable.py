"""A deformable convolution (Dai et al., 2017) at chosen locations."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from .numerics import upcast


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
    corner = (images[:, None] * (height + 3) + top.long() + 1) * row + left.long() + 1
    both = down * right
    shares = torch.stack([1 - down - right + both, right - both, down - both, both], -1).view(-1, 4)
    corners = corner.reshape(-1, 1) + corner.new_tensor([0, 1, row, row + 1])
    taps = embedding_bag(corners, pixels, per_sample_weights=shares, mode="sum")
    return taps.view(len(points), weight[0].numel()) @ weight.permute(2, 3, 1, 0).flatten(0, 2)

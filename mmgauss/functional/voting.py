"""Box voting (Gidaris and Komodakis, 2015) on Gaussians, which unlike angles can be averaged."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import kind, one_for_each
from .gaussian import Gaussian
from .numerics import upcast
from .reach import Reach, select


@torch.no_grad()
def vote(boxes: Tensor, scores: Tensor, kept: Tensor, threshold: float = 0.5, labels: Tensor | None = None) -> Tensor:
    """The rotated boxes ``boxes[kept]``, each moved to the mean of those whose IoU with it is at least ``threshold``.

    Centres and covariances are averaged with the weights (score · IoU)², and given ``labels``, within a label. The
    result has w >= h. A square has no direction as a Gaussian, so this suits a detector that predicts Gaussians.

    >>> boxes = torch.tensor([[0.0, 0, 8, 2, 0], [1, 0, 2, 8, torch.pi / 2], [50, 0, 8, 2, 0]])
    >>> vote(boxes, torch.tensor([0.7, 0.9, 0.8]), torch.tensor([0]))[0, :4].round(decimals=3)
    tensor([0.5000, 0.0000, 8.0000, 2.0000])
    """
    if kind(boxes) != 5 or boxes.dim() != 2:
        raise InputError(f"vote takes a list of rotated boxes, not the shape {tuple(boxes.shape)}")
    one_for_each(boxes, scores=scores, labels=labels)
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold of voting is an IoU from 0 to 1, not {threshold}")
    boxes, kept = upcast(boxes), torch.arange(len(boxes), device=boxes.device)[kept]
    gaussians = Gaussian.from_boxes(boxes.double())  # A covariance needs float64 to keep the width of a thin box.
    moments = torch.cat([torch.ones_like(gaussians.mean[:, :1]), gaussians.mean, gaussians.covariance.flatten(1)], 1)
    moments = moments * scores.double().nan_to_num(0).square().clamp(min=1e-100)[:, None]
    sums = moments[kept]
    for i, j, overlap in Reach().pairs(boxes, boxes[kept], boxes.new_full([len(kept)], threshold)):
        others = kept[i] != j
        i, j, overlap = select(others if labels is None else others & (labels[kept[i]] == labels[j]), i, j, overlap)
        sums.index_add_(0, i, moments[j] * overlap.square()[:, None])
    means = sums[:, 1:] / sums[:, :1]
    return Gaussian.from_covariance(means[:, :2], means[:, 2:].view(-1, 2, 2)).to_boxes().to(boxes.dtype)

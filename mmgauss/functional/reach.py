"""How far apart two boxes can lie at a given similarity, so that only near pairs need measuring."""

from collections.abc import Iterator
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from .bhattacharyya import probiou
from .boxes import MIN_SIDE, bounds, corners
from .iou import iof, iou
from .neighbours import overlapping_pairs
from .numerics import sum_of_squares
from .similarity import Measure, ewd_similarity, gcd_similarity, kld_similarity, similarity
from .wasserstein import nwd

_BOUNDED = (iou, iof, nwd, ewd_similarity, kld_similarity, gcd_similarity, probiou)
Pairs = tuple[Tensor, ...]


def select(mask: Tensor, *columns: Tensor) -> Pairs:
    """``column[mask]`` of each column, with one search of the mask."""
    index = mask.nonzero()[:, 0]
    return tuple(column.index_select(0, index) for column in columns)


def _diagonals(boxes: Tensor) -> Tensor:
    width, height = ((boxes[:, k + 2] - boxes[:, k]).clamp_(min=0) for k in (0, 1))
    return sum_of_squares(width, height).sqrt_()


class Reach:
    """A similarity, with a halo around each box such that a pair whose halos do not meet scores under a given floor.

    A halo is the box's bounds, stretched about its centre and then widened by a margin. For a Gaussian measure it
    follows from the centre term, as the shape term can only add to the distance. P2P and functions of your own have no
    such bound, and all their pairs are measured, a chunk at a time.
    """

    def __init__(self, measure: str | Measure = iou, **options: Any) -> None:
        self.score = similarity(measure, **options)
        self.function = self.score.func if isinstance(self.score, partial) else self.score
        self.bounded = self.function in _BOUNDED
        self.overlap = self.function in (iou, iof)  # These are 0 beyond a finite reach.
        self.symmetric = self.bounded and self.function not in (iof, kld_similarity)
        parameters = signature(self.score).parameters if self.bounded else {}
        self._options = {name: parameter.default for name, parameter in parameters.items()}

    def _stretches(self, floor: Tensor, rectangles: bool) -> tuple[Tensor | float, Tensor | float, Tensor | float]:
        """The stretch of a prediction, that of a target, and the target's margin."""
        if not self.bounded:
            return 0.0, 0.0, 0.0
        if self.overlap:
            # Along any line, let the centres be ρ times the sum of the half extents apart. A box's mass is densest at
            # its centre, so at most (1 - ρ) / 2 of each lies beyond the point between them: IoU <= (1 - ρ) / (1 + ρ).
            ratio = (1 - floor) / (1 + floor) if self.function is iou and rectangles else 1.0
            return ratio, ratio, 0.0
        if self.function in (nwd, ewd_similarity):
            return 0.0, 0.0, -floor.log() * self._options["constant"]
        scale = self._options["scale"]
        if self.function is kld_similarity:
            return 0.0, (8 * scale * (1 / floor - 1)).sqrt(), 0.0
        if self.function is gcd_similarity:
            return 0.0, -floor.log() * (32 * scale) ** 0.5, 0.0
        ratio = (-16 * scale * (floor * (2 - floor)).log()).clamp(min=0).sqrt()
        return ratio, ratio, 0.0

    def halos(self, preds: Tensor, targets: Tensor, floor: Tensor) -> tuple[Tensor, Tensor]:
        """The halos of predictions and targets, for one ``floor`` or one for each target."""
        floor = floor.clamp(0, 1) * 0.999  # A score as computed may exceed the true one by rounding.
        rectangles = max(preds.shape[-1], targets.shape[-1]) < 8
        stretch = self._stretches(floor.min(), rectangles)[0]
        first = self._halo(preds, stretch, 0.0)
        if targets is preds and self.overlap and not floor.dim():
            return first, first
        _, stretch, margin = self._stretches(floor, rectangles)
        if self.function is nwd and preds.shape[-1] == targets.shape[-1] == 4 and targets is not preds and len(preds):
            # An object smaller than every anchor spends part of the radius on the difference of the diagonals.
            gap = (_diagonals(preds).min() - _diagonals(targets) - 2 * MIN_SIDE).clamp(min=0).nan_to_num(0, 0)
            margin = (margin**2 - self._options["scale"] * gap**2).clamp(min=0).sqrt()
        return first, self._halo(targets, stretch, margin)

    def _halo(self, boxes: Tensor, stretch: Tensor | float, margin: Tensor | float) -> Tensor:
        if not self.bounded:
            return boxes.new_tensor([-torch.inf, -torch.inf, torch.inf, torch.inf]).expand(len(boxes), 4)
        low, high = bounds(boxes).T.contiguous().split(2)
        centre = corners(boxes).mean(1).T if boxes.shape[-1] == 8 and not self.overlap else low.lerp(high, 0.5)
        half = (high - low).abs_().add_(10 * MIN_SIDE).mul_(stretch / 2).add_(margin).add_(centre.abs(), alpha=1e-6)
        return torch.cat([centre - half, centre + half]).T

    def pairs(self, preds: Tensor, targets: Tensor, floor: Tensor, chunk: int | None = None) -> Iterator[Pairs]:
        """Yield (target, prediction, score) of all pairs that score above 0 and at least the target's ``floor``.

        They come by rising target, then prediction, in pieces of about ``chunk`` pairs at most.
        """
        chunk = chunk or (1 << 18 if preds.is_cpu else 1 << 23)
        least = floor.clamp(min=torch.finfo(floor.dtype).tiny)
        if self.bounded and len(preds) * len(targets) > chunk // 32:  # For fewer, halos cost more than they save.
            for i, j in overlapping_pairs(*self.halos(preds, targets, floor)[::-1], chunk):
                score = self.score(preds.index_select(0, j), targets.index_select(0, i))
                yield select(score >= least.index_select(0, i), i, j, score)
            return
        step = max(1, chunk // max(1, len(preds)))
        for start in range(0, len(targets), step):
            score = self.score(preds[None], targets[start : start + step, None]).to(floor.dtype)
            i, j = (score >= least[start : start + step, None]).nonzero(as_tuple=True)
            yield i + start, j, score[i, j]

"""G-Rep's assigners. None of them holds the matrix of all objects and all locations.

``pred_instances.strides`` gives each prior's stride, level by level. In the first stage ``priors`` are locations
``(x, y)``; in the second they are the boxes of the first stage's point sets. A prior that several objects want goes to
the best match, and in a tie to the first object. Ignore regions play no part, as in the published recipe.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from mmdet.models.task_modules import AssignResult, BaseAssigner
from mmengine.structures import InstanceData
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian, bhattacharyya, bounds, kld, wasserstein_squared
from mmgauss.functional.mixture import low_component
from mmgauss.plugin.losses.base import choice
from mmgauss.plugin.losses.gaussian import positive
from mmgauss.registry import TASK_UTILS

from ..coding import precise, rotated, turn

PAIRS = 1 << 19  # Compared at a time.
Score = Callable[[Tensor], Tensor]
# Per measure: the distance, its score in ATSS and its score against fixed thresholds, as in the authors' code.
MEASURES: dict[str, tuple[Callable[..., Tensor], Score, Score]] = {
    "kld": (kld, lambda d: 1 / (2 + d), lambda d: (1 / (2 + d.sqrt())).expm1()),
    "bhattacharyya": (bhattacharyya, lambda d: 1 / (1 + d * d), lambda d: 1 / (1 + d * d)),
    "wasserstein_squared": (wasserstein_squared, lambda d: 1 / (2 + d), lambda d: 1 / (2 + d)),
}


def _chunks(objects: int, priors: int) -> list[slice]:
    step = max(PAIRS // priors, 1)
    return [slice(start, start + step) for start in range(0, objects, step)]


def _award(count: int, candidates: Tensor, scores: Tensor) -> Tensor:
    """For each of ``count`` priors, 1 + the object that bids most for it, or 0. A bid of -inf is none."""
    objects, index, bids = len(scores), candidates.flatten(), scores.flatten()
    best = bids.new_full((count,), -math.inf).scatter_reduce_(0, index, bids, "amax")
    numbers = torch.arange(1, objects + 1, device=index.device)[:, None]
    winners = torch.where((scores == best[candidates]) & (scores > -math.inf), numbers, objects + 1)
    return index.new_full((count,), objects + 1).scatter_reduce_(0, index, winners.flatten(), "amin") % (objects + 1)


def _nearest_on_grid(grid: Tensor, centres: Tensor, units: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Squared distances and indices of the ``count`` nearest locations, which lie in as many rows and columns."""
    (xs, column), (ys, row) = (grid[:, axis].unique(return_inverse=True) for axis in (0, 1))
    if len(xs) * len(ys) != len(grid):
        raise InputError("GRepPointAssigner needs the locations of each level to form a grid")
    index = row.new_zeros(len(ys), len(xs)).index_put_((row, column), torch.arange(len(grid), device=grid.device))
    (dx, column), (dy, row) = (
        ((lines - centres[:, axis, None]) / units[:, axis, None]).square().topk(min(count, len(lines)), largest=False)
        for axis, lines in enumerate((xs, ys))
    )
    distances, best = (dy[:, :, None] + dx[:, None]).flatten(1).topk(min(count, len(grid)), largest=False)
    return distances, index[row[:, :, None], column[:, None]].flatten(1).gather(1, best)


class _Assigner(BaseAssigner):
    def match(self, pred: InstanceData, boxes: Tensor, labels: Tensor, **kwargs: Any) -> Tensor:
        """For each prior, 1 + its object, 0 for the background, or -1 to leave it out."""
        raise NotImplementedError

    @torch.no_grad()
    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: Any,
    ) -> AssignResult:
        labels = gt_instances.labels
        if len(labels) and len(pred_instances):
            owners = self.match(pred_instances, rotated(precise(gt_instances.bboxes)), labels, **kwargs)
        else:
            owners = labels.new_zeros(len(pred_instances), dtype=torch.long)
        return AssignResult(len(labels), owners, None, torch.cat([labels.new_full((1,), -1), labels])[owners.relu()])


@TASK_UTILS.register_module()
class GRepPointAssigner(_Assigner):
    """The first stage: an object takes the ``pos_num`` nearest locations on the level that suits its size.

    That level has the largest stride of at most ``√(wh) / scale``, and distance is in units of ``w`` and ``h``, the
    sides of the object's horizontal bounds. This is the rule of MMRotate's ``ConvexAssigner``, for all objects at once.
    """

    def __init__(self, scale: float = 4.0, pos_num: int = 1) -> None:
        self.scale, self.pos_num = positive("scale", scale), int(positive("pos_num", pos_num))

    def match(self, pred: InstanceData, boxes: Tensor, labels: Tensor, **kwargs: Any) -> Tensor:
        locations, levels = precise(pred.priors), pred.strides.log2().floor()
        centres, sides, _ = rotated(bounds(boxes)).split(2, 1)
        wanted = (sides.prod(1).sqrt() / self.scale).log2().floor().clamp(levels.min(), levels.max())
        bids = boxes.new_full((len(boxes), self.pos_num), -math.inf)
        candidates = torch.zeros_like(bids, dtype=torch.long)
        for level in wanted.unique().tolist():
            here, objects = (levels == level).nonzero()[:, 0], (wanted == level).nonzero()[:, 0]
            if len(here):
                distances, nearest = _nearest_on_grid(locations[here], centres[objects], sides[objects], self.pos_num)
                bids[objects, : nearest.shape[1]], candidates[objects, : nearest.shape[1]] = -distances, here[nearest]
        return _award(len(pred), candidates, bids)


class _GaussianAssigner(_Assigner):
    def __init__(self, measure: str = "kld", scale: float = 1 / 36) -> None:
        self.measure, self.scale = choice("measure", measure, MEASURES), positive("scale", scale)


@TASK_UTILS.register_module()
class GRepMaxAssigner(_GaussianAssigner):
    """The second stage by fixed thresholds on a prior's best score. Every object also takes its own best prior.

    Args:
        pos_thr, neg_thr: Positive from the first, background below the second, left out in between.
        **kwargs: ``measure`` ('kld', 'bhattacharyya' or 'wasserstein_squared') and its covariance ``scale``.
    """

    def __init__(self, pos_thr: float = 0.4, neg_thr: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if neg_thr > pos_thr:
            raise InputError(f"neg_thr ({neg_thr}) must not exceed pos_thr ({pos_thr})")
        self.pos_thr, self.neg_thr = pos_thr, neg_thr

    def match(self, pred: InstanceData, boxes: Tensor, labels: Tensor, **kwargs: Any) -> Tensor:
        distance, _, score = MEASURES[self.measure]
        # The authors double the centre term of this one score, which is what half the covariance does.
        scale = self.scale / 2 if self.measure == "bhattacharyya" else self.scale
        priors = Gaussian.from_boxes(precise(pred.priors), scale)
        least, owners, own = boxes.new_full((len(pred),), math.inf), labels.new_zeros(len(pred), dtype=torch.long), []
        # Every score falls as its distance grows, so only the minima need one.
        for part in _chunks(len(boxes), len(pred)):
            distances = distance(priors, Gaussian.from_boxes(boxes[part, None], scale))
            own.append(distances.min(1, keepdim=True))
            values, objects = distances.min(0)
            least, owners = least.minimum(values), torch.where(values < least, objects + part.start + 1, owners)
        best = score(least)
        owners = torch.where(best >= self.pos_thr, owners, -(best >= self.neg_thr).long())
        distances, candidates = map(torch.cat, zip(*own, strict=True))
        claimed = _award(len(pred), candidates, -distances)
        return torch.where(claimed > 0, claimed, owners)


@TASK_UTILS.register_module()
class GRepATSSAssigner(_GaussianAssigner):
    """The second stage by ATSS (Zhang et al., 2020), on a Gaussian score.

    An object's candidates are the ``topk`` priors of each level nearest to its centre. Those whose score reaches the
    candidates' mean plus standard deviation, and whose centre lies inside the object, are positive.

    Args:
        aspect_weighted: Multiply the thresholds by ``exp(-r / 4)``, where r is the image's mean aspect ratio.
        **kwargs: ``measure`` ('kld', 'bhattacharyya' or 'wasserstein_squared') and its covariance ``scale``.
    """

    def __init__(self, topk: int = 9, aspect_weighted: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.topk, self.aspect_weighted = int(positive("topk", topk)), aspect_weighted

    def candidates(self, pred: InstanceData, boxes: Tensor) -> list[Tensor]:
        """Per level, the (objects, topk) indices of the nearest priors."""
        centres, start, found = precise(pred.priors).T[:2].contiguous(), 0, []
        for size in pred.strides.unique_consecutive(return_counts=True)[1].tolist():
            x, y = centres[:, start : start + size]
            distances = (
                (x - boxes[p, :1]).square_() + (y - boxes[p, 1:2]).square_() for p in _chunks(len(boxes), size)
            )
            found.append(start + torch.cat([d.topk(min(self.topk, size), largest=False)[1] for d in distances]))
            start += size
        return found

    def select(self, priors: Tensor, boxes: Tensor, candidates: Tensor) -> Tensor:
        (distance, score, _), chosen, objects = MEASURES[self.measure], priors[candidates], boxes[:, None]
        scores = score(distance(chosen, objects, scale=self.scale))
        threshold = scores.mean(1, keepdim=True) + (scores.std(1, keepdim=True) if scores.shape[1] > 1 else 0)
        if self.aspect_weighted:
            threshold *= (-(boxes[:, 2:4].amax(1) / boxes[:, 2:4].amin(1)).mean() / 4).exp()
        inside = (turn(chosen[..., :2] - objects[..., :2], -objects[..., 4]).abs() <= objects[..., 2:4] / 2).all(-1)
        return _award(len(priors), candidates, scores.masked_fill((scores < threshold) | ~inside, -math.inf))

    def match(self, pred: InstanceData, boxes: Tensor, labels: Tensor, **kwargs: Any) -> Tensor:
        return self.select(precise(pred.priors), boxes, torch.cat(self.candidates(pred, boxes), 1))


@TASK_UTILS.register_module()
class GRepPATSSAssigner(GRepATSSAssigner):
    """ATSS, then a cut of each object's positives by their classification loss, as in PAA (Kim and Lee, 2020).

    Of the ``keep`` cheapest on each level, those stay that a mixture of two Gaussians puts in its low component. The
    head passes its ``loss_cls`` to ``assign``, and the logits as ``pred_instances.scores``.
    """

    def __init__(self, keep: int = 6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.keep = int(positive("keep", keep))

    def match(self, pred: InstanceData, boxes: Tensor, labels: Tensor, **kwargs: Any) -> Tensor:
        levels = self.candidates(pred, boxes)
        candidates = torch.cat(levels, 1)
        owners = self.select(precise(pred.priors), boxes, candidates)
        rows, columns = (owners[candidates] == torch.arange(1, len(boxes) + 1).to(owners)[:, None]).nonzero().T
        if not len(rows):
            return owners
        losses = kwargs["loss_cls"](precise(pred.scores[candidates[rows, columns]]), labels[rows], None, None, "none")
        costs = boxes.new_full(candidates.shape, math.inf)
        costs[rows, columns] = losses.reshape(len(rows), -1).sum(1).to(costs)
        for level in costs.split([level.shape[1] for level in levels], 1):
            level.scatter_(1, level.argsort(dim=1, stable=True)[:, self.keep :], math.inf)
        costs, order = costs.sort(dim=1, stable=True)
        kept = low_component(costs[:, : self.keep * len(levels)])
        return _award(len(pred), candidates.gather(1, order[:, : kept.shape[1]]), kept.float().log())

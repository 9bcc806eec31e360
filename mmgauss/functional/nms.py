"""Greedy non-maximum suppression by any similarity."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import kind, one_for_each
from .iou import iou
from .neighbours import overlapping_pairs
from .numerics import upcast
from .reach import Reach, select
from .screen import Screen
from .similarity import Measure

_FIRST_BATCH, _LAST_BATCH = 512, 8192
_PEAKS = 320
_HANDFUL = 80  # Up to this many boxes, all pairs are measured at once.
_FEW = 2048  # Under this many boxes or pairs, a short cut costs more than it saves.


def _upright(boxes: Tensor) -> Tensor:
    """Rotated boxes turned together so that most lie along the axes, where their bounds are tight.

    Moored boats and parked cars share a direction, and IoU does not depend on it.
    """
    x, y, w, h, angle = boxes.T.double()
    sample = 4 * angle[:: len(angle) // 512 + 1]
    turn = torch.atan2(sample.sin().nansum(), sample.cos().nansum()) / 4
    cos, sin = turn.cos(), turn.sin()
    return torch.stack([x * cos + y * sin, y * cos - x * sin, w, h, angle - turn]).to(boxes.dtype).T


def _suppressed(strong: Tensor, weak: Tensor) -> Tensor:
    """The losers of pairs that come by rising ``strong``, where a box that has lost suppresses none."""
    dead: set[int] = set()
    for i, j in zip(strong.tolist(), weak.tolist(), strict=True):
        if i not in dead:
            dead.add(j)
    return weak.new_tensor(list(dead))


class _Suppression:
    """Boxes are known by their rank. Those that are ``waiting`` are neither suppressed nor yet sure to be kept."""

    def __init__(self, reach: Reach, boxes: Tensor, threshold: float, labels: Tensor | None) -> None:
        self.score, self.boxes, self.threshold, self.labels = reach.score, boxes, threshold, labels
        self.screen = Screen(boxes, threshold) if reach.function is iou and boxes.shape[1] == 5 else None
        self.alive = torch.ones(len(boxes), dtype=torch.bool, device=boxes.device)
        turned = _upright(boxes) if self.screen is not None and len(boxes) > _FEW else boxes
        self.weak, self.strong = (h.contiguous() for h in reach.halos(turned, turned, boxes.new_tensor(threshold)))
        # Strips, each from left to right, put neighbours in the plane next to each other, which speeds up the search.
        x, y = (self.weak[:, k].lerp(self.weak[:, k + 2], 0.5).nan_to_num_(0, 0, 0) for k in (0, 1))
        x, y = ((v - v.min()) / (v.max() - v.min() + 1) for v in (x, y))
        strips = int((len(boxes) / (1 if labels is None else int(labels.max()) + 1) / 32) ** 0.5) + 1
        strip = (y * strips).long()
        if labels is not None:
            strip += labels * strips
            # Classes set apart are not searched for each other. Rounding is monotonic, so halos that met still do.
            shift = labels[:, None] * (2 * self.strong.nan_to_num(0, 0, 0).abs().max().clamp(max=1e9))
            self.weak, self.strong = self.weak + shift, self.strong + shift
        self.waiting = (strip * 1024 + (x * 1023).long()).argsort(stable=True)

    def _near(self, some: Tensor, others: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """The pairs of a class in which one of ``some`` might suppress one of ``others``, in the order of ``some``."""
        for i, j in overlapping_pairs(self.strong.index_select(0, some), self.weak.index_select(0, others), 1 << 19):
            i, j = some.index_select(0, i), others.index_select(0, j)
            yield (i, j) if self.labels is None else select(self.labels[i] == self.labels[j], i, j)

    def _exactly(self, i: Tensor, j: Tensor) -> Tensor:
        if not len(i):
            return i.bool()
        return self.score(self.boxes.index_select(0, j), self.boxes.index_select(0, i)) > self.threshold

    def _verdicts(self, i: Tensor, j: Tensor) -> tuple[Tensor, Tensor]:
        """Where i surely suppresses j, and where it may."""
        if self.screen is not None and len(i) > _FEW:
            return self.screen(i, j)
        return (hit := self._exactly(i, j)), hit

    def _suppress(self, i: Tensor, j: Tensor, sure: Tensor, maybe: Tensor) -> None:
        self.alive.index_fill_(0, j.masked_select(sure), False)
        i, j = select(maybe & self.alive.index_select(0, j), i, j)
        self.alive.index_fill_(0, j[self._exactly(i, j)], False)

    def _release(self, kept: Tensor) -> None:
        (self.waiting,) = select(self.alive.index_fill(0, kept, False).index_select(0, self.waiting), self.waiting)

    def keep_peaks(self) -> None:
        """Keep the best of each run of neighbours, unless a better box may suppress it. This thins out clusters."""
        run = max(16, len(self.waiting) // _PEAKS)
        peaks = self.waiting[: len(self.waiting) // run * run].view(-1, run).amin(1)
        free, found = torch.ones_like(self.alive), []
        for i, j in self._near(peaks, self.waiting):
            sure, maybe = self._verdicts(i, j)
            free.index_fill_(0, i.masked_select(maybe & (j < i)), False)
            found.append(select(maybe & (j > i) & free.index_select(0, i), i, j, sure))
        if found:
            i, j, sure = map(torch.cat, zip(*found, strict=True))
            maybe = free.index_select(0, i)
            self._suppress(i, j, sure & maybe, maybe)
        self._release(peaks[free[peaks]])

    def keep_best(self, count: int) -> int:
        """Settle the ``count`` best waiting boxes in turn and let them suppress the rest. Says how many are kept."""
        batch = torch.zeros_like(self.alive).index_fill_(0, self.waiting, True).nonzero()[:count, 0]
        inside = self.waiting <= batch[-1]
        for i, j in self._near(batch, self.waiting[inside]):
            i, j = select((i < j) & self.alive.index_select(0, i), i, j)
            self.alive.index_fill_(0, _suppressed(*select(self._exactly(i, j), i, j)), False)
        self.waiting, kept = self.waiting[~inside], batch[self.alive[batch]]
        for i, j in self._near(kept, self.waiting):
            self._suppress(i, j, *self._verdicts(i, j))
        self._release(kept)
        return len(kept)


@torch.no_grad()
def nms(
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    measure: str | Measure = iou,
    labels: Tensor | None = None,
    **options: Any,
) -> Tensor:
    """The indices of the boxes (N, 4 | 5 | 7 | 8) that greedy NMS keeps, by falling score.

    A kept box suppresses each later one whose ``similarity(measure, **options)`` to it is above ``threshold``; given
    ``labels``, only those of its own label. In a directed measure the kept box is the target. Equal scores go by index,
    and a NaN score comes last. A box with a NaN is like no other, and so is kept.

    >>> boxes = torch.tensor([[0.0, 0, 4, 4], [5, 0, 9, 4], [50, 0, 54, 4]])
    >>> scores = torch.tensor([0.8, 0.9, 0.7])
    >>> nms(boxes, scores, 0.5).tolist(), nms(boxes, scores, 0.5, "nwd").tolist()
    ([1, 0, 2], [1, 2])
    """
    reach = Reach(measure, **options)
    if not kind(boxes) or boxes.dim() != 2:
        raise InputError(f"nms takes a list of boxes, not the shape {tuple(boxes.shape)}")
    one_for_each(boxes, scores=scores, labels=labels)
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold of NMS is a similarity from 0 to 1, not {threshold}")
    order = scores.nan_to_num(-torch.inf).argsort(descending=True, stable=True)
    if len(order) < 2:
        return order
    if labels is not None:
        labels = labels.unique(return_inverse=True)[1][order]
    boxes = upcast(boxes).index_select(0, order)
    if len(order) <= _HANDFUL:
        hits = (reach.score(boxes[None], boxes[:, None]) > threshold).triu_(1)
        hits = hits if labels is None else hits & (labels[:, None] == labels)
        return order[torch.ones_like(hits[0]).index_fill_(0, _suppressed(*hits.nonzero(as_tuple=True)), False)]
    state = _Suppression(reach, boxes, threshold, labels)
    size, clustered = _FIRST_BATCH, True
    while before := len(state.waiting):
        if clustered and reach.symmetric and before > _FEW:
            state.keep_peaks()
            clustered = len(state.waiting) < 0.85 * before
        else:
            # Where the best boxes are copies of each other, a larger batch would cost its square.
            clustered = state.keep_best(size) < size / 4
            size = size if clustered else min(2 * size, _LAST_BATCH)
    return order[state.alive]

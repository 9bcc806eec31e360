"""Assigning priors to objects by rank or by threshold, without the matrix of objects by priors.

Both functions return, for each prior, MMDetection's code (the object's index plus 1; 0 for a negative; -1 for an
ignored prior) and its best score. A prior is the prediction and an object the target of a directed measure. A pair that
scores 0 is no match. Far pairs are not measured, so under the negative threshold a best score is only a lower bound,
except for IoU, where it is exact.
"""

import torch
from torch import Tensor

from mmgauss.errors import InputError, unknown

from .boxes import kind
from .numerics import upcast
from .reach import Pairs, Reach, select

CONFLICTS = ("best", "last")


class _Search:
    """Each prior's best object, and a list of each object's best priors that grows on demand.

    A list always holds every pair down to some score, so what it lacks is worse than all it has.
    """

    def __init__(self, reach: Reach, priors: Tensor, objects: Tensor, floor: float, depth: int, chunk: int | None):
        for name, boxes in (("priors", priors), ("objects", objects)):
            if not kind(boxes) or boxes.dim() != 2:
                raise InputError(f"{name} must be a list of boxes, but their shape is {tuple(boxes.shape)}")
        self.reach, self.depth, self.chunk = reach, depth, chunk
        self.priors, self.objects = upcast(priors.detach(), objects), upcast(objects.detach(), priors)
        self.best = self.priors.new_zeros(len(priors))
        self.owner = torch.zeros_like(self.best, dtype=torch.long)
        self.floor = self.priors.new_full([len(objects)], floor if reach.bounded and not reach.overlap else 0)
        self.cut = torch.zeros_like(self.floor)  # Above 0 where a list was cut to ``depth`` before its floor.
        self.pairs: Pairs = self.owner[:0], self.owner[:0], self.best[:0]
        if len(priors) and len(objects):
            self._list(torch.arange(len(objects), device=priors.device))

    def _list(self, chosen: Tensor, held: Tensor | None = None) -> None:
        # An object's pairs are dealt into ``depth`` piles. The least of their maxima leaves at least ``depth`` pairs,
        # and few more, at far less cost than sorting.
        piles, dealt = self.best.new_zeros(len(chosen), self.depth), 0
        found = [select(~torch.isin(self.pairs[0], chosen), *self.pairs)]
        self.cut[chosen] = 0
        for row, j, score in self.reach.pairs(self.priors, self.objects[chosen], self.floor[chosen], self.chunk):
            if not len(row):
                continue
            i = chosen.index_select(0, row)
            self._improve(i, j, score)
            pile = torch.arange(dealt, dealt := dealt + len(row), device=row.device) % self.depth
            piles.view(-1).scatter_reduce_(0, pile.add_(row, alpha=self.depth), score, "amax")
            rows = slice(int(row[0]), int(row[-1]) + 1)
            self.cut[chosen[rows]] = piles[rows].amin(1)
            least = self.cut.index_select(0, i)
            found.append(select(score >= (least if held is None else least.maximum(held[j])), i, j, score))
        i, j, score = map(torch.cat, zip(*found, strict=True))
        self.pairs = select(score >= self.cut[i], i, j, score)

    def _improve(self, i: Tensor, j: Tensor, score: Tensor) -> None:
        """Objects come in rising order, so the first of equals stays the owner."""
        before = self.best.index_select(0, j)
        self.best.scatter_reduce_(0, j, score, "amax")
        i, j, _ = select((score > before) & (score == self.best.index_select(0, j)), i, j, score)
        self.owner.scatter_reduce_(0, j, i, "amin", include_self=False)

    def extend(self, matched: Tensor, count: int, least: float = 0, held: Tensor | None = None) -> bool:
        """Lengthen the lists of objects that ``matched`` has under ``count`` times; False if none can grow.

        Pairs under ``least``, or under the score at which their prior is ``held``, are not wanted.
        """
        short = torch.bincount(matched, minlength=len(self.objects)) < count
        deeper, wider = short & (self.cut > 0), short & (self.cut == 0) & (self.floor > least)
        if not len(self.priors) or not len(chosen := (deeper | wider).nonzero()[:, 0]):
            return False
        if deeper.any():
            self.depth = min(4 * self.depth, len(self.priors) + 1)
        lower = self.floor.clamp(max=0.5).square()  # That doubles the radius of NWD.
        self.floor = torch.where(wider, (lower * (lower > 1e-20)).clamp(min=least), self.floor)
        self._list(chosen, held)
        return True

    def ranked(self) -> Pairs:
        """All listed pairs by falling score, then by object, then by prior."""
        i, j, score = self.pairs
        order = (i * len(self.priors) + j).argsort()
        order = order[score[order].argsort(descending=True, stable=True)]
        return i[order], j[order], score[order]

    def leaders(self, count: int, least: float = 0, ties: bool = True) -> Pairs:
        """Each object's ``count`` best pairs, and with ``ties`` all that equal the last of them."""
        while self.extend(self.pairs[0], count, least):
            pass
        i, j, score = self.ranked()
        i, order = i.sort(stable=True)
        j, score, place = j[order], score[order], torch.arange(len(i), device=i.device)
        last = (torch.searchsorted(i, i) + count).minimum(torch.searchsorted(i, i, right=True)) - 1
        return select((score >= score[last] if ties else place <= last) & (score >= least), i, j, score)

    def greedy(self, count: int) -> Pairs:
        """Pairs by falling score, each prior once and each object up to ``count`` times."""
        while self.extend(self.pairs[0], count):
            pass
        while True:
            i, j, score = self.ranked()
            # Inherently sequential, and over a few pairs for each object only.
            room, taken = [count] * len(self.objects), {}
            for place, (owner, prior) in enumerate(zip(i.tolist(), j.tolist(), strict=True)):
                if room[owner] and prior not in taken:
                    room[owner] -= 1
                    taken[prior] = place
            i, j, score = (column[i.new_tensor(list(taken.values()))] for column in (i, j, score))
            # Longer lists can only raise the score at which a prior is held.
            if not self.extend(i, count, held=torch.zeros_like(self.best).scatter_(0, j, score)):
                return i, j, score


def _in_own_order(objects: Tensor, labels: Tensor | None) -> Tensor:
    """The order of objects by their coordinates, then their class."""
    order = torch.arange(len(objects), device=objects.device) if labels is None else labels.argsort(stable=True)
    for column in objects.unbind(1)[::-1]:
        order = order[column[order].argsort(stable=True)]
    return order


def check_ranking(topk: int, conflicts: str) -> None:
    if not isinstance(topk, int) or topk < 1:
        raise InputError(f"topk must be a whole number from 1 up, not {topk!r}")
    if conflicts not in CONFLICTS:
        raise unknown("rule for conflicts", conflicts, CONFLICTS)


@torch.no_grad()
def assign_by_rank(
    priors: Tensor,
    objects: Tensor,
    reach: Reach,
    topk: int = 2,
    negative: float = 0.3,
    conflicts: str = "best",
    labels: Tensor | None = None,
    chunk: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each object takes its ``topk`` priors (Xu et al., 2022); the others are negative under ``negative``.

    With ``conflicts='best'`` pairs are taken by falling score, each prior once and each object up to ``topk`` times.
    Ties go by the object's coordinates and label, then by the prior's index, so the objects' order plays no part.
    ``'last'`` is the published rule: an object takes every prior that ties with one of its ``topk``, the later object
    wins a prior, and the earlier gets none in its place.

    >>> priors = torch.tensor([[0.0, 0, 8, 8], [4, 0, 12, 8], [90, 0, 98, 8]])
    >>> assign_by_rank(priors, torch.tensor([[0.0, 0, 8, 8], [1, 0, 9, 8]]), Reach("nwd"), topk=1)[0].tolist()
    [1, 2, 0]
    """
    check_ranking(topk, conflicts)
    order = _in_own_order(objects, labels)
    # The best priors of a tiny object score a little under the threshold: starting lower saves a second search.
    floor = min(max(negative, 0), 0.3) ** 1.5
    search = _Search(reach, priors, objects[order], floor, 2 * min(topk, len(priors)), chunk)
    i, j, _ = search.greedy(topk) if conflicts == "best" else search.leaders(topk)
    assigned = (search.best < negative).long().sub_(1) if len(objects) else search.owner
    return assigned.scatter_reduce_(0, j, order[i] + 1, "amax"), search.best


@torch.no_grad()
def assign_by_threshold(
    priors: Tensor,
    objects: Tensor,
    reach: Reach,
    positive: float,
    negative: float | tuple[float, float],
    rescue: float | None = 0.0,
    rescue_ties: bool = True,
    chunk: int | None = None,
) -> tuple[Tensor, Tensor]:
    """A prior goes to its best object from ``positive`` up, and is negative under ``negative`` or within that range.

    Then each object, in order, claims its best prior (with ``rescue_ties``, all that tie) if that scores at least
    ``rescue``. This is the rule of Faster R-CNN (Ren et al., 2015).
    """
    low, high = negative if isinstance(negative, (tuple, list)) else (0, negative)
    search = _Search(reach, priors, objects, min(positive, high, low if low > 0 else high), 1, chunk)
    best = search.best
    if not len(objects):
        return search.owner, best
    assigned = ((best >= low) & (best < high)).long().sub_(1)
    assigned = torch.where((best >= positive) & (best > 0), search.owner + 1, assigned)
    if rescue is not None:
        i, j, _ = search.leaders(1, rescue, rescue_ties)
        assigned.scatter_reduce_(0, j, i + 1, "amax", include_self=False)
    return assigned, best

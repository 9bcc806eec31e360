"""Finding the pairs of boxes that can overlap, without testing them all."""

from collections.abc import Iterator

import torch
from torch import Tensor

_BLOCK = 32


def _meet(a: Tensor, b: Tensor) -> Tensor:
    """Whether bounds in rows (x1, y1, x2, y2) meet; they broadcast."""
    return (a[2] - b[0]).minimum(b[2] - a[0]).minimum((a[3] - b[1]).minimum(b[3] - a[1])) >= 0


def overlapping_pairs(first: Tensor, second: Tensor, chunk: int | None = None) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield indices (i, j), in ascending order, of all horizontal boxes ``first[i]`` and ``second[j]`` that meet.

    ``second`` is cut into blocks of consecutive boxes, and a block is opened only for the boxes that meet its bounds.
    That is quickest where neighbours in ``second`` lie near each other, as priors do; in any other order it costs what
    a dense test would. All work stays on the device, about ``chunk`` tests at a time. A box with a NaN meets nothing.

    >>> boxes = torch.tensor([[0.0, 0, 2, 2], [5, 5, 6, 6]])
    >>> list(overlapping_pairs(boxes, torch.tensor([[4.0, 4, 9, 9]])))
    [(tensor([1]), tensor([0]))]
    """
    if not len(first) or not len(second):
        return
    chunk = chunk or (1 << 18 if first.is_cpu else 1 << 24)
    rows = first.detach().T.contiguous()
    blocks = torch.nn.functional.pad(second.detach().T, (0, -len(second) % _BLOCK), value=torch.nan).contiguous()
    blocks = blocks.view(4, -1, _BLOCK)
    outer = torch.cat([blocks[:2].nan_to_num(torch.inf).amin(-1), blocks[2:].nan_to_num(-torch.inf).amax(-1)])
    step = max(1, chunk // outer.shape[1])
    for start in range(0, len(first), step):
        hits = _meet(rows[:, start : start + step, None], outer[:, None]).nonzero()
        for part in hits.split(max(1, chunk // _BLOCK)):
            i, block = part[:, 0] + start, part[:, 1].contiguous()
            opened = torch.stack([side.index_select(0, block) for side in blocks])
            hit, place = _meet(rows[:, i, None], opened).nonzero(as_tuple=True)
            if len(hit):
                yield i.index_select(0, hit), place.add(block.index_select(0, hit), alpha=_BLOCK)

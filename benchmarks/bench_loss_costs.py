"""The cost of each loss.

One forward and backward pass with default options, as a multiple of `KLDLoss`'s on rotated boxes.
"""

import torch

from benchmarks.harness import duration, race, table
from benchmarks.pairs import SIZES, near_pairs, step
from mmgauss.functional import Gaussian
from mmgauss.registry import MODELS

NAMES = ["KLD", "GWD", "NWD", "GCD", "ProbIoU", "Bhattacharyya", "KFIoU", "MKIoU", "EWD", "P2P", "SkewIoU"]


def steps(count):
    pred, target = near_pairs(count)
    weight = torch.ones(count, 5)
    losses = {name: MODELS.build(dict(type=f"{name}Loss")) for name in NAMES}
    for name, loss in losses.items():
        yield f"`{name}Loss`", step(loss, pred, target, weight)
    solids = [boxes[:, [0, 1, 4, 2, 3, 3, 4]] for boxes in (pred, target)]
    for name in ("KLD", "GWD"):
        yield f"`{name}Loss`, 3-D with a yaw", step(losses[name], *solids, weight)

    def rotated(boxes):
        return losses["KLD"](Gaussian.from_boxes(boxes), solids[1], weight)

    yield "`KLDLoss`, 3-D with a full rotation", step(rotated, solids[0])


def run() -> str:
    columns = []
    for count in SIZES.values():
        names, contestants = zip(*steps(count), strict=True)
        first, *others = race(*contestants, budget=0.2)
        columns.append([duration(first), *(f"{seconds / first:.1f}x" for seconds in others)])
    return table(["Loss", *(f"{label} pairs" for label in SIZES)], zip(names, *columns, strict=True))

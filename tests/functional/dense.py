"""Random boxes, and assignment and NMS done plainly on the whole matrix."""

import torch

from mmgauss.functional.boxes import corners
from mmgauss.functional.similarity import similarity


def draw(generator, count, kind, span=200, coarse=False):
    """Boxes of sides 2 to 64. ``coarse`` ones lie on a grid, so that many scores tie."""
    x, y, w, h, angle = torch.rand(5, count, generator=generator, dtype=torch.float64)
    x, y, w, h, angle = x * span, y * span, 2 * 32**w, 2 * 32**h, angle * 6
    if coarse:
        x, y, w, h, angle = x // 8 * 8, y // 8 * 8, w // 16 * 16 + 8, h // 16 * 16 + 8, angle * 0
    if kind == 4:
        return torch.stack([x - w / 2, y - h / 2, x + w / 2, y + h / 2], 1)
    if kind == 7:
        return torch.stack([x, y, angle, w, h, w / 2 + 4, angle], 1)
    boxes = torch.stack([x, y, w, h, angle], 1)
    if kind == 5:
        return boxes
    points = corners(boxes)
    points[:, 0] = points[:, 0].lerp(points[:, 1], 0.7)  # A trapezoid, whose mean is not the centre of its bounds.
    return points.flatten(1)


def matrix(measure, preds, targets, **options):
    """(targets, preds), from aligned pairs."""
    scores = similarity(measure, **options)(preds.repeat(len(targets), 1), targets.repeat_interleave(len(preds), 0))
    return scores.view(len(targets), len(preds))


def rank(scores, objects, labels, topk, negative=0.3, conflicts="best"):
    assigned = torch.where((scores >= negative).any(0), -1, 0)
    if conflicts == "last":
        for i, row in enumerate(scores):
            assigned[torch.isin(row, row.topk(min(topk, len(row))).values) & (row > 0)] = i + 1
        return assigned
    names = [(*box, label, i) for i, (box, label) in enumerate(zip(objects.tolist(), labels.tolist(), strict=True))]
    pairs = [(-s, names[i], j) for i, row in enumerate(scores.tolist()) for j, s in enumerate(row) if s > 0]
    taken, room = set(), [topk] * len(objects)
    for _, (*_, i), j in sorted(pairs):
        if room[i] and j not in taken:
            room[i], assigned[j] = room[i] - 1, i + 1
            taken.add(j)
    return assigned


def greedy(boxes, scores, threshold, measure="iou", labels=None, **options):
    score, kept = similarity(measure, **options), []
    rest = scores.argsort(descending=True, stable=True)
    while len(rest):
        best, rest = rest[0], rest[1:]
        kept.append(int(best))
        hit = score(boxes[rest], boxes[best].expand(len(rest), -1)) > threshold
        rest = rest[~(hit if labels is None else hit & (labels[rest] == labels[best]))]
    return kept

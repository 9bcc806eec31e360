"""Independent references: float64 matrix formulas and Shapely. And random boxes to try them on."""

import numpy as np
import shapely
import torch
from hypothesis import strategies
from shapely import affinity

seeds = strategies.integers(0, 2**31)


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def random_boxes(seed, count=50, kind=5):
    """Boxes that often overlap."""
    uniform = torch.rand(count, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    centre, sides, angle = uniform[:, :3] * 20, 2 + uniform[:, 3:6] * 30, uniform[:, 6:] * 8 - 4
    if kind == 4:
        return torch.cat([centre[:, :2] - sides[:, :2] / 2, centre[:, :2] + sides[:, :2] / 2], 1)
    return torch.cat([centre, sides, angle] if kind == 7 else [centre[:, :2], sides[:, :2], angle], 1)


def nudged(boxes, size, seed=0):
    """Rotated boxes with errors of about ``size``, each relative to the side along which it lies."""
    du, dv, dw, dh, turn = size * torch.randn(5, len(boxes), generator=torch.Generator().manual_seed(seed)).to(boxes)
    x, y, w, h, angle = boxes.T
    u, v, cos, sin = du * w, dv * h, angle.cos(), angle.sin()
    slender = torch.minimum(w / h, h / w)
    return torch.stack(
        [x + u * cos - v * sin, y + u * sin + v * cos, w * dw.exp(), h * dh.exp(), angle + turn * slender], 1
    )


def moments(boxes, scale):
    if boxes.shape[1] == 4:
        return (boxes[:, :2] + boxes[:, 2:]) / 2, scale * (boxes[:, 2:] - boxes[:, :2]).square().diag_embed()
    size = boxes.shape[1] // 2
    generator = torch.zeros(size, size, dtype=torch.float64)
    generator[1, 0], generator[0, 1] = 1, -1
    rotation = torch.matrix_exp(boxes[:, -1, None, None] * generator)
    return boxes[:, :size], scale * rotation @ boxes[:, size:-1].square().diag_embed() @ rotation.mT


def _power(matrix, exponent):
    values, vectors = torch.linalg.eigh(matrix)
    return vectors @ (values**exponent).diag_embed() @ vectors.mT


def _trace(matrix):
    return matrix.diagonal(dim1=1, dim2=2).sum(1)


def _form(offset, matrix):
    return (offset[:, None] @ matrix.inverse() @ offset[..., None]).flatten()


def wasserstein_squared(offset, p, g):
    return offset.square().sum(1) + _trace(p + g - 2 * _power(_power(g, 0.5) @ p @ _power(g, 0.5), 0.5))


def kld(offset, p, g):
    return (_trace(g.inverse() @ p) + _form(offset, g) - p.shape[1] + g.logdet() - p.logdet()) / 2


def bhattacharyya(offset, p, g):
    return _form(offset, (p + g) / 2) / 8 + (((p + g) / 2).logdet() - (p.logdet() + g.logdet()) / 2) / 2


def hellinger(*pair):
    return (1 - torch.exp(-bhattacharyya(*pair))).sqrt()


def probiou(*pair):
    return 1 - hellinger(*pair)


def nwd(*pair):
    return torch.exp(-wasserstein_squared(*pair).sqrt() / 12.8)


def kfiou(offset, p, g):
    shared = (p.inverse() + g.inverse()).inverse().det().sqrt()
    return shared / (p.det().sqrt() + g.det().sqrt() - shared)


def mkiou(offset, p, g):
    return (2 ** (p.shape[1] / 2 + 1) - 3) / (1 / kfiou(offset, p, g) + 1 - 3)


def gcd_squared(offset, p, g):
    change = _power(p, 0.5) - _power(g, 0.5)
    return sum(_form(offset, own) + (_power(own, -0.5) @ change).square().sum((1, 2)) for own in (p, g)) / 8


SCALES = {
    **dict.fromkeys(["wasserstein_squared", "nwd", "kld", "kfiou", "mkiou", "gcd_squared"], 1 / 4),
    **dict.fromkeys(["bhattacharyya", "hellinger", "probiou"], 1 / 12),
}


def gaussian_measure(name, first, second):
    return globals()[name](first[0] - second[0], first[1], second[1])


def polygon(box):
    box = box.tolist()
    if len(box) != 5:
        return shapely.box(*box) if len(box) == 4 else shapely.Polygon(np.reshape(box, (4, 2)))
    x, y, w, h, angle = box
    upright = shapely.box(-w / 2, -h / 2, w / 2, h / 2)
    return affinity.translate(affinity.rotate(upright, angle, origin=(0, 0), use_radians=True), x, y)


def iou(first, second):
    a, b = [polygon(box) for box in first], [polygon(box) for box in second]
    shared = shapely.area(shapely.intersection(a, b))
    return torch.tensor(shared / (shapely.area(a) + shapely.area(b) - shared))


def _ring(box):
    return np.array(shapely.geometry.polygon.orient(polygon(box)).exterior.coords[:4])


def ewd_squared(first, second, variance=1 / 12):
    def edges(ring):
        following = np.roll(ring, -1, 0)
        return np.hstack([(ring + following) / 2, variance**0.5 * (following - ring)])

    pairs = [(edges(_ring(a)), edges(_ring(b))) for a, b in zip(first, second, strict=True)]
    return tensor(*(min(np.square(a - np.roll(b, shift, 0)).sum() for shift in range(4)) for a, b in pairs))


def p2p(first, second):
    def fan(points, ring):
        return sum(shapely.Polygon([point, ring[k - 1], ring[k]]).area for point in points for k in range(4)) / 4

    pairs = [(_ring(a), _ring(b), polygon(a).area + polygon(b).area) for a, b in zip(first, second, strict=True)]
    return tensor(*((fan(a, b) + fan(b, a)) / areas - 1 for a, b, areas in pairs))

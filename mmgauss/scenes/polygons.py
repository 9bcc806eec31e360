"""Geometry of quadrilaterals, each a row (x1, y1, ..., x4, y4) in either winding."""

import numpy as np
import shapely

_NEXT = [1, 2, 3, 0]
_CHUNK = 1024  # Pairs at a time: their 4 x 4 pairs of edges stay in the processor's cache.


def to_quads(boxes: np.ndarray) -> np.ndarray:
    """Corners of (x1, y1, x2, y2) or (cx, cy, w, h, θ) boxes. Quadrilaterals pass through."""
    boxes = np.asarray(boxes, dtype=np.float64)
    if boxes.shape[1] != 5:
        return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]] if boxes.shape[1] == 4 else boxes
    x, y, w, h, angle = boxes.T
    cos, sin = np.cos(angle) / 2, np.sin(angle) / 2
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return np.stack([c for i, j in signs for c in (x + i * w * cos - j * h * sin, y + i * w * sin + j * h * cos)], 1)


def bounds(quads: np.ndarray) -> np.ndarray:
    """(N, 4) rows of (left, top, right, bottom)."""
    a, b, c, d = (quads[:, i : i + 2] for i in range(0, 8, 2))
    return np.hstack([pick(pick(a, b), pick(c, d)) for pick in (np.minimum, np.maximum)])


def area(quads: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2, x3, y3, x4, y4 = quads.T
    return np.abs((x3 - x1) * (y4 - y2) - (x4 - x2) * (y3 - y1)) / 2


def crossed(quads: np.ndarray) -> np.ndarray:
    """Which outlines cross themselves, as when corners are listed row by row: they turn twice each way."""
    x, y = quads.T[0::2], quads.T[1::2]
    dx, dy = x[_NEXT] - x, y[_NEXT] - y
    turns = dx * dy[_NEXT] - dy * dx[_NEXT]
    return ((turns > 0).sum(0) == 2) & ((turns < 0).sum(0) == 2)


def untangled(quads: np.ndarray) -> np.ndarray:
    """``quads`` with the corners of crossed outlines put in order."""
    if not (rows := np.flatnonzero(crossed(quads))).size:
        return quads
    one, other = quads[rows][:, [0, 1, 2, 3, 6, 7, 4, 5]], quads[rows][:, [0, 1, 4, 5, 2, 3, 6, 7]]
    quads = quads.copy()
    quads[rows] = np.where((area(one) > area(other))[:, None], one, other)
    return quads


def flat(quads: np.ndarray) -> np.ndarray:
    """Which quadrilaterals are a line or a point, being less than a hundredth of a pixel thick."""
    box = bounds(quads)
    return area(quads) <= 0.01 * np.hypot(*(box[:, 2:] - box[:, :2]).T)


def _edges(quads: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, ...]:
    x, y = np.ascontiguousarray(quads.T[0::2] - origin[0]), np.ascontiguousarray(quads.T[1::2] - origin[1])
    run = x[_NEXT] - x
    slope = (y[_NEXT] - y) / np.where(np.abs(run) > 1e-100, run, np.inf)
    return np.minimum(x, x[_NEXT]), np.maximum(x, x[_NEXT]), x, y, slope, np.sign(run)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The exact area that each row of ``a`` shares with the same row of ``b``. They need not be convex.

    A polygon is the signed sum of the regions under its edges, so an intersection is the signed sum, over pairs of
    edges f and g, of ∫ min(f, g) dx. Of min(f, g) = (f + g - |f - g|) / 2 only the last term survives that sum. There
    is no clipping or sorting, and so no special case for shared edges or corners.
    """
    shared = np.empty(len(a))
    for start in range(0, len(a), _CHUNK):
        rows = slice(start, start + _CHUNK)
        origin = a[rows, :2].T
        left_f, right_f, xf, yf, slope_f, sign_f = (part[:, None] for part in _edges(a[rows], origin))
        left_g, right_g, xg, yg, slope_g, sign_g = _edges(b[rows], origin)
        left, right = np.maximum(left_f, left_g), np.minimum(right_f, right_g)
        d0, d1 = (yf - yg + slope_f * (x - xf) - slope_g * (x - xg) for x in (left, right))
        total = np.abs(d0) + np.abs(d1)
        twice_mean = total + 2 * np.minimum(d0 * d1, 0) / (total + 1e-300)
        shared[rows] = np.abs((twice_mean * np.maximum(right - left, 0) * sign_f * sign_g).sum((0, 1))) / 4
    return shared


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The IoU of each row of ``a`` with the same row of ``b``; 0 where either has no area."""
    area_a, area_b = area(a), area(b)
    shared = np.minimum(intersection(a, b), np.minimum(area_a, area_b))
    return shared / np.maximum(area_a + area_b - shared, 1e-300)


class Neighbours:
    """Finds the pairs of one group whose bounds meet, without comparing all pairs."""

    def __init__(self, boxes: np.ndarray, group: np.ndarray) -> None:
        # Groups lie side by side on a square grid, so that one tree serves them all.
        self._low, self._high = boxes.min(initial=0), boxes.max(initial=0)
        self._columns = int(np.sqrt(group.max(initial=0))) + 1
        self._group = group
        self._tree = shapely.STRtree(self._diagonals(boxes, group))

    def _diagonals(self, boxes: np.ndarray, group: np.ndarray) -> np.ndarray:
        cell = np.stack(np.divmod(group, self._columns), 1)[:, None] * (self._high - self._low + 1)
        return shapely.linestrings(boxes.clip(self._low, self._high).reshape(-1, 2, 2) + cell)

    def of(self, boxes: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of ``boxes``, ascending, and for each the row of a neighbour among the boxes held here."""
        asked, held = self._tree.query(self._diagonals(boxes, group))
        same = group[asked] == self._group[held]
        return asked[same], held[same]

    def of_held(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for some of the boxes held here. Each is its own neighbour too."""
        asked, held = self._tree.query(self._tree.geometries[rows])
        return rows[asked], held


def could_exceed(a: np.ndarray, b: np.ndarray, area_a: np.ndarray, area_b: np.ndarray, least: float) -> np.ndarray:
    """Which pairs, given their bounds and areas, may have an IoU above ``least``. It spares most exact tests."""
    sides = np.maximum(np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]), 0)
    most = np.minimum(sides[:, 0] * sides[:, 1], np.minimum(area_a, area_b))
    return most * (1 + 1e-9) > least * (area_a + area_b - most)

"""Finding the points that nearer surfaces hide, in a cloud too sparse for a plain depth buffer."""

import cv2
import numpy as np
from scipy.spatial import KDTree


def spacing(points: np.ndarray) -> np.ndarray:
    """The width of a patch about each of the points ``(N, 3)`` that is sure to hold others of its surface."""
    neighbours = min(9, len(points))
    if neighbours < 2:
        return np.zeros(len(points))
    widths = 2 * KDTree(points, balanced_tree=False).query(points, [neighbours])[0][:, 0]
    # Stray echoes from leaves and glass are far from any other, but are no surface of that size.
    return widths.clip(max=1.5 * np.median(widths))


def hidden(cells: np.ndarray, ranges: np.ndarray, footprints: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Which points lie more than a tenth farther away than the surface that covers their pixel.

    ``cells`` are flat indices into an image of ``shape``, and ``footprints`` the points' :func:`spacing` in pixels.
    A morphological closing of the inverse range joins each surface's points. Unlike drawing them as discs, it does
    not grow an outline, and does not let a road seen at a grazing angle hide itself.
    """
    nearness = (1 / ranges).astype(np.float32)
    order = np.argsort(nearness)
    cover = np.zeros_like(nearness)
    for width in (1, 3, 7, 15, 31, 63):
        wide = order[footprints[order] >= 0.7 * (width - 1)]
        buffer = np.zeros(shape, np.float32)
        buffer.ravel()[cells[wide]] = nearness[wide]  # of several points in a pixel, the last and nearest stays
        closed = cv2.morphologyEx(buffer, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
        cover = np.maximum(cover, closed.ravel()[cells])
    return cover > 1.1 * nearness

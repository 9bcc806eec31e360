"""Boxes drawn on an image."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from mmgauss.scenes.polygons import to_quads

MAX_SIDE = 4096
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_CAPTIONS = 50  # More would hide the objects.


def colour(label: int) -> tuple[int, int, int]:
    """A bright RGB colour for a class. Steps of the golden ratio keep the hues of any number of classes apart."""
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((0.33 + 0.618034 * label) % 1, 0.85, 1))
    return red, green, blue


def draw(
    pixels: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray | None = None,
    scores: np.ndarray | None = None,
    classes: Sequence[str] = (),
) -> np.ndarray:
    """A copy of a BGR image, at most `MAX_SIDE` wide and high, with boxes of 4, 5 or 8 numbers drawn on it.

    Each class has a colour, and a line in the legend if ``classes`` names it. Scores stand beside up to 50 boxes.
    """
    scale = min(1, MAX_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    picture = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    corners = (to_quads(boxes).reshape(-1, 4, 2) * scale).round().astype(np.int32)
    labels = np.zeros(len(corners), int) if labels is None else np.asarray(labels)
    weight = 1 + max(size) // 1500

    def write(text: str, x: int, y: int, label: int) -> None:
        (width, height), below = cv2.getTextSize(text, _FONT, 0.4 * weight, weight)
        x, y = max(0, min(x, size[0] - width)), max(height, y - below)
        cv2.rectangle(picture, (x, y - height), (x + width, y + below - 1), (0, 0, 0), cv2.FILLED)
        cv2.putText(picture, text, (x, y), _FONT, 0.4 * weight, colour(label)[::-1], weight, cv2.LINE_AA)

    present = np.unique(labels).tolist()
    for label in present:
        cv2.polylines(picture, list(corners[labels == label]), True, colour(label)[::-1], weight, cv2.LINE_AA)
    if scores is not None and len(corners) <= _MAX_CAPTIONS:
        for (x, y), score, label in zip(corners.min(1).tolist(), scores.tolist(), labels.tolist(), strict=True):
            write(f"{score:.2f}", x, y, label)
    for row, label in enumerate(present if classes else [], 1):
        write(f"{classes[label]}: {np.count_nonzero(labels == label)}", 2, 16 * weight * row, label)
    return picture

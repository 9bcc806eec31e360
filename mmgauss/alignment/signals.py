"""The layers in which image and cloud are compared. Both go through the same filters, and come out in [0, 1].

Reflectance and brightness agree loosely over whole regions (road, foliage) at almost any pose, and that draws a
descent on plain intensities degrees away. Their local contrast agrees at the right pose only.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

Smooth = Callable[[np.ndarray, float], np.ndarray]


@dataclass(frozen=True)
class Layer:
    """A filter and the histogram that it is compared in. Lengths are in pixels."""

    blur: float  # the Gaussian that takes out finer detail
    surround: float  # the Gaussian whose local mean is subtracted, or 0
    whiten: bool  # divide by the local contrast, and pool each camera's frames in one histogram
    bins: int
    width: float  # about how far the cost's dip reaches


COARSE = Layer(blur=5, surround=30, whiten=False, bins=12, width=12)
MEDIUM = Layer(blur=1.5, surround=12, whiten=True, bins=5, width=5)
FINE = Layer(blur=1, surround=6, whiten=True, bins=5, width=3)
PLAIN = Layer(blur=0.7, surround=0, whiten=False, bins=16, width=3)
LAYERS = (COARSE, MEDIUM, FINE, PLAIN)


def equalised(values: np.ndarray) -> np.ndarray:
    """Each value's rank as a share of all. Equal values get the same, middle rank."""
    if values.size > 100_000:
        # Sorting every pixel would take longer than the rest of the filters together.
        low, high = np.quantile(values.ravel()[::37], (0.0005, 0.9995))
        levels = ((values.clip(low, high) - low) * (65535 / (high - low or 1))).astype(np.uint16)
        counts = np.bincount(levels.ravel())
    else:
        _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / values.size).astype(np.float32)[levels].reshape(values.shape)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; a wide one is done on a smaller copy."""
    if sigma <= 3:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    size = [max(1, round(side * 2 / sigma)) for side in image.shape[::-1]]
    small = cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (0, 0), 2)
    return cv2.resize(small, image.shape[::-1])


def scattered_blur(cells: np.ndarray, shape: tuple[int, int]) -> Smooth:
    """The counterpart of :func:`blurred` for values at these flat indices of an image: a mean over nearby points."""
    masses: dict[float, np.ndarray] = {}

    def spread(values: np.ndarray, sigma: float) -> np.ndarray:
        sums = np.zeros(shape, np.float32)
        np.add.at(sums.ravel(), cells, values)
        return blurred(sums, sigma).ravel()[cells]

    def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
        if sigma < 2:  # a point is already the mean over its beam
            return values
        if sigma not in masses:
            masses[sigma] = spread(np.ones_like(values), sigma)
        return spread(values, sigma) / masses[sigma]

    return smooth


def layers(channels: np.ndarray, smooth: Smooth) -> dict[Layer, np.ndarray]:
    """Every layer of a signal whose channels come first."""
    ranks = [equalised(channel) for channel in channels]
    return {layer: np.stack([_filtered(channel, layer, smooth) for channel in ranks]) for layer in LAYERS}


def _filtered(ranks: np.ndarray, layer: Layer, smooth: Smooth) -> np.ndarray:
    if not layer.surround:
        return smooth(ranks, layer.blur)
    # Rounding keeps the filters' own error in a uniform region from being stretched into a texture.
    contrast = (smooth(ranks, layer.blur) - smooth(ranks, layer.surround)).round(4)
    if not layer.whiten:
        return equalised(contrast)
    return 0.5 + 0.5 * np.tanh(contrast / np.sqrt(smooth(contrast**2, layer.surround) + 0.005**2))

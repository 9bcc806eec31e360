"""The table that holds labels or detections of any number of images."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmgauss.scenes.classes import key


@dataclass(frozen=True)
class Objects:
    """One row per object. ``images`` and ``classes`` may list names that no row has."""

    quads: np.ndarray  # (N, 8) float64 corners, in pixels
    values: np.ndarray  # (N,) the scores of detections, or the difficulties of labels
    image: np.ndarray  # (N,) indices into ``images``
    label: np.ndarray  # (N,) indices into ``classes``
    images: tuple[str, ...]
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.quads)

    def __getitem__(self, rows: np.ndarray) -> "Objects":
        return replace(
            self, quads=self.quads[rows], values=self.values[rows], image=self.image[rows], label=self.label[rows]
        )

    @property
    def group(self) -> np.ndarray:
        """A number that the rows of one image and one class share."""
        return self.image * len(self.classes) + self.label

    def with_classes(self, classes: Sequence[str]) -> tuple["Objects", Counter[str]]:
        """The rows of ``classes``, however spelled, numbered as in that list; and the counts of all other names."""
        label = _positions(map(key, self.classes), map(key, classes))[self.label]
        strangers = Counter(self.classes[index] for index in self.label[label < 0].tolist())
        return replace(self, label=label, classes=tuple(classes))[label >= 0], strangers

    def with_images(self, images: Sequence[str]) -> "Objects":
        """The rows on ``images``, numbered as in that list."""
        image = _positions(self.images, images)[self.image]
        return replace(self, image=image, images=tuple(images))[image >= 0]


def _positions(names: Iterable[str], listed: Iterable[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(listed)}
    return np.array([position.get(name, -1) for name in names], dtype=np.int64)


def numbered(names: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each name's index among the different names, and those in order of appearance."""
    different = tuple(dict.fromkeys(names))
    return _positions(names, different), different


def stacked(arrays: Iterable[np.ndarray], *columns: int, dtype: type = np.float64) -> np.ndarray:
    """``np.concatenate`` that also takes no arrays at all."""
    return np.concatenate([np.empty((0, *columns), dtype), *arrays], dtype=dtype)


def rows_by(index: np.ndarray, count: int) -> list[np.ndarray]:
    """For each value below ``count``, the rows where ``index`` has it."""
    order = np.argsort(index, kind="stable")
    return np.split(order, np.searchsorted(index[order], np.arange(1, count)))[:count]

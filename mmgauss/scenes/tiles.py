"""Where a scene's tiles lie and what they are called, by the rules of MMRotate's splitter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from mmgauss.errors import InputError

PADDING = (104, 116, 124)  # BGR
MIN_SIZE, MAX_SIZE = 16, 16384
MAX_TILES = 1_000_000
_NAME = re.compile(r"(.+)__(\d+(?:\.\d+)?)__(\d+)___(\d+)")
_DEVKIT_SIZE = 1024


class Tile(NamedTuple):
    """A square of a scene that was resized by ``rate`` first, which only the DOTA devkit's splitter does."""

    scene: str
    size: int
    x: int
    y: int
    rate: float = 1.0

    @property
    def name(self) -> str:
        return f"{self.scene}__{self.size}__{self.x}___{self.y}"

    def cut(self, pixels: np.ndarray) -> np.ndarray:
        """This tile of the scene's ``pixels``, padded at the right and the bottom."""
        part = pixels[self.y : self.y + self.size, self.x : self.x + self.size]
        if part.shape[:2] == (self.size, self.size):
            return part
        padded = np.tile(np.array(PADDING, np.uint8), (self.size, self.size, 1))
        padded[: part.shape[0], : part.shape[1]] = part
        return padded


def tile_of(name: str) -> Tile | None:
    """The tile that an image's name stands for, or None for an image that was never split."""
    if not (match := _NAME.fullmatch(name)) or not (second := float(match[2])):
        return None
    size, rate = (int(second), 1.0) if second >= MIN_SIZE else (_DEVKIT_SIZE, second)
    return Tile(match[1], size, int(match[3]), int(match[4]), rate)


def scene_of(name: str) -> str:
    return tile.scene if (tile := tile_of(name)) else name


@dataclass(frozen=True)
class Tiling:
    """Windows of ``size / rate`` pixels that overlap by ``gap / rate``, for each rate."""

    size: int = 1024
    gap: int = 200
    rates: Sequence[float] = (1.0,)

    def __post_init__(self) -> None:
        if not self.rates or not all(rate > 0 and MIN_SIZE <= self.size / rate <= MAX_SIZE for rate in self.rates):
            raise InputError(f"size / rate must lie between {MIN_SIZE} and {MAX_SIZE} pixels, for every rate")
        if self.gap < 0 or any(int(self.gap / rate) >= int(self.size / rate) for rate in self.rates):
            raise InputError(f"the gap is the tiles' overlap: it must be from 0 to below {self.size}, not {self.gap}")

    def tiles(self, scene: str, width: int, height: int) -> list[Tile]:
        """The windows that the scene covers by more than 60%, or else those that it covers best."""
        gaps = {int(self.size / rate): int(self.gap / rate) for rate in self.rates}
        cover = {size: min(width, size) * min(height, size) / size**2 for size in gaps}
        best = max(cover.values())
        tiles = []
        for size, gap in gaps.items():
            if cover[size] > 0.6 or (best <= 0.6 and best - cover[size] < 0.01):
                xs, ys = ([*range(0, side - size, size - gap), max(side - size, 0)] for side in (width, height))
                if len(xs) * len(ys) > MAX_TILES:
                    raise InputError(f"{scene} would give over {MAX_TILES:,} tiles: raise the size or lower the gap")
                tiles += [Tile(scene, size, x, y) for x, y in product(xs, ys)]
        return tiles

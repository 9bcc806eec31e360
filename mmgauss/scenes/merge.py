"""Detections on tiles become detections on scenes."""

from dataclasses import replace

import numpy as np

from mmgauss.errors import InputError
from mmgauss.scenes.objects import Objects, numbered
from mmgauss.scenes.polygons import Neighbours, area, bounds, could_exceed, intersection, iou, to_quads, untangled
from mmgauss.scenes.tiles import Tile, tile_of

_BLOCK = 1024  # Boxes whose neighbours are held at a time, which bounds the memory in a crowd.
_SAME = 0.5  # Above this IoU, two boxes are one object wherever they come from.
_SEAM = 0.01  # How near to its tile's edge a fragment ends, as a share of the tile's side.
_OUTWARDS = np.array([-1, -1, 1, 1])


def merge(detections: Objects, threshold: float = 0.1, plain: bool = False) -> Objects:
    """Move detections from their tiles into their scenes, and keep one for each object.

    Images that were never split pass through. With ``plain``, all that happens is the official NMS per class at IoU
    ``threshold``. Otherwise fragments at seams go first, and neighbours that one tile tells apart both stay.
    """
    if not 0 <= threshold <= 1:
        raise InputError(f"the IoU threshold of merging must lie between 0 and 1, not {threshold}")
    tiles = [tile_of(name) or Tile(name, 0, 0, 0) for name in detections.images]
    scene, scenes = numbered([tile.scene for tile in tiles])
    size, x, y, rate = np.array([tile[1:] for tile in tiles], dtype=np.float64).reshape(-1, 4).T
    windows = np.stack([x, y, x + size, y + size], 1) / rate[:, None]
    tile = detections.image
    quads = detections.quads / rate[tile, None] + np.tile(windows[:, :2], 4)[tile]
    moved = replace(detections, quads=quads, image=scene[tile], images=scenes)
    order = np.lexsort((-moved.values, moved.group))
    order = order[size[tile[order]] > 0]
    crowd = _Crowd(moved[order], tile[order], windows)
    if not plain:
        crowd.drop_fragments()
    crowd.suppress(threshold, plain)
    return moved[np.concatenate([order[crowd.alive], np.flatnonzero(size[tile] == 0)])]


class _Crowd:
    """Detections in scene coordinates, by falling score within each scene and class."""

    def __init__(self, detections: Objects, tile: np.ndarray, windows: np.ndarray) -> None:
        self.quads, self.tile, self.windows = untangled(detections.quads), tile, windows
        self.boxes, self.areas = bounds(self.quads), area(self.quads)
        self.neighbours = Neighbours(self.boxes, detections.group)
        self.alive = np.ones(len(tile), bool)

    def drop_fragments(self) -> None:
        """Drop each box that ends at its tile's edge and lies in a larger one, from another tile, that goes on there.

        A fragment that outscores the larger box must also fill what its tile shows of that box, so that a stray guess
        does not displace a sure detection.
        """
        window = self.windows[self.tile]
        beyond = (self.boxes - window) * _OUTWARDS
        at_edge = beyond > -_SEAM * (window[:, 2:3] - window[:, :1])
        cut = np.flatnonzero(at_edge.any(1))
        for start in range(0, len(cut), _BLOCK):
            part, whole = self.neighbours.of_held(cut[start : start + _BLOCK])
            larger = (self.tile[part] != self.tile[whole]) & (self.areas[part] < 0.9 * self.areas[whole])
            part, whole = part[larger], whole[larger]
            goes_on = (at_edge[part] & ((self.boxes[whole] - window[part]) * _OUTWARDS > beyond[part].clip(0))).any(1)
            part, whole = part[goes_on], whole[goes_on]
            shared, frame = intersection(self.quads[part], self.quads[whole]), to_quads(window[part])
            inside, fills = (shared > 0.5 * intersection(self.quads[rows], frame) for rows in (part, whole))
            self.alive[part[inside & (fills | (whole < part))]] = False

    def suppress(self, threshold: float, plain: bool) -> None:
        """Greedy NMS, a block of boxes at a time."""
        alive = self.alive
        for start in range(0, len(alive), _BLOCK):
            better, worse = self.neighbours.of_held(start + np.flatnonzero(alive[start : start + _BLOCK]))
            open_ = (better < worse) & alive[worse]
            better, worse = better[open_], worse[open_]
            near = could_exceed(self.boxes[better], self.boxes[worse], self.areas[better], self.areas[worse], threshold)
            better, worse = better[near], worse[near]
            overlap = iou(self.quads[better], self.quads[worse])
            hit = overlap > threshold
            better, worse, overlap = better[hit], worse[hit], overlap[hit]
            if not plain:
                hit = (overlap > _SAME) | ~self._told_apart(better, worse, overlap)
                better, worse = better[hit], worse[hit]
            within = worse < start + _BLOCK
            for winner, loser in zip(better[within].tolist(), worse[within].tolist(), strict=True):
                if alive[winner]:
                    alive[loser] = False
            alive[worse[alive[better]]] = False

    def _told_apart(self, better: np.ndarray, worse: np.ndarray, overlap: np.ndarray) -> np.ndarray:
        """Whether the worse box's own tile has the better box too, itself or a copy, and so saw two objects."""
        view = better * len(self.windows) + self.tile[worse]
        return (self.tile[better] == self.tile[worse]) | np.isin(view, view[overlap > _SAME])

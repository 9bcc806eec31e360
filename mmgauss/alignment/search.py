"""The coarse-to-fine search. Real costs have a dip every half degree, so descents start from many places."""

import numpy as np
from scipy.ndimage import minimum_filter

from mmgauss.alignment.cost import Cost, Scene
from mmgauss.alignment.signals import COARSE, FINE, MEDIUM, PLAIN, Layer

RADIUS = 6  # steps
FINAL = (PLAIN, MEDIUM, FINE)


def search(scene: Scene) -> tuple[list[np.ndarray], bool]:
    """Local minima, the best first, and whether the search came to rest. The scene is left centred on the best.

    A dip far from the centre may be the flank of a deeper one out of reach, so the search moves there and repeats.
    """
    centre = np.zeros(6)
    for _ in range(3):
        found = _candidates(scene, centre)
        scene.recentre(found[0])
        before, after = 1 - Cost(scene, [MEDIUM, FINE], found[0])(np.array([centre, found[0]]))
        if np.linalg.norm((found[0] - centre)[:3]) < RADIUS / 2 or after < 1.5 * before:
            return found, True
        centre = found[0]
    return found, False


def _candidates(scene: Scene, centre: np.ndarray) -> list[np.ndarray]:
    seeds = [centre, *_dips(scene, COARSE, centre, 1.0, 15_000)]
    seeds = scene.each(lambda seed: Cost(scene, [COARSE], seed, 20_000).descend(seed), seeds)
    seeds += [centre, *_dips(scene, MEDIUM, centre, 0.75, 30_000)]
    found = scene.each(lambda seed: Cost(scene, [MEDIUM], seed, 45_000).descend(seed), seeds)
    return sorted(found, key=lambda offset: float(Cost(scene, [MEDIUM, FINE], offset)(offset)))


def polished(cost: Cost, offset: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The best minimum near ``offset`` along the columns of ``free``.

    A turn and a shift that nearly cancel leave a long, rippled valley. The descent restarts from either side in it.
    """
    stretch, directions = np.linalg.eigh(free.T @ cost.scene.metric @ free)
    hops = (free @ directions * (0.25 / np.sqrt(stretch.clip(min=0.1)))).T[:4]
    found = np.array(
        cost.scene.each(lambda seed: cost.descend(seed, free), (offset, *(offset + hops), *(offset - hops)))
    )
    return cost.descend(found[cost(found).argmin()], free, exact=True)


def _dips(scene: Scene, layer: Layer, centre: np.ndarray, pitch: float, budget: int) -> list[np.ndarray]:
    """The six deepest local minima on a grid of rotations, whose neighbours move the points by ``pitch`` steps."""
    gaps = (pitch / np.sqrt(scene.metric.diagonal()[:3])).clip(0.5 * pitch, 2 * pitch)
    axes = [gap * np.arange(-(RADIUS // gap), RADIUS // gap + 1) for gap in gaps]
    turns = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    offsets = centre + np.concatenate([turns, np.zeros_like(turns)], -1)
    within = np.linalg.norm(turns, axis=-1) <= RADIUS
    costs = np.full(within.shape, np.inf)
    costs[within] = Cost(scene, [layer], centre, budget)(offsets[within])
    lowest = within & (costs == minimum_filter(costs, 3))
    return list(offsets[lowest][np.argsort(costs[lowest])[:6]])

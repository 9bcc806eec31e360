"""How far the data supports a pose. All of it is judged on the finest local contrast, where chance matches least."""

from functools import partial

import numpy as np
from scipy.linalg import null_space, qr

from mmgauss.alignment.cost import Cost, Scene
from mmgauss.alignment.signals import FINE

LEAST_DEPTH = 10.0
PROBE = 3  # steps
BUDGET = 500_000  # points: chance matches shrink with their number, and a true one does not


def least_lead(depth: float) -> float:
    """The lead that a minimum of this depth needs. On KITTI, wrong minima reach depth 10 with a lead of nearly 2."""
    return max(2.0, 30 / depth)


def depth(scene: Scene, offset: np.ndarray) -> float:
    """1 − NID at ``offset``, as a multiple of its median over rotations two to six steps away."""
    turns = np.random.default_rng(0).normal(size=(100, 3))
    turns *= (np.linspace(2, 6, len(turns)) / np.linalg.norm(turns, axis=1))[:, None]
    cost = Cost(scene, [FINE], offset, BUDGET)
    return float((1 - cost(offset)) / np.median(1 - cost(offset + np.pad(turns, ((0, 0), (0, 3))))))


def lead(scene: Scene, offset: np.ndarray, rivals: list[np.ndarray], free: np.ndarray) -> float | None:
    """1 − NID at ``offset``, as a multiple of that of the best rival that differs along the columns of ``free``."""
    others = [rival for rival in rivals if scene.distance(free @ (free.T @ (rival - offset))) > 1.5]
    own, *theirs = (1 - Cost(scene, [FINE], place, BUDGET)(place) for place in (offset, *others))
    return float(own / max(theirs)) if theirs else None


def unconstrained(scene: Scene, offset: np.ndarray) -> np.ndarray:
    """Unit columns that span the directions in which the dip at ``offset`` is a valley with a level floor.

    The Hessian's eigenvectors are tried from the flattest on. One counts if, ``PROBE`` steps along it and with the
    other five fitted again, 70% of 1 − NID is left on average over the two sides.
    """
    cost = Cost(scene, [FINE], offset)
    hessian = np.array([cost.slope(offset + nudge)[1] - cost.slope(offset - nudge)[1] for nudge in 0.1 * np.eye(6)])
    level = []
    for direction in np.linalg.eigh(hessian + hessian.T)[1].T:
        refit = partial(cost.descend, free=null_space(direction[None]))
        ends = np.array(scene.each(refit, [offset - PROBE * direction, offset + PROBE * direction]))
        if np.mean(1 - cost(ends)) < 0.7 * (1 - cost(offset)):
            break
        level.append(direction)
    return _along_axes(np.array(level)) if level else np.zeros((6, 0))


def _along_axes(rows: np.ndarray) -> np.ndarray:
    """Columns that span nearly the same space as ``rows``, each as close to a single axis as it can be."""
    leading = np.sort(qr(rows, pivoting=True)[2][: len(rows)])
    columns = np.linalg.solve(rows[:, leading], rows).T
    columns[abs(columns) < 0.15] = 0
    return columns / np.linalg.norm(columns, axis=0)

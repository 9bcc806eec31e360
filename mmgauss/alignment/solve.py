"""From views and a starting pose to a pose that is either supported by the data or refused."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.linalg import null_space

from mmgauss.alignment import evidence
from mmgauss.alignment.cost import Cost, Scene, joined
from mmgauss.alignment.pose import AXES, rigid
from mmgauss.alignment.search import FINAL, polished, search
from mmgauss.alignment.signals import MEDIUM, PLAIN
from mmgauss.alignment.view import View
from mmgauss.alignment.workers import workers
from mmgauss.errors import InputError

_PER_RADIAN_AND_METRE = np.repeat([180 / np.pi, 1], 3)


@dataclass(frozen=True)
class Alignment:
    """The outcome of :func:`align`. Poses take lidar coordinates to the camera's.

    Attributes:
        best: The best pose found, which is the result only if there is no ``failure``.
        unconstrained: Motions along ``AXES``, in degrees and metres, in which the result stays at the start.
        costs, nids: What is minimised, and the NID of the equalised intensities, at ``start`` and at ``best``.
        depth, lead: See :mod:`mmgauss.alignment.evidence`.
        points: How many are invalid, behind, outside, hidden and visible, over all views.
        curves: ``(3, 6, K)``: for each axis the offsets from ``best`` in degrees or metres, the costs and the NIDs.
    """

    start: np.ndarray
    best: np.ndarray
    failure: str | None
    unconstrained: dict[str, list[float]]
    costs: list[float]
    nids: list[float]
    depth: float
    lead: float | None
    points: dict[str, int]
    curves: np.ndarray

    @property
    def converged(self) -> bool:
        return self.failure is None

    @property
    def lidar_to_camera(self) -> np.ndarray:
        """The result, which is the start if the search has not converged."""
        return self.best if self.converged else self.start

    @property
    def camera_to_lidar(self) -> np.ndarray:
        return np.vstack([np.linalg.inv(self.lidar_to_camera)[:3], (0, 0, 0, 1)])

    def report(self) -> dict[str, Any]:
        """The outcome in plain types, for JSON."""
        after = 1 if self.converged else 0
        return {
            "converged": self.converged,
            "failure": self.failure,
            "lidar_to_camera": self.lidar_to_camera.tolist(),
            "camera_to_lidar": self.camera_to_lidar.tolist(),
            "start": self.start.tolist(),
            "rejected": None if self.converged else self.best.tolist(),
            "cost_before": self.costs[0],
            "cost_after": self.costs[after],
            "nid_before": self.nids[0],
            "nid_after": self.nids[after],
            "unconstrained": self.unconstrained,
            "depth": self.depth,
            "lead": self.lead,
            "points": self.points,
        }


def align(views: Sequence[View], start: ArrayLike, tick: Callable[[], object] = lambda: None) -> Alignment:
    """The ``lidar_to_camera`` pose near ``start`` that minimises the NID between the views' images and clouds.

    The same input gives the same result. ``tick`` is called after each piece of work, for a progress bar.
    """
    if not views:
        raise InputError("there is no view to align")
    with torch.inference_mode(False), workers(tick) as each:
        return _solve(Scene(views, rigid(start, "the starting pose"), each))


def _solve(scene: Scene) -> Alignment:
    offset, level, depth, lead = np.zeros(6), np.eye(6), 1.0, None
    if not (failure := _featureless(scene)):
        found, settled = search(scene)
        offset = polished(Cost(scene, FINAL, found[0]), found[0], np.eye(6))
        level = evidence.unconstrained(scene, offset)
        free = null_space(level.T) if level.size else np.eye(6)
        if level.size and free.size:
            offset = free @ (free.T @ offset)
            scene.recentre(offset)
            offset = polished(Cost(scene, FINAL, offset), Cost(scene, [MEDIUM], offset).descend(offset, free), free)
        depth, lead = evidence.depth(scene, offset), evidence.lead(scene, offset, found, free)
        failure = _doubt(settled, bool(free.size), depth, lead)

    sweep = np.linspace(-5, 5, 41)
    places = np.vstack([np.zeros(6), offset, (offset + sweep[:, None] * np.eye(6)[:, None]).reshape(-1, 6)])
    distances = Cost(scene, FINAL, offset).by_layer(places)
    costs, nids = joined(torch.from_numpy(distances)).numpy(), distances[FINAL.index(PLAIN)]
    step = scene.step * _PER_RADIAN_AND_METRE
    return Alignment(
        start=scene.start,
        best=scene.pose(offset),
        failure=failure,
        unconstrained=dict(_named(direction, step) for direction in (np.eye(6) if failure else level).T),
        costs=costs[:2].tolist(),
        nids=nids[:2].tolist(),
        depth=depth,
        lead=lead,
        points=dict(scene.counts),
        curves=np.stack([np.outer(step, sweep), costs[2:].reshape(6, -1), nids[2:].reshape(6, -1)]),
    )


def _featureless(scene: Scene) -> str | None:
    if not any(np.ptp(each.values[PLAIN].numpy(), axis=1).any() for each in scene.samples):
        return "the points in view all have the same intensity"
    if all((each.view.image == each.view.image[0, 0]).all() for each in scene.samples):
        return "the images are blank"
    return None


def _doubt(settled: bool, constrained: bool, depth: float, lead: float | None) -> str | None:
    if not constrained or depth < evidence.LEAST_DEPTH:
        return f"no pose near the start stands out from chance (depth {depth:.1f}, needs {evidence.LEAST_DEPTH:g})"
    if lead is not None and lead < (needed := evidence.least_lead(depth)):
        return f"another pose fits nearly as well as the best (lead {lead:.1f}, needs {needed:.1f})"
    return None if settled else "the cost was still falling at the limit of the search"


def _named(direction: np.ndarray, step: np.ndarray) -> tuple[str, list[float]]:
    """Such as ``'x'`` or ``'yaw-x'``, and the motion, scaled to one degree or metre of its first axis."""
    used = np.flatnonzero(direction)
    motion = direction * step / (direction * step)[used[0]] + 0.0
    return "".join("+-"[int(motion[axis] < 0)] + AXES[axis] for axis in used)[1:], motion.round(4).tolist()

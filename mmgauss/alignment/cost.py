"""NID as a function of the pose.

A pose is written as an offset from the start, along ``pose.AXES``, in *steps*. A step of rotation moves the middle of
the image by ``STEP`` pixels, and a step of translation does the same to a point at the scene's usual range.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import grid_sample

from mmgauss.alignment.pose import moved
from mmgauss.alignment.signals import Layer
from mmgauss.alignment.view import Sight, View, cloud_layers, image_layers
from mmgauss.alignment.workers import Each
from mmgauss.errors import InputError
from mmgauss.functional import joint_histogram, nid

STEP = 12
FEWEST_POINTS = 200  # of a view: fewer cannot fill a histogram
# A translation that only a shift of metres would show is not measured, however distant the scene.
LONGEST_RANGE = 15.0
NOTHING = 1e-9  # 1 − NID below this is rounding error


@dataclass
class Samples:
    """A view's points ``(3, N)`` in the rig's frame at the start, their layers ``(C, N)`` and the image's."""

    view: View
    points: Tensor
    values: dict[Layer, Tensor]
    images: dict[Layer, Tensor]

    def in_camera(self, motions: Tensor) -> Tensor:
        to_camera = (torch.from_numpy(self.view.camera.rig_to_camera[:3]) @ motions).float()
        return to_camera[..., :3] @ self.points + to_camera[..., 3:]

    def taking(self, index: Tensor, layers: Sequence[Layer]) -> "Samples":
        values = {layer: self.values[layer][:, index] for layer in layers}
        return Samples(self.view, self.points[:, index], values, self.images)


class Scene:
    """All views, filtered and cleared of hidden points. ``each`` maps a function over items."""

    def __init__(self, views: Sequence[View], start: np.ndarray, each: Each) -> None:
        self.start, self.each = start, each
        self._views = each(View.reduced, views)
        self._images = each(image_layers, self._views)
        self.samples, self.counts = self._look_from(start)
        if not self.samples:
            fates = ", ".join(f"{count} {fate}" for fate, count in self.counts.items())
            raise InputError(
                f"no image shows {FEWEST_POINTS} points or more at the starting pose (of all points: {fates}). "
                "The pose must take lidar coordinates to the camera's, with x right, y down and z forward"
            )
        angle = STEP / float(np.median([part.view.camera.focal for part in self.samples]))
        usual = float(torch.cat([part.points.square().sum(0) for part in self.samples]).median().sqrt())
        self.step = angle * np.repeat([1, min(usual, LONGEST_RANGE)], 3)
        self.metric = self._metric()

    def pose(self, offset: np.ndarray) -> np.ndarray:
        return moved(self.start, offset * self.step)

    def recentre(self, offset: np.ndarray) -> None:
        """Decide anew which points are hidden or near the image, from ``offset``."""
        samples, counts = self._look_from(self.pose(offset))
        if samples:
            self.samples, self.counts = samples, counts

    def motions(self, offsets: Tensor) -> Tensor:
        """:func:`pose.moved` for a batch of offsets ``(B, 6)``, differentiable."""
        turn, shift = (offsets * torch.from_numpy(self.step)).split(3, -1)
        eye = torch.eye(4, dtype=torch.float64).expand(len(offsets), 4, 4)
        rotation = torch.matrix_exp(torch.linalg.cross(eye[:, :3, :3], turn[:, None].expand(-1, 3, 3)))
        return torch.cat([torch.cat([rotation, shift[..., None]], -1), eye[:, 3:]], -2)

    def distance(self, change: np.ndarray) -> float:
        """How far a change of the offset moves the points in the images: the root mean square, in steps."""
        return float(np.sqrt(change @ self.metric @ change))

    def _look_from(self, pose: np.ndarray) -> tuple[list[Samples], Counter[str]]:
        def look(index: int) -> tuple[Samples | None, dict[str, int]]:
            view = self._views[index]
            sight = Sight(view, pose)
            if view.sees(sight.points).sum() < FEWEST_POINTS:  # fewer than "visible" if the cloud was thinned
                return None, sight.counts
            back = torch.from_numpy(self.start @ np.linalg.inv(view.camera.rig_to_camera @ pose)).float()
            points = back[:3, :3] @ sight.points + back[:3, 3:]
            return Samples(view, points, cloud_layers(view, sight), self._images[index]), sight.counts

        looks = self.each(look, range(len(self._views)))
        total: Counter[str] = Counter()
        for _, counts in looks:
            total.update(counts)
        return [samples for samples, _ in looks if samples], total

    def _metric(self) -> np.ndarray:
        nudges = self.motions(0.1 * torch.eye(7, 6, dtype=torch.float64))
        flows = []
        for part in Cost(self, [], np.zeros(6), 5000).samples:
            pixels = torch.cat(part.view.camera.project(part.in_camera(nudges)), -1)
            flows.append((pixels[:6] - pixels[6]).double().numpy() / (0.1 * STEP))
        flow = np.hstack(flows)
        # The ridge bounds the stride along directions that hardly move any point.
        return 2 * flow @ flow.T / flow.shape[1] + 0.01 * np.eye(6)


class Cost:
    """The mean NID over cameras, frames and channels, on ``budget`` points in view at ``offset``.

    The points stay fixed, so that no pose can gain by pushing awkward ones out of the image.
    """

    def __init__(self, scene: Scene, layers: Sequence[Layer], offset: np.ndarray, budget: int = 120_000) -> None:
        self.scene, self.layers = scene, layers
        motion, most = scene.motions(torch.from_numpy(offset)[None])[0], max(budget // len(scene.samples), 2000)
        chosen = [(part, part.view.sees(part.in_camera(motion)).nonzero()[:most, 0]) for part in scene.samples]
        self.samples = [part.taking(index, layers) for part, index in chosen if len(index) >= FEWEST_POINTS]

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """The cost at each of the offsets ``(..., 6)``."""
        return joined(torch.from_numpy(self.by_layer(offsets))).numpy()

    def by_layer(self, offsets: np.ndarray) -> np.ndarray:
        """The NID ``(layers, ...)`` of each layer."""
        batch = max(1, 100_000 // max((part.points.shape[1] for part in self.samples), default=1))
        batches = self.scene.each(self._evaluate, torch.from_numpy(offsets.reshape(-1, 6)).split(batch))
        return torch.cat(batches, -1).numpy().reshape(-1, *offsets.shape[:-1])

    def slope(self, offset: np.ndarray) -> tuple[float, np.ndarray]:
        """−ln(1 − cost) and its gradient. It has the cost's minima, and one scale for weak and strong signals."""
        with torch.enable_grad():
            variable = torch.tensor(offset[None], requires_grad=True)
            value = -(1 - joined(self._evaluate(variable))[0]).log()
            return value.item(), torch.autograd.grad(value, variable)[0][0].numpy()

    def descend(self, offset: np.ndarray, free: np.ndarray | None = None, exact: bool = False) -> np.ndarray:
        """The nearby minimum, by L-BFGS-B along the columns of ``free`` (by default all six axes).

        Unless ``exact``, it stops early, and translation is drawn gently to the start, which is seldom far off in it.
        """
        free = np.eye(6) if free is None else free
        # In these coordinates each direction moves the points alike, by the width of the dip.
        stretch, directions = np.linalg.eigh(free.T @ self.scene.metric @ free)
        basis = free @ directions / np.sqrt(stretch) * min(layer.width for layer in self.layers) / STEP
        pull = np.repeat([0, 0 if exact else 0.03], 3)

        def objective(stride: np.ndarray) -> tuple[float, np.ndarray]:
            trial = offset + basis @ stride
            value, gradient = self.slope(trial)
            return value + pull @ trial**2, (gradient + 2 * pull * trial) @ basis

        options = {"maxfun": 60, "ftol": 1e-7} if exact else {"maxfun": 15, "ftol": 3e-4, "maxls": 5}
        size = basis.shape[1]
        found = minimize(
            objective, np.zeros(size), jac=True, method="L-BFGS-B", bounds=[(-3, 3)] * size, options=options
        )
        return offset + basis @ found.x

    def _evaluate(self, offsets: Tensor) -> Tensor:
        motions = self.scene.motions(offsets)
        joints: dict[Layer, dict[object, Tensor]] = {layer: {} for layer in self.layers}
        for number, part in enumerate(self.samples):
            camera, (height, width, _) = part.view.camera, part.view.image.shape
            u, v = camera.project(part.in_camera(motions))
            grid = torch.stack([u * (2 / (width - 1)) - 1, v * (2 / (height - 1)) - 1], -1)[None]
            for layer, tables in joints.items():
                seen = grid_sample(part.images[layer][None], grid, padding_mode="reflection", align_corners=True)
                joint = joint_histogram(seen[0].transpose(0, 1), part.values[layer], layer.bins, limits=(0, 1))
                key = (camera.name, camera.rig_to_camera.tobytes(), joint.shape) if layer.whiten else number
                tables[key] = tables.get(key, 0) + joint.double() * u.shape[-1]
        if not self.samples:
            return 1 + 0 * offsets.sum(-1).expand(len(self.layers), -1)
        return torch.stack([_mean_nid(torch.cat([*tables.values()], 1)) for tables in joints.values()])


def joined(distances: Tensor) -> Tensor:
    """The cost from the layers' NIDs: 1 − NID differs fiftyfold between them, so it is their geometric mean."""
    return 1 - (1 - distances).clamp(min=NOTHING).log().mean(0).exp()


def _mean_nid(joints: Tensor) -> Tensor:
    # Two constant signals may share a single cell, and are then at distance 0, but say nothing about the pose.
    return nid(joints).masked_fill(joints.count_nonzero((-2, -1)) == 1, 1).mean(-1)

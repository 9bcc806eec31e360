"""An image and the cloud that was taken with it."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from mmgauss.alignment import signals, visibility
from mmgauss.alignment.camera import Camera
from mmgauss.errors import InputError

MARGIN = 96  # points this many pixels outside the image are kept, as the search may bring them in
MOST_POINTS = 150_000  # of a view; a denser cloud is thinned at random
NEAREST = 0.1  # metres; drivers write a beam without an echo as the origin


@dataclass
class View:
    """``image`` is ``(H, W)`` or ``(H, W, C)``, ``points`` are ``(N, 3)`` in metres, ``values`` ``(N,)`` or ``(N, C)``.

    Channels are compared one by one; a single channel on either side is compared with each of the other's.
    """

    camera: Camera
    image: np.ndarray
    points: np.ndarray
    values: np.ndarray
    name: str = "view"

    def __post_init__(self) -> None:
        image, points, values = (np.asarray(array) for array in (self.image, self.points, self.values))
        if image.ndim not in (2, 3) or min(image.shape[:2]) < 16 or not np.isfinite(image).all():
            raise InputError(f"{self.name}: the image must be finite, (H, W) or (H, W, C), and 16 × 16 or larger")
        if points.shape[1:] != (3,) or values.ndim not in (1, 2) or len(values) != len(points):
            raise InputError(f"{self.name}: expected points (N, 3) and N values, got {points.shape} and {values.shape}")
        self.image, self.points = np.atleast_3d(image), points
        self.values = values[:, None] if values.ndim == 1 else values
        channels = self.image.shape[2], self.values.shape[1]
        if 0 in channels or (1 not in channels and channels[0] != channels[1]):
            raise InputError(f"{self.name}: the image has {channels[0]} channels and the cloud {channels[1]}")

    def reduced(self) -> "View":
        """The view at the resolution that the layers are made for: a focal length of about 720 pixels.

        A long lens keeps 1000 pixels on the longer side, and no image is enlarged.
        """
        height, width = self.image.shape[:2]
        zoom = max(720 / self.camera.focal, 1000 / max(height, width), 16 / min(height, width))
        if zoom > 0.9:
            return self
        size = round(width * zoom), round(height * zoom)
        channels = self.image.transpose(2, 0, 1).astype(np.float32, order="C")  # OpenCV averages four at most
        image = np.dstack([cv2.resize(channel, size, interpolation=cv2.INTER_AREA) for channel in channels])
        return View(self.camera.resized(size[0] / width, size[1] / height), image, self.points, self.values, self.name)

    def sees(self, points: Tensor, margin: float = 0) -> Tensor:
        """Whether points ``(3, N)`` in the camera's frame project within ``margin`` pixels of the image."""
        height, width = self.image.shape[:2]
        u, v = self.camera.project(points)
        within = (u >= -margin) & (v >= -margin) & (u <= width - 1 + margin) & (v <= height - 1 + margin)
        return within & self.camera.faces(points)


class Sight:
    """The points of a view that the camera could see from near ``pose``, in random order, and what became of the rest.

    Attributes:
        index: Their rows in the view's cloud.
        points: ``(3, N)`` in the camera's frame.
        cells: Their flat indices in an image of ``shape``, which is the view's with a margin.
        counts: How many points of the whole cloud are invalid, behind the camera, outside the image, hidden or visible.
    """

    def __init__(self, view: View, pose: np.ndarray) -> None:
        ranges2 = np.einsum("ij,ij->i", view.points, view.points, dtype=np.float64)
        index = np.flatnonzero(np.isfinite(ranges2) & (ranges2 > 0) & np.isfinite(view.values).all(1))
        to_camera = view.camera.rig_to_camera @ pose
        # Float64 up to here, as a map's coordinates may be millions of metres.
        points = torch.from_numpy(to_camera[:3, :3] @ view.points[index].T + to_camera[:3, 3:]).float()
        ranges = points.square().sum(0).sqrt()
        near = view.sees(points, MARGIN) & (ranges > NEAREST)
        inside = view.sees(points) & near
        behind = int((~inside & (points[2] <= NEAREST)).sum())
        self.counts = {"invalid": len(view.points) - len(index), "behind": behind}
        self.counts["outside"] = len(index) - behind - int(inside.sum())

        kept = np.random.default_rng(0).permutation(np.flatnonzero(near.numpy()))[:MOST_POINTS]
        u, v = (side.round().long().numpy() + MARGIN for side in view.camera.project(points[:, kept]))
        self.shape = view.image.shape[0] + 2 * MARGIN, view.image.shape[1] + 2 * MARGIN
        cells, distances = v * self.shape[1] + u, ranges[kept].numpy()
        footprints = visibility.spacing(points[:, kept].numpy().T) * view.camera.focal / distances
        hidden = visibility.hidden(cells, distances, footprints, self.shape)
        # Of a cloud that was thinned, this is an estimate.
        share = hidden[inside[kept].numpy()].sum() / max(1, int(inside[kept].sum()))
        self.counts["hidden"] = round(share * int(inside.sum()))
        self.counts["visible"] = int(inside.sum()) - self.counts["hidden"]
        self.index, self.points, self.cells = index[kept[~hidden]], points[:, kept[~hidden]], cells[~hidden]


def image_layers(view: View) -> dict[signals.Layer, Tensor]:
    layers = signals.layers(view.image.transpose(2, 0, 1).astype(np.float32), signals.blurred)
    return {layer: torch.from_numpy(values) for layer, values in layers.items()}


def cloud_layers(view: View, sight: Sight) -> dict[signals.Layer, Tensor]:
    values = view.values[sight.index].T.astype(np.float64)
    layers = signals.layers(values, signals.scattered_blur(sight.cells, sight.shape))
    return {layer: torch.from_numpy(values) for layer, values in layers.items()}

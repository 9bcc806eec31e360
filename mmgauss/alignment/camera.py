"""OpenCV's two lens models, differentiable."""

from functools import cached_property

import numpy as np
import torch
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from torch import Tensor

from mmgauss.alignment.pose import numbers, rigid
from mmgauss.errors import InputError, unknown

COEFFICIENTS = {"pinhole": (0, 4, 5, 8, 12, 14), "fisheye": (0, 4)}


class Camera:
    """A calibrated camera, fixed in a rig.

    Args:
        matrix: The 3 × 3 camera matrix. Pixel centres lie at whole numbers.
        distortion: In OpenCV's order: ``k1 k2 p1 p2 [k3 [k4 k5 k6 [s1 s2 s3 s4 [τx τy]]]]`` for ``'pinhole'``, and
            ``k1 k2 k3 k4`` for ``'fisheye'`` (Kannala and Brandt, 2006), which may see more than a half space.
        rig_to_camera: From the frame whose pose is sought to this camera's. The identity by default.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        distortion: ArrayLike = (),
        model: str = "pinhole",
        rig_to_camera: ArrayLike | None = None,
        name: str = "camera",
    ) -> None:
        if model not in COEFFICIENTS:
            raise unknown("camera model", model, COEFFICIENTS)
        matrix, distortion = numbers(matrix, "camera_matrix").ravel(), numbers(distortion, "distortion").ravel()
        if matrix.size != 9 or min(matrix[0], matrix[4]) <= 0 or not np.allclose(matrix[[3, 6, 7, 8]], (0, 0, 0, 1)):
            raise InputError(f"camera_matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], got {matrix.tolist()}")
        if distortion.size not in COEFFICIENTS[model]:
            counts = " or ".join(map(str, COEFFICIENTS[model][1:]))
            raise InputError(f"a {model} camera has {counts} distortion coefficients, got {distortion.size}")
        self.matrix, self.distortion, self.model, self.name = matrix.reshape(3, 3), distortion, model, name
        self.rig_to_camera = np.eye(4) if rig_to_camera is None else rigid(rig_to_camera, "rig_to_camera")
        self.focal = float(np.sqrt(matrix[0] * matrix[4]))
        self._coefficients = np.pad(distortion, (0, 14 - distortion.size)).tolist()

    def resized(self, across: float, down: float) -> "Camera":
        """The camera of the image scaled by these factors."""
        zoom = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return Camera(zoom @ self.matrix, self.distortion, self.model, self.rig_to_camera, self.name)

    def project(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The column and row ``(..., N)`` of points ``(..., 3, N)`` in this camera's frame. See also :meth:`faces`."""
        x, y, z = points.unbind(-2)
        x, y = self._fisheye(x, y, z) if self.model == "fisheye" else self._pinhole(x, y, z)
        (fx, skew, cx), (_, fy, cy), _ = self.matrix.tolist()
        return (x * fx + y * skew if skew else x * fx) + cx, y * fy + cy

    def faces(self, points: Tensor) -> Tensor:
        """Whether the lens model holds for each point: it is not behind the camera, nor where the model folds back."""
        return points[..., 2, :] > np.cos(self._widest_angle) * points.square().sum(-2).sqrt()

    @cached_property
    def _widest_angle(self) -> float:
        k = self._coefficients
        if self.model == "fisheye":
            angle = np.radians(np.arange(0, 135, 0.05))
            radius = angle * polyval(angle**2, [1, *k[:4]])
        else:
            angle = np.radians(np.arange(0, 89, 0.05))
            tangent = np.tan(angle)
            radius = tangent * polyval(tangent**2, [1, k[0], k[1], k[4]]) / polyval(tangent**2, [1, *k[5:8]])
        return float(angle[np.argmax(np.append(np.diff(radius) <= 0, True))])

    def _fisheye(self, x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        k1, k2, k3, k4 = self._coefficients[:4]
        radius = (x * x + y * y).clamp(min=1e-18).sqrt()
        angle = torch.atan2(radius, z)
        a2 = angle * angle
        gain = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
        return x * gain, y * gain

    def _pinhole(self, x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        z = z.clamp(min=1e-3)
        x, y = x / z, y / z
        if not self.distortion.any():
            return x, y
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, *tilt = self._coefficients
        r2 = x * x + y * y
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        if k4 or k5 or k6:
            gain = gain / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        gain = gain + 2 * p1 * y + 2 * p2 * x
        x, y = x * gain + r2 * (p2 + s1 + r2 * s2), y * gain + r2 * (p1 + s3 + r2 * s4)
        if any(tilt):
            turn = Rotation.from_euler("xy", np.negative(tilt)).as_matrix()
            onto = np.array([[turn[2, 2], 0, -turn[0, 2]], [0, turn[2, 2], -turn[1, 2]], [0, 0, 1]]) @ turn
            x, y, w = (x * a + y * b + c for a, b, c in onto.tolist())
            x, y = x / w, y / w
        return x, y

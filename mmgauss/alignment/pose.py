"""Rigid transforms, as 4 × 4 matrices that act on column vectors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from mmgauss.errors import InputError

# A motion is a rotation vector and a shift in the camera's frame: x points right, y down and z forward.
AXES = ("pitch", "yaw", "roll", "x", "y", "z")


def numbers(values: ArrayLike, name: str) -> np.ndarray:
    """``values`` as finite float64 numbers."""
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, in rows of equal length ({error})") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a number that is missing or not finite")
    return array


def rigid(matrix: ArrayLike, name: str = "the pose") -> np.ndarray:
    """A 3 × 4 or 4 × 4 transform, in rows or flat, as 4 × 4. A rotation typed with few digits is made exact."""
    given = numbers(matrix, name)
    if given.shape not in ((12,), (16,), (3, 4), (4, 4)):
        raise InputError(f"{name} must be a 3 × 4 or 4 × 4 matrix, got shape {given.shape}")
    pose = np.eye(4)
    pose[: given.size // 4] = given.reshape(-1, 4)
    if not np.allclose(pose[3], (0, 0, 0, 1)):
        raise InputError(f"the last row of {name} must be 0 0 0 1, got {pose[3].tolist()}: is it transposed?")
    left, stretch, right = np.linalg.svd(pose[:3, :3])
    if abs(stretch - 1).max() > 0.02 or np.linalg.det(pose[:3, :3]) < 0:
        raise InputError(f"the left 3 × 3 block of {name} is not a rotation")
    if abs(stretch - 1).max() > 1e-6:
        pose[:3, :3] = left @ right
    return pose


def moved(pose: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """``pose`` followed by a turn about the camera and a shift: ``motion`` is along ``AXES``, in radians and metres."""
    step = np.eye(4)
    step[:3, :3], step[:3, 3] = Rotation.from_rotvec(motion[:3]).as_matrix(), motion[3:]
    return step @ pose


def pose_error(pose: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """The angle in degrees between two ``lidar_to_camera`` poses, and the distance in metres between the cameras."""
    step = pose @ np.linalg.inv(reference)
    return float(np.degrees(Rotation.from_matrix(step[:3, :3]).magnitude())), float(np.linalg.norm(step[:3, 3]))

"""KITTI frames as the alignment's benchmarks and tests use them."""

from dataclasses import replace

import cv2
import numpy as np

from mmgauss.alignment import find_frames, moved, read_calibration, read_frame


def load(folder):
    """The views and KITTI's own calibration."""
    calibration = read_calibration(folder / "calib.txt")
    frames, _ = find_frames(folder, calibration)
    return [view for frame in frames for view in read_frame(frame, calibration)], calibration.start


def displaced(pose, degrees, metres, rng):
    """The pose turned by exactly this angle about a random axis, and shifted this far in a random direction."""
    axis, direction = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    return moved(pose, np.concatenate([np.radians(degrees) * axis, metres * direction]))


def painted(view, pose):
    """The view with only the points that fall into the image, each with the grey of its nearest pixel."""
    to_pixels = view.camera.matrix @ (view.camera.rig_to_camera @ pose)[:3]
    u, v, depth = to_pixels[:, :3] @ view.points.T + to_pixels[:, 3:]
    column, row = np.rint([u / depth, v / depth]).astype(int)
    inside = (depth > 0) & (column >= 0) & (column < view.image.shape[1]) & (row >= 0) & (row < view.image.shape[0])
    return replace(view, points=view.points[inside], values=view.image[row[inside], column[inside]])


def _half_brightened(image):
    half = image.shape[1] // 2
    return np.hstack([image[:, :half], (2 * image[:, half:]).clip(max=255)])


def _partly_covered(image):
    height, width = image.shape[:2]
    patch = np.random.default_rng(0).uniform(0, 255, (height // 16, width // 24))
    covered = image.copy()
    covered[height // 2 :, width // 3 : 2 * (width // 3), 0] = cv2.resize(patch, (width // 3, height - height // 2))
    return covered


CHANGES = {
    "unchanged": lambda image: image,
    "right half twice as bright": _half_brightened,
    "middle third of the lower half covered": _partly_covered,
    "inverted": lambda image: 255 - image,
}

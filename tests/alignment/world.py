"""A textured room, photographed through OpenCV's own lens models and scanned by a lidar."""

import cv2
import numpy as np

from mmgauss.alignment import Camera, View, moved

TRUTH = moved(
    np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]]), np.array([1, -2, 3, 5, -8, -9]) / 100
)
MATRIX = np.array([[300, 0, 199.5], [0, 300, 139.5], [0, 0, 1]])
CAMERA = Camera(MATRIX)
ROOM = np.array([[-5, -2.5, -1.2], [8, 2, 1.8]])
WALL = np.array([[-99, -99, -99], [5, 99, 99]])


def mottled(points, seed=0):
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(3, 24)) * np.geomspace(2, 16, 24)
    return 0.5 + np.sin(points @ waves + rng.uniform(0, 7, 24)).sum(-1) / 24


def _hit(origin, rays, box):
    return origin + rays * np.maximum((box[0] - origin) / rays, (box[1] - origin) / rays).min(-1, keepdims=True)


def photograph(camera=CAMERA, texture=mottled, box=ROOM):
    pixels = np.stack(np.meshgrid(np.arange(400.0), np.arange(280.0)), -1).reshape(-1, 1, 2)
    lens = cv2.fisheye if camera.model == "fisheye" else cv2
    plane = lens.undistortPoints(pixels, camera.matrix, camera.distortion if camera.distortion.size else None)
    to_lidar = np.linalg.inv(camera.rig_to_camera @ TRUTH)
    rays = np.column_stack([plane.reshape(-1, 2), np.ones(len(pixels))]) @ to_lidar[:3, :3].T
    return texture(_hit(to_lidar[:3, 3], rays, box)).reshape(280, 400, -1)


def scan(texture=mottled, box=ROOM):
    """Points all around, whose values are a noisy, falling function of the texture."""
    rng = np.random.default_rng(1)
    azimuth, height = rng.uniform(-np.pi, np.pi, 24_000), rng.uniform(-0.5, 0.5, 24_000)
    points = _hit(np.zeros(3), np.column_stack([np.cos(azimuth), np.sin(azimuth), height]), box)
    values = np.exp(-texture(points))
    return points, values + rng.normal(0, 0.01, values.shape)


def view(camera=CAMERA, texture=mottled, box=ROOM):
    return View(camera, photograph(camera, texture, box), *scan(texture, box))


def off(degrees, metres=0.05):
    return moved(TRUTH, np.array([*np.radians(degrees) * np.array([2, -1, 2]), *metres * np.array([-1, 2, 2])]) / 3)

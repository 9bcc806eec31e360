import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.alignment import Camera
from mmgauss.errors import InputError

MATRIX = np.array([[700, 0, 320.5], [0, 650, 240], [0, 0, 1]])
POINTS = np.vstack([np.random.default_rng(0).uniform((-2, -2, 3), (2, 2, 9), (50, 3)), [0, 0, 1]])


def project(camera, points):
    return torch.stack(camera.project(torch.tensor(points, dtype=torch.float64).T), -1).numpy()


@given(st.sampled_from([4, 5, 8, 12, 14, "fisheye"]), st.integers(0, 999))
def test_projection_is_opencvs(kind, seed):
    fisheye = kind == "fisheye"
    distortion = np.random.default_rng(seed).uniform(-0.1, 0.1, 4 if fisheye else kind)
    lens = cv2.fisheye if fisheye else cv2
    expected = lens.projectPoints(POINTS[:, None], np.zeros(3), np.zeros(3), MATRIX, distortion)[0].reshape(-1, 2)
    camera = Camera(MATRIX, distortion, "fisheye" if fisheye else "pinhole")
    np.testing.assert_allclose(project(camera, POINTS), expected, atol=1e-8)


def test_points_that_distortion_folds_back_into_the_image_are_not_seen():
    camera, points = Camera(MATRIX, (-0.3, 0, 0, 0)), [[0.3, 0, 1], [1.8, 0, 1], [0, 0, -1]]
    assert 0 < project(camera, points)[1, 0] < 640
    assert camera.faces(torch.tensor(points).T).tolist() == [True, False, False]


def test_a_fisheye_sees_beyond_a_half_space():
    camera, point = Camera(MATRIX, model="fisheye"), [[np.sin(1.7), 0, np.cos(1.7)]]
    assert camera.faces(torch.tensor(point).T).all()
    np.testing.assert_allclose(project(camera, point), [[320.5 + 700 * 1.7, 240]])


def test_resizing_keeps_the_corners_of_the_image():
    half = project(Camera(MATRIX).resized(0.5, 0.25), POINTS)
    np.testing.assert_allclose(half + 0.5, (project(Camera(MATRIX), POINTS) + 0.5) * (0.5, 0.25))


@pytest.mark.parametrize("arguments", [(MATRIX.T,), (MATRIX, [1] * 3), (MATRIX, [0] * 5, "fisheye"), (MATRIX, (), "x")])
def test_malformed_cameras_are_errors(arguments):
    with pytest.raises(InputError):
        Camera(*arguments)

import numpy as np
import pytest
import torch

from mmgauss.alignment import Camera, View, align, pose_error
from mmgauss.errors import InputError
from tests.alignment import world


def test_an_image_of_five_channels_is_reduced():
    camera, image = Camera([[2000, 0, 900], [0, 2000, 30], [0, 0, 1]]), np.ones((61, 1801, 5)) * np.arange(5)
    reduced = View(camera, image, np.ones((1, 3)), np.ones((1, 5))).reduced()
    np.testing.assert_allclose(reduced.image, np.ones((34, 1000, 5)) * np.arange(5), rtol=1e-3)


def test_too_few_points_in_view_after_thinning_are_an_error(monkeypatch):
    monkeypatch.setattr("mmgauss.alignment.view.MOST_POINTS", 1000)
    rng = np.random.default_rng(0)
    columns = np.concatenate([rng.uniform(-90, -5, 4000), rng.uniform(5, 390, 300)])
    points = 5 * np.linalg.solve(world.MATRIX, [columns, rng.uniform(0, 279, 4300), np.ones(4300)]).T
    with pytest.raises(InputError, match="no image shows"):
        align([View(world.CAMERA, world.photograph(), points, rng.random(4300))], np.eye(4))


def test_a_view_aligns_in_inference_mode():
    with torch.inference_mode():
        result = align([world.view()], world.off(1))
    np.testing.assert_array_less(pose_error(result.lidar_to_camera, world.TRUTH), (0.1, 0.01))

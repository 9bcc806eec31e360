from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import kitti
from mmgauss.alignment import Camera, View, align, moved, pose_error
from mmgauss.alignment.pose import AXES
from mmgauss.errors import InputError
from tests.alignment import world
from tests.alignment.world import TRUTH, off


@pytest.fixture(scope="module")
def room():
    return world.view()


@pytest.fixture(scope="module")
def street(data):
    return kitti.load(data / "kitti")


def assert_found(result, truth=TRUTH, degrees=0.1, metres=0.01):
    assert result.failure is None
    assert not result.unconstrained
    np.testing.assert_array_less(pose_error(result.lidar_to_camera, truth), (degrees, metres))


def assert_refused(result, start, cause):
    assert not result.converged
    assert cause in result.failure
    assert tuple(result.unconstrained) == AXES
    np.testing.assert_array_equal(result.lidar_to_camera, start)


@pytest.mark.parametrize("degrees", [0, 1, 5])
def test_starts_within_the_range_converge(room, degrees):
    result = align([room], off(degrees, 0.02 * degrees))
    assert_found(result)
    assert result.costs[1] <= result.costs[0]
    assert (result.curves[1].argmin(1) == result.curves.shape[2] // 2).all()


def test_a_fisheye_and_a_distorted_pinhole_in_colour_share_one_pose():
    def colours(points):
        return np.stack([world.mottled(points, seed) for seed in range(3)], -1)

    aside = moved(np.eye(4), np.array([0, 1.4, 0.1, 0.2, 0, -0.1]))
    cameras = [
        Camera(world.MATRIX, (-0.2, 0.05, 0.002, -0.001, 0)),
        Camera(world.MATRIX * [[0.8, 1, 1], [1, 0.8, 1], [1, 1, 1]], (0.05, -0.01, 0, 0), "fisheye", aside),
    ]
    assert_found(align([world.view(camera, colours) for camera in cameras], off(2)))


def test_a_map_far_from_its_origin_and_a_large_image(room):
    to_map = moved(np.eye(4), np.array([0, 0, 1, 4e5, 5e6, 100]))
    image = room.image.repeat(4, 0).repeat(4, 1)
    view = View(world.CAMERA.resized(4, 4), image, room.points @ to_map[:3, :3].T + to_map[:3, 3], room.values)
    assert_found(align([view], off(1) @ np.linalg.inv(to_map)), TRUTH @ np.linalg.inv(to_map))


def test_upright_stripes_leave_the_height_at_the_start():
    def stripes(points):
        return world.mottled(points * [1, 1, 0])

    start = moved(TRUTH, np.array([0.01, 0.02, -0.01, 0.04, 0.08, -0.03]))
    result = align([world.view(texture=stripes, box=world.ROOM * [1, 1, 99])], start)
    assert result.converged
    assert result.unconstrained == {"y": [0, 0, 0, 0, 1, 0]}
    assert (result.lidar_to_camera @ np.linalg.inv(start))[1, 3] == pytest.approx(0, abs=1e-12)
    assert pose_error(result.lidar_to_camera, TRUTH)[0] < 0.2


def test_a_distant_scene_leaves_the_position_at_the_start():
    result = align([world.view(texture=lambda points: world.mottled(points / 300), box=world.ROOM * 300)], off(2))
    assert result.converged
    assert list(result.unconstrained) == ["x", "y", "z"]
    assert pose_error(result.lidar_to_camera, TRUTH)[0] < 0.05
    np.testing.assert_allclose(result.camera_to_lidar[:3, 3], np.linalg.inv(off(2))[:3, 3], atol=1e-12)


def test_a_repeating_pattern_is_refused():
    def chequers(points):
        return np.sin(8 * points[:, 1]) * np.sin(8 * points[:, 2])

    assert not align([world.view(texture=chequers, box=world.WALL)], off(3)).converged


def test_a_blank_wall_is_refused():
    wall = world.view(texture=lambda points: np.full(len(points), 0.5), box=world.WALL)
    assert_refused(align([wall], off(1)), off(1), "blank")
    noisy = replace(wall, image=np.random.default_rng(0).normal(128, 2, wall.image.shape))
    assert_refused(align([noisy], off(1)), off(1), "")


def test_constant_intensity_is_refused(room):
    assert_refused(align([replace(room, values=np.ones(len(room.points)))], off(1)), off(1), "same intensity")


def test_unusable_points_are_dropped_and_counted(room):
    ahead = room.points[:, 0] > 1
    points = np.vstack([room.points[ahead], [[np.nan, 0, 0], [5, np.inf, 0], [0, 0, 0], [5, 0, 0]], [[-3, 0, 0]] * 7])
    values = np.concatenate([room.values[ahead, 0], [1, 1, 1, np.nan], np.ones(7)])
    threads = torch.get_num_threads()
    result = align([View(room.camera, room.image, points, values)], off(1))
    assert_found(result)
    assert (result.points["invalid"], result.points["behind"]) == (4, 7)
    assert sum(result.points.values()) == len(points)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(("points", "fate"), [(np.full((500, 3), -2.0), "500 behind"), (np.zeros((0, 3)), "0 visible")])
def test_no_point_in_view_is_an_error(room, points, fate):
    with pytest.raises(InputError, match=f"no image shows.*{fate}"):
        align([View(room.camera, room.image, points, np.arange(len(points)))], TRUTH)


def test_malformed_views_are_errors(room):
    for change in ({"values": np.ones(3)}, {"image": np.ones(9)}, {"image": room.image * np.nan}):
        with pytest.raises(InputError):
            replace(room, **change)
    with pytest.raises(InputError, match="no view"):
        align([], TRUTH)


@pytest.mark.parametrize(("frame", "change"), list(enumerate(kitti.CHANGES)))
def test_a_cloud_coloured_from_its_image_comes_back(street, frame, change):
    views, truth = street
    view = replace(kitti.painted(views[frame], truth), image=kitti.CHANGES[change](views[frame].image))
    assert_found(align([view], kitti.displaced(truth, 2, 0.1, np.random.default_rng(frame))), truth, 0.05, 0.01)


def test_real_reflectance_comes_back(street):
    views, truth = street
    assert_found(align(views, kitti.displaced(truth, 1, 0, np.random.default_rng(0))), truth, 0.5, 0.15)

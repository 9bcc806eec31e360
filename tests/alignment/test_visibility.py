import numpy as np

from mmgauss.alignment import View
from mmgauss.alignment.view import Sight
from tests.alignment.world import CAMERA


def grid(first, second):
    return (side.ravel() for side in np.meshgrid(first, second))


def visible(points):
    sight = Sight(View(CAMERA, np.zeros((280, 400)), points, np.zeros(len(points))), np.eye(4))
    return np.isin(np.arange(len(points)), sight.index)


def test_a_sparse_board_hides_the_wall_behind_it_and_no_more():
    x, y = grid(np.linspace(-0.5, 0.5, 11), np.linspace(-0.5, 0.5, 11))  # ten pixels apart
    board = np.column_stack([x, y, np.full_like(x, 3)])
    x, y = grid(np.arange(-4, 4, 0.1), np.arange(-4, 4, 0.1))
    seen = visible(np.vstack([board, np.column_stack([x, y, np.full_like(x, 12)])]))
    reach = np.maximum(abs(x), abs(y))
    assert seen[: len(board)].all()
    assert not seen[len(board) :][reach < 1.95].any()
    assert seen[len(board) :][reach > 2.05].all()


def test_a_road_does_not_hide_itself():
    azimuth, dip = grid(np.radians(np.arange(-30, 30, 0.3)), np.radians(np.arange(2, 22, 0.4)))
    distance = 1.7 / np.tan(dip)
    road = np.column_stack([distance * np.sin(azimuth), np.full_like(dip, 1.7), distance * np.cos(azimuth)])
    assert visible(road).mean() > 0.99

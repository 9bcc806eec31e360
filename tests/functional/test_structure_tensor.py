import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.functional.structure_tensor import orient, structure_tensor


@given(st.floats(2, 50), st.floats(0.1, 1.9), st.floats(-4, 4))
def test_is_the_turned_diagonal_matrix_from_either_side(w, h, angle):
    axes = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    expected = (axes @ torch.tensor([w, h / 4]).diag() @ axes.T).flatten()[[0, 3, 1]]
    shapes = torch.tensor([[w, h, angle], [h, w, angle - math.pi / 2]])
    assert torch.allclose(structure_tensor(orient(shapes)), expected, atol=1e-4)


@pytest.mark.parametrize(("degrees", "expected"), [(10, 10), (45, 45), (-45, 45), (46, -44), (-90, 0), (170, -10)])
def test_a_square_points_into_the_middle_quarter_turn(degrees, expected):
    shape = orient(torch.tensor([5, 5.001, math.radians(degrees)], dtype=torch.float64))
    assert math.degrees(shape[2]) == pytest.approx(expected, abs=1e-9)

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.functional.linear_gaussian import from_linear, linear_determinant, to_linear

sides = st.floats(0.1, 1000)


@given(sides, sides, st.floats(-4, 4))
def test_is_the_published_map_of_the_matrix(w, h, angle):
    cos, sin = math.cos(angle), math.sin(angle)
    g1, g2, g3 = w * cos**2 + h * sin**2, (h - w) * sin * cos, w * sin**2 + h * cos**2
    linear = to_linear(torch.tensor([w, h, angle], dtype=torch.float64))
    assert linear.tolist() == pytest.approx([(g1 + g3) / 2, g1, (g1 + 2 * g2 + g3) / 2])
    assert linear_determinant(linear).item() == pytest.approx(w * h)


@given(sides, sides, sides)
def test_any_positive_coordinates_give_a_box(l1, l2, l3):
    w, h, _ = from_linear(torch.tensor([l1, l2, l3])).tolist()
    low, high = torch.linalg.eigvalsh(torch.tensor([[l2, l3 - l1], [l3 - l1, 2 * l1 - l2]])).tolist()
    assert w == pytest.approx(high, rel=1e-5)
    assert h > 0 and h == pytest.approx(max(low, 0), abs=2e-4 * w)

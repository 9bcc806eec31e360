import math

import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.functional.cholesky import cholesky_parameters

sides = st.floats(0.1, 1000)
angles = st.floats(-4, 4) | st.sampled_from([0, math.pi / 2, -math.pi / 2, math.pi / 4])


@given(sides, sides, angles)
def test_is_the_cholesky_factor_of_the_covariance(w, h, angle):
    axes = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]], dtype=torch.float64)
    factor = torch.linalg.cholesky(axes @ torch.tensor([w * w / 4, h * h / 4], dtype=torch.float64).diag() @ axes.T)
    ours = cholesky_parameters(torch.tensor([w, h, angle], dtype=torch.float64))
    assert torch.allclose(ours, factor.flatten()[[0, 3, 2]], rtol=1e-6, atol=1e-6)


@given(sides, sides, angles)
def test_parameters_are_bounded_by_the_semi_axes(w, h, angle):
    alpha, beta, gamma = cholesky_parameters(torch.tensor([w, h, angle])).tolist()
    least, most = min(w, h) / 2 * (1 - 1e-5), max(w, h) / 2 * (1 + 1e-5)
    assert least <= alpha <= most
    assert least <= beta <= most
    assert abs(gamma) <= most - least


def test_the_bound_on_gamma_is_reached():
    gamma = cholesky_parameters(torch.tensor([18.0, 2.0, math.atan(3)]))[2]
    assert torch.isclose(gamma, torch.tensor(9.0 - 1.0))

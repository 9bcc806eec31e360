import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.functional.axes import principal_axis

entries = st.floats(-100, 100, width=32).map(lambda x: round(x, 3))


@given(entries, entries, entries, st.sampled_from([1e-20, 1.0, 1e30]))
def test_gives_the_larger_eigenpair(xx, xy, yy, size):
    value, angle = (x.item() for x in principal_axis(*torch.tensor([xx, xy, yy]) * size))
    matrix = torch.tensor([[xx, xy], [xy, yy]]).double()
    axis = torch.tensor([math.cos(angle), math.sin(angle)]).double()
    assert value / size == pytest.approx(torch.linalg.eigvalsh(matrix)[1].item(), abs=1e-4)
    assert torch.allclose(matrix @ axis, value / size * axis, atol=1e-3)


@pytest.mark.parametrize("matrix", [(3, 0, 1), (1, 0.1, 3), (2, 1, 2.001), (2, 0.3, 1)])
def test_gradient(matrix):
    assert torch.autograd.gradcheck(lambda m: principal_axis(*m), torch.tensor(matrix).double().requires_grad_())


def test_gradient_on_the_diagonal_and_without_a_direction():
    matrices = torch.tensor([[2.0, 1, 2], [2, 0, 2]], requires_grad=True)
    principal_axis(*matrices.T)[1].sum().backward()
    assert matrices.grad[0].tolist() == pytest.approx([-0.25, 0, 0.25])
    assert matrices.grad[1].isfinite().all()

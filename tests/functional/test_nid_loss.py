import subprocess
import sys

import pytest
import torch

from mmgauss.errors import InputError
from mmgauss.functional import NIDLoss, nid

PRED, TARGET = torch.rand(2, 2, 3, 8, 10, generator=torch.Generator().manual_seed(0))


def test_one_distance_for_each_map():
    each = nid(PRED.flatten(2), TARGET.flatten(2), bins=4)
    loss = NIDLoss(4, loss_weight=2)
    torch.testing.assert_close(loss(PRED, TARGET, reduction_override="none"), 2 * each)
    torch.testing.assert_close(loss(PRED, TARGET), 2 * each.mean())
    torch.testing.assert_close(loss(PRED, TARGET, avg_factor=4), each.sum() / 2)
    torch.testing.assert_close(loss(PRED[1, 2], TARGET[1, 2]), 2 * each[1, 2])
    assert loss(PRED, TARGET[:, :1], reduction_override="none").shape == (2, 3)
    assert loss(PRED[:0], TARGET[:0]) == 0


def test_weights_mask_pixels_and_weigh_images():
    loss, mask = NIDLoss(4, reduction="none"), (torch.arange(10) < 6).view(1, 1, 1, 10)
    torch.testing.assert_close(loss(PRED, TARGET, mask), loss(PRED[..., :6], TARGET[..., :6]))
    shares = torch.tensor([[0.0], [3.0]])
    torch.testing.assert_close(loss(PRED, TARGET, shares[..., None, None]), shares * loss(PRED, TARGET))


def test_descent_finds_the_shift_between_two_modalities():
    place, shift = torch.linspace(0, 20, 900).view(30, 30), torch.tensor(0.4, requires_grad=True)
    optimiser = torch.optim.SGD([shift], lr=0.05)
    for _ in range(60):
        optimiser.zero_grad()
        NIDLoss(16)((place + shift).sin(), (-place.sin()).exp()).backward()
        optimiser.step()
    assert abs(shift) < 0.03


def test_mistakes_are_errors():
    for call in (
        lambda: NIDLoss(bins=0),
        lambda: NIDLoss(reduction="average"),
        lambda: NIDLoss()(PRED, TARGET.transpose(2, 3)),
        lambda: NIDLoss()(PRED, TARGET[:, :2]),
        lambda: NIDLoss()(PRED, TARGET, torch.ones(10)),
    ):
        with pytest.raises(InputError):
            call()


def test_the_loss_and_the_alignment_need_no_openmmlab():
    block = "import sys; sys.modules.update(mmengine=None, mmcv=None, mmdet=None)"
    use = "import mmgauss.alignment; from mmgauss.functional import NIDLoss; print(NIDLoss())"
    assert subprocess.check_output([sys.executable, "-c", f"{block}; {use}"], text=True).strip() == "NIDLoss()"

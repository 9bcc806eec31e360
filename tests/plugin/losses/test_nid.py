import torch
from mmengine.registry import MODELS

from mmgauss.functional import nid


def test_a_config_builds_the_loss():
    loss = MODELS.build(dict(type="mmgauss.NIDLoss", bins=[4, 8], limits=[0, 1], loss_weight=0.5))
    pred, target = torch.rand(2, 1, 1, 9, 9, generator=torch.Generator().manual_seed(0))
    expected = 0.5 * nid(pred.flatten(), target.flatten(), bins=(4, 8), limits=(0, 1))
    torch.testing.assert_close(loss(pred, target), expected)

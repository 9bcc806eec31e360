import math

import pytest
import torch

pytest.importorskip("mmrotate")

from mmgauss.errors import InputError
from mmgauss.plugin.rotated.lgbb.anchors import LGBBMatch, RotatedAnchorGenerator
from mmgauss.plugin.rotated.lgbb.coder import LGBBCoder
from mmgauss.plugin.rotated.lgbb.loss import LGBBLoss

ANCHOR = torch.tensor([[4.0, 4, 32, 32, 0]])


def test_targets_are_logarithms_of_the_ratios_to_a_horizontal_anchor():
    deltas = LGBBCoder().encode(torch.tensor([[-8.0, -2, 8, 2]]), torch.tensor([[4.0, -8, 30, 10, math.pi / 4]]))
    assert deltas[0].tolist() == pytest.approx([0.5, -1, math.log(20 / 10), math.log(20 / 16), 0], abs=1e-6)


def test_the_bounded_form_stops_at_one_cell_and_at_the_published_ratio():
    coder = LGBBCoder(bounded=True)
    side = 32 * math.exp(1.4)
    assert coder.decode(ANCHOR, torch.full((1, 5), 50.0)).tensor[0, :4].tolist() == pytest.approx([12, 12, side, side])
    beyond = coder.decode(ANCHOR, coder.encode(ANCHOR, torch.tensor([[99.0, 99, 900, 900, 0]])))
    assert beyond.tensor[0, :4].tolist() == pytest.approx([12, 12, side, side], rel=1e-3)


def test_loss_is_smooth_l1_and_a_penalty_on_a_negative_determinant():
    deltas = torch.tensor([[0.5, 0, 0, 0, 0], [0, 0, 0, math.log(3), 0]], requires_grad=True)
    pred, target, linear = LGBBCoder().loss_inputs(ANCHOR.expand(2, 5), deltas, ANCHOR.expand(2, 5))
    # The second row has l = (4, 12, 4) cells, so det G = 12 * (8 - 12).
    expected = [0.8 * 0.125 / 5, 0.8 * (math.log(3) - 0.5) / 5 + 0.2 * 48 / 20]
    assert LGBBLoss()(pred, target, reduction_override="none", linear=linear).tolist() == pytest.approx(expected)
    weight = torch.tensor([[0.0] * 5, [1.0] * 5])
    weighted = LGBBLoss(loss_weight=3)(pred, target, weight, avg_factor=2, linear=linear)
    assert weighted.item() == pytest.approx(1.5 * expected[1])
    assert torch.autograd.grad(weighted, deltas)[0][1, 2] < 0  # Only the penalty pulls on l1.


def test_loss_in_a_stock_head_names_its_own():
    with pytest.raises(InputError, match="LGBBRetinaHead"):
        LGBBLoss()(torch.zeros(1, 5), torch.zeros(1, 5))


def test_matched_anchors_are_those_from_which_the_bounded_coder_reaches_the_object():
    generator = RotatedAnchorGenerator(strides=[8], scales=[4], ratios=[0.5, 0.2], center_offset=0.5)
    anchors = generator.grid_priors([(6, 6)], device="cpu")[0].tensor
    assert generator.num_base_priors == [8]
    assert anchors[:8, 4].rad2deg().tolist() == pytest.approx([0, 45, 90, 135] * 2)
    assert (anchors[:8, 2] / anchors[:8, 3]).tolist() == pytest.approx([2] * 4 + [5] * 4)
    box = torch.tensor([[22.0, 17, 80, 8, 0.7]])
    matched = anchors[LGBBMatch()(box, anchors)[0] >= 0.25]
    assert {tuple(centre) for centre in matched[:, :2].round().tolist()} == {(20, 20), (28, 20), (20, 12)}
    assert 3 <= len(matched) < 24
    coder = LGBBCoder(bounded=True)
    assert torch.allclose(coder.decode(matched, coder.encode(matched, box.expand_as(matched))).tensor, box, atol=1e-3)

"""Every box loss takes a real step in the stock detectors."""

from functools import cache

import pytest
import torch
from mmengine.hub import get_config
from mmengine.optim import OptimWrapper

from mmgauss.errors import InputError
from mmgauss.plugin.configs import sections
from tests.plugin.detectors import batch, build, narrow
from tests.plugin.losses.test_every_loss import EVERY
from tests.plugin.losses.test_every_loss import build as build_loss

ONE_STAGE = [
    "mmrotate::rotated_retinanet/rotated-retinanet-rbox-le90_r50_fpn_1x_dota.py",
    "mmrotate::rotated_atss/rotated-atss-le90_r50_fpn_1x_dota.py",
    "mmrotate::rotated_fcos/rotated-fcos-le90_r50_fpn_1x_dota.py",
    "mmrotate::rotated_rtmdet/rotated_rtmdet_l-3x-dota.py",
    "mmdet::retinanet/retinanet_r50_fpn_1x_coco.py",
    "mmdet::fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py",
]
TWO_STAGE = [
    "mmrotate::r3det/r3det-oc_r50_fpn_1x_dota.py",
    "mmrotate::oriented_rcnn/oriented-rcnn-le90_r50_fpn_1x_dota.py",
    "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py",
]


@cache
def detector(name, decoded=True):
    """The detector with our loss and calculator, and the heads that use that loss."""
    scope = name.partition("::")[0]
    pytest.importorskip(scope)
    model = narrow(get_config(name).model)
    for key, part in list(sections(model)):
        if "loss_bbox" in part and (key, scope) != ("rpn_head", "mmrotate"):  # That one codes six numbers.
            part["loss_bbox"] = dict(type="mmgauss.KLDLoss")
            if not any(kind in part["type"] for kind in ("FCOS", "RTMDet")):
                part["reg_decoded_bbox"] = decoded
        if "iou_calculator" in part:
            part["iou_calculator"] = dict(
                type="mmgauss.BoxSimilarity", horizontal="HBbox" in part["iou_calculator"]["type"]
            )
    built = build(model, scope)
    return built, [part for part in built.modules() if type(getattr(part, "loss_bbox", None)).__name__ == "KLDLoss"]


def step(model, rotated, autocast=False):
    with torch.autocast("cpu", enabled=autocast):
        losses = model(**model.data_preprocessor(batch(rotated), True), mode="loss")
    wanted = {key: value for key, value in losses.items() if "loss" in key and "bbox" in key}
    total, _ = model.parse_losses(wanted)
    model.zero_grad()
    total.backward()
    gradients = torch.cat([weight.grad.flatten() for weight in model.parameters() if weight.grad is not None])
    assert 0 < total < torch.inf and gradients.isfinite().all() and gradients.any()


@pytest.mark.parametrize("loss", EVERY)
@pytest.mark.parametrize("name", ONE_STAGE + TWO_STAGE, ids=lambda name: name.partition("/")[0])
def test_a_step(name, loss):
    model, heads = detector(name)
    for head in heads:
        head.loss_bbox = build_loss(loss)
    rotated = name.startswith("mmrotate")
    optimiser = OptimWrapper(torch.optim.SGD(model.parameters(), lr=1e-5))
    assert model.train_step(batch(rotated), optimiser)["loss"].isfinite()
    step(model, rotated, autocast=name in ONE_STAGE)


@pytest.mark.parametrize("name", [ONE_STAGE[0], ONE_STAGE[4], TWO_STAGE[1]], ids=lambda name: name.partition("/")[0])
def test_a_head_that_does_not_decode_stops_at_once(name):
    with pytest.raises(InputError, match="reg_decoded_bbox=True"):
        step(detector(name, decoded=False)[0], name.startswith("mmrotate"))

"""Stock detectors at a size that steps in a moment."""

from copy import deepcopy

import torch
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import HorizontalBoxes
from mmengine.registry import MODELS, init_default_scope
from mmengine.structures import InstanceData

from mmgauss.plugin.configs import sections
from tests.plugin.aitod_runs import replace

BOXES = torch.tensor([[40.0, 44, 44, 30, 0.4], [90, 80, 60, 36, -0.3], [30, 100, 34, 32, 0.0]])


def narrow(model, width=32):
    """A copy of a detector's settings with few channels and no pretrained weights."""
    model = deepcopy(model)
    if "widen_factor" in model.backbone:
        model.backbone.update(widen_factor=0.125, deepen_factor=0.1, init_cfg=None)
        model.neck.update(in_channels=[32, 64, 128], out_channels=width, num_csp_blocks=1)
        replace(model, {"norm_cfg": dict(type="BN")})
    else:
        model.backbone.update(depth=18, base_channels=8, stem_channels=8, init_cfg=None, frozen_stages=-1)
        model.neck.update(in_channels=[8, 16, 32, 64], out_channels=width)
    sizes = dict.fromkeys(
        ["in_channels", "feat_channels", "point_feat_channels", "fc_out_channels", "out_channels"], width
    )
    replace([part for key, part in model.items() if "head" in key], sizes | {"stacked_convs": 1})
    for _, part in list(sections(model)):
        if "FCOS" in str(part.get("type")) and "Head" in part["type"]:
            part.setdefault("norm_cfg", dict(type="GN", num_groups=4))
    replace(model, {"nms_pre": 50, "max_per_img": 30, "num": 32, "num_groups": 4})
    return model


def build(model, scope):
    init_default_scope(scope)
    torch.manual_seed(0)
    detector = MODELS.build(model)
    detector.init_weights()
    return detector


def batch(rotated):
    """Two images, of which one has no object."""
    if rotated:
        from mmrotate.structures import RotatedBoxes

        boxes = RotatedBoxes(BOXES)
    else:
        boxes = HorizontalBoxes(BOXES[:, :4], in_mode="cxcywh")
    samples = []
    for own in (boxes, boxes[:0]):
        sample = DetDataSample(metainfo=dict(img_shape=(128, 128), ori_shape=(128, 128), scale_factor=(1, 1)))
        sample.gt_instances = InstanceData(bboxes=own, labels=torch.zeros(len(own), dtype=torch.long))
        samples.append(sample)
    return dict(inputs=list(torch.randint(256, (2, 3, 128, 128), dtype=torch.uint8)), data_samples=samples)

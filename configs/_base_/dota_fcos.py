# MMRotate's ResNet-50 FCOS. It hands the loss boxes in units of the stride: if that matters, set norm_on_bbox=False.
_base_ = "dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::rotated_fcos/rotated-fcos-le90_r50_fpn_1x_dota.py").model
model.test_cfg.nms.type = "torch.ops.mmgauss.nms"

# MMRotate's ResNet-50 RetinaNet "rbox le90", which assigns by rotated IoU, on decoded boxes.
_base_ = "dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::rotated_retinanet/rotated-retinanet-rbox-le90_r50_fpn_1x_dota.py").model
model.bbox_head.reg_decoded_bbox = True
del model.train_cfg.assigner.iou_calculator
model.train_cfg.assigner.type = "mmgauss.ThresholdAssigner"
model.test_cfg.nms.type = "torch.ops.mmgauss.nms"

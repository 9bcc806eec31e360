# MMRotate's ResNet-50 R3Det.
_base_ = "dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::r3det/r3det-oc_r50_fpn_1x_dota.py").model
del model.train_cfg.init.assigner.iou_calculator, model.train_cfg.refine[0].assigner.iou_calculator
model.train_cfg.init.assigner.type = model.train_cfg.refine[0].assigner.type = "mmgauss.ThresholdAssigner"
model.test_cfg.nms.type = "torch.ops.mmgauss.nms"

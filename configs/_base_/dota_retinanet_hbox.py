# MMRotate's ResNet-50 RetinaNet "hbox oc", which assigns by horizontal bounds, on decoded boxes.
_base_ = "dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::rotated_retinanet/rotated-retinanet-hbox-oc_r50_fpn_1x_dota.py").model
model.bbox_head.reg_decoded_bbox = True
del model.train_cfg.assigner.iou_calculator
model.train_cfg.assigner.update(type="mmgauss.ThresholdAssigner", horizontal=True)
model.test_cfg.nms.type = "torch.ops.mmgauss.nms"

# That recipe flips half of the images, and only from left to right.
_base_.train_dataloader.dataset.pipeline[4] = dict(type="mmdet.RandomFlip", prob=0.5)

# RetinaNet as published for AI-TOD, without data. See aitod_faster-rcnn.py for the assigner.
_base_ = ["mmdet::_base_/models/retinanet_r50_fpn.py", "aitod_schedule.py"]

model = dict(
    bbox_head=dict(num_classes=8),
    train_cfg=dict(assigner=dict(type="mmgauss.ThresholdAssigner")),
    test_cfg=dict(nms_pre=3000, max_per_img=3000),
)
optim_wrapper = dict(optimizer=dict(lr=0.005))

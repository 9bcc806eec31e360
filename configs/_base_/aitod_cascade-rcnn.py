# Cascade R-CNN as published for AI-TOD, without data. See aitod_faster-rcnn.py for the assigner.
_base_ = ["mmdet::_base_/models/cascade-rcnn_r50_fpn.py", "aitod_schedule.py"]

# A list is replaced whole, not merged, so the stages are edited in place.
for stage in range(3):
    _base_.model.roi_head.bbox_head[stage].num_classes = 8
    _base_.model.train_cfg.rcnn[stage].assigner.type = "mmgauss.ThresholdAssigner"
del stage

proposals = dict(nms_pre=3000, max_per_img=3000)
model = dict(
    train_cfg=dict(rpn=dict(assigner=dict(type="mmgauss.ThresholdAssigner")), rpn_proposal=proposals),
    test_cfg=dict(rpn=proposals, rcnn=dict(max_per_img=3000)),
)

# Faster R-CNN as published for AI-TOD, without data. ThresholdAssigner stands in for MaxIoUAssigner: it gives the same
# result, and a crowded image neither runs out of memory nor moves to the CPU.
_base_ = ["mmdet::_base_/models/faster-rcnn_r50_fpn.py", "aitod_schedule.py"]

proposals = dict(nms_pre=3000, max_per_img=3000)
model = dict(
    roi_head=dict(bbox_head=dict(num_classes=8)),
    train_cfg=dict(
        rpn=dict(assigner=dict(type="mmgauss.ThresholdAssigner")),
        rpn_proposal=proposals,
        rcnn=dict(assigner=dict(type="mmgauss.ThresholdAssigner")),
    ),
    test_cfg=dict(rpn=proposals, rcnn=dict(max_per_img=3000)),
)

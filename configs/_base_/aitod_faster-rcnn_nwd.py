# NWD (Wang et al., 2021) in the RPN's assignment, loss and NMS. The RoI head keeps IoU and L1.
_base_ = "aitod_faster-rcnn.py"

nms = dict(type="torch.ops.mmgauss.nms", measure="nwd", iou_threshold=0.85)
model = dict(
    rpn_head=dict(reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type="mmgauss.NWDLoss", loss_weight=10.0)),
    train_cfg=dict(rpn=dict(assigner=dict(measure="nwd")), rpn_proposal=dict(nms=nms)),
    test_cfg=dict(rpn=dict(nms=nms)),
)

# GCD (Guan et al., 2025) in the RPN's assignment and loss. The RoI head keeps IoU and L1.
_base_ = "aitod_faster-rcnn.py"

assigner = dict(measure="gcd_squared", pos_iou_thr=0.8, neg_iou_thr=0.2, min_pos_iou=0.2)
model = dict(
    rpn_head=dict(reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type="mmgauss.GCDLoss", loss_weight=10.0)),
    train_cfg=dict(rpn=dict(assigner=assigner)),
    test_cfg=dict(rcnn=dict(max_per_img=1000)),
)
_base_.param_scheduler[0].end = 2500  # Warm-up steps.

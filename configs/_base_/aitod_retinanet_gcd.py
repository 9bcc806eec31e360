# GCD (Guan et al., 2025) as the loss; assignment stays with IoU.
_base_ = "aitod_retinanet.py"

model = dict(
    bbox_head=dict(reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type="mmgauss.GCDLoss", loss_weight=2.0)),
    test_cfg=dict(max_per_img=1000),
)
_base_.param_scheduler[0].end = 2500  # Warm-up steps.

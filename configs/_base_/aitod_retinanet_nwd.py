# NWD (Wang et al., 2021) in the assignment and the loss. The thresholds are the baseline's, and the weight is the one
# published for ATSS.
_base_ = "aitod_retinanet.py"

model = dict(
    bbox_head=dict(reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type="mmgauss.NWDLoss", loss_weight=2.0)),
    train_cfg=dict(assigner=dict(measure="nwd")),
)

# GauCho with ProbIoU. The published run took a plain mean, where this one weights by centerness.
_base_ = "../_base_/dota_fcos.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.GauChoFCOSHead",
        bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder"),
        loss_bbox=dict(_delete_=True, type="mmgauss.ProbIoULoss", scale=1 / 4),
    )
)

_base_ = "fcos_kld.py"

# Heavier than the published 1 and 0.05: a backbone trained from scratch has to learn directions in a thousand steps.
model = dict(
    bbox_head=dict(
        type="mmgauss.StructureTensorFCOSHead",
        loss_bbox=dict(_delete_=True, type="mmdet.GIoULoss", loss_weight=2.5),
        loss_angle=dict(type="mmdet.L1Loss", loss_weight=0.5),
    )
)

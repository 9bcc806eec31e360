_base_ = "../_base_/dota_fcos.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.StructureTensorFCOSHead",
        angle_coder=dict(type="mmgauss.StructureTensorCoder"),
        use_hbbox_loss=True,
        loss_bbox=dict(_delete_=True, type="mmdet.GIoULoss"),
        loss_angle=dict(_delete_=True, type="mmdet.L1Loss", loss_weight=0.05),
    )
)

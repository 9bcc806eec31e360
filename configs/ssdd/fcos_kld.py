# A small rotated FCOS on the RetinaNet's backbone, with the stock coder: what GauCho and the structure tensor replace.
_base_ = "retinanet_kld.py"

model = dict(
    type="mmdet.FCOS",
    bbox_head=dict(
        _delete_=True,
        type="RotatedFCOSHead",
        num_classes=1,
        in_channels=48,
        feat_channels=48,
        stacked_convs=2,
        norm_cfg=dict(type="GN", num_groups=8),
        strides=[8, 16, 32],
        regress_ranges=((-1, 48), (48, 96), (96, 1e8)),
        center_sampling=True,
        centerness_on_reg=True,
        norm_on_bbox=True,
        bbox_coder=dict(type="DistanceAnglePointCoder", angle_version="le90"),
        loss_bbox=dict(type="mmgauss.KLDLoss", loss_weight=5.5),
    ),
    train_cfg=None,
)

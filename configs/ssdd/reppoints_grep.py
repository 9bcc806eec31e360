# G-Rep on the RetinaNet's backbone. Each branch has one more convolution of its own, so the depth is the same.
_base_ = "retinanet_kld.py"

model = dict(
    type="mmdet.RepPointsDetector",
    bbox_head=dict(
        _delete_=True,
        type="mmgauss.GRepHead",
        num_classes=1,
        in_channels=48,
        feat_channels=48,
        point_feat_channels=48,
        stacked_convs=1,
        norm_cfg=dict(type="GN", num_groups=8),
        point_strides=[8, 16, 32],
        center_init=False,  # The points start as a grid, not in one spot, which a short schedule has no time for.
        loss_bbox_init=dict(type="mmgauss.KLDLoss", loss_weight=2.0),
        loss_bbox_refine=dict(type="mmgauss.KLDLoss", loss_weight=5.5),
    ),
    train_cfg=dict(
        _delete_=True,
        init=dict(assigner=dict(type="mmgauss.GRepPointAssigner", pos_num=9)),
        refine=dict(assigner=dict(type="mmgauss.GRepATSSAssigner")),
    ),
)

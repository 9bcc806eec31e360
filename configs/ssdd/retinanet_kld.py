# A small rotated RetinaNet, trained from scratch: a few minutes on two CPU cores.
_base_ = "../_base_/ssdd.py"

model = dict(
    type="mmdet.RetinaNet",
    data_preprocessor=dict(
        type="mmdet.DetDataPreprocessor",
        mean=[40, 40, 40],
        std=[50, 50, 50],
        pad_size_divisor=32,
        boxtype2tensor=False,
    ),
    backbone=dict(type="mmdet.ResNet", depth=18, stem_channels=16, base_channels=16, norm_eval=False),
    neck=dict(type="mmdet.FPN", in_channels=[16, 32, 64, 128], start_level=1, out_channels=48, num_outs=3),
    bbox_head=dict(
        type="mmdet.RetinaHead",
        num_classes=1,
        in_channels=48,
        stacked_convs=2,
        feat_channels=48,
        norm_cfg=dict(type="GN", num_groups=8),
        anchor_generator=dict(
            type="FakeRotatedAnchorGenerator", angle_version="le90", strides=[8, 16, 32], scales=[3], ratios=[1.0]
        ),
        bbox_coder=dict(type="DeltaXYWHTRBBoxCoder", angle_version="le90", proj_xy=True, edge_swap=True),
        reg_decoded_bbox=True,
        loss_bbox=dict(type="mmgauss.KLDLoss", loss_weight=5.5),
        loss_cls=dict(type="mmdet.FocalLoss", use_sigmoid=True),
    ),
    train_cfg=dict(
        assigner=dict(
            type="mmdet.MaxIoUAssigner",
            iou_calculator=dict(type="mmgauss.BoxSimilarity", horizontal=True),
            neg_iou_thr=0.3,
            pos_iou_thr=0.4,
            min_pos_iou=0,
        ),
        sampler=dict(type="mmdet.PseudoSampler"),
        pos_weight=-1,
        allowed_border=-1,
    ),
    test_cfg=dict(score_thr=0.05, nms_pre=500, nms=dict(type="nms_rotated", iou_threshold=0.1), max_per_img=100),
)

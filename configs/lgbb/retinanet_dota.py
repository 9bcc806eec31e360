# The published coder, anchors, matching and loss, in a RetinaNet: the authors' detector is a YOLOv7.
# The weight is ours: it makes each of the five values count once, as in RetinaNet's own loss. So is the anchors' size,
# small because an object whose mean side is under a quarter of every anchor's, here 4.3 pixels, matches none.
_base_ = "../_base_/dota_retinanet.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.LGBBRetinaHead",
        anchor_generator=dict(
            _delete_=True,
            type="mmgauss.RotatedAnchorGenerator",
            strides=[8, 16, 32, 64, 128],
            scales=[2],
            ratios=[1 / 2, 1 / 5],
            degrees=[0, 45, 90, 135],
            center_offset=0.5,
        ),
        bbox_coder=dict(_delete_=True, type="mmgauss.LGBBCoder", bounded=True, anchor_scale=2),
        loss_bbox=dict(_delete_=True, type="mmgauss.LGBBLoss", loss_weight=6.25),
    ),
    train_cfg=dict(
        assigner=dict(
            type="mmdet.MaxIoUAssigner",
            iou_calculator=dict(type="mmgauss.LGBBMatch", anchor_scale=2),
            pos_iou_thr=0.25,
            neg_iou_thr=0.25,
            match_low_quality=False,
        )
    ),
)

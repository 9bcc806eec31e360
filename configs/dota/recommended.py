# The recipe of ssdd/recommended.py on the ResNet-50 RetinaNet of MMRotate. It is not yet measured on DOTA.
# NMS keeps the threshold of 0.1, at which tiles are merged too.
_base_ = "../_base_/dota_retinanet.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.GauChoRetinaHead",
        anchor_generator=dict(
            _delete_=True,
            type="mmgauss.RotatedAnchorGenerator",
            angle_version="le90",
            strides=[8, 16, 32, 64, 128],
            scales=[2.2, 3.4],
            ratios=[1 / 3],
        ),
        bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder", target_stds=[0.33, 0.33, 1, 1, 1]),
        loss_bbox=dict(_delete_=True, type="mmgauss.ProbIoULoss", loss_weight=5.0),
        loss_cls=dict(_delete_=True, type="mmdet.QualityFocalLoss", use_sigmoid=True),
    ),
    train_cfg=dict(
        assigner=dict(_delete_=True, type="mmgauss.RankingAssigner", measure="probiou", topk=10, neg_thr=0.5)
    ),
    test_cfg=dict(vote_thr=0.5),
)

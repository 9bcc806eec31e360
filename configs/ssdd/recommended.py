# The recommended recipe: docs/recipe.md has its results, and what each part adds.
_base_ = "retinanet_kld.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.GauChoRetinaHead",
        # Three times as long as wide, in two sizes and four directions.
        anchor_generator=dict(type="mmgauss.RotatedAnchorGenerator", scales=[2.2, 3.4], ratios=[1 / 3]),
        bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder", target_stds=[0.33, 0.33, 1, 1, 1]),
        loss_bbox=dict(_delete_=True, type="mmgauss.ProbIoULoss", loss_weight=5.0),
        loss_cls=dict(_delete_=True, type="mmdet.QualityFocalLoss", use_sigmoid=True),
    ),
    train_cfg=dict(
        assigner=dict(_delete_=True, type="mmgauss.RankingAssigner", measure="probiou", topk=10, neg_thr=0.5)
    ),
    test_cfg=dict(nms=dict(type="torch.ops.mmgauss.nms", iou_threshold=0.45), vote_thr=0.5),
)

# The best detector of stock parts that the search in docs/recipe.md found.
_base_ = "retinanet_kld.py"

model = dict(
    bbox_head=dict(
        anchor_generator=dict(ratios=[1 / 3, 1, 3]),
        loss_bbox=dict(_delete_=True, type="GDLoss", loss_type="kld", fun="log1p", tau=1, sqrt=False, loss_weight=5.5),
    ),
    train_cfg=dict(assigner=dict(iou_calculator=dict(_delete_=True, type="FakeRBboxOverlaps2D"))),
)

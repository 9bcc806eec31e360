# G-Rep with the Wasserstein distance and PATSS.
_base_ = "reppoints_dota.py"

loss = dict(_delete_=True, type="mmgauss.GWDLoss", tau=1, normalize=False, sqrt=False, scale=1 / 36)
model = dict(
    bbox_head=dict(loss_bbox_init=dict(loss, loss_weight=0.375), loss_bbox_refine=dict(loss)),
    train_cfg=dict(
        init=dict(assigner=dict(pos_num=1)),
        refine=dict(assigner=dict(type="mmgauss.GRepPATSSAssigner", measure="wasserstein_squared")),
    ),
)

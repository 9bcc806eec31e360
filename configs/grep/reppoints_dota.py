# G-Rep with KLD and ATSS, on MMRotate's ResNet-50 RepPoints.
_base_ = "../_base_/dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::rotated_reppoints/rotated-reppoints-qbox_r50_fpn_1x_dota.py").model
model.bbox_head.type = "mmgauss.GRepHead"
model.bbox_head.loss_bbox_refine = dict(
    type="mmgauss.KLDLoss", direction="pred_target", fun="sqrt", tau=2, scale=1 / 36
)
model.bbox_head.loss_bbox_init = dict(model.bbox_head.loss_bbox_refine, loss_weight=0.375)
model.train_cfg = dict(
    init=dict(assigner=dict(type="mmgauss.GRepPointAssigner", pos_num=9)),
    refine=dict(assigner=dict(type="mmgauss.GRepATSSAssigner", measure="kld")),
)
optim_wrapper = dict(optimizer=dict(lr=0.008))

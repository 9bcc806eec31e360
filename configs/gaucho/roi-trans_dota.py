# GauCho with ProbIoU in both stages of RoI Transformer: on horizontal proposals, then on rotated ones. The published
# run takes a mean over the positives, which are at most a quarter of the proposals; the weight stands in for that.
_base_ = "../_base_/dota.py"

from mmengine.hub import get_config

model = get_config("mmrotate::roi_trans/roi-trans-le90_r50_fpn_1x_dota.py").model
model.roi_head.bbox_head = [
    dict(
        head,
        type="mmgauss.GauChoBBoxHead",
        bbox_coder=dict(type="mmgauss.GauChoCoder", target_stds=head.bbox_coder.target_stds),
        loss_bbox=dict(type="mmgauss.ProbIoULoss", scale=1 / 4, loss_weight=4.0),
    )
    for head in model.roi_head.bbox_head
]
model.train_cfg.rcnn[1].assigner.iou_calculator = dict(type="mmgauss.BoxSimilarity")
optim_wrapper = dict(optimizer=dict(lr=0.005))

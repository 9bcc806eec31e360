# GauCho with KLD. The published run adds up a mean for each of the five levels, for which the weight stands in.
_base_ = "../_base_/dota_retinanet.py"

model = dict(
    bbox_head=dict(
        type="mmgauss.GauChoRetinaHead",
        bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder"),
        loss_bbox=dict(_delete_=True, type="mmgauss.KLDLoss", direction="pred_target", gain=2, loss_weight=5.0),
    )
)

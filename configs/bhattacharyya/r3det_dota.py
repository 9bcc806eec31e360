# The published loss (ProbIoU's L2) and weight, adapted to MMRotate's recipe.
_base_ = "../_base_/dota_r3det.py"

for head in (_base_.model.bbox_head_init, *_base_.model.bbox_head_refine):
    head.reg_decoded_bbox = True
    head.loss_bbox = dict(type="mmgauss.BhattacharyyaLoss", loss_weight=2.0)
del head

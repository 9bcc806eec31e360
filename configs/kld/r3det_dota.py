# The published settings of "kld-stable".
_base_ = "../_base_/dota_r3det.py"

for head in (_base_.model.bbox_head_init, *_base_.model.bbox_head_refine):
    head.reg_decoded_bbox = True
    head.loss_bbox = dict(type="mmgauss.KLDLoss", loss_weight=5.0)
del head

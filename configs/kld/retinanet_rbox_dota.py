# The published settings of "kld-stable", with rotated assignment.
_base_ = "../_base_/dota_retinanet.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.KLDLoss", loss_weight=5.5)))

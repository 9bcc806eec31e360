# Adapted: the published schedule for horizontal boxes, which switches from L2 to L1 halfway.
_base_ = "retinanet_dota.py"

model = dict(bbox_head=dict(loss_bbox=dict(switch_epoch=6, early_weight=10.0, loss_weight=2.0)))

# The published loss (L1) and weight, adapted to MMRotate's recipe.
_base_ = "../_base_/dota_retinanet_hbox.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.ProbIoULoss", loss_weight=5.0)))

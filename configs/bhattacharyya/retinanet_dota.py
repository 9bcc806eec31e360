# The published loss (ProbIoU's L2) and weight, adapted to MMRotate's recipe.
_base_ = "../_base_/dota_retinanet_hbox.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.BhattacharyyaLoss", loss_weight=5.0)))

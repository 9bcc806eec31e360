# Adapted: the AI-TOD-v2 baseline with this loss alone, for which no result is published.
_base_ = "../aitod/retinanet_v2.py"

model = dict(
    bbox_head=dict(
        reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type="mmgauss.BhattacharyyaLoss", loss_weight=1.0)
    )
)

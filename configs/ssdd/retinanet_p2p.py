_base_ = "retinanet_kld.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.P2PLoss", loss_weight=4.0)))

_base_ = "retinanet_kld.py"

# With this beta and weight, a small error pulls about as hard as under the KLD loss that it replaces.
model = dict(
    bbox_head=dict(
        type="mmgauss.LGBBRetinaHead",
        bbox_coder=dict(_delete_=True, type="mmgauss.LGBBCoder", anchor_scale=3),
        loss_bbox=dict(_delete_=True, type="mmgauss.LGBBLoss", beta=1 / 9, loss_weight=10.0),
    )
)

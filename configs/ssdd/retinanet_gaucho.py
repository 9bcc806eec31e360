_base_ = "retinanet_kld.py"

model = dict(
    bbox_head=dict(type="mmgauss.GauChoRetinaHead", bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder"))
)

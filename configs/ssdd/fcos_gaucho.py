_base_ = "fcos_kld.py"

model = dict(bbox_head=dict(type="mmgauss.GauChoFCOSHead", bbox_coder=dict(_delete_=True, type="mmgauss.GauChoCoder")))

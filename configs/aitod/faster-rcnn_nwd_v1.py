_base_ = ["../_base_/aitod_faster-rcnn_nwd.py", "../_base_/aitod_v1.py"]

_base_ = ["../_base_/aitod_faster-rcnn.py", "../_base_/aitod_v2.py"]

_base_ = ["../_base_/aitod_faster-rcnn_nwd-rka.py", "../_base_/aitod_v2.py"]

_base_ = ["../_base_/aitod_retinanet.py", "../_base_/aitod_v2.py"]

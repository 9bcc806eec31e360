_base_ = ["../_base_/aitod_retinanet_nwd-rka.py", "../_base_/aitod_v2.py"]

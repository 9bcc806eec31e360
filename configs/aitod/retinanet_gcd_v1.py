_base_ = ["../_base_/aitod_retinanet_gcd.py", "../_base_/aitod_v1.py"]

_base_ = ["../_base_/aitod_retinanet_gcd.py", "../_base_/aitod_v2.py"]

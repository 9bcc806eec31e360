_base_ = ["../_base_/aitod_detectors_nwd-rka.py", "../_base_/aitod_v2.py"]

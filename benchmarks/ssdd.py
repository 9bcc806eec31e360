"""Train on SSDD without its validation part, and score on that part. It takes the arguments of `mmgauss train`.

The validation part is the training images whose number ends in 3 or 7. The test split is not read.

    python -m benchmarks.ssdd configs/ssdd/retinanet_kld.py --work-dir work_dirs/kld_validation
"""

import sys

from benchmarks.harness import DATA
from mmgauss.cli import main

HELD_OUT = [
    "train_dataloader.dataset.exclude=[37]$",
    "val_dataloader.dataset.include=[37]$",
    "val_dataloader.dataset.ann_file=train/labelTxt",
    "val_dataloader.dataset.data_prefix.img_path=train/images",
]

if __name__ == "__main__":
    sys.exit(main(["train", "--data-root", str(DATA / "ssdd"), *sys.argv[1:], "--json", "--cfg-options", *HELD_OUT]))

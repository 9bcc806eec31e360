"""Train a small NWD-RKA RetinaNet from scratch on 19 SkyFusion images, and score it on the same images.

That shows that the chain learns, not how well it generalises. Run `python -m benchmarks.aitod_small [SEED]`.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from mmdet.registry import TRANSFORMS
from mmengine.runner import Runner

from benchmarks.harness import DATA
from mmgauss.scenes.coco import read_coco
from tests.plugin.aitod_runs import ROOT, narrowed, replace, write_labels

STEPS, CROP = 1500, 96
read = cache(cv2.imread)


@TRANSFORMS.register_module()
class LoadCrop:
    """A crop around an object or, half of the time, anywhere: the images are nearly all open sea."""

    def __call__(self, entry):
        image, boxes = read(entry["img_path"]), np.array([instance["bbox"] for instance in entry["instances"]])
        size, centres = np.array(image.shape[1::-1]), (boxes[:, :2] + boxes[:, 2:]) / 2
        near = centres[np.random.randint(len(boxes))] if np.random.rand() < 0.5 else np.random.rand(2) * size
        # Multiples of the stride show the network each object as the whole image will.
        x, y = corner = (near - np.random.uniform(16, CROP - 16, 2)).clip(0, size - CROP).astype(int) // 8 * 8
        inside = ((centres >= corner) & (centres < corner + CROP)).all(1)
        instances = [entry["instances"][k] | {"bbox": boxes[k] - [x, y, x, y]} for k in np.flatnonzero(inside)]
        return entry | {"img": image[y : y + CROP, x : x + CROP], "img_shape": (CROP, CROP), "instances": instances}


def train(folder, seed):
    labels = write_labels(DATA, folder)
    config = narrowed(ROOT / "aitod/retinanet_nwd-rka_v2.py", DATA, labels, folder, base=16)
    stages = dict(num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(0, 1))
    config.model.backbone.update(stages, depth=18, frozen_stages=-1, norm_eval=False)
    config.model.neck.update(in_channels=[16, 32], start_level=0, num_outs=2)
    config.model.bbox_head.anchor_generator = dict(type="AnchorGenerator", strides=[4, 8], scales=[4], ratios=[1])
    # With anchors this small, 0.3 would leave all those around an object untrained, and they would fire too.
    config.model.train_cfg.assigner.neg_thr = 0.8
    pipeline = [dict(type=name) for name in ("LoadCrop", "LoadAnnotations", "PackDetInputs")]
    indices = [*range(19)] * 3 + read_coco(labels).image.tolist()  # Crowded images come more often.
    config.train_dataloader.dataset.update(pipeline=pipeline, indices=indices)
    config.train_dataloader.update(batch_size=8, sampler=dict(type="InfiniteSampler"), batch_sampler=None)
    replace(config.val_dataloader, {"scale": (640, 640)})
    config.optim_wrapper.optimizer = dict(type="AdamW", lr=4e-3)
    config.param_scheduler = [dict(type="CosineAnnealingLR", T_max=STEPS, by_epoch=False)]
    config.train_cfg = dict(type="IterBasedTrainLoop", max_iters=STEPS, val_interval=STEPS // 3)
    config.log_processor.by_epoch = False
    config.merge_from_dict({"auto_scale_lr.enable": False, "randomness.seed": seed, "log_level": "INFO"})
    runner = Runner.from_cfg(config)
    runner.train()
    return runner.message_hub.get_scalar("val/aitod/AP50").current()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        score = train(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 0)
    print(f"AP50 {score:.3f}")
    sys.exit(int(score < 0.7))

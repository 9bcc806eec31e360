"""Real configs on one hard image each, ready for `tools/train.py` and `mmgauss predict`."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
from mmengine import Config

from benchmarks.bench_dota import mmgauss
from benchmarks.harness import DATA, ROOT
from mmgauss.scenes.coco import read_coco


def _one_image(name: str, folder: Path, **dataset) -> Config:
    """A bundled config that trains from scratch on one image at a time, logs every step and scores nothing."""
    config = Config.fromfile(ROOT / "configs" / f"{name}.py")
    config.model.backbone.init_cfg = None
    loading = dict(batch_size=1, num_workers=0, persistent_workers=False, batch_sampler=None)
    config.train_dataloader.update(loading)
    config.train_dataloader.dataset.update(data_root=str(folder), **dataset)
    config.optim_wrapper.optimizer.lr = 1e-6  # Without pretrained weights, the published rate would diverge.
    config.merge_from_dict({"default_hooks.checkpoint": None, "log_processor.window_size": 1, "randomness.seed": 0})
    config.update(val_dataloader=None, val_cfg=None, val_evaluator=None, auto_scale_lr=None)
    return config


def crowded_tile(folder: Path) -> Config:
    """The ResNet-50 RetinaNet that assigns by rotated IoU, on the fullest 1024 tile of DOTA's marina P0706."""
    for part, suffix in (("images", "*"), ("labelTxt", "txt")):
        (folder / "scene" / part).mkdir(parents=True)
        shutil.copy(next((DATA / "dota" / part).glob(f"P0706.{suffix}")), folder / "scene" / part)
    mmgauss("split", folder / "scene", folder / "tiles")
    *others, _ = sorted((folder / "tiles/annfiles").glob("*.txt"), key=lambda path: path.read_text().count("\n"))
    for labels in others:
        labels.unlink()
        (folder / "tiles/images" / f"{labels.stem}.png").unlink()
    files = dict(ann_file="annfiles", data_prefix=dict(img_path="images"))
    return _one_image("kld/retinanet_rbox_dota", folder / "tiles", **files)


def tiny_objects(folder: Path, name: str, count: int = 2000, side: int = 800) -> Config:
    """An AI-TOD config on a generated image, whose objects have the sizes of randomly drawn SkyFusion boxes."""
    random = np.random.default_rng(0)
    sizes = random.choice(read_coco(DATA / "tiny/annotations.json").boxes[:, 2:], count)
    boxes = np.hstack([random.random((count, 2)) * (side - sizes), sizes])
    image = random.integers(0, 60, (side, side, 3), np.uint8)
    for box in boxes.round().astype(int).tolist():
        cv2.rectangle(image, box, random.integers(100, 256, 3).tolist(), cv2.FILLED)
    folder.mkdir(exist_ok=True)
    cv2.imwrite(str(folder / "image.png"), image)
    labels = dict(
        images=[dict(id=1, file_name="image.png", width=side, height=side)],
        categories=[dict(id=1, name="vehicle")],
        annotations=[dict(id=k, image_id=1, category_id=1, bbox=box) for k, box in enumerate(boxes.tolist(), 1)],
    )
    (folder / "labels.json").write_text(json.dumps(labels))
    return _one_image(name, folder, ann_file="labels.json", data_prefix=dict(img=""))

"""Running any AI-TOD config at a reduced size on the SkyFusion images that are at hand."""

import json
from copy import deepcopy
from functools import cache
from pathlib import Path

from mmengine import Config

from mmgauss.plugin.runner import Runner

ROOT = Path(__file__).resolve().parents[2] / "configs"
CONFIGS = [
    path
    for path in sorted(ROOT.rglob("*.py"))
    if "aitod" in (name := path.relative_to(ROOT).as_posix()) and not name.startswith("_base_")
]


@cache
def load(path):
    return Config.fromfile(str(path), format_python_code=False)


def write_labels(data, folder):
    """The annotations of just those images that ``tiny/images`` holds."""
    labels = json.loads((data / "tiny/annotations.json").read_text())
    labels["images"] = [image for image in labels["images"] if (data / "tiny/images" / image["file_name"]).exists()]
    ids = {image["id"] for image in labels["images"]}
    labels["annotations"] = [entry for entry in labels["annotations"] if entry["image_id"] in ids]
    (path := folder / "labels.json").write_text(json.dumps(labels))
    return path


def replace(node, values):
    """Set every key of a nested config that ``values`` names. A function maps the old value to the new."""
    if isinstance(node, dict):
        for key in node.keys() & values.keys():
            node[key] = values[key](node[key]) if callable(values[key]) else values[key]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        replace(child, values)


def narrowed(path, data, labels, work_dir, base=4, width=32):
    """The config with fewer channels and no pretrained weights, to train and score on ``labels``."""
    config = deepcopy(load(path))
    channels = dict.fromkeys(("out_channels", "feat_channels", "fc_out_channels", "rfp_inplanes"), width)
    channels["in_channels"] = lambda old: [c * base // 64 for c in old] if isinstance(old, list) else width
    channels |= {"aspp_out_channels": width // 4, "stacked_convs": 1, "num_classes": 3, "pretrained": None}
    replace(config.model, channels)
    for backbone in (config.model.backbone, config.model.neck.get("rfp_backbone", {})):
        backbone.update(base_channels=base, stem_channels=base, init_cfg=None)
    files = {"data_root": str(data / "tiny"), "ann_file": str(labels), "data_prefix": {"img": "images"}}
    for name in ("train", "val", "test"):
        replace(config[f"{name}_dataloader"], files | {"num_workers": 0, "persistent_workers": False})
    config.default_hooks.checkpoint = None
    config.merge_from_dict({"work_dir": str(work_dir), "log_level": "ERROR", "randomness": {"seed": 0}})
    return config


def step_and_score(path, data, labels, work_dir):
    """Two steps on small crops, then scoring at a small size. Gives each step's losses, and the figures."""
    config = narrowed(path, data, labels, work_dir)
    replace(config.model, {"nms_pre": 50, "max_per_img": 20, "num": 32, "score_thr": 0.0})
    replace(config.val_dataloader, {"scale": (96, 96), "batch_size": 19})
    config.train_dataloader.dataset.pipeline.insert(-1, {"type": "RandomCrop", "crop_size": (160, 160)})
    config.train_dataloader.dataset.indices = [18] * 4  # The most crowded, where a crop soon holds an object.
    config.train_cfg.update(max_epochs=1, val_interval=2)
    runner = Runner.from_cfg(config)
    runner.train()
    logs = runner.message_hub.log_scalars
    losses = {name: log.data[0].tolist() for name, log in logs.items() if "loss" in name}
    return losses, {name[4:]: log.current() for name, log in logs.items() if name.startswith("val/aitod/")}

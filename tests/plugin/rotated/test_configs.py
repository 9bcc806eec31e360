"""Every config for rotated boxes builds, and takes two real steps at a reduced size."""

import math
from copy import deepcopy

import pytest
import torch
from mmengine import Config, DefaultScope
from mmengine.registry import MODELS

from mmgauss import bundled
from mmgauss.plugin.configs import sections
from mmgauss.plugin.runner import Runner
from mmgauss.scenes.generated import write_scenes
from mmgauss.scenes.images import read_image, write_image
from mmgauss.scenes.labels import format_labels, read_labels
from tests.plugin.aitod_runs import replace
from tests.plugin.detectors import narrow
from tests.plugin.losses.test_every_loss import EVERY

pytest.importorskip("mmrotate")
NAMES = [name for name in bundled.names() if "aitod" not in name]


@pytest.fixture(scope="module")
def crop(data, tmp_path_factory):
    """A corner of DOTA's marina."""
    folder, (x, y), side = tmp_path_factory.mktemp("crop"), (400, 400), 128
    image = read_image(next((data / "dota/images").glob("P0706.*")))
    quads = read_labels(data / "dota/labelTxt/P0706.txt").quads - [x, y] * 4
    quads = quads[((quads >= 0) & (quads <= side)).all(1)]
    write_image(folder / "images/crop.png", image[y : y + side, x : x + side].copy())
    (folder / "labelTxt").mkdir()
    (folder / "labelTxt/crop.txt").write_text(format_labels(quads, ["ship"] * len(quads), [0] * len(quads)))
    assert len(quads) > 1
    return folder


def test_each_loss_has_a_config_for_each_data_set():
    for loss in map(str.lower, EVERY):
        aitod = "aitod/retinanet_gcd_v2" if loss == "gcd" else f"{loss}/retinanet_aitod"
        assert {f"{loss}/retinanet_dota", aitod, f"ssdd/retinanet_{loss}"} <= set(bundled.names())


def check_decoding(model):
    for head in (part for part in model.modules() if hasattr(part, "loss_bbox")):
        loss = head.loss_bbox
        if type(loss).__name__.removesuffix("Loss") not in EVERY:
            continue
        if hasattr(head, "reg_decoded_bbox"):
            assert head.reg_decoded_bbox == (getattr(loss, "centre", None) != "encoded")
        if getattr(head, "norm_on_bbox", False):  # Boxes then come in units of the stride.
            pair = torch.tensor([[1, 2, 6, 3, 0.3]]), torch.tensor([[0.0, 0, 28, 2, 0]])
            torch.testing.assert_close(loss(*pair), loss(*(boxes * torch.tensor([8, 8, 8, 8, 1]) for boxes in pair)))


@pytest.mark.parametrize("name", NAMES)
def test_two_steps(name, crop, tmp_path):
    config = Config.fromfile(bundled.find_config(name), format_python_code=False)
    assert all(part.get("type") != "DOTADataset" for _, part in sections(config.to_dict()) if "pipeline" in part)
    if config.model.backbone.depth == 50:
        with DefaultScope.overwrite_default_scope("mmrotate"), torch.device("meta"):
            MODELS.build(deepcopy(config.model))
        config.model = narrow(config.model)
    files = dict(data_root=str(crop), ann_file="labelTxt", data_prefix=dict(img_path="images"))
    if name.startswith("demo"):
        write_scenes(tmp_path, 1, 0)
        files["data_root"] = str(tmp_path)
    config.train_dataloader.update(num_workers=0, persistent_workers=False, batch_size=1)
    config.train_dataloader.dataset.update(files)
    replace(config.train_dataloader, {"scale": (128, 128)})
    config.update(work_dir=str(tmp_path), log_level="ERROR", val_dataloader=None, val_cfg=None, val_evaluator=None)
    config.merge_from_dict({"train_cfg.max_epochs": 2, "default_hooks.checkpoint": None, "randomness.seed": 0})
    runner = Runner.from_cfg(config)
    check_decoding(runner.train())
    losses = {key: log.data[0] for key, log in runner.message_hub.log_scalars.items() if "loss" in key}
    assert all(len(steps) == 2 and all(map(math.isfinite, steps)) for steps in losses.values())
    assert any(min(steps) > 0 for key, steps in losses.items() if "bbox" in key or "pts" in key)

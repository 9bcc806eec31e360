import json

import cv2
import numpy as np
import pytest
import torch
from mmengine.device import utils
from mmengine.registry import MODELS
from mmengine.structures import InstanceData

from mmgauss.scenes.images import write_image
from mmgauss.scenes.polygons import bounds
from mmgauss.scenes.submission import read_detections

CONFIG = """
default_scope = "mmdet"
model = dict(type="WhiteBlobs", _scope_="mmengine")
pipeline = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(128, 128), keep_ratio=True),
            dict(type="LoadAnnotations"), dict(type="PackDetInputs")]
dataset = dict(type="CocoDataset", metainfo=dict(classes=["oil rig"]), ann_file="{}", pipeline=pipeline)
test_dataloader = dict(dataset=dataset)
"""


@MODELS.register_module(force=True)
class WhiteBlobs(torch.nn.Module):
    """A detector whose right answers are known. As trained ones do, it finds fragments too, and may favour them."""

    shapes = []

    def test_step(self, batch):
        for pixels, sample in zip(batch["inputs"], batch["data_samples"], strict=True):
            self.shapes.append(sample.ori_shape)
            stats = torch.tensor(cv2.connectedComponentsWithStats((pixels[0] > 127).byte().numpy())[2][1:]).float()
            boxes = torch.cat([stats[:, :2], stats[:, :2] + stats[:, 2:4]], 1) / torch.tensor(sample.scale_factor * 2)
            labels = torch.zeros(len(boxes), dtype=torch.long)
            sample.pred_instances = InstanceData(bboxes=boxes, scores=0.5 + 0.4 / stats[:, 4], labels=labels)
        return batch["data_samples"]


@pytest.fixture
def predict(cli, tmp_path):
    torch.save({"state_dict": {}}, tmp_path / "a.pth")
    WhiteBlobs.shapes.clear()

    def predict(*options, labels="labelTxt"):
        (tmp_path / "config.py").write_text(CONFIG.format(labels))
        paths = (tmp_path / name for name in ("config.py", "a.pth", "images"))
        return cli("predict", *paths, "--out", tmp_path / "out", *options)

    return predict


def paint(path, width, height, boxes):
    pixels = np.zeros((height, width, 3), np.uint8)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = 255
    write_image(path, pixels)


@pytest.mark.parametrize(
    "options", [(), ("--size", 64, "--gap", 24, "--batch-size", 3), ("--rates", 0.5, 1, "--gap", 50)]
)
def test_each_object_of_a_large_image_is_found_once_and_whole(predict, tmp_path, options):
    boxes = [[x, y, x + 20, y + 12] for x in range(4, 480, 38) for y in range(6, 280, 30)]
    paint(tmp_path / "images/big scene.v2.png", 500, 300, boxes)
    paint(tmp_path / "images/t__64__8___8.bmp", 64, 32, [(8, 8, 24, 16)])
    status, out, _ = predict(*options, "--json")
    assert (status, json.loads(out)["shown"]) == (0, {"oil rig": len(boxes) + 1})
    found = read_detections(tmp_path / "out")
    large = bounds(found.with_images(["big scene.v2"]).quads)
    # A box that lacks no more than a tenth counts as whole.
    assert (np.abs(large[:, None] - boxes).sum(2) <= 2).sum(0).tolist() == [1] * len(large)
    assert bounds(found.with_images(["t__64__8___8"]).quads).tolist() == [[8, 8, 24, 16]]
    entries = json.loads((tmp_path / "out/detections.json").read_text())
    assert sorted(entry["corners"] for entry in entries) == sorted(found.quads.tolist())
    assert cv2.imread(str(tmp_path / "out/pictures/big scene.v2.jpg")).shape == (300, 500, 3)


@pytest.mark.parametrize(("labels", "shapes"), [("labelTxt", [(40, 200)]), ("trainval/annfiles", [(128, 128)] * 2)])
def test_images_are_cut_as_in_training(predict, tmp_path, labels, shapes):
    paint(tmp_path / "images/a.png", 200, 40, [])
    assert predict("--no-pictures", labels=labels)[0] == 0
    assert WhiteBlobs.shapes == shapes
    assert json.loads((tmp_path / "out/detections.json").read_text()) == []
    assert not (tmp_path / "out/pictures").exists()


def test_bad_input_loses_nothing(predict, tmp_path):
    for name in ("a", "b"):
        paint(path := tmp_path / f"images/{name}.png", 64, 64, [(8, 8, 24, 16)])
    for options in (("--size", 0), ("--gap", 999), ("--device", "abacus"), ("--batch-size", 0)):
        assert predict(*options)[0] == 2
    assert not WhiteBlobs.shapes
    path.write_bytes(path.read_bytes()[:60])
    status, _, err = predict()
    assert (status, read_detections(tmp_path / "out").images) == (2, ("a",)) and "b.png is damaged" in err
    assert "pass --overwrite" in predict()[2]


def test_a_comma_does_not_part_a_checkpoints_class(predict, tmp_path):
    paint(tmp_path / "images/a.png", 64, 64, [(8, 8, 24, 16)])
    torch.save({"state_dict": {}, "meta": {"dataset_meta": {"classes": ["car, small", "bus"]}}}, tmp_path / "a.pth")
    assert json.loads(predict("--json")[1])["shown"] == {"car, small": 1, "bus": 0}


def test_a_gpu_without_mmcvs_operators_is_not_chosen(predict, tmp_path, monkeypatch):
    paint(tmp_path / "images/a.png", 64, 64, [])
    devices = []
    monkeypatch.setattr(utils, "DEVICE", "mps")
    monkeypatch.setattr(WhiteBlobs, "to", lambda model, device: devices.append(device) or model)
    assert (predict()[0], devices) == (0, ["cpu"])

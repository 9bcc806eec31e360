import json

import numpy as np
import pytest
from PIL import Image

BOX = "10 10 50 10 50 20 10 20"


def test_every_fault_is_named_with_file_and_line(cli, tmp_path):
    lines = {
        f"{BOX} ship 1": None,
        "10 10 50 10 50 10 10 10 ship 0": "a flat box",
        "0 0.1 0.1 0.4 0.1 0.4 0.3 0.1 0.3": "this looks like YOLO OBB",
        "1 2 3": "only 3 fields",
        "50 10 50 20 10 20 10 10 Ship 0": "the same box",
        "1 1 9 1 1 9 9 9 ship 0": "the outline crosses itself",
        "200 10 250 10 250 20 200 20 ship 0": "the box lies outside",
        f"{BOX} shp 0": "a class that is not listed: 'shp' (1; nearest: 'ship')",
    }
    for folder in ("images", "labelTxt"):
        (tmp_path / folder).mkdir()
    (tmp_path / "labelTxt/a.txt").write_text("\n".join(lines))
    (tmp_path / "labelTxt/alone.txt").write_text("")
    Image.new("L", (100, 100)).save(tmp_path / "images/a.png")
    Image.new("I;16", (100, 100)).save(tmp_path / "images/deep.tif")
    status, out, _ = cli("inspect", tmp_path, "--classes", "ship")
    expected = [f"a.txt:{line}: {cause}" for line, cause in enumerate(lines.values(), 1) if cause]
    for words in [*expected, "file (1): deep", "image (1): alone", "deep.tif has more than 8 bits", "Faults: 10"]:
        assert words in out
    assert status == 1


def test_figures_and_plot(cli, tmp_path):
    (tmp_path / "a.txt").write_text(f"{BOX} ship 1\n3 0 6 3 3 6 0 3 buoy 0\n")
    status, out, _ = cli("inspect", tmp_path, "--json", "--plot", tmp_path / "shapes.svg")
    figures = json.loads(out)
    assert (status, figures["classes"], figures["difficult"]) == (0, {"buoy": 1, "ship": 1}, {"ship": 1})
    assert figures["nwd_constant"] == pytest.approx((20 + 18**0.5) / 2)
    assert [figures[f"{name}_share"] for name in ("tiny", "square", "elongated")] == [0.5] * 3
    assert "aspect ratio" in (tmp_path / "shapes.svg").read_text()


def test_a_rare_near_miss_is_pointed_out_without_a_class_list(cli, tmp_path):
    for number in range(11):
        (tmp_path / f"{number}.txt").write_text(f"{BOX} {'ship' if number else 'shp'}")
    assert "misspelled: 'shp' (1; nearest: 'ship')" in cli("inspect", tmp_path)[1]


def test_background_only(cli, tmp_path):
    assert cli("inspect", tmp_path)[0] == 2
    (tmp_path / "a.txt").write_text("")
    assert "0 objects in 1 images" in cli("inspect", tmp_path)[1]


def test_every_coco_fault_is_named(cli, tmp_path):
    good = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 4, 4]}
    faults = {
        "a flat box": {"bbox": [1, 1, 0, 4]},
        "a negative side": {"bbox": [9, 9, -2, 4]},
        "the box lies outside": {"bbox": [70, 1, 4, 4]},
        "image_id 5": {"image_id": 5},
        "category_id 5": {"category_id": 5},
        "bbox": {"bbox": [1, 1, float("nan"), 4]},
        "the same box": {},
    }
    file = {"images": [{"id": 1, "width": 64, "height": 64}], "categories": [{"id": 1, "name": "car"}]}
    (tmp_path / "a.json").write_text(json.dumps(file | {"annotations": [good, *(good | f for f in faults.values())]}))
    out = cli("inspect", tmp_path / "a.json")[1]
    for row, cause in enumerate(faults, 1):
        assert f"annotations[{row}]: {cause}" in out


def test_real_labels(cli, data):
    assert json.loads(cli("inspect", data / "ssdd/train", "--json")[1])["classes"] == {"ship": 2041}
    boxes = np.array(
        [entry["bbox"] for entry in json.loads((data / "tiny/annotations.json").read_text())["annotations"]]
    )
    figures = json.loads(cli("inspect", data / "tiny/annotations.json", "--json")[1])
    assert figures["objects"] == len(boxes)
    assert figures["nwd_constant"] == pytest.approx(np.sqrt(boxes[:, 2] * boxes[:, 3]).mean(), rel=0.02)

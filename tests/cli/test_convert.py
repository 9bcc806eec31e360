import json

import numpy as np
import pytest
from PIL import Image

from mmgauss.scenes.labels import CORNERS, read_labels
from mmgauss.scenes.polygons import iou, to_quads

SHIP = "20.0 10.0 80.0 10.0 80.0 30.0 20.0 30.0 ship 0\n"


@pytest.fixture
def yolo(tmp_path):
    for folder in ("images/train", "labels/train"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("a.1.jpg", "empty.png"):
        Image.new("RGB", (200, 100)).save(tmp_path / "images/train" / name)
    (tmp_path / "labels/train/a.1.txt").write_text("1 0.1 0.1 0.4 0.1 0.4 0.3 0.1 0.3\r\n\r\n")
    return tmp_path / "labels/train"


@pytest.mark.parametrize(
    ("name", "text"),
    [("data.yaml", "names: [no, ship]"), ("a.yml", "names:\n  1: ship"), ("labels/train/classes.txt", "boat\nship\n")],
)
def test_yolo_finds_its_images_and_names(cli, yolo, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert cli("convert", yolo, tmp_path / "out")[0] == 0
    assert {path.name: path.read_text() for path in tmp_path.glob("out/*")} == {"a.1.txt": SHIP, "empty.txt": ""}
    assert "pass --overwrite" in cli("convert", yolo, tmp_path / "out")[2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0 .5 .5 .1 .1", "5 fields"), ("2" + " .5" * 8, "the class is 2"), ("0" + " 50" * 8, "the corners are not")],
)
def test_a_bad_yolo_line_is_named_and_nothing_is_written(cli, yolo, tmp_path, line, cause):
    (yolo / "empty.txt").write_text(line)
    assert f"empty.txt:1: {cause}" in cli("convert", yolo, tmp_path / "out", "--classes", "boat", "ship")[2]
    assert not (tmp_path / "out").exists()


def test_yolo_needs_names_and_keeps_its_input(cli, yolo, tmp_path):
    assert "pass --classes" in cli("convert", yolo, tmp_path / "out")[2]
    assert "would replace" in cli("convert", yolo, yolo, "--classes", "a,b", "--overwrite")[2]


def test_coco_polygons_masks_and_crowds(cli, tmp_path):
    tilted = to_quads([(50, 50, 40, 10, 0.5)])[0]
    six = [*tilted[:2], *(tilted[:2] + tilted[2:4]) / 2, *tilted[2:], *tilted[:2]]
    shapes = [[tilted.tolist()], [six], [], {"counts": "x", "size": [9, 9]}]
    common = {"image_id": 7, "category_id": 3, "bbox": [20, 10, 60, 20]}
    file = {
        "images": [{"id": 7, "file_name": "../../a.b.jpg"}, {"id": 8, "file_name": "c:\\x\\empty.png"}],
        "categories": [{"id": 3, "name": "oil rig"}],
        "annotations": [common | {"segmentation": shape, "iscrowd": isinstance(shape, dict)} for shape in shapes],
    }
    (tmp_path / "a.json").write_text(json.dumps(file))
    assert "keep their horizontal box: 2" in cli("convert", tmp_path / "a.json", tmp_path / "out")[2]
    labels = read_labels(tmp_path / "out")
    assert (labels.images, labels.classes, labels.values.tolist()) == (("a.b", "empty"), ("oil-rig",), [0, 0, 0, 1])
    expected = np.vstack([tilted, tilted, to_quads([(20, 10, 80, 30)] * 2)])
    assert iou(labels.quads, expected) == pytest.approx(1, abs=1e-4)
    (tmp_path / "a.json").write_text(json.dumps(file | {"categories": [{"id": 3, "name": " "}]}))
    assert "id 3 has no name" in cli("convert", tmp_path / "a.json", tmp_path / "other")[2]
    file["annotations"][1]["segmentation"] = [[1, 2, 3]]
    (tmp_path / "a.json").write_text(json.dumps(file))
    assert "annotations[1]: the segmentation" in cli("convert", tmp_path / "a.json", tmp_path / "other")[2]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("", "", ""),
        ("<annotation>", '\ufeff<?xml version="1.0" encoding="utf-8"?>\n<annotation xmlns="urn:x">', ""),
        ("<difficult>0</difficult>", "", ""),
        ("rotated_bndbox", "bndbox", "object 1: it has no rotated_bndbox/x1"),
        ("80.0", "wide", "object 1: x2 is 'wide'"),
        ("</annotation>", "", "a.xml:2: not well-formed"),
    ],
)
def test_ssdd_xml(cli, tmp_path, old, new, error):
    corners = "".join(f"<{name}>{value}</{name}>" for name, value in zip(CORNERS, SHIP.split(), strict=False))
    ship = f"<object><name> ship </name><difficult>0</difficult><rotated_bndbox>{corners}</rotated_bndbox></object>"
    (tmp_path / "a.xml").write_bytes(f"<annotation>\n{ship}</annotation>".replace(old, new).encode())
    status, _, err = cli("convert", tmp_path, tmp_path / "out")
    assert error in err and status == (2 if error else 0)
    assert [path.read_text() for path in tmp_path.glob("out/*")] == ([] if error else [SHIP])


@pytest.mark.parametrize("names", ["ship", "ship, boat", "[ship]"])
def test_yolo_names_come_whole_from_the_yaml_if_classes_txt_is_empty(cli, tmp_path, names):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (10, 10)).save(tmp_path / "images/a.png")
    (labels := tmp_path / "labels").mkdir()
    (labels / "a.txt").write_text("0 .1 .1 .4 .1 .4 .3 .1 .3")
    (labels / "classes.txt").touch()
    assert "pass --classes" in cli("convert", labels, tmp_path / "out")[2]
    (tmp_path / "data.yaml").write_text(f"names: {names}")
    assert cli("convert", labels, tmp_path / "out")[0] == 0
    assert (tmp_path / "out/a.txt").read_text().split()[8] == "ship"


def test_a_coco_box_that_no_label_file_could_hold_is_named(cli, tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 1e39, 5]}
    content = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "ship"}], "annotations": [box]}
    (path := tmp_path / "a.json").write_text(json.dumps(content))
    assert "annotations[0]: the bbox reaches beyond" in cli("convert", path, tmp_path / "out")[2]
    assert "annotations[0]: the bbox reaches beyond" in cli("inspect", path)[1]

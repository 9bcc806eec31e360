import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.errors import InputError
from mmgauss.scenes.coco import Detections, read_coco, read_detections, write_detections


def annotations():
    return {
        "images": [{"id": 7, "file_name": "b.png", "width": 64, "height": 48}, {"id": 0, "file_name": "é.png"}],
        "categories": [{"id": 5, "name": "ship"}, {"id": 2, "name": "bridge"}],
        "annotations": [
            {"id": 0, "image_id": 7, "category_id": 2, "bbox": [1, 2, 3, 4], "area": 9, "segmentation": [[1, 2]]},
            {"id": 0, "image_id": 0, "category_id": 5, "bbox": [5, 6, 7.5, 8], "iscrowd": 1.0},
        ],
    }


def detection(**changes):
    return {"image_id": 7, "category_id": 5, "bbox": [1, 2, 3, 4], "score": 0.5} | changes


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def save(content, encoding="utf-8"):
        path = tmp_path_factory.mktemp("coco") / "file.json"
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
        path.write_text(text, encoding=encoding)
        return path

    return save


@pytest.fixture(scope="module")
def truth(save):
    return read_coco(save(annotations()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_columns(save, encoding):
    coco = read_coco(save(annotations(), encoding), segmentations=True)
    assert [(i.id, i.file_name, i.width) for i in coco.images] == [(0, "é.png", 0), (7, "b.png", 64)]
    assert (coco.classes, coco.class_ids) == (["bridge", "ship"], [2, 5])
    assert (coco.image.tolist(), coco.label.tolist(), coco.crowd.tolist()) == ([1, 0], [0, 1], [False, True])
    assert coco.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7.5, 8]]
    assert coco.area.tolist() == [9, 60]
    assert coco.segmentations == [[[1, 2]], None]


@pytest.mark.parametrize("changes", [{"image_id": "7"}, {"image_id": 7.0}, {"score": "0.5"}, {"extra": float("nan")}])
def test_other_spellings(save, truth, changes):
    found = read_detections(save([detection(**changes)]), truth)
    assert [column.tolist() for column in found] == [[1], [1], [[1, 2, 3, 4]], [0.5]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image_id": 3}, "image_id 3 is no image of .*, which has 0, 7"),
        ({"category_id": 0}, "category_id 0 is no class of .*, which has 2, 5"),
        ({"score": float("nan")}, "score nan is not finite"),
        ({"score": "NaN"}, "score nan is not finite"),
        ({"score": None}, "score: Expected float, got null"),
        ({"bbox": [1, float("inf"), 3, 4]}, "bbox .* is not finite"),
        ({"bbox": [1, 2, -3, 4]}, "negative size"),
        ({"bbox": [1, 2, 3, 4, 0.3]}, "bbox: Expected array of length 4"),
    ],
)
def test_a_bad_detection_is_named(save, truth, changes, message):
    with pytest.raises(InputError, match=rf"file.json: detections\[1\].*{message}"):
        read_detections(save([detection(), detection(**changes)]), truth)


@pytest.mark.parametrize(
    ("key", "changes", "message"),
    [
        ("annotations", {"image_id": 1}, "image_id 1 is no image"),
        ("annotations", {"category_id": 1}, "category_id 1 is no class"),
        ("annotations", {"area": float("nan")}, "area nan is not finite"),
        ("images", {"id": 7}, r"id 7 is also that of images\[0\]"),
        ("categories", {"name": None}, "name: Expected str"),
    ],
)
def test_a_bad_annotation_is_named(save, key, changes, message):
    content = annotations()
    content[key][1] |= changes
    with pytest.raises(InputError, match=rf"file.json: {key}\[1\].*{message}"):
        read_coco(save(content))


def test_faults_can_be_collected(save):
    content, faults = annotations(), []
    content["annotations"][0]["category_id"], content["annotations"][1]["bbox"][2] = 1, float("nan")
    coco = read_coco(save(content), faults=faults)
    assert sorted(fault.split(": ")[1] for fault in faults) == ["annotations[0]", "annotations[1]"]
    assert coco.label.tolist() == [-1, 1]


def test_every_truncation_names_the_last_whole_entry(save, truth):
    text = json.dumps([detection()] * 3)
    for end in range(0, len(text), 5):
        whole = text[:end].count("}")
        entry = rf"after detections\[{whole - 1}\]" if whole else r"before the end of detections\[0\]"
        with pytest.raises(InputError, match=f"truncated or broken at line 1, .*{entry}"):
            read_detections(save(text[:end]), truth)


def test_a_file_past_the_limit_is_refused(truth, monkeypatch):
    monkeypatch.setattr("mmgauss.scenes.coco.MAX_BYTES", 10)
    with pytest.raises(InputError, match="too large"):
        read_coco(truth.path)


def test_swapped_files(save, truth):
    with pytest.raises(InputError, match="does not hold COCO annotations"):
        read_coco(save([detection()]))
    with pytest.raises(InputError, match="does not hold COCO detections"):
        read_detections(truth.path, truth)


@given(st.lists(st.tuples(*[st.integers(0, 1)] * 2, *[st.floats(0, 1e6)] * 5), max_size=7))
def test_written_detections_read_back_exactly(truth, rows):
    rows = np.array(rows, float).reshape(-1, 7)
    written = Detections(rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2:6], rows[:, 6])
    write_detections(path := truth.path.with_name("found.json"), written, truth, batch=3)
    for ours, theirs in zip(read_detections(path, truth), written, strict=True):
        np.testing.assert_array_equal(ours, theirs)

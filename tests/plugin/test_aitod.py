import json

import cv2
import pytest
import torch
from mmdet.datasets import CocoDataset
from mmdet.registry import DATASETS, METRICS
from mmengine import dist
from mmengine.dataset import ConcatDataset
from PIL import Image

from mmgauss.errors import InputError
from mmgauss.scenes.coco import read_coco, read_detections
from tests.plugin.ranks import on_two_ranks


def dataset(ann_file, **options):
    return DATASETS.build({"type": "mmgauss.AITODDataset", "ann_file": str(ann_file), **options})


def score(samples, meta, **options):
    metric = METRICS.build({"type": "mmgauss.AITODMetric", **options})
    metric.dataset_meta = meta
    size, ranks = len(samples), dist.get_world_size()
    # As DefaultSampler does, start again from the first image to fill the ranks evenly.
    metric.process(None, (samples + samples[: -size % ranks])[dist.get_rank() :: ranks])
    return {name.removeprefix("aitod/"): value for name, value in metric.evaluate(size).items()}


def sample(id, boxes, scores, labels):
    found = {"bboxes": torch.as_tensor(boxes).float(), "scores": torch.as_tensor(scores).float()}
    return {"img_id": id, "pred_instances": found | {"labels": torch.as_tensor(labels)}}


def score_tiny(folder, **options):
    """The labels are in another order than the file's classes, and spelt in another way."""
    truth = read_coco(folder / "annotations.json")
    image, label, boxes, scores = read_detections(folder / "detections.json", truth)
    boxes[:, 2:] += boxes[:, :2]
    masks = {entry.id: image == index for index, entry in enumerate(truth.images)}
    samples = [sample(id, boxes[mask], scores[mask], 2 - label[mask]) for id, mask in masks.items()][::-1]
    return score(samples, {"classes": ("Vehicle", "ship", "aircraft")}, ann_file=str(truth.path), **options)


@pytest.fixture
def expected(data):
    return pytest.approx(json.loads((data / "tiny/expected_scores.json").read_text()), abs=1e-5)


@pytest.fixture
def labels(tmp_path):
    boxes = [(3, [1, 1, 8, 8]), (3, [20, 1, 0.5, 8]), (3, [70, 1, 8, 8]), (1, [30, 30, 9, 9]), (1, [40, 40, 9, 9])]
    content = {
        "images": [{"id": id, "file_name": f"{id}.png", "width": 64, "height": 64} for id in (4, 9)],
        "categories": [{"id": 1, "name": "Ship"}, {"id": 3, "name": "storage tank"}],
        "annotations": [{"image_id": 4, "category_id": k, "bbox": b, "iscrowd": b[0] == 40} for k, b in boxes],
    }
    (tmp_path / "4.png").touch()
    (path := tmp_path / "labels.json").write_text(json.dumps(content))
    return path


def test_metric_gives_the_official_figures_and_a_file_that_does(data, expected, cli, tmp_path):
    assert score_tiny(data / "tiny", outfile_prefix=str(tmp_path / "run")) == expected
    out = cli("eval", data / "tiny/annotations.json", tmp_path / "run.bbox.json", "--json")[1]
    assert json.loads(out[out.index("{") :]) == expected


def test_metric_on_two_ranks(data, expected, tmp_path):
    assert on_two_ranks(score_tiny, data / "tiny", tmp_path) == [expected, expected]


def test_dataset_equals_the_stock_one(data):
    options = {"data_root": str(data / "tiny"), "data_prefix": {"img": "images"}, "filter_cfg": {"filter_empty_gt": 1}}
    ours = dataset("annotations.json", **options)
    assert ours.metainfo["classes"] == ("Aircraft", "ship", "vehicle")
    stock = CocoDataset(ann_file="annotations.json", metainfo={"classes": ours.metainfo["classes"]}, **options)
    assert len(ours) == len(stock)
    for index in range(len(ours)):
        mine, theirs = ours.get_data_info(index), stock.get_data_info(index)
        for instance in theirs["instances"]:
            instance.pop("mask", None)
        assert mine == {key: theirs[key] for key in mine}


@pytest.mark.parametrize(
    ("classes", "instances"),
    [
        (None, [(2, 0), (3, 0), (3, 1)]),
        ("ship", [(0, 0), (0, 1)]),
        (("storage_tank", "ship"), [(0, 0), (1, 0), (1, 1)]),
    ],
)
def test_labels_follow_the_classes(labels, classes, instances):
    found = dataset(labels, metainfo=classes and {"classes": classes}).get_data_info(0)["instances"]
    assert [(instance["bbox_label"], instance["ignore_flag"]) for instance in found] == instances


def test_dataset_names_what_is_wrong(labels):
    with pytest.raises(InputError, match="unknown class 'shipp': did you mean 'Ship'"):
        dataset(labels, metainfo={"classes": ("shipp",)})
    with pytest.raises(InputError, match=r"1 of the 2 images .* missing.*9\.png"):
        dataset(labels, data_root=str(labels.parent))[0]
    assert dataset(labels, data_root=str(labels.parent), filter_cfg={"filter_empty_gt": True})[0]["img_id"] == 4


def test_training_sets_can_be_joined(labels):
    (other := labels.with_name("other.json")).write_text(labels.read_text())
    assert len(ConcatDataset([dataset(path, filter_cfg={"filter_empty_gt": True}) for path in (labels, other)])) == 2


def test_a_class_that_the_file_lists_twice_is_one(labels):
    labels.write_text(labels.read_text().replace("Ship", "buoy").replace("storage tank", "buoy"))
    ours = dataset(labels)
    assert ours.metainfo["classes"] == ("buoy",)
    assert [instance["bbox_label"] for instance in ours.get_data_info(0)["instances"]] == [0, 0, 0]


def test_a_tiffs_fourth_band_does_not_darken_it(labels):
    labels.write_text(labels.read_text().replace(".png", ".tif"))
    for name in ("4.tif", "9.tif"):
        Image.new("RGBA", (64, 64), (200, 100, 50, 30)).save(labels.with_name(name))
    ours = dataset(labels, data_root=str(labels.parent), pipeline=[{"type": "LoadImageFromFile"}])
    assert ours[0]["img"][0, 0].tolist() == [50, 100, 200]


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_deep_images_are_read_whole_or_refused(labels, suffix):
    labels.write_text(labels.read_text().replace(".png", suffix))
    Image.new("L", (64, 64)).save(labels.with_name(f"4{suffix}"))
    Image.new("I;16", (64, 64), 4000).save(labels.with_name(f"9{suffix}"))
    with pytest.raises(InputError, match=f"9{suffix} has more than 8 bits"):
        dataset(labels, data_root=str(labels.parent), pipeline=[{"type": "LoadImageFromFile"}])
    for flag in ("unchanged", cv2.IMREAD_ANYDEPTH):
        whole = [{"type": "LoadImageFromFile", "color_type": flag}]
        assert dataset(labels, data_root=str(labels.parent), pipeline=whole)[1]["img"].max() == 4000


def test_other_faults_of_an_image_are_left_to_the_loader(labels):
    Image.new("L", (64, 64), 7).save(labels.with_name("9.png"), exif=b"Exif\0\0not a directory")
    ours = dataset(labels, data_root=str(labels.parent), pipeline=[{"type": "LoadImageFromFile"}])  # 4.png is empty.
    assert ours[1]["img"].max() == 7


def test_metric_takes_its_labels_from_the_dataset(labels):
    found = sample(4, [[30, 30, 39, 39], [0, 0, 5, 5], [1, 1, 9, 9]], [0.5, 0.9, 1], [3, 0, 11])
    scores = score([found], dataset(labels).metainfo, classwise=True)
    assert [scores[key] for key in ("Ship_AP", "storage tank_AP", "AP")] == pytest.approx([1, 0, 0.5])


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (sample(5, [[0, 0, 1, 1]], [1], [0]), "no image with id 5"),
        (sample(4, [[0, 0, 1, torch.nan]], [1], [0]), "image 4 are not finite"),
        (sample(4, [[0, 0, 1, 1, 0]], [1], [0]), "horizontal boxes"),
    ],
)
def test_metric_names_a_bad_detection(labels, found, message):
    with pytest.raises(InputError, match=message):
        score([found], dataset(labels).metainfo)

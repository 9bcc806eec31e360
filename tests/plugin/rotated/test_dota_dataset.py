import numpy as np
import pytest
import torch
from PIL import Image

pytest.importorskip("mmrotate")

from mmengine.registry import DATASETS, DefaultScope  # noqa: E402

from mmgauss.errors import InputError  # noqa: E402
from mmgauss.plugin.rotated import dota_dataset  # noqa: E402

BOX = "10 10 50 10 50 30 10 30"
PIPELINE = [
    dict(type="mmdet.LoadImageFromFile"),
    dict(type="mmdet.LoadAnnotations", with_bbox=True, box_type="qbox"),
    dict(type="ConvertBoxType", box_type_mapping=dict(gt_bboxes="rbox")),
    dict(type="mmdet.PackDetInputs", meta_keys=["img_id"]),
]


def build(root, type="mmgauss.DOTADataset", **options):
    options = dict(data_root=str(root), ann_file="labelTxt", data_prefix=dict(img_path="images")) | options
    with DefaultScope.overwrite_default_scope("mmrotate"):
        return DATASETS.build(dict(type=type, **options))


def names(dataset):
    return [dataset.get_data_info(index)["img_id"] for index in range(len(dataset))]


@pytest.fixture
def root(tmp_path):
    for folder in ("images", "labelTxt"):
        (tmp_path / folder).mkdir()
    for name, mode in {"a.1.JPG": "L", "b3__64__0___7.png": "RGBA", "empty.tif": "RGB", "unlabelled.bmp": "P"}.items():
        Image.new(mode, (64, 48)).save(tmp_path / "images" / name)
    messy = f"gsd:null\n{BOX} Ship\n10 10 50 10 50 10 10 10 ship 0\n{BOX} shp 0\n{BOX} storage tank 1"
    for name, text in {"a.1": messy, "b3__64__0___7": f"{BOX} helipad 0", "empty": "", "imageless": ""}.items():
        (tmp_path / "labelTxt" / f"{name}.txt").write_text(text)
    return tmp_path


def test_a_messy_folder_loads_and_all_that_is_left_out_is_logged(root, monkeypatch):
    log = []
    monkeypatch.setattr(dota_dataset, "print_log", lambda message, *_: log.append(message))
    samples = [build(root, classes="dota-v2.0", pipeline=PIPELINE)[index] for index in range(3)]
    assert [sample["inputs"].shape for sample in samples] == [(3, 48, 64)] * 3
    assert [sample["data_samples"].gt_instances.labels.tolist() for sample in samples] == [[6, 9], [17], []]
    assert samples[0]["data_samples"].gt_instances.bboxes.areas.tolist() == [800, 800]
    for words in ("flat boxes (1)", "'shp' (1; nearest: 'ship')", "(1): unlabelled", "(1): imageless"):
        assert words in "\n".join(log)


def test_a_tiffs_fourth_band_does_not_darken_it(root):
    Image.new("RGBA", (64, 48), (200, 100, 50, 30)).save(root / "images/empty.tif")
    assert build(root, pipeline=PIPELINE)[2]["inputs"][:, 0, 0].tolist() == [50, 100, 200]


def test_a_flat_label_leaves_the_loss_finite(root):
    from mmrotate.models.losses import GDLoss

    boxes = build(root, pipeline=PIPELINE)[0]["data_samples"].gt_instances.bboxes.tensor
    assert torch.isfinite(GDLoss("kld")(boxes + 1, boxes))


@pytest.mark.parametrize("options", [dict(classes="ship"), dict(metainfo=dict(classes="ship"))])
def test_a_string_is_one_class(root, options):
    dataset = build(root, filter_cfg=dict(filter_empty_gt=True), img_suffix="png", **options)
    assert (dataset.metainfo["classes"], names(dataset), dataset.get_cat_ids(0)) == (("ship",), ["a.1"], [0])


def test_one_pattern_parts_the_scenes(root):
    assert names(build(root, classes="helipad", include="[37]$")) == ["b3__64__0___7"]
    assert names(build(root, exclude="[37]$")) == ["a.1", "empty"]
    assert len(build(root, ann_file="")) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (dict(classes="car"), "has only classes that are not listed"),
        (dict(include="*7"), "regular expressions"),
        (dict(include="z"), "leave none"),
        (dict(ann_file="nowhere"), "not a folder"),
    ],
)
def test_wrong_settings_are_named(root, options, cause):
    with pytest.raises(InputError, match=cause):
        build(root, **options)


def test_a_16_bit_image_is_refused(root):
    Image.fromarray(np.zeros((9, 9), np.uint16)).save(root / "images/empty.tif")
    with pytest.raises(InputError, match="more than 8 bits"):
        build(root)


def test_ssdd_is_read_as_mmrotate_reads_it(data):
    ours, stock = (
        build(data / "ssdd/train", kind, metainfo=dict(classes=["ship"]))
        for kind in ("mmgauss.DOTADataset", "DOTADataset")
    )
    theirs = {info["img_id"]: info["instances"] for info in stock.load_data_list()}
    assert {info["img_id"]: info["instances"] for info in ours.load_data_list()} == theirs
    assert len(build(data / "ssdd/train", classes="ship", include="[37]$")) == 232

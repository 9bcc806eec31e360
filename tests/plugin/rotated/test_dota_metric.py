import json

import pytest
import torch

pytest.importorskip("mmrotate")

from mmengine.dist import get_dist_info  # noqa: E402
from mmengine.registry import METRICS  # noqa: E402
from mmengine.structures import InstanceData  # noqa: E402
from mmrotate.structures.bbox import RotatedBoxes  # noqa: E402

from mmgauss.errors import InputError  # noqa: E402
from mmgauss.scenes.classes import DOTA  # noqa: E402
from mmgauss.scenes.submission import read_detections  # noqa: E402
from tests.plugin.ranks import on_two_ranks  # noqa: E402

SHIP = "1010 480 1190 480 1190 520 1010 520 ship 0"
TILES = {"s__1024__0___0": [(1017, 500, 14, 40, 0)], "s__1024__824___0": [(276, 500, 180, 40, 0)]}


def sample(name, boxes, **more):
    scores, labels = torch.full([len(boxes)], 0.9), torch.zeros(len(boxes), dtype=torch.long)
    instances = dict(bboxes=torch.tensor(boxes).float().reshape(-1, 5), scores=scores, labels=labels)
    return dict(img_id=name, pred_instances=instances, **more)


def evaluate(samples, meta=None, size=None, **options):
    metric = METRICS.build(dict(type="mmgauss.DOTAMetric", **options))
    metric.dataset_meta = dict(classes=("ship",)) | (meta or {})
    metric.process(None, samples)
    return metric.evaluate(size or len(samples))


def real_figures(data):
    """Score the real detections, as the share of one rank. A sampler pads the shares to one length."""
    rank, ranks = get_dist_info()
    found = read_detections(f"{data}/dota/detections").with_classes(DOTA["dota-v1.0"])[0]
    names, samples = [*found.images, "no detections"], []
    for place in range(rank, len(names) + -len(names) % ranks, ranks):
        rows = found[found.image == place % len(names)]
        columns = map(torch.tensor, (rows.quads, rows.values, rows.label))
        instances = dict(zip(("bboxes", "scores", "labels"), columns, strict=True))
        samples.append(dict(img_id=names[place % len(names)], pred_instances=instances))
    return evaluate(samples, dict(classes=found.classes), len(names), labels=f"{data}/dota/labels_for_scoring")


def assert_official(figures, data):
    official = json.loads((data / "dota/expected_scores.json").read_text())
    expected = {"dota/mAP": official["mAP50"]}
    for level in ("AP50", "AP75"):
        expected[f"dota/{level}"] = official[f"m{level}"]
        expected |= {f"dota/{level}/{name}": ap for name, ap in official[level].items()}
    assert figures == pytest.approx(expected, abs=1e-5)


def test_official_scores_on_one_rank(data):
    assert_official(real_figures(data), data)


def test_official_scores_on_two_ranks(data, tmp_path):
    for figures in on_two_ranks(real_figures, data, tmp_path):
        assert_official(figures, data)


@pytest.fixture
def split(tmp_path):
    """A ship on a seam. Its tile's label is wrong, which shows which labels are read."""
    texts = {"labelTxt/s": SHIP, "annfiles/s__1024__0___0": "", "annfiles/s__1024__824___0": "1 1 9 1 9 9 1 9 ship 0"}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


@pytest.mark.parametrize("our_dataset", [True, False])
def test_tiles_are_merged_and_scored_on_scenes_where_their_labels_are_at_hand(split, our_dataset):
    samples = [sample(name, boxes, img_path=str(split / f"images/{name}.png")) for name, boxes in TILES.items()]
    meta = dict(label_folder=str(split / "annfiles")) if our_dataset else {}
    assert evaluate(samples, meta)["dota/AP75"] == 1
    assert evaluate(samples, meta, plain_nms=True, iou_thrs=0.5)["dota/mAP"] == 0.5
    (split / "labelTxt/s.txt").unlink()
    assert evaluate(samples, meta)["dota/AP50"] == 0


def test_resized_boxes_in_the_samples_play_no_part(split):
    resized = dict(bboxes=torch.tensor([[550.0, 250, 90, 20, 0]]), labels=torch.tensor([0]))
    samples = [sample("s", [(1100, 500, 180, 40, 0)], gt_instances=resized, img_path=str(split / "images/s.png"))]
    assert evaluate(samples)["dota/AP75"] == 1


def test_without_label_files_the_samples_boxes_serve():
    def instances(x):
        return InstanceData(bboxes=RotatedBoxes([[x, 9, 8, 4, 0.3]]), labels=torch.tensor([0])).to_dict()

    boxes = [(50, 9, 8, 4, 0.3), (9, 9, 8, 4, 0.3), (float("nan"), 9, 8, 4, 0)]
    figures = evaluate([sample("a", boxes, gt_instances=instances(9), ignored_instances=instances(50))], metric="mAP")
    assert figures["dota/AP75"] == 1


def test_a_submission_never_replaces_another(tmp_path):
    samples = [sample(*tile) for tile in TILES.items()]
    for options in (dict(format_only=True), {}):
        assert evaluate(samples, outfile_prefix=str(tmp_path / "out"), **options) == {}
    for name in ("out", "out-2"):
        found = read_detections(tmp_path / name / "submission.zip")
        assert (found.images, found.quads.tolist()) == (("s",), [[1010, 480, 1190, 480, 1190, 520, 1010, 520]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (dict(format_only=True), "needs outfile_prefix"),
        (dict(iou_thrs=[50]), "thresholds lie from 0"),
        (dict(label="x"), "did you mean 'labels'"),
        ({}, "no labels to score"),
    ],
)
def test_wrong_settings_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([sample("a", [])], **options)

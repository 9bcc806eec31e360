import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.scenes.coco import Coco, Detections, Image
from mmgauss.scoring.aitod import score_aitod


def coco(image, label, boxes, crowd=None):
    boxes = np.array(boxes, float).reshape(-1, 4)
    crowd = np.zeros(len(boxes), bool) if crowd is None else crowd
    columns = np.array(image, int), np.array(label, int), boxes, boxes[:, 2] * boxes[:, 3], crowd
    return Coco(Path(), [Image(i) for i in range(3)], ["a", "b"], [0, 1], *columns, [])


def perfect(truth):
    return Detections(truth.image, truth.label, truth.boxes, np.linspace(1, 0.1, len(truth.label)))


def grid(count, side):
    return coco([0] * count, [0] * count, [[40 * (i % 50), 40 * (i // 50), side, side] for i in range(count)])


def plain(truth, found, label):
    """AP50 and oLRP of a class, one detection at a time."""

    def overlap(d, g):
        (x, y, w, h), (u, v, p, q) = found.boxes[d], truth.boxes[g]
        both = max(min(x + w, u + p) - max(x, u), 0) * max(min(y + h, v + q) - max(y, v), 0)
        return both / (w * h if truth.crowd[g] else w * h + p * q - both)

    free = set(np.flatnonzero(truth.label == label))
    count = sum(not truth.crowd[g] for g in free)
    if not count:
        return [-1] * 5
    tp = fp = error = 0
    curve, prefixes = [], []
    for d in sorted(np.flatnonzero(found.label == label), key=lambda d: (-found.score[d], found.image[d])):
        options = [(not truth.crowd[g], overlap(d, g), g) for g in free if truth.image[g] == found.image[d]]
        regular, iou, g = max((option for option in options if option[1] >= 0.5), default=(True, 0, None))
        if not regular:
            continue
        free.discard(g)
        tp, fp, error = tp + (iou > 0), fp + (iou == 0), error + (1 - iou if iou else 0)
        curve.append((tp / count, tp / (tp + fp)))
        lrp = (2 * error + fp + count - tp) / (fp + count)
        prefixes.append([lrp, error / tp if tp else -1, fp / (tp + fp), 1 - tp / count])
    ap = np.mean([max((p for r, p in curve if r >= level), default=0) for level in np.linspace(0, 1, 101)])
    return [ap, *(min(prefixes, key=lambda prefix: prefix[0]) if tp else [1, -1, -1, 1])]


@given(st.integers(0, 10**6), st.integers(0, 25), st.integers(0, 40))
def test_equals_a_plain_scorer_with_ties_and_crowds(seed, objects, detections):
    rng = np.random.default_rng(seed)

    def draw(n):
        return rng.integers(0, 3, n), rng.integers(0, 2, n), rng.integers([0, 0, 4, 4], [4, 4, 9, 9], (n, 4)) * 1.0

    truth = coco(*draw(objects), rng.random(objects) < 0.15)
    found = Detections(*draw(detections), rng.integers(1, 5, detections) / 4)
    for label, figures in enumerate(score_aitod(truth, found).per_class.values()):
        ours = [figures[key] for key in ("AP50", "oLRP", "oLRP_loc", "oLRP_fp", "oLRP_fn")]
        assert ours == pytest.approx(plain(truth, found, label), abs=1e-12)


@pytest.mark.parametrize("count", [300, 2000])
def test_caps(count):
    scores = score_aitod(truth := grid(count, 5), perfect(truth)).overall
    assert [scores[f"AR{cap}"] for cap in (100, 300, 1500)] == pytest.approx(
        [min(cap / count, 1) for cap in (100, 300, 1500)]
    )
    assert scores["AP"] == pytest.approx(1 if count == 300 else 76 / 101)
    assert scores["oLRP"] == pytest.approx(0 if count == 300 else 0.25)


def test_an_area_on_a_border_counts_in_both_ranges():
    scores = score_aitod(truth := grid(2, 8), perfect(truth)).overall
    assert [scores[f"AP_{size}"] for size in ("vt", "t", "s", "m")] == pytest.approx([1, 1, -1, -1])


def test_a_subset_of_images_and_classes():
    truth = coco([0, 1, 1], [1, 1, 0], [[0, 0, 5, 5]] * 3)
    found = Detections(*(column[1:2] for column in perfect(truth)))
    assert score_aitod(truth, found).overall["AR100"] == 0.25
    assert score_aitod(truth, found, images=[1]).overall["AR100"] == 0.5
    assert score_aitod(truth, found, images=[1], labels=[1]).per_class["b"]["AR100"] == 1


def test_command_gives_the_official_figures(cli, data):
    files = data / "tiny/annotations.json", data / "tiny/detections.json"
    expected = json.loads((data / "tiny/expected_scores.json").read_text())
    status, out, _ = cli("eval", *files, "--json")
    assert status == 0
    assert json.loads(out) == pytest.approx(expected, abs=1e-6)
    assert list(json.loads(cli("eval", *files, "--json", "--per-class")[1])["per_class"]) == [
        "Aircraft",
        "ship",
        "vehicle",
    ]
    brief, full = cli("eval", *files)[1], cli("eval", *files, "--per-class")[1]
    assert "28.9" in brief and "vehicle" not in brief and "vehicle" in full


def test_command_names_a_bad_entry(cli, data, tmp_path):
    (found := tmp_path / "found.json").write_bytes((data / "tiny/detections.json").read_bytes()[:250])
    status, out, err = cli("eval", data / "tiny/annotations.json", found)
    assert (status, out) == (2, "")
    assert "after detections[2]" in err

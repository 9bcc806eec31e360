import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.errors import InputError
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.polygons import to_quads
from mmgauss.scoring.dota import score


def objects(boxes, values, image=0, label=0):
    image, label = (np.broadcast_to(column, len(values)) for column in (image, label))
    return Objects(to_quads(np.reshape(boxes, (-1, 5))), np.array(values), image, label, ("a", "b"), ("ship", "buoy"))


def ap(truth, detections):
    return score(truth, detections).figures()["mAP50"]


def row_of(count):
    return [(10 * i, 0, 4, 4, 0) for i in range(count)]


def test_matching_is_by_polygon_iou_strictly_above_the_threshold():
    truth = objects([(0, 0, 40, 10, 0)], [0])
    assert ap(truth, objects([(15, 0, 40, 10, 0)], [0.9])) == 0
    assert ap(truth, objects([(0, 0, 20, 10, 0)], [0.9])) == 0
    assert ap(truth, objects([(0, 0, 20.01, 10, 0)], [0.9])) == 1
    assert ap(truth, objects([], [])) == 0


def test_detections_on_a_difficult_object_change_nothing():
    first, second = row_of(2)
    assert ap(objects([first, second], [0, 2]), objects([second, second, first], [0.9, 0.8, 0.7])) == 1


def test_there_is_no_cut_at_100_detections():
    assert ap(objects(row_of(300), [0] * 300), objects(row_of(300), np.linspace(0.1, 1, 300))) == 1


def test_a_recall_of_three_tenths_misses_that_point_as_in_the_official_scorer():
    assert ap(objects(row_of(10), [0] * 10), objects(row_of(3), [0.9] * 3)) == pytest.approx(3 / 11)


def test_the_mean_is_over_classes_with_an_object_that_is_not_difficult():
    scores = score(objects(row_of(2), [0, 1], label=[0, 1]), objects(row_of(2), [0.9, 0.8], label=[0, 1]))
    assert scores.figures()["AP50"] == {"ship": 1}
    with pytest.raises(InputError, match="nothing to score"):
        score(objects(row_of(1), [1]), objects(row_of(1), [0.9]))


@given(st.integers(0, 2**32 - 1))
def test_ap_is_that_of_the_protocol_followed_step_by_step(seed):
    random = np.random.default_rng(seed)
    boxes, image = random.uniform((0, 0, 8, 8, 0), (20, 20, 16, 16, 3), (12, 5)), random.integers(0, 2, 12)
    truth, source = objects(boxes, [0, *random.integers(0, 4, 11) // 3], image), random.integers(0, 12, 30)
    found = objects(boxes[source] + random.normal(0, (2, 2, 1, 1, 0.2), (30, 5)), random.random(30), image[source])
    real, guessed = (shapely.polygons(table.quads.reshape(-1, 4, 2)) for table in (truth, found))
    taken, counted, points = set(), 0, []
    for i in np.argsort(-found.values):
        ious = [(guessed[i] & shape).area / (guessed[i] | shape).area for shape in real] * (image == found.image[i])
        if ious.max() > 0.5:
            if truth.values[ious.argmax()]:
                continue
            taken.add(ious.argmax())
        counted += 1
        points.append((len(taken) / np.sum(truth.values == 0), len(taken) / counted))
    best = [max((p for r, p in points if r >= 0.1 * step), default=0) for step in range(11)]
    assert ap(truth, found) == pytest.approx(np.mean(best))

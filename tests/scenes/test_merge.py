from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.scenes import merge as merging
from mmgauss.scenes.labels import read_labels
from mmgauss.scenes.merge import merge
from mmgauss.scenes.objects import Objects, numbered
from mmgauss.scenes.polygons import bounds, to_quads
from mmgauss.scenes.split import tile_labels
from mmgauss.scenes.tiles import Tiling, tile_of

LEFT, RIGHT = "s__1024__0___0", "s__1024__824___0"


def detections(*rows):
    """From rows of (image, score, box in the image's pixels)."""
    names, scores, boxes = zip(*rows, strict=True)
    image, images = numbered(names)
    return Objects(to_quads(boxes), np.array(scores), image, np.zeros(len(rows), int), images, ("ship",))


@pytest.mark.parametrize("score", [0.3, 0.99])
@pytest.mark.parametrize("fragment", [(1017, 500, 14, 40, 0), (1015, 501, 13, 36, 0.05)])
def test_a_fragment_goes_and_its_whole_object_stays(score, fragment):
    found = detections((LEFT, score, fragment), (RIGHT, 0.6, (276, 500, 180, 40, 0)))
    assert bounds(merge(found).quads).tolist() == [[1010, 480, 1190, 520]]
    assert len(merge(found, plain=True)) == 2


def test_a_large_fragment_does_not_suppress_its_whole_object():
    found = detections((LEFT, 0.9, (987, 500, 74, 40, 0)), (RIGHT, 0.6, (216, 500, 180, 40, 0)))
    assert (merge(found).values.tolist(), merge(found, plain=True).values.tolist()) == ([0.6], [0.9])


def test_a_stray_large_guess_does_not_displace_a_sure_small_object_at_a_seam():
    found = detections((LEFT, 0.9, (1010, 500, 20, 10, 0)), (RIGHT, 0.06, (200, 500, 200, 100, 0)))
    assert 0.9 in merge(found).values


@pytest.mark.parametrize("scene", ["P0001", "v1.2 harbour", "a__b", "a__3__4___5"])
def test_scene_names_survive_and_unsplit_images_pass_through(scene):
    box = (50, 50, 20, 10, 0)
    merged = merge(detections((f"{scene}__1024__824___100", 0.5, box), ("x__y", 0.7, box), ("x__y", 0.6, box)))
    assert [merged.images[index] for index in merged.image] == [scene, "x__y", "x__y"]
    assert bounds(merged.quads)[:, :2].tolist() == [[864, 145], [40, 45], [40, 45]]


def test_the_devkits_tiles_are_scaled_back():
    merged = merge(detections(("s__0.5__824___0", 0.5, (50, 50, 20, 10, 0))))
    assert bounds(merged.quads).tolist() == [[1728, 90, 1768, 110]]


@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 1024]))
def test_plain_merging_is_greedy_nms(seed, block):
    random = np.random.default_rng(seed)
    names = random.choice(["s__64__0___0", "s__64__16___8", "t__64__0___0"], 40).tolist()
    found = detections(*zip(names, random.random(40), random.uniform(3, 40, (40, 5)), strict=True))
    tiles = [tile_of(name) for name in names]
    shapes = shapely.polygons(found.quads.reshape(-1, 4, 2) + np.array([[(t.x, t.y)] for t in tiles]))
    kept = []
    for i in np.argsort(-found.values):
        rivals = [shapes[j] for j in kept if tiles[j].scene == tiles[i].scene]
        if all((shapes[i] & rival).area / (shapes[i] | rival).area <= 0.1 for rival in rivals):
            kept.append(i)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "_BLOCK", block)
        assert sorted(merge(found, plain=True).values) == sorted(found.values[kept])


@pytest.mark.parametrize("tiling", [Tiling(), Tiling(gap=500, rates=(0.5, 1, 1.5)), Tiling(512, 200)])
@pytest.mark.parametrize("seed", range(3))
def test_real_tile_labels_merge_into_each_object_once(data, tiling, seed):
    for path in sorted((data / "dota/labels_for_scoring").iterdir()):
        labels = read_labels(path)
        tiles = tiling.tiles(path.stem, *bounds(labels.quads)[:, 2:].max(0).astype(int))
        rows = [part for part, _ in tile_labels(labels, tiles)]
        image, rows = np.repeat(np.arange(len(tiles)), list(map(len, rows))), np.concatenate(rows)
        quads = labels.quads[rows] - np.array([(tile.x, tile.y) * 4 for tile in tiles])[image]
        scores, names = np.random.default_rng(seed).random(len(rows)), tuple(tile.name for tile in tiles)
        merged = merge(replace(labels[rows], quads=quads, values=scores, image=image, images=names))
        assert sorted(merged.quads.tolist()) == sorted(labels.quads[np.unique(rows)].tolist()), path.name

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.scenes.polygons import Neighbours, area, bounds, crossed, flat, intersection, iou, to_quads, untangled

seeds = st.integers(0, 2**32 - 1)


def outlines(quads):
    return shapely.polygons(quads.reshape(-1, 4, 2))


@given(seeds, st.sampled_from([0, 20_000]), st.booleans())
def test_intersection_is_shapelys_for_concave_and_touching_shapes(seed, offset, on_grid):
    corners = np.random.default_rng(seed).uniform(0, 5, (2, 60, 8))
    a, b = (untangled(quads + offset) for quads in (corners.round() if on_grid else corners))
    valid = shapely.is_valid(outlines(a)) & shapely.is_valid(outlines(b))
    a, b = a[valid], b[valid]
    assert intersection(a, b) == pytest.approx(shapely.area(shapely.intersection(outlines(a), outlines(b))), abs=1e-8)
    assert area(a) == pytest.approx(shapely.area(outlines(a)))


@given(seeds)
def test_crossed_outlines_are_those_that_shapely_refuses(seed):
    quads = np.random.default_rng(seed).uniform(0, 5, (50, 8))
    assert (crossed(quads) == ~shapely.is_valid(outlines(quads))).all()
    assert shapely.is_valid(outlines(untangled(quads))).all()


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((423, 666, 14.836608, 46.902824, 0.7700148), (432, 656, 64, 64, -1.5707964), 0.1699),
        (
            (727.086, 873.25, 1436.7394, 7.85993, 0.8926178),
            (726.5146, 872.2783, 1386.4525, 7.596246, 0.8930454),
            0.9112,
        ),
        ((5, 5, 40, 10, np.pi / 2), (5, 5, 10, 40, 0), 1),
        ((0, 0, 2, 2, 0), (2, 0, 2, 2, 0), 0),
        ((0, 0, 9, 0, 1), (0, 0, 9, 0, 1), 0),
    ],
)
def test_iou_of_hard_pairs(a, b, expected):
    assert iou(to_quads([a]), to_quads([b])) == pytest.approx([expected], abs=1e-4)


def test_flat_means_a_line_or_a_point_at_any_angle():
    assert flat(to_quads([(9, 9, 40, 0, 0.3), (9, 9, 0, 0, 0), (9, 9, 1, 1, 0), (9, 9, 900, 0.5, 1)])).tolist() == [
        *(True, True, False, False)
    ]


@given(seeds)
def test_neighbours_are_all_pairs_of_a_group_whose_bounds_meet(seed):
    random = np.random.default_rng(seed)
    (asked, held), groups = random.uniform(-20, 20, (2, 30, 5)), random.integers(0, 5, (2, 30))
    a, b = bounds(to_quads(asked)), bounds(to_quads(held))
    meet = ((a[:, None, :2] <= b[:, 2:]) & (b[:, :2] <= a[:, None, 2:])).all(2) & (groups[0][:, None] == groups[1])
    found = np.zeros_like(meet)
    found[Neighbours(b, groups[1]).of(a, groups[0])] = True
    assert found[meet].all()
    assert not found[groups[0][:, None] != groups[1]].any()
